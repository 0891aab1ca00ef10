//! A table that several connections fill side by side, for one last transaction to publish.
//!
//! Connections cannot share a transaction, so each commits its own rows. The table is logged, since a
//! crash would empty any other. It lies in its target's schema, and so gets the same default grants.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::destination::Stage;
use loadline_sdk::sql::name;
use loadline_sdk::{Cancellation, Error, Result, TableName};

use super::alter;
use super::intake::Intake;
use super::pool::{Pool, WRITE, lock};
use super::tables::{self, lock_key};
use crate::catalog::{RELATIONS, STAGE_PREFIX};
use crate::columns::takes_copy;
use crate::connection::Connection;
use crate::copy_in::CopyIn;
use crate::encode;
use crate::literal::literal;

/// Rows are sent this many bytes at a time, so that no transaction waits for the source.
const PART_BYTES: usize = 4 << 20;
/// The stage of a run that has died is removed by the next commit to its target, or after this long.
const MAX_AGE_SECONDS: u64 = 7 * 24 * 3600;

/// A publication that lists no table may be of whole schemas.
const PUBLISHES_NEW_TABLES: &str = "EXISTS (SELECT FROM pg_publication p
    WHERE puballtables OR NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid))";

pub(super) struct TableStage {
    pool: Arc<Pool>,
    target: TableName,
    name: String,
    cancellation: Cancellation,
    /// A thread takes one while it adds to it.
    lanes: Mutex<Vec<Lane>>,
    rows: AtomicU64,
}

/// One part is encoded while the last is sent, or the source would stand still whenever the server
/// waits for its disk.
#[derive(Default)]
struct Lane {
    part: Vec<u8>,
    sending: Option<JoinHandle<Result<()>>>,
}

impl Lane {
    fn wait(&mut self) -> Result<()> {
        let sent = self.sending.take().map_or(Ok(Ok(())), JoinHandle::join);
        sent.unwrap_or_else(|_| Err(Error::internal("sending rows has panicked")))
    }
}

impl TableStage {
    /// `None` if the target's schema is yet to be made, or the stage would be seen by subscribers.
    pub(super) fn create(
        pool: Arc<Pool>,
        target: &TableName,
        schema: &Schema,
        cancellation: Cancellation,
    ) -> Result<Option<Self>> {
        let fields: Vec<&Field> = schema.fields().iter().map(AsRef::as_ref).collect();
        alter::require_names(fields.iter().map(|it| it.name().as_str()).chain([target.table()]))?;
        let connection = pool.begin(WRITE, &cancellation)?;
        let namespace = alter::find_schema(&connection, target)?;
        let usable = match &namespace {
            Some(namespace) => connection.table(&format!(
                "SELECT concat_ws('_', {}, extract(epoch FROM now())::bigint, txid_current())
                 WHERE has_schema_privilege({}::regnamespace::oid, 'CREATE')
                   AND NOT {PUBLISHES_NEW_TABLES}",
                prefix(target),
                literal(namespace)
            ))?,
            None => Vec::new(),
        };
        let Some((namespace, [own])) = namespace.zip(usable.into_iter().next()) else {
            return pool.end(connection, "ROLLBACK").map(|()| None);
        };

        // A stage that will become the table has its types already, as far as `COPY` allows.
        let is_new = tables::find(&connection, target)?.is_none();
        let mut columns = Vec::new();
        for (field, to) in fields.iter().zip(alter::column_types(&connection, &fields)?) {
            let own = if is_new && takes_copy(&to, field) { to } else { encode::type_name(field)? };
            columns.push(format!("{} {own}", name(field.name())));
        }
        let name = format!("{namespace}.{}", name(&own));
        let create = format!("CREATE TABLE {name} ({}); COMMIT", columns.join(", "));
        pool.end(connection, &create)?;
        lock(&pool.stages).insert(name.clone(), 0);
        let (lanes, rows) = Default::default();
        Ok(Some(Self { pool, target: target.clone(), name, cancellation, lanes, rows }))
    }

    /// Begins to send a lane's part, once its last has arrived.
    fn send(&self, lane: &mut Lane) -> Result<()> {
        lane.wait()?;
        let (pool, name, cancellation) =
            (self.pool.clone(), self.name.clone(), self.cancellation.clone());
        let part = std::mem::take(&mut lane.part);
        if !part.is_empty() {
            lane.sending = Some(thread::spawn(move || send(&pool, &name, part, &cancellation)));
        }
        Ok(())
    }
}

fn send(pool: &Pool, stage: &str, part: Vec<u8>, cancellation: &Cancellation) -> Result<()> {
    let connection = pool.begin(WRITE, cancellation)?;
    // The last transaction counts the rows, and its own commit makes these durable.
    connection.run("SET LOCAL synchronous_commit = off")?;
    // A run that has won the race to the target sweeps this stage, and the host will then start again.
    if hold(&connection, stage)? {
        let mut copy = CopyIn::start(&connection, stage)?;
        copy.send(&connection, part)?;
        copy.finish(&connection)?;
    }
    pool.end(connection, "COMMIT")
}

impl Stage for TableStage {
    fn write(&self, batch: RecordBatch) -> Result<()> {
        let mut lane = lock(&self.lanes).pop().unwrap_or_default();
        self.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
        if lane.part.is_empty() {
            lane.part.reserve(2 * PART_BYTES);
        }
        let mut written = encode::append_rows(&batch, &mut lane.part);
        if lane.part.len() >= PART_BYTES {
            written = written.and_then(|()| self.send(&mut lane));
        }
        lock(&self.lanes).push(lane);
        written.map_err(|error| self.pool.blame(error, Some(&self.target)))
    }

    fn finish(&self) -> Result<String> {
        let mut lanes = lock(&self.lanes);
        let sent = lanes.iter_mut().try_for_each(|lane| self.send(lane));
        sent.and_then(|()| lanes.iter_mut().try_for_each(Lane::wait))
            .map_err(|it| self.pool.blame(it, Some(&self.target)))?;
        lock(&self.pool.stages).insert(self.name.clone(), self.rows.load(Ordering::Relaxed));
        Ok(self.name.clone())
    }
}

impl Drop for TableStage {
    fn drop(&mut self) {
        // Only a load that has failed already still has parts on their way.
        lock(&self.lanes).iter_mut().for_each(|lane| drop(lane.wait()));
        let is_unclaimed = lock(&self.pool.stages).remove(&self.name).is_some();
        if is_unclaimed {
            discard(&self.pool, &self.name);
        }
    }
}

/// Fails if the table holds a first load's parts and subscribers would get them, since they would lack it.
pub(super) fn require_unpublished(connection: &Connection, table: &TableName) -> Result<()> {
    if !table.table().starts_with(STAGE_PREFIX)
        || connection.row(&format!("SELECT {PUBLISHES_NEW_TABLES}"))? == ["f"]
    {
        return Ok(());
    }
    Err(Error::configuration("a publication would send this table of parts to its subscribers")
        .hint("set the source's `part_mb` to 0, which makes the first load one transaction"))
}

/// An expression for how the names of a target's stages begin.
fn prefix(target: &TableName) -> String {
    format!("'{STAGE_PREFIX}' || to_hex({})", lock_key(target))
}

/// Keeps a stage from being swept until the transaction ends, and says whether it is still there.
fn hold(connection: &Connection, stage: &str) -> Result<bool> {
    connection.succeeds(|| connection.run(&format!("LOCK {stage} IN ROW EXCLUSIVE MODE")))
}

/// The stage, if it has all its rows. After a failover it may not.
pub(super) fn verify(connection: &Connection, table: String, rows: u64) -> Result<Intake> {
    let count = || connection.row(&format!("SELECT count(*) FROM {table}"));
    if !hold(connection, &table)? || count()? != [rows.to_string()] {
        return Err(Error::transient("the server has lost rows that were staged"));
    }
    Ok(Intake { table, rows })
}

/// If this fails, a later run sweeps the stage.
pub(super) fn discard(pool: &Pool, stage: &str) {
    let remove = format!("SET LOCAL lock_timeout = '2s'; DROP TABLE IF EXISTS {stage}; COMMIT");
    let _ = pool.begin(WRITE, &Cancellation::default()).and_then(|it| pool.end(it, &remove));
}

/// Removes the other stages of a target that is about to change, since none of them can be published
/// any more, and all that are too old.
pub(super) fn sweep(connection: &Connection, target: &TableName) -> Result<()> {
    let stages = connection.table(&format!(
        "SELECT nspname, relname FROM {RELATIONS}
         WHERE relname ~ '^{STAGE_PREFIX}' AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')
           AND (starts_with(relname, {} || '_') OR substring(relname FROM '_([0-9]+)_[0-9]+$')::numeric
                  < extract(epoch FROM now()) - {MAX_AGE_SECONDS})",
        prefix(target)
    ))?;
    for [schema, stage] in stages {
        let stage = format!("{}.{}", name(&schema), name(&stage));
        connection
            .succeeds(|| connection.run(&format!("LOCK {stage} NOWAIT; DROP TABLE {stage}")))?;
    }
    Ok(())
}
