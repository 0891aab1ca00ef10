//! The places in a pipeline's text that a source's errors point to.

use std::collections::BTreeMap;

use loadline_model::Place;

/// Where a source was written, so that an error can point there.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    statement: Option<Place>,
    params: BTreeMap<String, Place>,
}

impl Origin {
    /// The place of the whole definition, and of each parameter by name.
    pub fn new(statement: Place, params: BTreeMap<String, Place>) -> Self {
        Self { statement: Some(statement), params }
    }

    /// The place of the whole definition.
    pub fn statement(&self) -> Option<Place> {
        self.statement.clone()
    }

    /// The place of a parameter, or failing that of the definition.
    pub fn of(&self, param: &str) -> Option<Place> {
        self.params.get(param).cloned().or_else(|| self.statement())
    }
}
