//! Closes versions. The next one opens at the same instant, so a key's history has no gaps.

use loadline_model::{Error, Result};
use loadline_sql::name;

use crate::stage::Stage;
use crate::system;

/// Whether a row of `t` is its key's latest. One from before the table kept history is.
pub(crate) fn is_current(stage: &Stage<'_>) -> String {
    stage
        .write
        .system
        .validity
        .as_ref()
        .map_or("TRUE".to_owned(), |[_, _, current]| format!("t.{} IS NOT FALSE", name(current)))
}

/// Closes the current rows of `t` that `match` a row of `s`, and counts them.
pub(crate) fn close(stage: &Stage<'_>, s: &str, matches: &str, is_deleted: &str) -> Result<u64> {
    let Some([from, to, current]) =
        stage.write.system.validity.as_ref().map(|names| names.each_ref().map(|it| name(it)))
    else {
        return Ok(0);
    };
    let (target, now, is_current) = (&stage.target, system::now(stage.write), is_current(stage));
    if stage.session.exists(&format!(
        "SELECT 1 FROM {target} t, {s} s WHERE t.{from} > {now} AND {is_current} AND {matches}"
    ))? {
        return Err(Error::configuration(format!(
            "the processing time {} lies before a version that it would close",
            stage.write.now
        ))
        .hint("give a later --processing-time"));
    }
    let mark = stage
        .write
        .system
        .deleted
        .as_ref()
        .map(|deleted| format!(", {} = {is_deleted}", name(deleted)));
    let set = format!("{to} = {now}, {current} = FALSE{}", mark.unwrap_or_default());
    stage
        .session
        .run(&format!("UPDATE {target} t SET {set} FROM {s} s WHERE {is_current} AND {matches}"))
}
