//! The transactions that are open on the server, and could yet commit rows.

use std::collections::{BTreeMap, BTreeSet};

use loadline_sdk::Result;
use serde::{Deserialize, Serialize};

use crate::connection::{Connection, READER};
use crate::session::look_up;

/// How many transactions one message is taken to hold at most, where the server does not tell.
const TRANSACTIONS_PER_MESSAGE: u32 = 100;

#[derive(Clone)]
pub(crate) struct Open {
    /// By process id.
    running: BTreeMap<String, Running>,
    /// The name of each, by transaction id.
    prepared: BTreeMap<String, String>,
}

#[derive(Clone)]
struct Running {
    virtual_id: String,
    message: Message,
    /// The earliest that its `now()` or `statement_timestamp()` can be, in microseconds.
    began: Option<i64>,
}

/// The message from its client that a session was last seen to run. Every transaction that one
/// message begins has the same `now()`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Message {
    /// The session's count of its transactions.
    transaction: u32,
    /// In microseconds. Only a member of `pg_read_all_stats` sees it for other roles.
    arrived: Option<i64>,
}

impl Open {
    /// Call it in no transaction. Those running are listed first, so that one which is prepared
    /// meanwhile is in the second list.
    pub(crate) fn list(connection: &Connection) -> Result<Self> {
        let sql = format!(
            "SELECT l.pid, l.virtualxid, (extract(epoch FROM a.query_start) * 1e6)::int8,
                    (extract(epoch FROM least(a.xact_start, a.query_start)) * 1e6)::int8
             FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid
             WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock'
               AND (a.pid IS NULL OR {})",
            could_write()
        );
        let parse = |[process, virtual_id, arrived, began]: [String; 4]| {
            let count = virtual_id.split_once('/').and_then(|(_, count)| count.parse().ok());
            let message =
                Message { transaction: count.unwrap_or(0), arrived: arrived.parse().ok() };
            (process, Running { virtual_id, message, began: began.parse().ok() })
        };
        let mut running: BTreeMap<_, _> =
            look_up(connection, &sql)?.into_iter().map(parse).collect();
        // A process with no activity may only be logging in, even to another database. If it has
        // none afterwards either, it has ended or has yet to begin any work.
        if !running.is_empty() {
            let sql = format!("SELECT a.pid FROM pg_stat_activity a WHERE {}", could_write());
            let writers = look_up::<1>(connection, &sql)?.concat();
            running.retain(|process, _| writers.contains(process));
        }
        let prepared = look_up(
            connection,
            "SELECT transaction, gid FROM pg_prepared_xacts WHERE database = current_database()",
        )?;
        Ok(Self { running, prepared: prepared.into_iter().map(|[id, name]| (id, name)).collect() })
    }

    /// The virtual ids of those running, and the ids of those prepared.
    pub(crate) fn ids(&self) -> BTreeSet<String> {
        self.running.values().map(|it| it.virtual_id.clone()).chain(self.prepared_ids()).collect()
    }

    pub(crate) fn prepared_ids(&self) -> impl Iterator<Item = String> {
        self.prepared.keys().cloned()
    }

    /// By process id.
    pub(crate) fn messages(&self) -> impl Iterator<Item = (String, Message)> {
        self.running.iter().map(|(process, running)| (process.clone(), running.message))
    }

    /// Describes who holds the transaction, if it is open.
    pub(crate) fn owner(&self, id: &str) -> Option<String> {
        match self.running.iter().find(|(_, running)| running.virtual_id == id) {
            Some((process, _)) => Some(format!("process {process}")),
            None => self.prepared.get(id).map(|name| format!("prepared as {name}")),
        }
    }

    /// Whether the process is in a transaction that the message may have begun.
    pub(crate) fn may_be_in(&self, process: &str, message: Message) -> bool {
        self.running.get(process).is_some_and(|now| match now.began.zip(message.arrived) {
            Some((began, arrived)) => began <= arrived,
            None => {
                now.message.transaction.wrapping_sub(message.transaction) < TRANSACTIONS_PER_MESSAGE
            }
        })
    }
}

pub(crate) fn has_other_sessions(connection: &Connection) -> Result<bool> {
    let sql = format!("SELECT 1 FROM pg_stat_activity a WHERE {} LIMIT 1", could_write());
    Ok(!look_up::<1>(connection, &sql)?.is_empty())
}

/// Sessions that could write to this database. Any role can see these columns.
fn could_write() -> String {
    format!(
        "a.pid <> pg_backend_pid() AND a.datname = current_database() AND a.usesysid IS NOT NULL \
         AND a.application_name NOT IN ('{READER}', 'pg_dump')"
    )
}
