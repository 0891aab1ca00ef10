//! Describes a target, and keeps its mark at the end of its comment.
//!
//! A comment is dropped with its table, which a mark kept elsewhere would not be.

use loadline_db::sql::literal;
use loadline_db::{Session, catalog};
use loadline_engine::Target;
use loadline_model::{Error, Result, TableName};
use loadline_state::TargetMark;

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
        version: None,
        has_rows: session.exists(&format!("SELECT 1 FROM {}", session.table(table)))?,
    }))
}

/// Each look into the catalog goes through all its tables, so this takes only one.
pub(crate) fn marks(session: &Session, tables: &[&TableName]) -> Result<Vec<Option<TargetMark>>> {
    let comments = catalog::comments(session)?;
    let find = |table: &&TableName| {
        let comment = comments.iter().find(|(name, _)| name == *table);
        let Some(id) = comment.and_then(|(_, comment)| split_comment(comment).1) else {
            return Ok(None);
        };
        let had_rows = session.exists(&format!("SELECT 1 FROM {}", session.table(table)))?;
        Ok(Some(TargetMark { id: id.to_owned(), had_rows }))
    };
    tables.iter().map(find).collect()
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
