//! Drops, masks and renames the columns of stored rows.

use loadline_bridge::{Incoming, Link, StoredTable, Wanted, WorkingCopy, drop_columns};
use loadline_db::Session;
use loadline_db::catalog::{self, storage_type};
use loadline_engine::{Alteration, AlteredColumn};
use loadline_model::{Column, ColumnType, Error, Result, same_name};
use loadline_plan::Mask;
use loadline_sql::name;

use crate::conditions::is_own;
use crate::rules::{masked, with_key};
use crate::scratch::TARGET;

pub(crate) fn apply(
    session: &Session,
    link: Option<&Link>,
    alteration: &Alteration<'_>,
) -> Result<()> {
    let table = alteration.table;
    let done = match link {
        Some(link) => apply_behind(session, link, alteration),
        None => alter(session, &session.table(table), alteration),
    };
    done.map_err(|error| error.context(format!("cannot apply the new column rules to `{table}`")))
}

/// A column that goes is emptied first, since a destination may keep it, or its values' files.
fn apply_behind(session: &Session, link: &Link, alteration: &Alteration<'_>) -> Result<()> {
    let Alteration { table, target, columns, .. } = alteration;
    let stored = StoredTable::find(link, table)?;
    let stored = stored.ok_or_else(|| Error::transient(format!("`{table}` was dropped")))?;
    let typed = |it: &AlteredColumn| Column::find(&target.columns, &it.name).cloned();
    let before: Vec<_> = columns.iter().filter_map(typed).collect();
    let (mut written, mut fields) = (Vec::new(), Vec::new());
    for (column, old) in columns.iter().zip(&before) {
        match (&column.new_name, column.mask) {
            (Some(new_name), Some(Mask::Hash)) => {
                written.push(Column::new(new_name, ColumnType::Text))
            }
            (Some(new_name), _) => {
                written.push(Column::new(new_name, old.column_type.clone()));
                fields.extend(stored.source_field(&old.name, new_name));
            }
            (None, _) => {}
        }
    }
    let gone: Vec<_> =
        before.iter().filter(|it| Column::find(&written, &it.name).is_none()).collect();

    let copy = WorkingCopy::open(link, stored, TARGET.to_owned(), &before, &[])?;
    copy.need(Wanted::ALL)?;
    alter(session, TARGET, alteration)?;
    for Column { name: column, column_type } in &gone {
        let definition = format!("{} {}", name(column), storage_type(column_type));
        session.run(&format!("ALTER TABLE {TARGET} ADD COLUMN {definition}"))?;
    }
    let (fields, redefines) = (fields.iter().collect(), alteration.label.is_none());
    copy.send(&Incoming { columns: &written, fields, redefines, ..Incoming::default() })?;
    drop_columns(link, table, &Vec::from_iter(gone.iter().map(|it| it.name.as_str())))
}

/// DuckDB cannot alter a table that the same transaction has updated, so the masks come last.
fn alter(session: &Session, table: &str, alteration: &Alteration<'_>) -> Result<()> {
    let run = |action: String| session.run(&format!("ALTER TABLE {table} {action}"));
    let mut renames = Vec::new();
    let mut masks = Vec::new();
    for (index, column) in alteration.columns.iter().enumerate() {
        let Some(stored) = Column::find(&alteration.target.columns, &column.name) else { continue };
        let Some(new_name) = &column.new_name else {
            run(format!("DROP COLUMN {}", name(&stored.name)))?;
            continue;
        };
        if column.mask == Some(Mask::Hash) && stored.column_type != ColumnType::Text {
            let text = source_text(stored, &column.source_type);
            run(format!("ALTER {} TYPE VARCHAR USING {text}", name(&stored.name)))?;
            catalog::set_note(session, table, &Column::new(&stored.name, ColumnType::Text))?;
        }
        // By way of another name, two columns can swap theirs.
        if !same_name(new_name, &stored.name) {
            run(format!("RENAME COLUMN {} TO _loadline_{index}", name(&stored.name)))?;
            renames.push(format!("RENAME COLUMN _loadline_{index} TO {}", name(new_name)));
        }
        let new_name = name(new_name);
        masks.extend(column.mask.map(|it| format!("{new_name} = {}", masked(&new_name, Some(it)))));
    }
    for rename in renames {
        run(rename)?;
    }
    if !masks.is_empty() {
        let update =
            format!("UPDATE {table} t SET {} WHERE {}", masks.join(", "), is_own(alteration.label));
        with_key(session, alteration.mask_key, || session.run(&update))?;
    }
    Ok(())
}

/// The text that a stored value has in the source, where the target's column may be wider.
fn source_text(stored: &Column, source_type: &ColumnType) -> String {
    let (value, own_type) = (name(&stored.name), storage_type(&stored.column_type));
    // Such a type has only Arrow's name, and is never widened from.
    if matches!(source_type, ColumnType::Other(_)) {
        return format!("CAST({value} AS VARCHAR)");
    }
    let narrowed = format!("TRY_CAST({value} AS {})", storage_type(source_type));
    format!(
        "CASE WHEN TRY_CAST({narrowed} AS {own_type}) = {value} THEN CAST({narrowed} AS VARCHAR)
           ELSE CAST({value} AS VARCHAR) END"
    )
}
