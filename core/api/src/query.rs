//! Running SQL on the destination.

use loadline_engine::{Queries, QueryInputs, Rows, RunOptions};
use loadline_model::{Cancellation, Error, Result};

use crate::Loadline;
use crate::workspace::Access;

impl Loadline {
    /// Runs SQL, which may also write, and lends the last statement's rows to `read`.
    pub fn query(
        &self,
        sql: &str,
        cancellation: &Cancellation,
        mut read: impl FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        if sql.chars().all(|character| character == ';' || character.is_whitespace()) {
            return Err(Error::configuration("the query is empty"));
        }
        let workspace = self.open(Access::Create, cancellation)?;
        workspace.journal()?;
        let mut options = RunOptions::default();
        options.cancellation = cancellation.clone();
        if !workspace.destination.external_tables()?.is_empty() {
            QueryInputs::find(sql, workspace.backend(), &self.connectors)?
                .bring(&workspace.workbench, &options)?;
        }
        workspace.workbench.read(sql, cancellation, &mut read)
    }
}
