//! Removes columns from a destination's table.

use loadline_model::destination::{Action, Write};
use loadline_model::{Result, TableName, is_among};

use crate::layout::{Incoming, Layout, Values};
use crate::link::Link;
use crate::note::Role;
use crate::stored::StoredTable;

/// Those that the user made stay, and so may any in a destination that drops only on a replacement.
pub fn drop_columns(link: &Link, table: &TableName, columns: &[&str]) -> Result<()> {
    let Some(stored) = StoredTable::describe(link, table)? else { return Ok(()) };
    let made = stored.columns.iter().map(|it| &it.noted).filter(|it| it.role == Role::Made);
    let (dropped, kept): (Vec<_>, Vec<_>) = made.partition(|it| is_among(&it.name, columns));
    if dropped.is_empty() || kept.is_empty() {
        return Ok(());
    }
    let layout =
        Layout::choose(link, None, &Incoming::default(), Values { table: None, joins: true })?;
    let mut write = Write::new(table.clone(), Action::Insert, layout.schema(None, kept));
    write.dropped = dropped.iter().map(|column| column.name.clone()).collect();
    write.partition.clone_from(&stored.partition);
    link.tell(|it| it.write(&write, &mut std::iter::empty()))?;
    layout.annotate(link, table, stored.note.clone(), &[]).map(drop)
}
