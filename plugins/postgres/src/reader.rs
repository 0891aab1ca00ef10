//! Reads one split by binary `COPY`.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{Error, Json, Result, SplitReader, Step, tracing};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::decode::RowDecoder;
use crate::error::translate;
use crate::session::Settings;

/// A whole number of DuckDB's vectors.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// The data of a split.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) snapshot: String,
    pub(crate) settings: Settings,
    pub(crate) from: String,
    pub(crate) select: String,
}

/// Idle connections, each with the id of the snapshot that it is in. Two scans may be open at once.
#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<Vec<(String, Connection)>>>);

impl Pool {
    pub(crate) fn take(&self, snapshot: &str) -> Option<Connection> {
        let mut idle = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = idle.iter().rposition(|(own, _)| own == snapshot)?;
        Some(idle.remove(place).1)
    }

    pub(crate) fn put(&self, snapshot: &str, connection: Connection) {
        let mut idle = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        idle.push((snapshot.to_owned(), connection));
    }
}

pub(crate) struct CopyReader {
    rows: Pin<Box<dyn Stream<Item = Result<bytes::Bytes, tokio_postgres::Error>> + Send>>,
    /// `None` once the `COPY` has ended.
    connection: Option<Connection>,
    pool: Pool,
    snapshot: String,
    decoder: RowDecoder,
    bytes_read: usize,
    bytes_expected: f64,
    owes_progress: bool,
}

impl CopyReader {
    pub(crate) fn start(
        connection: Connection,
        task: &Task,
        bytes: Option<u64>,
        schema: SchemaRef,
        pool: Pool,
    ) -> Result<Self> {
        tracing::debug!("{}", task.select);
        let rows = connection.wait(
            connection
                .client
                .copy_out(&format!("COPY ({}) TO STDOUT (FORMAT binary)", task.select)),
        )?;
        Ok(Self {
            rows: Box::pin(rows),
            connection: Some(connection),
            pool,
            snapshot: task.snapshot.clone(),
            decoder: RowDecoder::new(schema)?,
            bytes_read: 0,
            bytes_expected: bytes.unwrap_or(0).max(1) as f64,
            owes_progress: false,
        })
    }
}

impl SplitReader for CopyReader {
    fn next(&mut self) -> Result<Step> {
        let Some(connection) = &self.connection else { return Ok(Step::End(Json::Null)) };
        if std::mem::take(&mut self.owes_progress) {
            return Ok(Step::Progress((self.bytes_read as f64 / self.bytes_expected).min(0.99)));
        }
        let enough = self.bytes_read + BATCH_BYTES;
        // The server sends each row as one message.
        let fill = async {
            while self.decoder.rows() < BATCH_ROWS && self.bytes_read < enough {
                let Some(row) = self.rows.next().await else { return Ok(true) };
                let row = row.map_err(|error| translate(&error))?;
                self.bytes_read += row.len();
                self.decoder.push(&row)?;
            }
            Ok::<_, Error>(false)
        };
        let filled = connection.runtime.block_on(async { timeout(LONGEST_WAIT, fill).await });
        let has_ended = filled.unwrap_or(Ok(false)).map_err(|error| connection.blame(error))?;
        if has_ended && !self.decoder.saw_trailer() {
            return Err(connection.blame(Error::transient("the rows ended early")));
        }
        let batch = self.decoder.take_batch().map_err(|error| connection.blame(error))?;
        if let Some(connection) = self.connection.take_if(|_| has_ended) {
            self.pool.put(&self.snapshot, connection);
        }
        self.owes_progress = true;
        Ok(if batch.num_rows() == 0 { Step::Pending } else { Step::Batch(batch) })
    }
}
