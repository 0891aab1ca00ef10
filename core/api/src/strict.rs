//! What [`Config::strict`](crate::Config::strict) refuses.

use loadline_model::{Descriptor, Error, Params, Result};
use loadline_plan::{Origin, Plan};

use crate::Loadline;

impl Loadline {
    /// If strict, fails on the first unknown parameter of a plan. Running a plan does this too.
    pub fn check_plan_parameters(&self, plan: &Plan) -> Result<()> {
        self.strict_errors(plan).into_iter().next().map_or(Ok(()), Err)
    }

    /// If strict, fails on the first unknown parameter of a connector that is to be called directly.
    pub fn check_parameters(&self, connector: &Descriptor, params: &Params) -> Result<()> {
        if !self.config.strict {
            return Ok(());
        }
        let errors = loadline_engine::unknown_parameters(params, connector, &Origin::default());
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    pub(crate) fn strict_errors(&self, plan: &Plan) -> Vec<Error> {
        if !self.config.strict {
            return Vec::new();
        }
        loadline_engine::unknown_in_plan(plan, &self.connectors)
    }
}
