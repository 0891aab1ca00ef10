//! The table of the rows that could not be read.

use loadline_db::sql::unnested;
use loadline_model::destination::Kind;
use loadline_model::{RejectedRow, Result};
use loadline_state::StreamId;
use serde_json::json;

use crate::books::{Books, IS_STREAM, STREAM_COLUMNS, STREAM_NAMES, of_stream};

const TABLE: &str = "rejects";

/// Adds the rows that the table does not hold yet, and counts them.
pub(crate) fn write(books: Books<'_>, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
    if rows.is_empty() {
        return Ok(0);
    }
    let nul = if books.link.is_none_or(|link| link.holds(Kind::Nul)) { "\0" } else { r"\0" };
    let row = |RejectedRow { error, raw, .. }: &RejectedRow| {
        let place = error.place.as_ref();
        json!({
            "file": place.map(|place| &place.file),
            "line": place.and_then(|place| place.line),
            "reason": error.message.replace('\0', nul),
            "raw": raw.replace('\0', nul),
        })
    };
    let rows = json!(rows.iter().map(row).collect::<Vec<_>>()).to_string();
    let [pipeline, source, target] = &stream.key();
    books.edit(TABLE, of_stream(stream), |table| {
        let columns = "file TEXT, line BIGINT, reason TEXT, raw TEXT, rejected_at TIMESTAMPTZ";
        books.session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, {columns}"))?;
        let sql = format!(
            "INSERT INTO {table} ({STREAM_NAMES}, file, line, reason, raw, rejected_at)
             SELECT ?, ?, ?, file, CAST(line AS BIGINT) AS number, reason, raw, now() FROM {} new
             WHERE NOT EXISTS (
               SELECT 1 FROM {table} old
               WHERE {IS_STREAM} AND (old.file, old.line, old.raw)
                 IS NOT DISTINCT FROM (new.file, CAST(new.line AS BIGINT), new.raw))
             ORDER BY file, number",
            unnested(&["file", "line", "reason", "raw"])
        );
        books.session.run_with(&sql, &[pipeline, source, target, &rows, pipeline, source, target])
    })
}

/// Puts a text in place of the `raw` and the `reason` of a stream's rows. It keeps the short digest
/// by which a row that is rejected again is known.
pub(crate) fn withhold(books: Books<'_>, stream: &StreamId, text: &str) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
    books.edit(TABLE, of_stream(stream), |table| {
        if books.session.has_own_table(TABLE)? {
            let raw = "if(starts_with(raw, ?), raw, concat(?, ' ', left(sha256(raw), 4)))";
            let sql = format!("UPDATE {table} SET raw = {raw}, reason = ? WHERE {IS_STREAM}");
            books.session.run_with(&sql, &[text, text, text, pipeline, source, target])?;
        }
        Ok(())
    })
}
