//! Gives stored rows the new names of their files.

use loadline_db::Session;
use loadline_db::sql::{renames_json, unnested};
use loadline_engine::ItemColumn;
use loadline_model::{Rename, Result, TableName};
use loadline_sql::name;

use crate::conditions::is_own;

/// The rows of a file that a rename has overwritten are left with no name. Otherwise they would go
/// when the file that now has their name is next changed.
pub(crate) fn apply(
    session: &Session,
    table: &TableName,
    column: &ItemColumn<'_>,
    renames: &[Rename],
) -> Result<()> {
    let is_own = is_own(column.label);
    let sql = format!(
        "WITH renames AS {}
         UPDATE {} t SET {column} = r.new_id
         FROM (SELECT old_id, new_id FROM renames UNION ALL
               SELECT new_id, NULL FROM renames WHERE new_id NOT IN (SELECT old_id FROM renames)) r
         WHERE t.{column} = r.old_id AND {is_own}",
        unnested(&["old_id", "new_id"]),
        session.table(table),
        column = name(&column.name),
    );
    session.run_with(&sql, &[&renames_json(renames)]).map(drop)
}
