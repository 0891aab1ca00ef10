//! Begins a scan's snapshot, and cuts a large table into ranges of its key.
//!
//! Sessions cannot share a snapshot. But those that are begun while nobody can write to the table
//! hold the same rows of it.

use std::num::NonZero;
use std::thread;

use loadline_sdk::{ErrorKind, Result, tracing};

use crate::connection::Connection;
use crate::relation::{Relation, Table, name};
use crate::types::Kind;

const MAX_SPLITS: u64 = 1024;
const MAX_CONNECTIONS: usize = 8;

/// The connections that are in the snapshot, and a condition for each split with its size.
pub(crate) struct Snapshot {
    pub(crate) connections: Vec<Connection>,
    pub(crate) ranges: Vec<(String, Option<u64>)>,
}

/// With a `split_size`, a table of at least twice that is cut, if the user may lock it for a moment.
pub(crate) fn begin(
    mut first: Connection,
    relation: &Relation,
    split_size: Option<u64>,
) -> Result<Snapshot> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    // The host reads a split on each core at once, and each of those needs a connection.
    let most_splits = if cores > MAX_CONNECTIONS { MAX_CONNECTIONS as u64 } else { MAX_SPLITS };
    let table = relation.table.as_ref().filter(|table| table.engine == "InnoDB" && cores > 1);
    let mut ranges = match table.zip(split_size) {
        Some((table, size)) => cut(&mut first, relation, table, size, most_splits)?,
        None => Vec::new(),
    };
    let (mut connections, mut lock) = (Vec::new(), None);
    if let Some(table) = table.filter(|_| ranges.len() > 1) {
        match hold_writers(&first, table, cores.min(ranges.len()) - 1) {
            Ok((holder, others)) => (lock, connections) = (Some(holder), others),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => tracing::info!("reading over one connection: {error}"),
        }
    }
    connections.push(first);
    for connection in &mut connections {
        connection.run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")?;
    }
    match &mut lock {
        // Only a session that is still there to unlock has held the lock throughout.
        Some(holder) => holder.run("UNLOCK TABLES")?,
        None => ranges = vec![("TRUE".to_owned(), None)],
    }
    // From here on, the table cannot be altered or dropped.
    if let Some(table) = &relation.table {
        for connection in &mut connections {
            connection.run(&format!("SELECT 1 FROM {} LIMIT 0", table.full_name()))?;
        }
    }
    Ok(Snapshot { connections, ranges })
}

/// Opens so many further connections, and one that locks out the table's writers. It waits for them
/// for a second at most, since others queue behind it.
fn hold_writers(
    first: &Connection,
    table: &Table,
    count: usize,
) -> Result<(Connection, Vec<Connection>)> {
    let open = || Connection::open(&first.server, &first.cancellation);
    let (mut holder, others) = (open()?, (0..count).map(|_| open()).collect::<Result<_>>()?);
    // Only in a transaction does InnoDB take a lock of its own, which waits for writers that are idle.
    holder.run("SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")?;
    holder.run(&format!("LOCK TABLES {} READ", table.full_name()))?;
    Ok((holder, others))
}

/// Equal ranges of a key that begins with an integer. The first and the last are open.
fn cut(
    connection: &mut Connection,
    relation: &Relation,
    table: &Table,
    size: u64,
    most: u64,
) -> Result<Vec<(String, Option<u64>)>> {
    let key = table.primary_key.first().and_then(|key| relation.column(key));
    let Some(key) = key.filter(|key| matches!(key.kind, Kind::Integer { .. })) else {
        return Ok(Vec::new());
    };
    let [bytes] = connection.row(&format!(
        "SELECT DATA_LENGTH FROM information_schema.TABLES WHERE {}",
        table.in_catalog()
    ))?;
    let bytes = bytes.parse().unwrap_or(0_u64);
    let count = (bytes / size).min(most);
    if count < 2 {
        return Ok(Vec::new());
    }
    let key = name(key.field.name());
    let ends: [String; 2] =
        connection.row(&format!("SELECT MIN({key}), MAX({key}) FROM {}", relation.from))?;
    let [least, greatest] = ends.map(|end| end.parse().unwrap_or(0_i128));
    let bound = |index: u64| least + (greatest - least + 1) * i128::from(index) / i128::from(count);
    let range = |index: u64| {
        let from = (index > 0).then(|| format!("{key} >= {}", bound(index)));
        let to = (index + 1 < count).then(|| format!("{key} < {}", bound(index + 1)));
        (from.into_iter().chain(to).collect::<Vec<_>>().join(" AND "), Some(bytes / count))
    };
    Ok((0..count).map(range).collect())
}
