//! The contract of a connector that writes.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::{Cancellation, Result};

/// A configured place to write rows to.
pub trait Sink: Send + Sync {
    /// Tests the connection, writing nothing.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Begins one write.
    fn open(&self, schema: SchemaRef, cancellation: Cancellation) -> Result<Box<dyn SinkWriter>>;
}

/// One write: all of its rows appear at `commit`, or none ever does.
/// Dropping it uncommitted must leave no trace either, since a process can die.
pub trait SinkWriter: Send {
    /// Takes a batch with the schema given to `open`.
    fn write(&mut self, batch: RecordBatch) -> Result<()>;

    /// Makes the rows visible.
    fn commit(self: Box<Self>) -> Result<()>;

    /// Discards the rows.
    fn abort(self: Box<Self>) -> Result<()>;
}
