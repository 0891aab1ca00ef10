//! Catches rows that commit below the watermark, after the run that set it.
//!
//! The greatest cursor becomes *safe* once the transactions that were open when it was read have
//! ended. Until then, runs read from the last safe value.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::database::{self, CursorValues};
use loadline_sdk::{ColumnType, Error, Filter, Json, Result, ScanRequest, Value, from_json};
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::relation::Relation;
use crate::transactions::{self, Message, Open};

/// A position of any other version is ignored, and nothing is taken to be safe.
const FORMAT_VERSION: u32 = 1;
const MAX_CANDIDATES: usize = 8;
/// On a busy server most transactions end within this, which saves the next run some reading.
const PATIENCE: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(20);
/// Transaction ids compare within half of their 32 bits.
pub(crate) const COMPARABLE_IDS: u64 = 1 << 30;

/// The connector's position.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Guard {
    version: u32,
    safe: CursorValues,
    /// Oldest first.
    candidates: Vec<Candidate>,
    /// Every transaction before this one had ended by the last snapshot.
    horizon: Option<u64>,
    /// The last snapshot, as `xmin:xmax:running,running`.
    #[serde(default)]
    snapshot: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Candidate {
    bounds: CursorValues,
    /// Virtual transaction ids, and the ids of prepared transactions.
    waits_for: BTreeSet<String>,
    /// By process id. A message may begin more transactions when those end, with the same `now()`.
    #[serde(default)]
    messages: BTreeMap<String, Message>,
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
        database::from_safe_values(filter, cursor, &self.safe)
    }

    /// The guard for the next run, and any warning. `greatest` must have been read already.
    /// Call it before the snapshot, in no transaction.
    pub(crate) fn advance(
        &self,
        connection: &Connection,
        greatest: CursorValues,
    ) -> Result<(Self, Option<String>)> {
        let mut next = self.clone();
        let mut before = Open::list(connection)?;
        let mut open = before.clone();
        if transactions::has_other_sessions(connection)? {
            // A transaction takes its `now()` an instant before it shows in `pg_locks`.
            sleep(POLL);
            open = Open::list(connection)?;
        }
        next.candidates.truncate(MAX_CANDIDATES - 1);
        next.candidates.push(Candidate {
            bounds: greatest,
            waits_for: open.ids(),
            messages: before.messages().chain(open.messages()).collect(),
        });
        let started = Instant::now();
        while !next.strike_off(&before, &open) && started.elapsed() < PATIENCE {
            sleep(POLL);
            before = std::mem::replace(&mut open, Open::list(connection)?);
        }
        let oldest = next.candidates.iter().find(|candidate| !candidate.waits_for.is_empty());
        let warning = oldest.map(|oldest| {
            let holders: Vec<_> = oldest.waits_for.iter().filter_map(|id| open.owner(id)).collect();
            format!(
                "a transaction is still open ({}); later runs will read again from before it \
                 began, so none of its rows is lost",
                holders.join(", ")
            )
        });
        Ok((next, warning))
    }

    /// Notes which transactions have ended, and says whether every candidate has become safe.
    /// It takes two lists, since one may fall between two transactions of a message.
    fn strike_off(&mut self, before: &Open, open: &Open) -> bool {
        for Candidate { waits_for, messages, .. } in &mut self.candidates {
            let message_count = messages.len();
            messages.retain(|process, message| {
                before.may_be_in(process, *message) || open.may_be_in(process, *message)
            });
            // One that is gone may only have been prepared, and then has another id.
            if messages.len() < message_count
                || waits_for.iter().any(|id| id.contains('/') && open.owner(id).is_none())
            {
                waits_for.extend(open.prepared_ids());
            }
            waits_for.retain(|id| open.owner(id).is_some());
        }
        let has_ended = |it: &Candidate| it.waits_for.is_empty() && it.messages.is_empty();
        let ended = self.candidates.iter().rposition(has_ended);
        for candidate in self.candidates.drain(..ended.map_or(0, |last| last + 1)) {
            self.safe.extend(candidate.bounds);
        }
        self.candidates.is_empty()
    }

    /// The filter, reaching down to the rows of `tables` that have appeared since the last snapshot.
    /// It takes a scan of each, but holds in whatever order the cursor's values were given out.
    /// Call it in the snapshot that `now` is of.
    pub(crate) fn by_row_age(
        &self,
        connection: &Connection,
        tables: &[&Relation],
        now: &Self,
        request: &ScanRequest,
    ) -> Result<Filter> {
        let Some(last) = self.horizon.filter(|_| self.is_comparable_with(now)) else {
            return Ok(Self::default().widen(&request.filter, &request.cursor));
        };
        let is_recent = format!("age(t.xmin) <= age('{}'::xid)", last as u32);
        let mut safe = CursorValues::new();
        for table in tables {
            safe.extend(extremes(connection, table, "min", &is_recent, request)?);
        }
        let bounded: Vec<_> = safe.keys().cloned().collect();
        Ok(Self { safe, ..Self::default() }.widen(&request.filter, &bounded))
    }

    /// A condition that passes no row of `t` that the last snapshot saw. It may miss rows of the
    /// transactions that were open then, so it proves a change but cannot bound a read.
    pub(crate) fn is_written_since(&self, now: &Self) -> Option<String> {
        let snapshot = self.snapshot.as_ref().filter(|_| self.is_comparable_with(now))?;
        let ids = snapshot.split([':', ',']).filter_map(|id| id.parse::<u64>().ok());
        let ids: Vec<_> = ids.map(|id| (id as u32).to_string()).collect();
        let [_, next, running @ ..] = ids.as_slice() else { return None };
        Some(format!(
            "(age(t.xmin) BETWEEN 0 AND age('{next}'::xid) OR t.xmin = ANY ('{{{}}}'::xid[]))",
            running.join(",")
        ))
    }

    pub(crate) fn has_snapshot(&self) -> bool {
        self.snapshot.is_some()
    }

    fn is_comparable_with(&self, now: &Self) -> bool {
        let age = now.horizon.zip(self.horizon).and_then(|(now, last)| now.checked_sub(last));
        age.is_some_and(|age| age < COMPARABLE_IDS)
    }

    /// The guard as of the connection's snapshot.
    pub(crate) fn in_snapshot(self, connection: &Connection) -> Result<Self> {
        let [horizon, snapshot] = connection
            .row("SELECT txid_snapshot_xmin(txid_current_snapshot()), txid_current_snapshot()")?;
        let horizon = Some(horizon.parse().map_err(Error::internal)?);
        Ok(Self { version: FORMAT_VERSION, horizon, snapshot: Some(snapshot), ..self })
    }
}

/// The least or greatest value of each cursor column, leaving out the future as the host does.
pub(crate) fn extremes(
    connection: &Connection,
    relation: &Relation,
    aggregate: &str,
    condition: &str,
    request: &ScanRequest,
) -> Result<CursorValues> {
    let mut bounds = CursorValues::new();
    for column in request.cursor.iter().filter_map(|name| relation.column(name)) {
        let (name, column_type) = (column.field.name(), column.column_type());
        if matches!(column_type, ColumnType::Boolean | ColumnType::Other(_)) {
            continue;
        }
        let is_past = relation.condition(&database::is_past(name, &column_type, request.timezone));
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

#[cfg(test)]
mod tests {
    use loadline_sdk::Comparison;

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
