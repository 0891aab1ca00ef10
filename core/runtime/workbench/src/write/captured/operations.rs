//! What the staged changes do, as conditions on a row.

use loadline_db::sql::literal;
use loadline_model::Result;
use loadline_model::changes::{OPERATION, Operation};

use crate::scratch::ORDINAL;
use crate::stage::Stage;

pub(super) fn is(operation: Operation) -> String {
    format!("{OPERATION} = {}", literal(operation.name()))
}

/// Whether the row is one that the source no longer has.
pub(super) fn is_old() -> String {
    format!("({} OR {})", is(Operation::Delete), is(Operation::Before))
}

/// Whether the staged rows are changes that void every stored row.
pub(crate) fn has_truncate(stage: &Stage<'_>) -> Result<bool> {
    let truncates = format!("SELECT 1 FROM {} WHERE {}", stage.table, is(Operation::Truncate));
    Ok(stage.has_changes && stage.session.exists(&truncates)?)
}

/// Drops the changes up to the last truncate, and says whether there was one.
pub(super) fn drop_truncated(stage: &mut Stage<'_>) -> Result<bool> {
    let last = stage.extreme("max", ORDINAL, &is(Operation::Truncate))?;
    if let Some(last) = &last {
        stage.remove(&format!("{ORDINAL} <= {last}"))?;
    }
    Ok(last.is_some())
}
