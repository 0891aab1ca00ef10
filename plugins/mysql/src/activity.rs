//! Lists what other sessions are doing that may yet commit a row.
//!
//! A statement takes its `NOW()` when it starts, and may wait for a lock before it has a
//! transaction. So the running statements are listed first, and then the transactions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::Result;

use crate::connection::Connection;

/// InnoDB renews its list of transactions only once nobody has read that for a tenth of a second.
const CACHE_REST: Duration = Duration::from_millis(105);
const TRIES: u32 = 12;
/// A prepared XA transaction that its client has left belongs to this session.
pub(crate) const NO_SESSION: u64 = 0;

/// The last look at each server. Loads that run side by side take turns, and share what they see.
static LOOKS: Mutex<BTreeMap<String, Look>> = Mutex::new(BTreeMap::new());

struct Look {
    began: Instant,
    ended: Instant,
    sight: Sight,
}

#[derive(Clone)]
pub(crate) enum Sight {
    Seen(Activity),
    /// The user lacks the right `PROCESS`.
    Forbidden,
    /// Other clients read the list so often that it is never renewed.
    Stale,
}

/// Sessions go by their ids.
#[derive(Debug, Clone, Default)]
pub(crate) struct Activity {
    /// The second in which each running statement began, give or take one.
    pub(crate) statements: BTreeMap<u64, i64>,
    /// When each transaction that may write began, as the server spells that.
    pub(crate) transactions: BTreeMap<u64, String>,
    /// Whether rows come from another server, whose transactions do not show here.
    pub(crate) is_replica: bool,
}

/// What is going on at some moment after this call has begun.
pub(crate) fn look(connection: &mut Connection) -> Result<Sight> {
    let (asked, server) = (Instant::now(), connection.server.to_string());
    let mut looks = LOOKS.lock().unwrap_or_else(PoisonError::into_inner);
    let last = looks.get(&server).filter(|last| !matches!(last.sight, Sight::Forbidden));
    if let Some(last) = last.filter(|last| last.began > asked) {
        return Ok(last.sight.clone());
    }
    sleep(last.map_or(Duration::ZERO, |last| CACHE_REST.saturating_sub(last.ended.elapsed())));
    let (began, mut sight) = (Instant::now(), look_once(connection)?);
    for tries in 1..TRIES {
        if !matches!(sight, Sight::Stale) {
            break;
        }
        sleep(CACHE_REST.mul_f64(1.0 + fastrand::f64() * f64::from(tries) / 3.0));
        sight = look_once(connection)?;
    }
    looks.insert(server, Look { began, ended: Instant::now(), sight: sight.clone() });
    Ok(sight)
}

fn look_once(connection: &mut Connection) -> Result<Sight> {
    let sessions = connection.rows(
        "SELECT ID, UNIX_TIMESTAMP(SYSDATE()) - TIME, INFO IS NOT NULL OR COMMAND IN ('Query', 'Execute', 'Bulk_execute'), \
           USER = 'system user' AND COMMAND <> 'Daemon' \
         FROM information_schema.PROCESSLIST WHERE ID <> CONNECTION_ID()",
    )?;
    // The list is a new one if it shows this very statement, in a transaction of our own.
    let mark = format!("loadline-{:016x}", fastrand::u64(..));
    connection.run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")?;
    let transactions = connection.rows_if_allowed::<5>(&format!(
        "SELECT trx_query LIKE '%{mark}%', trx_mysql_thread_id, trx_started, trx_is_read_only, trx_rows_modified \
         FROM information_schema.INNODB_TRX"
    ));
    connection.run("ROLLBACK")?;
    let Some(transactions) = transactions? else { return Ok(Sight::Forbidden) };
    if !transactions.iter().any(|[is_own, ..]| is_own == "1") {
        return Ok(Sight::Stale);
    }

    let (mut activity, mut readers) = (Activity::default(), BTreeSet::new());
    for [_, session, began, is_read_only, rows_modified] in transactions {
        let session = session.parse().unwrap_or(NO_SESSION);
        if is_read_only == "1" || (session == NO_SESSION && rows_modified == "0") {
            readers.insert(session);
        } else {
            activity.transactions.insert(session, began);
        }
    }
    for [session, began, is_running, is_replicating] in sessions {
        activity.is_replica |= is_replicating == "1";
        let session = session.parse().unwrap_or(NO_SESSION);
        if is_running == "1" && !readers.contains(&session) {
            activity.statements.insert(session, began.parse().unwrap_or(0));
        }
    }
    Ok(Sight::Seen(activity))
}
