//! Leaves one staged row for each key: that with the greatest cursor, then one that was edited, and
//! then the last.

use loadline_db::sql::{any_null, join, list};
use loadline_engine::{OnTie, Written};
use loadline_model::{Column, ColumnType, Error, Result};
use loadline_sql::name;

use crate::scratch::ORDINAL;
use crate::stage::Stage;

/// Fewer rows than this are grouped at once.
const MANY_ROWS: u64 = 100_000;
/// The most that `bitstring_agg` takes.
const MAX_BITS: i128 = 1_000_000_000;

pub(super) fn resolve(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    let Stage { session, table, staging, .. } = &*stage;
    let key = list(staging.roles.key);
    let cursor = stage.cursor();
    if !has_any(stage)? {
        return Ok(());
    }
    let newest = match cursor.is_empty() {
        true => "NULL::BOOLEAN".to_owned(),
        false => format!(
            "({}), {}",
            any_null(&cursor),
            join(&cursor, ", ", |column| format!("{column} DESC"))
        ),
    };
    if staging.roles.on_tie == OnTie::Fail {
        let newest_rows = format!(
            "SELECT {key} FROM {table} QUALIFY rank() OVER (PARTITION BY {key} ORDER BY {newest}) \
             = 1"
        );
        let tie = format!(
            "SELECT CAST(row({key}) AS VARCHAR) FROM ({newest_rows}) GROUP BY {key} HAVING \
             count(*) > 1 LIMIT 1"
        );
        if let Some(value) = session.text(&tie)? {
            return Err(Error::data(format!(
                "duplicate business key ({}) = {value}, and no cursor tells which row is newer",
                staging.roles.key.join(", ")
            ))
            .hint("remove the duplicate, or add a column to the key"));
        }
    }
    let gives_way = format!(
        "{ORDINAL} IN (SELECT {ORDINAL} FROM {table}
           QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {newest}, ({})::INT,
             {ORDINAL} DESC) > 1)",
        stage.is_unchanged()
    );
    let dropped = session.delete(table, &gives_way)?;
    written.repeats_keys = true;
    let warning = format!(
        "duplicate keys ({}) in the source; rows that gave way to a newer or later one",
        staging.roles.key.join(", ")
    );
    written.tallies.insert(warning, dropped);
    stage.rows -= dropped;
    Ok(())
}

/// Whether several staged rows have one key.
pub(crate) fn has_any(stage: &Stage<'_>) -> Result<bool> {
    let Stage { session, table, .. } = stage;
    if stage.staging.roles.key.is_empty() || stage.rows < 2 {
        return Ok(false);
    }
    // A bit for each possible key is ten times as fast as grouping, and needs no spill.
    if let Some((number, possible)) = key_as_number(stage)? {
        let marked = format!("coalesce(bit_count(bitstring_agg({number}, 0, {possible})), 0)");
        if session.count(&format!("SELECT {marked} FROM {table}"))? == stage.rows {
            return Ok(false);
        }
    }
    let key = list(stage.staging.roles.key);
    session.exists(&format!("SELECT 1 FROM {table} GROUP BY {key} HAVING count(*) > 1"))
}

/// An expression that numbers a key of integers from 0, and how many numbers there can be, if those
/// are few.
fn key_as_number(stage: &Stage<'_>) -> Result<Option<(String, i128)>> {
    let mut number = "0".to_owned();
    let mut possible = 1;
    for key in stage.staging.roles.key {
        let column_type = Column::find(&stage.columns, key).map(|column| &column.column_type);
        if stage.rows < MANY_ROWS
            || !matches!(column_type, Some(ColumnType::Integer { bits: ..=64, signed: true }))
        {
            return Ok(None);
        }
        let end = |aggregate| -> Result<Option<i128>> {
            Ok(stage.extreme(aggregate, key, "TRUE")?.and_then(|text| text.parse().ok()))
        };
        let Some((least, greatest)) = end("min")?.zip(end("max")?) else { return Ok(None) };
        let values = greatest - least + 1;
        possible *= values;
        if possible >= MAX_BITS.min(i128::from(stage.rows) * 64) {
            return Ok(None);
        }
        number = format!("({number}) * {values} + ({}::BIGINT - ({least})::BIGINT)", name(key));
    }
    Ok(Some((number, possible)))
}
