//! Divides a large table for a first load that keeps its progress. The layout is a stored format.
//!
//! A part is the old rows in a range of pages: those that were written before a *horizon*, by which every
//! earlier transaction had ended. Such a row stays in its page until it is updated or deleted, and no
//! other can appear. So the parts may be read in any later snapshots, and the rest is the new rows.

use loadline_sdk::parts::{Division, Portion};
use loadline_sdk::{Column, Error, Result, ScanRequest, from_json, to_json};
use serde::{Deserialize, Serialize};

use crate::catalog::{self, Table};
use crate::connection::Connection;
use crate::late::COMPARABLE_IDS;
use crate::options::Reading;
use crate::relation::Relation;
use crate::splits::{self, Pages};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Layout {
    format: u64,
    horizon: u64,
    /// Those of the largest partition.
    pages: u64,
    /// A standby that was promoted may give out the ids below the horizon again.
    timeline: String,
    catalog: String,
}

/// What a scan reads of its table.
#[derive(Default)]
pub(crate) struct Share {
    /// A condition on the age of a row of `t`.
    pub(crate) age: Option<String>,
    pub(crate) pages: Option<Pages>,
    /// For the host, if it has asked for one.
    pub(crate) division: Option<Division>,
}

/// Call it in the scan's snapshot, with the relation pinned.
pub(crate) fn share(
    connection: &Connection,
    relation: &Relation,
    reading: &Reading,
    request: &ScanRequest,
) -> Result<Share> {
    let table = relation.table.as_ref().filter(|table| table.is_heap);
    let stored = |division: &Division| {
        let layout = match table {
            Some(table) if !has_policy(connection, table)? => {
                Layout::now(connection, table, 0)?.continued(division)
            }
            _ => None,
        };
        let altered = || Error::transient("it was rewritten or altered during its first load");
        layout.ok_or_else(|| connection.blame(altered()))
    };
    Ok(match (&request.portion, table) {
        (None, _) | (Some(Portion::Whole(_)), None) => Share::default(),
        (Some(Portion::Whole(earlier)), Some(table)) => {
            let division = divide(connection, table, reading, &request.key, earlier.as_ref())?;
            Share { division, ..Share::default() }
        }
        (Some(Portion::Part(division, index)), _) => {
            let layout = stored(division)?;
            let pages = Pages::all(layout.pages).share(*index, division.parts);
            Share {
                age: Some(format!("NOT {}", layout.is_new())),
                pages: Some(pages),
                division: None,
            }
        }
        (Some(Portion::Rest(division)), _) => {
            Share { age: Some(stored(division)?.is_new()), ..Share::default() }
        }
        (Some(other), _) => return Err(Error::internal(format!("cannot read {other:?}"))),
    })
}

fn divide(
    connection: &Connection,
    table: &Table,
    reading: &Reading,
    key: &[String],
    earlier: Option<&Division>,
) -> Result<Option<Division>> {
    let (pages, bytes) = splits::size(connection, table.oid)?;
    if reading.part_bytes == 0 || bytes / 2 <= reading.part_bytes {
        return Ok(None);
    }
    // A cast may make two keys equal.
    let is_cast = key.iter().any(|name| Column::find(&reading.declared, name).is_some());
    if is_cast || has_policy(connection, table)? || !catalog::is_unique(connection, table, key)? {
        return Ok(None);
    }
    let now = Layout::now(connection, table, pages)?;
    Ok(Some(match earlier.filter(|earlier| now.continued(earlier).is_some()) {
        Some(earlier) => earlier.clone(),
        None => Division::new(to_json(&now)?, bytes.div_ceil(reading.part_bytes).min(pages)),
    }))
}

/// A policy may come to show an old row that it hid from its part.
fn has_policy(connection: &Connection, table: &Table) -> Result<bool> {
    Ok(connection.row(&format!("SELECT row_security_active({}::oid)", table.oid))? == ["t"])
}

/// Differs once rows have moved, or have changed with no new version of them, as by a column's default
/// or an enum's label.
fn fingerprint(connection: &Connection, table: &Table) -> Result<String> {
    let oid = table.oid;
    let has_own_type =
        format!("EXISTS (SELECT FROM pg_attribute WHERE attrelid = {oid} AND atttypid >= 16384)");
    let [fingerprint] = connection.row(&format!(
        "SELECT encode(sha256(textsend(string_agg(line, ',' ORDER BY line))), 'hex') FROM (
           SELECT concat_ws(' ', c.oid, relfilenode, i.xmin)
           FROM pg_class c LEFT JOIN pg_inherits i ON inhrelid = c.oid
           WHERE c.oid = {oid} OR c.oid IN (SELECT relid FROM pg_partition_tree({oid}))
           UNION ALL SELECT concat_ws(' ', attrelid, attnum, attname, atttypid, atttypmod)
           FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
           WHERE attnum > 0 AND (c.oid = {oid} OR relkind = 'c' AND {has_own_type})
           UNION ALL SELECT concat_ws(' ', oid, enumlabel) FROM pg_enum WHERE {has_own_type}) lines (line)"
    ))?;
    Ok(fingerprint)
}

impl Layout {
    fn now(connection: &Connection, table: &Table, pages: u64) -> Result<Self> {
        let [horizon] = connection.row("SELECT txid_snapshot_xmin(txid_current_snapshot())")?;
        let mut timeline = String::new();
        // A standby has no answer, and some hosted servers give none.
        connection.succeeds(|| {
            [timeline] = connection.row("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)")?;
            Ok(())
        })?;
        let (horizon, catalog) =
            (horizon.parse().map_err(Error::internal)?, fingerprint(connection, table)?);
        Ok(Self { format: FORMAT_VERSION, horizon, pages, timeline, catalog })
    }

    /// An earlier division's layout, if its old rows are still as and where they were.
    fn continued(&self, division: &Division) -> Option<Self> {
        let earlier: Self = from_json(&division.data).ok()?;
        let is_recent = self.horizon.checked_sub(earlier.horizon)? < COMPARABLE_IDS / 2;
        let is_alike =
            earlier == Self { horizon: earlier.horizon, pages: earlier.pages, ..self.clone() };
        (is_recent && is_alike).then_some(earlier)
    }

    /// Ids wrap around, so a very old row may count as new. It then does in every snapshot.
    fn is_new(&self) -> String {
        let distance = format!("age('{}'::xid)::int8 - age(t.xmin)", self.horizon as u32);
        format!("((({distance}) & {}) < {COMPARABLE_IDS})", u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use loadline_sdk::serde_json::json;

    use super::*;

    #[test]
    fn a_layout_of_format_1_holds_until_anything_but_the_horizon_moves() {
        let stored =
            json!({"format": 1, "horizon": 10, "pages": 4, "timeline": "00000001", "catalog": "c"});
        let (earlier, division): (Layout, _) =
            (from_json(&stored).unwrap(), Division::new(stored, 2));
        let holds = |now: Layout| now.continued(&division).is_some_and(|it| it == earlier);
        assert!(holds(Layout { horizon: 11, pages: 9, ..earlier.clone() }));
        assert!(!holds(Layout { horizon: 9, ..earlier.clone() }));
        assert!(!holds(Layout { horizon: COMPARABLE_IDS, ..earlier.clone() }));
        assert!(!holds(Layout { timeline: "00000002".into(), ..earlier.clone() }));
        assert!(!holds(Layout { catalog: "d".into(), ..earlier.clone() }));
    }
}
