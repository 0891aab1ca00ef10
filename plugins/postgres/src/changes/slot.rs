//! The replication slot, which makes the server keep its log.

use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::{Error, Result};
use tokio_postgres::error::SqlState;

use super::position::Lsn;
use crate::connection::Connection;
use crate::literal::literal;
use crate::session;

const LONGEST_NAME: usize = 63;
const TURN_POLL: Duration = Duration::from_millis(25);
/// Another run holds the slot only while it reads a batch.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Slot {
    pub(super) name: String,
}

pub(super) enum Found {
    Missing,
    /// The server has removed log that it needs.
    Invalid,
    Usable {
        confirmed: Lsn,
        retained_bytes: u64,
    },
}

impl Found {
    /// The slot gives only the transactions that commit from here on.
    pub(super) fn confirmed(&self) -> Option<Lsn> {
        if let Self::Usable { confirmed, .. } = self { Some(*confirmed) } else { None }
    }

    pub(super) fn retained_bytes(&self) -> u64 {
        if let Self::Usable { retained_bytes, .. } = self { *retained_bytes } else { 0 }
    }
}

impl Slot {
    pub(super) fn new(name: String) -> Result<Self> {
        let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_';
        if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
            return Err(Error::configuration(format!("`{name}` cannot be the name of a slot"))
                .hint("use up to 63 lower-case letters, digits and `_`"));
        }
        Ok(Self { name })
    }

    /// Waits until no other run is using it.
    pub(super) fn find(&self, connection: &Connection) -> Result<Found> {
        let (slot, started) = (&self.name, Instant::now());
        loop {
            let rows = connection.table(&format!(
                "SELECT plugin = 'pgoutput' AND database = current_database(), active_pid,
                        active_pid IN (SELECT pid FROM pg_stat_replication), confirmed_flush_lsn,
                        wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
                        pg_current_wal_insert_lsn() - restart_lsn
                 FROM pg_replication_slots s WHERE slot_name = {}",
                literal(slot)
            ))?;
            let Some([is_ours, process, is_streamed, confirmed, is_lost, retained]) = rows.first()
            else {
                return Ok(Found::Missing);
            };
            let in_use = format!("the slot `{slot}` is in use by process {process}");
            let stop = format!(
                "stop that process, as with `SELECT pg_terminate_backend({process});`, or name another `slot`"
            );
            let error = if is_ours != "t" {
                Error::configuration(format!(
                    "the slot `{slot}` is not one of `pgoutput` in this database"
                ))
                .hint(format!("name another `slot`, or run `{}`", drop_statement(&self.name)))
            } else if is_streamed == "t" {
                Error::configuration(in_use).hint(stop)
            } else if process.is_empty() && is_lost == "t" {
                return Ok(Found::Invalid);
            } else if process.is_empty() {
                let retained_bytes = retained.parse().unwrap_or(0);
                return Ok(Found::Usable { confirmed: confirmed.parse()?, retained_bytes });
            } else if started.elapsed() >= LONGEST_WAIT {
                Error::transient(in_use).hint(stop)
            } else {
                connection.cancellation.check()?;
                sleep(TURN_POLL);
                continue;
            };
            return Err(connection.blame(error));
        }
    }

    /// Why a slot that is not usable voids a position.
    pub(super) fn loss(&self, found: &Found) -> String {
        match found {
            Found::Invalid => {
                format!("the server has dropped log that the slot `{}` needed", self.name)
            }
            _ => format!("the slot `{}` has gone from the server", self.name),
        }
    }

    pub(super) fn require_room(&self, connection: &Connection, found: &Found) -> Result<()> {
        let [limit, used] = connection.row(
            "SELECT current_setting('max_replication_slots'), count(*) FROM pg_replication_slots",
        )?;
        if limit != used || !matches!(found, Found::Missing) {
            return Ok(());
        }
        let more = limit.parse().unwrap_or(0) + 10;
        Err(connection.blame(
            Error::configuration(format!("all {limit} replication slots are taken")).hint(format!(
                "drop one that `pg_replication_slots` shows is unused, or run `ALTER SYSTEM SET \
             max_replication_slots = {more};` and restart the server"
            )),
        ))
    }

    /// The server first waits for every transaction that has written anything.
    pub(super) fn make(&self, connection: &Connection, found: &Found) -> Result<()> {
        if matches!(found, Found::Invalid) {
            self.remove(connection)?;
        }
        let make = format!(
            "SELECT pg_create_logical_replication_slot({}, 'pgoutput')",
            literal(&self.name)
        );
        if !self.call(connection, &make, &SqlState::DUPLICATE_OBJECT)? {
            return Err(connection.blame(Error::transient("another run has just made the slot")));
        }
        Ok(())
    }

    /// Lets the server forget what lies before all these places, but for those that it has passed
    /// already or that lie more than `max_lag` behind the last.
    pub(super) fn advance(
        &self,
        connection: &Connection,
        places: &[Lsn],
        max_lag: u64,
    ) -> Result<()> {
        let last = places.iter().max().copied().unwrap_or_default();
        while let Some(confirmed) = self.find(connection)?.confirmed() {
            let held = places.iter().filter(|it| **it >= confirmed && last.0 - it.0 <= max_lag);
            let Some(to) = held.min().filter(|it| **it > confirmed) else { break };
            let advance =
                format!("SELECT pg_replication_slot_advance({}, '{to}')", literal(&self.name));
            if self.call(connection, &advance, &SqlState::OBJECT_IN_USE)? {
                break;
            }
        }
        Ok(())
    }

    /// Says whether there was one.
    pub(super) fn remove(&self, connection: &Connection) -> Result<bool> {
        while !matches!(self.find(connection)?, Found::Missing) {
            if self.call(connection, &drop_statement(&self.name), &SqlState::OBJECT_IN_USE)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says whether the statement has run, which it has not if the server gives that code.
    fn call(&self, connection: &Connection, statement: &str, refusal: &SqlState) -> Result<bool> {
        session::begin_plain(connection)?;
        let outcome = connection.run_unless(statement, &[refusal])?;
        connection.run("ROLLBACK").map(|()| outcome.is_ok())
    }
}

pub(super) fn drop_statement(slot: &str) -> String {
    format!("SELECT pg_drop_replication_slot({});", literal(slot))
}
