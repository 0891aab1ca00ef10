//! Conditions that the writes share. In them `t` is a stored row, and `s` a staged one.

use loadline_db::sql::{join, literal};
use loadline_engine::Label;
use loadline_model::{Comparison, Filter, Result, Value};
use loadline_sql::name;

use crate::stage::Stage;

/// NULL matches NULL, but where the stage has none, plain equality lets DuckDB skip row groups.
pub(crate) fn same_key(stage: &Stage<'_>) -> Result<String> {
    let key = stage.staging.roles.key;
    Ok(match stage.has_null_in(key)? {
        true => same_values(key),
        false => join(key, " AND ", |column| format!("s.{column} = t.{column}")),
    })
}

/// Whether `s` and `t` agree in these columns, where NULL matches NULL.
pub(crate) fn same_values(columns: &[impl AsRef<str>]) -> String {
    match columns {
        [] => "TRUE".to_owned(),
        _ => join(columns, " AND ", |it| format!("s.{it} IS NOT DISTINCT FROM t.{it}")),
    }
}

/// Whether `t` is its key's latest version. One from before the table kept history is.
pub(crate) fn is_current(stage: &Stage<'_>) -> String {
    match &stage.staging.added.system.validity {
        Some([_, _, current]) => format!("t.{} IS NOT FALSE", name(current)),
        None => "TRUE".to_owned(),
    }
}

/// Passes the rows of [`is_current`].
pub(crate) fn current_rows(stage: &Stage<'_>) -> Filter {
    Filter::all(stage.staging.added.system.validity.iter().map(|[_, _, current]| {
        let is_true = Filter::compare(current, Comparison::Equal, Value::Boolean(true));
        Filter::any([is_true, Filter::IsNull(current.clone())])
    }))
}

/// Whether `t` is current, and not marked as deleted.
pub(crate) fn is_live(stage: &Stage<'_>) -> String {
    match &stage.staging.added.system.deleted {
        Some(deleted) => format!("t.{} IS NOT TRUE AND {}", name(deleted), is_current(stage)),
        None => is_current(stage),
    }
}

/// Whether `t` is certain to have come from this source.
pub(crate) fn is_own(label: Option<Label<'_>>) -> String {
    match label {
        Some(Label { column, source }) => format!("t.{} = {}", name(column), literal(source)),
        None => "TRUE".to_owned(),
    }
}

/// Whether `t` may have come from this source. A row with no label dates from before there was one.
pub(crate) fn may_be_own(label: Option<Label<'_>>) -> String {
    format!("({}) IS NOT FALSE", is_own(label))
}
