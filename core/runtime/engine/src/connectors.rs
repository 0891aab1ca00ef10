//! Where the engine gets its connectors from.

use std::sync::Arc;

use loadline_model::{Connector, Result, capability};
use loadline_plan::{Export, ExportTo, s3};

/// Gives connectors by name.
pub trait Connectors {
    /// The connector of that name, or an error that says how to get it.
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>>;
}

/// An export of `TYPE S3` is a file in a bucket, unless a plugin of that name writes it.
pub(crate) fn resolve_export(export: &Export, connectors: &dyn Connectors) -> Result<Export> {
    let is_sink =
        |name| connectors.connector(name).is_ok_and(|it| it.describe().can(capability::SINK));
    match &export.to {
        ExportTo::Sink { connector, params } if connector == s3::NAME && !is_sink(connector) => {
            let (path, format, options) = s3::export(params)?;
            let mut file = Export::new(export.query.clone(), &path, &format, options)?;
            file.place.clone_from(&export.place);
            Ok(file)
        }
        _ => Ok(export.clone()),
    }
}
