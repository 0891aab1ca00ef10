//! Where the engine gets its connectors from.

use std::sync::Arc;

use loadline_model::{Connector, Result};

/// Gives connectors by name.
pub trait Connectors {
    /// The connector of that name, or an error that says how to get it.
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>>;
}
