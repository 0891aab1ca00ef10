//! Runs SQL on one of Loadline's own tables, whether it is in the session's database or behind a link.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use loadline_db::catalog;
use loadline_model::destination::{Action, ROW_ID, Write};
use loadline_model::{Error, Filter, Result, TableName};

use crate::copy::{Wanted, WorkingCopy};
use crate::layout::{Incoming, Layout, Values, select_list};
use crate::link::Link;
use crate::note::Note;
use crate::stored::StoredTable;

/// Has `read` find at least the table's rows that pass a filter, under the table's own name.
pub fn read_own<T>(
    link: Option<&Link>,
    table: &str,
    rows: &Filter,
    read: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(link) = link else { return read() };
    let _snapshot = link.snapshot()?;
    let local = link.session.own_table(table);
    if let Some(stored) = find(link, table)? {
        stored.copy_to(&local, |_| true, rows)?;
    }
    let result = read()?;
    link.session.run(&format!("DROP TABLE IF EXISTS {local}")).map(|_| result)
}

/// One column of text, of at least the rows that pass a filter. It takes no SQL, so it is far
/// quicker than [`read_own`].
pub fn read_own_texts(
    link: &Link,
    table: &str,
    column: &str,
    rows: &Filter,
) -> Result<Vec<String>> {
    let _snapshot = link.snapshot()?;
    let Some(stored) = StoredTable::describe(link, &TableName::reserved(table))? else {
        return Ok(Vec::new());
    };
    let damaged = || Error::data(format!("Loadline's table `{table}` has no text in `{column}`"));
    let read = stored.read(&[&stored.column(column).ok_or_else(damaged)?.noted], false, rows);
    let mut texts = Vec::new();
    let mut gather = |batch: RecordBatch| {
        let values = batch.column(0).as_string_opt::<i32>().ok_or_else(damaged)?;
        texts.extend(values.iter().flatten().map(str::to_owned));
        Ok(())
    };
    link.ask(|transaction| transaction.read(&read, &mut gather)).map(|()| texts)
}

/// Has `edit` create or change the table under its own name, and sends what it has done. It must ask
/// for the stored rows that it concerns, and name the columns that it inserts. Later edits will look
/// rows up by `key`.
pub fn edit_own<T>(
    link: Option<&Link>,
    table: &str,
    key: &[&str],
    edit: impl FnOnce(&dyn Fn(Wanted<'_>) -> Result<()>) -> Result<T>,
) -> Result<T> {
    let Some(link) = link else { return edit(&|_| Ok(())) };
    let (name, local) = (TableName::reserved(table), link.session.own_table(table));
    let open = |stored| WorkingCopy::open(link, stored, local.clone(), &[], &[]);
    let copy = find(link, table)?.map(open).transpose()?;
    let result = edit(&|wanted| copy.as_ref().map_or(Ok(()), |copy| copy.need(wanted)))?;

    // A look into the catalog is slow, and is needed only to learn whether the table has been made.
    let mut columns = match copy {
        Some(_) => catalog::describe(&link.session, &local)?,
        None => catalog::columns(&link.session, &name)?,
    };
    columns.retain(|column| column.name != ROW_ID);
    let key: Vec<_> = key.iter().map(ToString::to_string).collect();
    let incoming = Incoming { columns: &columns, key: &key, ..Incoming::default() };
    if let Some(copy) = copy {
        copy.send(&incoming)?;
    } else if !columns.is_empty() {
        // This inserts, since a load into another target may have made the table meanwhile.
        let layout =
            Layout::choose(link, None, &incoming, Values { table: Some(&local), joins: false })?;
        let write = Write::new(name.clone(), Action::Insert, layout.schema(None, &layout.columns));
        link.send(&write, &format!("SELECT {} FROM {local}", select_list(&layout.columns)))?;
        layout.annotate(link, &name, Note::default(), &key)?;
        link.session.run(&format!("DROP TABLE {local}"))?;
    }
    Ok(result)
}

fn find<'a>(link: &'a Link, table: &str) -> Result<Option<StoredTable<'a>>> {
    let Some(mut stored) = StoredTable::describe(link, &TableName::reserved(table))? else {
        return Ok(None);
    };
    stored.claim_columns();
    let schema = link.session.schema(TableName::RESERVED_SCHEMA);
    link.session.run(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))?;
    Ok(Some(stored))
}
