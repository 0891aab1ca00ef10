//! Streams one split. A thread of its own decodes the next batch while the host stores the last.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{
    Cancellation, ColumnType, Error, ErrorKind, Result, SplitReader, Step, TimeZone, to_json,
    tracing,
};
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::declared::as_declared;
use crate::decode::ColumnDecoder;
use crate::protocol::Session;
use crate::types::Kind;

/// A whole number of DuckDB's vectors.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// The data of a split.
#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) select: String,
    pub(crate) kinds: Vec<Kind>,
    /// The zone of values that have none, in a column that is declared to have one.
    pub(crate) timezone: TimeZone,
}

/// The report of a split: by column, how many dates became NULL.
pub(crate) type Report = BTreeMap<String, u64>;

/// What the readers of one scan share.
#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<Shared>>);

#[derive(Default)]
pub(crate) struct Shared {
    /// The idle connections that are in the snapshot.
    pub(crate) connections: Vec<Connection>,
    /// The decimal columns that have had a value of more than 38 digits.
    pub(crate) too_wide: Vec<String>,
}

impl Pool {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct RowReader {
    steps: Option<Receiver<Result<Step>>>,
    is_dropped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl RowReader {
    pub(crate) fn start(task: Task, schema: SchemaRef, pool: Pool) -> Result<Self> {
        let elsewhere =
            || Error::configuration("only the process that has begun a MySQL snapshot can read it");
        let mut connection = pool.lock().connections.pop().ok_or_else(elsewhere)?;
        let (is_dropped, (sender, steps)) = (Arc::new(AtomicBool::new(false)), sync_channel(2));
        let flag = is_dropped.clone();
        connection.cancellation = Cancellation::when(move || flag.load(Ordering::Relaxed));
        let thread = thread::spawn(move || {
            tracing::debug!("{}", task.select);
            let last = connection.with(|session| stream(session, &task, &schema, &sender, &pool));
            match last {
                Ok(Step::End(_)) => pool.lock().connections.push(connection),
                _ => connection
                    .abandon(last.as_ref().is_err_and(|it| it.kind == ErrorKind::Transient)),
            }
            let _ = sender.send(last);
        });
        Ok(Self { steps: Some(steps), is_dropped, thread: Some(thread) })
    }
}

/// Sends the batches, and gives the last step.
fn stream(
    session: &mut Session,
    task: &Task,
    schema: &SchemaRef,
    sender: &SyncSender<Result<Step>>,
    pool: &Pool,
) -> Result<Step> {
    let mut decoders: Vec<_> = task.kinds.iter().copied().map(ColumnDecoder::new).collect();
    let statement = session.prepare(&task.select)?;
    let columns = session.execute(&statement)?;
    let send = |decoders: &mut [ColumnDecoder]| {
        let step = Step::Batch(batch(decoders, schema, task.timezone)?);
        sender.send(Ok(step)).map_err(|_| Error::cancelled())
    };
    let (mut count, mut bytes) = (0, 0);
    while let Some(mut row) = session.next_row(columns.len())? {
        for (index, (decoder, column)) in decoders.iter_mut().zip(&columns).enumerate() {
            let Some(length) = row.next(column).and_then(|value| decoder.push(value)) else {
                return misfit(schema.field(index).name(), task.kinds[index], pool);
            };
            bytes += length;
        }
        count += 1;
        if count == BATCH_ROWS || bytes >= BATCH_BYTES {
            send(&mut decoders)?;
            (count, bytes) = (0, 0);
        }
    }
    require_whole(session)?;
    send(&mut decoders)?;
    session.close(&statement)?;
    let counts = schema.fields().iter().zip(&decoders).filter(|(_, it)| it.impossible_dates > 0);
    let report: Report =
        counts.map(|(field, it)| (field.name().clone(), it.impossible_dates)).collect();
    Ok(Step::End(to_json(&report)?))
}

/// At some of its limits, the server only warns that it has cut a value or left out rows.
fn require_whole(session: &mut Session) -> Result<()> {
    /// Those of `GROUP_CONCAT`, of `max_allowed_packet`, and of MariaDB's recursive queries.
    const LIMITS: [&str; 3] = ["1260", "1301", "1931"];
    let warnings = if session.has_warnings { session.query("SHOW WARNINGS")? } else { Vec::new() };
    for warning in &warnings {
        if let [_, code, message] = warning.as_slice()
            && LIMITS.contains(&code.as_str())
        {
            return Err(Error::data(format!("the server has cut the result short: {message}")));
        }
    }
    Ok(())
}

fn misfit(column: &str, kind: Kind, pool: &Pool) -> Result<Step> {
    if !matches!(kind, Kind::WideDecimal { .. }) {
        return Err(Error::transient(format!("the column `{column}` has changed its type")));
    }
    pool.lock().too_wide.push(column.to_owned());
    Ok(Step::Misfit)
}

fn batch(
    decoders: &mut [ColumnDecoder],
    schema: &SchemaRef,
    timezone: TimeZone,
) -> Result<RecordBatch> {
    let mut arrays = Vec::new();
    for (decoder, field) in decoders.iter_mut().zip(schema.fields()) {
        let name = field.name();
        let own = decoder
            .take()
            .map_err(|error| Error::data(format!("cannot read the column `{name}`: {error}")))?;
        arrays.push(as_declared(&own, field.data_type(), timezone).ok_or_else(|| {
            let declared = ColumnType::of(field.data_type());
            Error::data(format!("the column `{name}` has values that a {declared} would change"))
                .hint("declare another type in `columns`, or convert it in a `query`")
        })?);
    }
    Ok(RecordBatch::try_new(schema.clone(), arrays)?)
}

impl SplitReader for RowReader {
    fn next(&mut self) -> Result<Step> {
        match self.steps.as_ref().map(|steps| steps.recv_timeout(LONGEST_WAIT)) {
            Some(Ok(step)) => step,
            Some(Err(RecvTimeoutError::Timeout)) => Ok(Step::Pending),
            _ => Err(Error::internal("the thread that reads the rows has stopped")),
        }
    }
}

impl Drop for RowReader {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
        self.steps = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
