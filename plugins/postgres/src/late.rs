//! Catches rows that commit below the watermark, after the run that set it.
//!
//! Take the greatest cursor, and then list the open transactions. Any row still to commit below
//! that value belongs to one of them. Once they have all ended before a snapshot, the value is
//! *safe*: the next run need read no lower. Until then, runs read from the last safe value.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::chrono::{SubsecRound, Utc};
use loadline_sdk::{
    ColumnType, Comparison, Filter, Json, Result, ScanRequest, Value, from_json, same_name,
};
use serde::{Deserialize, Serialize};

use crate::connection::{Connection, READER};
use crate::relation::Relation;
use crate::snapshot;

/// A position of any other version is ignored, and nothing is taken to be safe.
const FORMAT_VERSION: u32 = 1;
const MAX_CANDIDATES: usize = 8;
/// On a busy server most transactions end within this, which saves the next run some reading.
const PATIENCE: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(20);
/// Transaction ids compare within half of their 32 bits.
const COMPARABLE_IDS: u64 = 1 << 30;

/// A value for each cursor column. A column with none has no bound.
type Bounds = BTreeMap<String, Value>;

/// The connector's position.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Guard {
    version: u32,
    safe: Bounds,
    /// Oldest first.
    candidates: Vec<Candidate>,
    /// Every transaction before this one had ended by the last snapshot.
    horizon: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Candidate {
    bounds: Bounds,
    /// Virtual transaction ids, and the ids of prepared transactions.
    waits_for: BTreeSet<String>,
}

/// The open transactions, each with a description of its owner.
struct Open {
    running: BTreeMap<String, String>,
    prepared: BTreeMap<String, String>,
}

impl Guard {
    pub(crate) fn read(position: &Json) -> Self {
        from_json::<Self>(position)
            .ok()
            .filter(|guard| guard.version == FORMAT_VERSION)
            .unwrap_or_default()
    }

    /// The filter, reaching down to what was safe. Where nothing was, it passes everything.
    pub(crate) fn widen(&self, filter: &Filter, cursor: &[String]) -> Filter {
        filter.map_terms(&|term| match term {
            Filter::Compare {
                column,
                comparison: Comparison::Greater | Comparison::GreaterOrEqual,
                value,
            } if cursor.iter().any(|name| same_name(name, column)) => {
                match self.safe.get(&column.to_ascii_lowercase()) {
                    Some(safe) if safe > value => term.clone(),
                    Some(safe) if safe <= value => {
                        Filter::compare(column, Comparison::GreaterOrEqual, safe.clone())
                    }
                    _ => Filter::EVERYTHING,
                }
            }
            _ => term.clone(),
        })
    }

    /// The guard for the next run, and any warning. Call it before the snapshot, in no transaction.
    pub(crate) fn advance(
        &self,
        connection: &Connection,
        relation: &Relation,
        filter: &Filter,
        request: &ScanRequest,
    ) -> Result<(Self, Option<String>)> {
        let mut next = self.clone();
        connection.run(snapshot::BEGIN)?;
        let bounds = extremes(connection, relation, "max", &relation.condition(filter), request)?;
        connection.run("ROLLBACK")?;
        if has_other_sessions(connection)? {
            // A transaction takes its `now()` an instant before it shows in `pg_locks`.
            sleep(POLL);
        }
        let mut open = Open::list(connection)?;
        next.candidates.truncate(MAX_CANDIDATES - 1);
        next.candidates.push(Candidate {
            bounds,
            waits_for: open.running.keys().chain(open.prepared.keys()).cloned().collect(),
        });
        let started = Instant::now();
        while !next.strike_off(&open) && started.elapsed() < PATIENCE {
            sleep(POLL);
            open = Open::list(connection)?;
        }
        let holders = next.candidates.first().map(|oldest| {
            oldest.waits_for.iter().filter_map(|id| open.owner(id)).collect::<Vec<_>>()
        });
        let warning = holders.map(|holders| {
            format!(
                "a transaction is still open ({}); later runs will read again from before it \
                 began, so none of its rows is lost",
                holders.join(", ")
            )
        });
        Ok((next, warning))
    }

    /// Notes which transactions have ended, and says whether every candidate has become safe.
    fn strike_off(&mut self, open: &Open) -> bool {
        for Candidate { waits_for, .. } in &mut self.candidates {
            // One that is gone may only have been prepared, and then has another id.
            if waits_for.iter().any(|id| id.contains('/') && open.owner(id).is_none()) {
                waits_for.extend(open.prepared.keys().cloned());
            }
            waits_for.retain(|id| open.owner(id).is_some());
        }
        let ended = self.candidates.iter().rposition(|candidate| candidate.waits_for.is_empty());
        for candidate in self.candidates.drain(..ended.map_or(0, |last| last + 1)) {
            self.safe.extend(candidate.bounds);
        }
        self.candidates.is_empty()
    }

    /// Bounds from the rows that have appeared since the last snapshot. They take a scan of the whole
    /// table, but need no view of the open transactions, which a standby lacks. Call it in the snapshot.
    pub(crate) fn by_row_age(
        &self,
        connection: &Connection,
        relation: &Relation,
        horizon: u64,
        request: &ScanRequest,
    ) -> Result<Filter> {
        let Some(last) = self
            .horizon
            .filter(|last| horizon.checked_sub(*last).is_some_and(|age| age < COMPARABLE_IDS))
        else {
            return Ok(Self::default().widen(&request.filter, &request.cursor));
        };
        let is_recent = format!("age(t.xmin) <= age('{}'::xid)", last as u32);
        let safe = extremes(connection, relation, "min", &is_recent, request)?;
        let bounded: Vec<_> = safe.keys().cloned().collect();
        Ok(Self { safe, ..Self::default() }.widen(&request.filter, &bounded))
    }

    pub(crate) fn at(self, horizon: u64) -> Self {
        Self { version: FORMAT_VERSION, horizon: Some(horizon), ..self }
    }
}

/// The least or greatest value of each cursor column, leaving out the future as the host does.
fn extremes(
    connection: &Connection,
    relation: &Relation,
    aggregate: &str,
    condition: &str,
    request: &ScanRequest,
) -> Result<Bounds> {
    let now = Utc::now().trunc_subsecs(6);
    let local = now.with_timezone(&request.timezone).naive_local();
    let mut bounds = Bounds::new();
    for column in request.cursor.iter().filter_map(|name| relation.column(name)) {
        let (name, column_type) = (column.field.name(), column.column_type());
        let limit = match column_type {
            ColumnType::Instant(_) => Some(Value::Instant(now.naive_utc())),
            ColumnType::Timestamp(_) => Some(Value::Timestamp(local)),
            ColumnType::Date => Some(Value::Date(local.date())),
            ColumnType::Float | ColumnType::Double => Some(Value::Float(f64::MAX)),
            ColumnType::Boolean | ColumnType::Other(_) => continue,
            _ => None,
        };
        let is_past = relation.condition(&Filter::all(
            limit.map(|limit| Filter::compare(name, Comparison::LessOrEqual, limit)),
        ));
        let sql = format!(
            "SELECT {aggregate}({}) FROM {} WHERE ({condition}) AND {is_past}",
            Relation::ordered(column),
            relation.from
        );
        let found = connection.rows(&sql)?.concat().pop().flatten();
        bounds.extend(
            found
                .and_then(|text| Value::parse(&text, &column_type).ok())
                .map(|value| (name.to_ascii_lowercase(), value)),
        );
    }
    Ok(bounds)
}

/// Sessions that could write to this database. Any role can see these columns.
fn could_write() -> String {
    format!(
        "a.pid <> pg_backend_pid() AND a.datname = current_database() AND a.usesysid IS NOT NULL \
         AND a.application_name NOT IN ('{READER}', 'pg_dump')"
    )
}

fn has_other_sessions(connection: &Connection) -> Result<bool> {
    Ok(!connection
        .rows(&format!("SELECT 1 FROM pg_stat_activity a WHERE {} LIMIT 1", could_write()))?
        .is_empty())
}

impl Open {
    /// Those running come first, so that one which is prepared meanwhile is in the second list.
    fn list(connection: &Connection) -> Result<Self> {
        let list = |sql: &str| {
            Ok::<_, loadline_sdk::Error>(
                connection.table(sql)?.into_iter().map(|[id, owner]| (id, owner)).collect(),
            )
        };
        Ok(Self {
            running: list(&format!(
                "SELECT l.virtualxid, 'process ' || l.pid FROM pg_locks l
                   LEFT JOIN pg_stat_activity a ON a.pid = l.pid
                 WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock'
                   AND (a.pid IS NULL OR {})",
                could_write()
            ))?,
            prepared: list(
                "SELECT transaction, 'prepared as ' || gid FROM pg_prepared_xacts WHERE database = \
                 current_database()",
            )?,
        })
    }

    fn owner(&self, id: &str) -> Option<&str> {
        self.running.get(id).or_else(|| self.prepared.get(id)).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_of_format_1_is_read() {
        let guard = Guard::read(&include_str!("position-format-1.json").parse().unwrap());
        let from =
            |id: i128| Filter::compare("id", Comparison::GreaterOrEqual, Value::Number(id.into()));
        assert_eq!(guard.widen(&from(2), &["id".to_owned()]), from(1));
        assert!(guard.horizon.is_some() && !guard.candidates[0].waits_for.is_empty());
    }
}
