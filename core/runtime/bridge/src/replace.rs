//! Makes a destination's table anew, from a local table or from rows that are staged there.

use loadline_model::destination::{Action, Write};
use loadline_model::{Column, Result, TableName};

use crate::layout::{Incoming, Layout, Values, select_list};
use crate::link::Link;
use crate::note::{Note, NotedColumn, Role};
use crate::stored::StoredTable;

/// Gives `table` the rows of the local table `rows`, or else those of the incoming stage.
/// Says whether it then has any.
pub fn replace(
    link: &Link,
    table: &TableName,
    incoming: &Incoming<'_>,
    rows: &str,
) -> Result<bool> {
    let stored = StoredTable::find(link, table)?;
    let values = Values { table: incoming.stage.is_none().then_some(rows), joins: false };
    let layout = Layout::choose(link, stored.as_ref(), incoming, values)?;
    let earlier = stored.iter().flat_map(|table| &table.columns).map(|column| &column.noted);
    let lost = earlier.filter(|it| Column::find(incoming.columns, &it.name).is_none());
    let (dropped, users): (Vec<_>, Vec<_>) = lost.partition(|it| it.role == Role::Made);

    let mut write =
        Write::new(table.clone(), Action::Replace, layout.schema(None, &layout.columns));
    write.retyped.clone_from(&layout.retyped);
    write.dropped = dropped.iter().map(|column| column.name.clone()).collect();
    write.stage.clone_from(&incoming.stage);
    write.is_verbatim = incoming.is_verbatim;
    write.partition = incoming.partition.to_vec();
    if let Some(stored) = stored.as_ref().filter(|_| incoming.partition.is_empty()) {
        let stays = |name: &&String| !write.dropped.contains(name);
        write.partition = stored.partition.iter().filter(stays).cloned().collect();
    }
    link.send(&write, &format!("SELECT {} FROM {rows}", select_list(&layout.columns)))?;

    // The user's own table keeps its order of columns.
    let all = stored.iter().flat_map(|table| &table.columns).map(|column| column.noted.clone());
    let is_users = !users.is_empty() || layout.columns.iter().any(|it| it.role != Role::Made);
    let extra = all.filter(|_| is_users).map(|it| NotedColumn { role: Role::Extra, ..it });
    let commits = stored.as_ref().map(|table| table.note.commits.clone()).unwrap_or_default();
    layout.annotate(
        link,
        table,
        Note { mark: None, commits, columns: extra.collect() },
        incoming.key,
    )
}
