//! The stored rows in the partitions that a load has staged rows of. On a cluster, another share may
//! have the only such row.

use loadline_bridge::Wanted;
use loadline_db::sql::{literal, row};
use loadline_model::{Column, Comparison, Filter, Result, Value};
use loadline_sql::name;

use crate::conditions::same_values;
use crate::stage::Stage;

/// Whether the stored row `t` is one.
pub(super) fn is_staged(stage: &Stage<'_>) -> Result<String> {
    let Stage { table, staging, .. } = stage;
    let columns = staging.roles.partition;
    let spelled =
        |alias| format!("hex(create_sort_key({}, 'ASC NULLS LAST'))", row(alias, columns));
    Ok(match stage.share() {
        _ if columns.is_empty() => "TRUE".to_owned(),
        None => format!("EXISTS (FROM {table} s WHERE {})", same_values(columns)),
        Some(link) => {
            let query = format!("SELECT DISTINCT {} FROM {table} s", spelled("s"));
            let staged: Vec<_> =
                link.found_anywhere(&query)?.iter().map(|it| literal(it)).collect();
            format!("list_contains([{}]::VARCHAR[], {})", staged.join(", "), spelled("t"))
        }
    })
}

/// Asks for them.
pub(super) fn need_staged(stage: &Stage<'_>) -> Result<()> {
    let Stage { table, staging, .. } = stage;
    let columns = staging.roles.partition;
    let first = columns.first().and_then(|first| Column::find(&stage.columns, first));
    let Some((link, Column { name: column, column_type })) = stage.share().zip(first) else {
        return stage.need_matching(columns, table);
    };
    let query = format!("SELECT DISTINCT CAST({} AS VARCHAR) FROM {table}", name(column));
    let equal_to = |text: &String| {
        let value = Value::parse(text, column_type);
        value.map_or(Filter::EVERYTHING, |it| Filter::compare(column, Comparison::Equal, it))
    };
    let values = link.found_anywhere(&query)?;
    let is_null = Filter::IsNull(column.clone());
    stage.need(Wanted::Passing(Filter::any(values.iter().map(equal_to).chain([is_null]))))
}
