//! The table of the rows that could not be read.

use loadline_db::Session;
use loadline_db::sql::unnested;
use loadline_model::{RejectedRow, Result};
use loadline_state::StreamId;
use serde_json::json;

use crate::streams::{IS_STREAM, STREAM_COLUMNS};

const TABLE: &str = "rejects";

/// Adds the rows that the table does not hold yet, and counts them.
pub(crate) fn write(session: &Session, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
    if rows.is_empty() {
        return Ok(0);
    }
    let columns = "file TEXT, line BIGINT, reason TEXT, raw TEXT, rejected_at TIMESTAMPTZ";
    session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, {columns}"))?;
    let row = |RejectedRow { error, raw, .. }: &RejectedRow| {
        let place = error.place.as_ref();
        json!({
            "file": place.map(|place| &place.file),
            "line": place.and_then(|place| place.line),
            "reason": error.message,
            "raw": raw,
        })
    };
    let [pipeline, source, target] = &stream.key();
    let table = session.own_table(TABLE);
    let sql = format!(
        "INSERT INTO {table}
         SELECT ?, ?, ?, file, CAST(line AS BIGINT) AS number, reason, raw, now() FROM {} new
         WHERE NOT EXISTS (
           SELECT 1 FROM {table} old
           WHERE {IS_STREAM} AND (old.file, old.line, old.raw)
             IS NOT DISTINCT FROM (new.file, CAST(new.line AS BIGINT), new.raw))
         ORDER BY file, number",
        unnested(&["file", "line", "reason", "raw"])
    );
    session.run_with(
        &sql,
        &[
            pipeline,
            source,
            target,
            &json!(rows.iter().map(row).collect::<Vec<_>>()).to_string(),
            pipeline,
            source,
            target,
        ],
    )
}
