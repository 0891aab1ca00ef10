//! Cuts a large table into ranges of pages, which the server reads without touching the others.

use loadline_sdk::{Error, Json, Result, Split, serde_json, to_json};

use crate::connection::Connection;
use crate::reader::Task;
use crate::relation::Relation;
use crate::session::Settings;

const SPLIT_BYTES: u64 = 16 << 20;
const MAX_SPLITS: u64 = 1024;
/// A filter that leaves less than this share of a table is better served by its index.
const SCANNED_SHARE: f64 = 0.25;

/// A range of a table's pages, or of each of its partitions'.
#[derive(Clone, Copy)]
pub(crate) struct Pages {
    first: u64,
    count: u64,
    /// Whether any later pages are among them too.
    is_open: bool,
}

impl Pages {
    pub(crate) fn all(count: u64) -> Self {
        Self { first: 0, count, is_open: true }
    }

    /// One of that many equal ranges.
    pub(crate) fn share(self, index: u64, shares: u64) -> Self {
        let [from, to] = [index, index + 1].map(|index| self.count * index / shares);
        let is_open = self.is_open && index + 1 == shares;
        Self { first: self.first + from, count: to - from, is_open }
    }

    pub(crate) fn condition(self) -> String {
        let from = format!("t.ctid >= '({},0)'", self.first);
        match self.is_open {
            true => from,
            false => format!("{from} AND t.ctid < '({},0)'", self.first + self.count),
        }
    }
}

/// The `part` is the only pages that the condition passes, if it says so.
pub(crate) fn cut(
    connection: &Connection,
    snapshot: String,
    settings: Settings,
    relation: &Relation,
    condition: &str,
    part: Option<Pages>,
    may_split: bool,
) -> Result<Vec<Split>> {
    let select = relation.select(condition);
    let (rows, width) = estimate(connection, &select)?;
    let split = Task { snapshot, settings, from: relation.from.clone(), select: select.clone() };
    let heap = relation.table.as_ref().filter(|table| table.is_heap && may_split);
    let (all, bytes) = heap.map_or(Ok((0, 0)), |table| size(connection, table.oid))?;
    let pages = part.unwrap_or(Pages::all(all));
    let bytes = bytes / all.max(1) * pages.count;
    let count = (bytes / SPLIT_BYTES).min(MAX_SPLITS).min(pages.count);
    let whole_rows = || estimate(connection, &relation.select("TRUE")).map(|(rows, _)| rows);
    if count < 2 || (part.is_none() && rows < SCANNED_SHARE * whole_rows()?) {
        return Ok(vec![Split::new(to_json(&split)?, Some((rows * width) as u64))]);
    }

    let range = |index: u64| {
        // Of several bounds on one side, the server scans by the tightest.
        let select = format!("{select} AND {}", pages.share(index, count).condition());
        Ok(Split::new(to_json(&Task { select, ..split.clone() })?, Some(bytes / count)))
    };
    (0..count).map(range).collect()
}

/// The planner's guess at a query's rows, and the bytes of each.
fn estimate(connection: &Connection, select: &str) -> Result<(f64, f64)> {
    let [plan] = connection.row(&format!("EXPLAIN (FORMAT JSON) {select}"))?;
    let plan: Json = serde_json::from_str(&plan).map_err(Error::internal)?;
    let number = |key| plan[0]["Plan"][key].as_f64().unwrap_or(0.0);
    Ok((number("Plan Rows"), number("Plan Width")))
}

/// The pages of the largest partition, and the bytes of all. Zero if ranges cannot be used:
/// before PostgreSQL 14 each would scan the whole table, and a foreign partition has no pages.
pub(crate) fn size(connection: &Connection, oid: u32) -> Result<(u64, u64)> {
    let sizes: [String; 2] = connection.row(&format!(
        "WITH RECURSIVE parts (oid) AS (
           SELECT {oid}::oid
           UNION SELECT inhrelid FROM pg_inherits, parts WHERE inhparent = parts.oid)
         SELECT max(pg_relation_size(oid)) / current_setting('block_size')::int,
                CASE WHEN current_setting('server_version_num')::int >= 140000
                  AND bool_and(relkind <> 'f') THEN sum(pg_relation_size(oid)) END
         FROM parts JOIN pg_class USING (oid)"
    ))?;
    let [pages, bytes] = sizes.map(|number| number.parse().unwrap_or(0));
    Ok((pages, bytes))
}
