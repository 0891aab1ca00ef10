//! Small pieces of DuckDB's SQL that statements share.

use loadline_model::{Filter, Json, Rename};
use loadline_sql::{Dialect, name};
use serde_json::json;

/// A table of text columns, from one parameter that holds a JSON array of objects.
pub fn unnested(columns: &[&str]) -> String {
    let structure = join(columns, ", ", |column| format!("{column}: \"VARCHAR\""));
    format!(
        "(SELECT unnest(from_json(CAST(? AS VARCHAR), '[{{{structure}}}]'), recursive := TRUE))"
    )
}

/// The parameter for [`unnested`] with the columns `old_id` and `new_id`.
pub fn renames_json(renames: &[Rename]) -> String {
    renames
        .iter()
        .map(|it| json!({"old_id": it.from, "new_id": it.to}))
        .collect::<Json>()
        .to_string()
}

/// A text, quoted.
pub fn literal(text: &str) -> String {
    Dialect::DuckDb.text(text)
}

/// A filter as a condition.
pub fn condition(filter: &Filter) -> String {
    Dialect::DuckDb.filter(filter)
}

/// Each column, quoted and then spelled by `each`, with `joiner` between them.
pub fn join(columns: &[impl AsRef<str>], joiner: &str, each: impl Fn(&str) -> String) -> String {
    columns.iter().map(|column| each(&name(column.as_ref()))).collect::<Vec<_>>().join(joiner)
}

/// `"a", "b"`
pub fn list(columns: &[impl AsRef<str>]) -> String {
    join(columns, ", ", str::to_owned)
}

/// `row(s."a", s."b")`
pub fn row(alias: &str, columns: &[impl AsRef<str>]) -> String {
    format!("row({})", join(columns, ", ", |column| format!("{alias}.{column}")))
}

/// `"a" IS NULL OR "b" IS NULL`
pub fn any_null(columns: &[impl AsRef<str>]) -> String {
    join(columns, " OR ", |column| format!("{column} IS NULL"))
}
