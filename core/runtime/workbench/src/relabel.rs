//! Gives stored rows the new names of their files.

use loadline_bridge::{Incoming, Link, StoredTable, Wanted, WorkingCopy};
use loadline_db::Session;
use loadline_db::sql::{renames_json, unnested};
use loadline_engine::ItemColumn;
use loadline_model::{Comparison, Filter, Rename, Result, TableName, Value, same_name};
use loadline_sql::name;

use crate::conditions::is_own;
use crate::scratch::TARGET;

/// The rows of a file that a rename has overwritten are left with no name. Otherwise they would go
/// when the file that now has their name is next changed.
pub(crate) fn apply(
    session: &Session,
    link: Option<&Link>,
    table: &TableName,
    column: &ItemColumn<'_>,
    renames: &[Rename],
) -> Result<()> {
    let Some(link) = link else { return update(session, &session.table(table), column, renames) };
    let Some(stored) = StoredTable::find(link, table)? else { return Ok(()) };
    let mut written = stored.target()?.columns;
    written.retain(|it| same_name(&it.name, &column.name));
    let copy = WorkingCopy::open(link, stored, TARGET.to_owned(), &written, &[])?;
    let ids = renames.iter().flat_map(|rename| [&rename.from, &rename.to]);
    let of_item =
        |id: &String| Filter::compare(&column.name, Comparison::Equal, Value::Text(id.clone()));
    copy.need(Wanted::Passing(Filter::any(ids.map(of_item))))?;
    update(session, TARGET, column, renames)?;
    copy.send(&Incoming { columns: &written, ..Incoming::default() }).map(drop)
}

fn update(
    session: &Session,
    table: &str,
    column: &ItemColumn<'_>,
    renames: &[Rename],
) -> Result<()> {
    let is_own = is_own(column.label);
    let sql = format!(
        "WITH renames AS {}
         UPDATE {table} t SET {column} = r.new_id
         FROM (SELECT old_id, new_id FROM renames UNION ALL
               SELECT new_id, NULL FROM renames WHERE new_id NOT IN (SELECT old_id FROM renames)) r
         WHERE t.{column} = r.old_id AND {is_own}",
        unnested(&["old_id", "new_id"]),
        column = name(&column.name),
    );
    session.run_with(&sql, &[&renames_json(renames)]).map(drop)
}
