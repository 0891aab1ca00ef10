//! Describes a target, and keeps its mark at the end of its comment.
//!
//! A comment is dropped with its table, which a mark kept elsewhere would not be.

use loadline_db::sql::literal;
use loadline_db::{Session, catalog};
use loadline_engine::Target;
use loadline_model::{Error, Result, TableName};

const TAG: &str = "[loadline:";

pub(crate) fn describe(session: &Session, table: &TableName) -> Result<Option<Target>> {
    let Some(comment) = catalog::comment(session, table)? else {
        if catalog::is_view(session, table)? {
            return Err(
                Error::configuration(format!("`{table}` is a view")).hint("load into a table")
            );
        }
        return Ok(None);
    };
    Ok(Some(Target {
        columns: catalog::columns(session, table)?,
        mark: split_comment(&comment).1.map(str::to_owned),
        has_rows: session.exists(&format!("SELECT 1 FROM {}", session.table(table)))?,
    }))
}

/// The user's own words, and the mark.
fn split_comment(comment: &str) -> (&str, Option<&str>) {
    match comment.rsplit_once(TAG).and_then(|(words, rest)| Some((words, rest.strip_suffix(']')?)))
    {
        Some((words, mark)) => (words.trim_end(), Some(mark)),
        None => (comment, None),
    }
}

/// Puts the mark after the user's words in the comment that the table had.
pub(crate) fn set_mark(
    session: &Session,
    table: &TableName,
    earlier_comment: &str,
    mark: &str,
) -> Result<()> {
    let comment = format!("{} {TAG}{mark}]", split_comment(earlier_comment).0);
    session
        .run(&format!(
            "COMMENT ON TABLE {} IS {}",
            session.table(table),
            literal(comment.trim_start())
        ))
        .map(drop)
}
