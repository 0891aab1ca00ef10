//! Running SQL on the destination.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_db::translate;
use loadline_model::{Cancellation, Result};

use crate::Loadline;
use crate::workspace::{Access, Workspace};

/// The result of a query, as it arrives.
pub struct Rows<'a> {
    schema: SchemaRef,
    batches: &'a mut dyn Iterator<Item = Result<RecordBatch>>,
}

impl Rows<'_> {
    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}

impl Loadline {
    /// Runs SQL, which may also write, and lends the last statement's rows to `read`.
    pub fn query<T>(
        &self,
        sql: &str,
        cancellation: &Cancellation,
        read: impl FnOnce(Rows<'_>) -> T,
    ) -> Result<T> {
        let workspace = Workspace::open(&self.config, Access::Create, cancellation)?;
        workspace.journal()?;
        let session = workspace.database.session()?;
        let _interrupter = session.interrupt_on(cancellation.clone());
        let mut statement = session.connection().prepare(sql).map_err(translate)?;
        let stream = statement.stream_arrow([]).map_err(translate)?;
        let schema = stream.get_schema();
        Ok(read(Rows { schema, batches: &mut stream.map(|batch| batch.map_err(translate)) }))
    }
}
