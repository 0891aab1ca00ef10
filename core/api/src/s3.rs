//! The connector behind `TYPE S3`, which hands each source to the plugin of its format.

use std::collections::BTreeMap;
use std::sync::Arc;

use loadline_loader::Plugins;
use loadline_model::storage::{Listing, ObjectUrl};
use loadline_model::{Connector, Descriptor, Error, Params, Result, Source, capability};
use loadline_plan::s3;

const FORMATS: [&str; 3] = ["csv", "parquet-stream", "json"];

pub(crate) struct S3 {
    /// A format that is not installed has the error that says so.
    formats: BTreeMap<&'static str, Result<Arc<dyn Connector>>>,
}

impl S3 {
    pub(crate) fn new(plugins: &Plugins) -> Self {
        let find = |name| plugins.get(name).map(|plugin| plugin.connector.clone());
        Self { formats: FORMATS.map(|name| (name, find(name))).into() }
    }
}

impl Connector for S3 {
    /// It has the parameters of every format, besides its own.
    fn describe(&self) -> Descriptor {
        let mut descriptor =
            Descriptor::new(s3::NAME, env!("CARGO_PKG_VERSION"), "Files in a bucket")
                .capability(capability::SOURCE);
        for parameter in self.formats.values().flatten().flat_map(|it| it.describe().parameters) {
            if descriptor.parameters.iter().all(|earlier| earlier.name != parameter.name) {
                descriptor.parameters.push(parameter);
            }
        }
        for (name, summary) in s3::PARAMETERS {
            descriptor = descriptor.parameter(name, summary);
        }
        for (alias, usual, format) in s3::ALIASES {
            descriptor = descriptor.parameter(alias, &format!("Another name for {usual}"));
            if format.is_some() {
                descriptor = descriptor.shaping_values(&[alias]);
            }
        }
        descriptor.shaping_values(&["file_format", "format"])
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        let (format, params) = s3::source(params)?;
        let connector = self.formats.get(format.as_str());
        connector.ok_or_else(|| Error::internal("the format is unknown"))?.clone()?.source(&params)
    }

    /// A profile's connector may name only a bucket, whose files are of any format.
    fn check(&self, params: &Params) -> Result<()> {
        let (_, own) = s3::source(params)?;
        match ObjectUrl::parse(&own.required_text("path")?)? {
            Some(url) if url.key().is_empty() => {
                loadline_storage::open(&url, &own)?.list(&Listing::default()).map(drop)
            }
            _ => self.source(params)?.check(),
        }
    }
}
