//! Gives each update the values that it has left out as unchanged.
//!
//! They are those of the row that it updates: an earlier one of the batch, or else the stored one,
//! under the key that the row had. Both are masked already.

use loadline_db::sql::{list, literal};
use loadline_engine::Written;
use loadline_model::changes::{Operation, UNCHANGED};
use loadline_model::{Column, Result};
use loadline_sql::name;

use super::operations::is;
use crate::conditions::{is_current, same_values};
use crate::scratch::{GIVERS, LINKS, ORDINAL};
use crate::stage::Stage;

pub(super) fn fill(stage: &Stage<'_>, written: &mut Written) -> Result<()> {
    let Stage { session, table, target, staging, .. } = stage;
    let named = session.rows(&format!("SELECT DISTINCT unnest({UNCHANGED}) FROM {table}"), &[])?;
    let named = named.into_iter().flatten().flatten();
    let staged = |own: String| {
        let column = Column::find(&stage.columns, stage.rules.new_name(&own))?;
        stage.rules.keeps(&own).then(|| (name(&column.name), literal(&own)))
    };
    let columns: Vec<_> = named.filter_map(staged).collect();
    if columns.is_empty() {
        return Ok(());
    }

    // An update that follows its earlier row goes by that row's key.
    let key = list(staging.roles.key);
    let update = format!("{ORDINAL} + ({})::INT", is(Operation::Before));
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {LINKS} AS
         SELECT s.*, u.{UNCHANGED} FROM (
           SELECT * EXCLUDE ({ORDINAL}) FROM (
             SELECT {key}, {ORDINAL}, {update} AS _loadline_update,
               lag({ORDINAL}) OVER (PARTITION BY {key} ORDER BY {ORDINAL}) AS _loadline_earlier
             FROM {table})
           QUALIFY row_number() OVER (PARTITION BY _loadline_update ORDER BY {ORDINAL}) = 1) s
         JOIN {table} u ON u.{ORDINAL} = _loadline_update WHERE u.{UNCHANGED} IS NOT NULL"
    ))?;
    let first = format!("(FROM {LINKS} WHERE _loadline_earlier IS NULL)");
    stage.need_matching(staging.roles.key, &first)?;
    let is_stored = format!("{} AND {}", same_values(staging.roles.key), is_current(stage));
    let unfound = format!("SELECT 1 FROM {first} s ANTI JOIN {target} t ON {is_stored}");
    written.lacks_rows |= session.exists(&unfound)?;

    for (column, own_name) in columns {
        let lacks = format!("list_contains(s.{UNCHANGED}, {own_name})");
        session.run(&format!(
            "UPDATE {table} u SET {column} = t.{column} FROM {first} s JOIN {target} t ON {is_stored}
             WHERE u.{ORDINAL} = s._loadline_update AND {lacks}"
        ))?;
        session.run(&format!(
            "CREATE OR REPLACE TEMP TABLE {GIVERS} AS
             SELECT _loadline_update AS taker, _loadline_earlier AS giver FROM {LINKS} s
             WHERE {lacks} AND giver IS NOT NULL"
        ))?;
        // Each pass halves the longest chain of updates.
        let shorten = format!(
            "UPDATE {GIVERS} a SET giver = b.giver FROM {GIVERS} b WHERE a.giver = b.taker"
        );
        while session.run(&shorten)? > 0 {}
        session.run(&format!(
            "UPDATE {table} u SET {column} = g.{column} FROM {GIVERS} l JOIN {table} g ON g.{ORDINAL} = l.giver
             WHERE u.{ORDINAL} = l.taker"
        ))?;
    }
    Ok(())
}
