//! The jobs on a table's stored rows.

use std::collections::BTreeSet;

use loadline_bridge::{Link, StoredTable};
use loadline_engine::Staging;
use loadline_model::destination::Fragment;
use loadline_model::{Error, Filter, Json, Result, TableName};
use loadline_workbench::shares::{ROW_HASHES, Route};

use super::changes::{Settled, settle};
use super::jobs::{Cluster, Order, Shuffle};
use crate::messages::{Amendment, StoredRows, Task, Work};

/// The tables that a load writes, whose stored rows are on their way to the shares.
pub(super) struct Gathered {
    pub(super) tables: Vec<StoredRows>,
    /// Those that have read them. A row's id names its task.
    pub(super) tasks: Vec<Task>,
    /// `None` if there were no rows to read.
    pub(super) rows: Option<Shuffle>,
}

/// The target with the rows that pass `scope`, and the hashes of its items' rows if it has those.
pub(super) fn tables_of(
    link: &Link,
    staging: &Staging<'_>,
    route: &Route,
    scope: &Filter,
) -> Result<Vec<StoredRows>> {
    let outline = |table: &TableName| link.tell(|it| it.outline(table));
    let target = StoredTable::describe(link, staging.table)?;
    let mut tables = vec![StoredRows {
        table: staging.table.clone(),
        outline: outline(staging.table)?,
        // The destination is asked with only the terms that it judges as DuckDB does.
        scope: target.as_ref().map_or(Filter::EVERYTHING, |it| it.read_whole_rows(scope).filter),
        route: route.clone(),
        has_rows: target.map_or(Ok(false), |it| it.target().map(|it| it.has_rows))?,
    }];
    if let Some(tracking) = &staging.edit_tracking {
        let table = TableName::reserved(ROW_HASHES);
        // Only an item that has been loaded has hashes, so for new ones the table may as well be empty.
        let has_rows = tracking.has_known_items;
        let (outline, route) = (outline(&table)?, Route::of_row_hashes());
        tables.push(StoredRows { table, outline, scope: Filter::EVERYTHING, route, has_rows });
    }
    Ok(tables)
}

pub(super) fn fragments(link: &Link, table: &TableName, scope: &Filter) -> Result<Vec<Fragment>> {
    link.tell(|transaction| transaction.fragments(table, scope))
}

pub(super) fn gather(
    cluster: &Cluster,
    link: &Link,
    tables: Vec<StoredRows>,
    share_count: u32,
) -> Result<Gathered> {
    let mut tasks = Vec::new();
    for (place, StoredRows { table, scope, has_rows, .. }) in tables.iter().enumerate() {
        if *has_rows && *scope != Filter::any([]) {
            let fragments = fragments(link, table, scope)?;
            if !fragments.is_empty() {
                cluster.sizing().add_tasks_of_fragments(&mut tasks, place, &fragments);
            }
        }
    }
    if tasks.is_empty() {
        return Ok(Gathered { tables, tasks, rows: None });
    }
    let (_, rows) = cluster.run::<()>(Order {
        description: format!("{}: read the stored rows", tables[0].table),
        work: Work::Gather { tables: tables.clone(), share_count },
        tasks: &tasks,
        inputs: Vec::new(),
        outputs: share_count,
    })?;
    Ok(Gathered { tables, tasks, rows: Some(rows) })
}

/// Has the shares' edits made, by tasks with the fragments that their rows were read from.
pub(super) fn rewrite(
    cluster: &Cluster,
    gathered: Gathered,
    settled: &mut Settled<'_>,
) -> Result<()> {
    let Gathered { tables, mut tasks, .. } = gathered;
    let edited: BTreeSet<_> = settled.tasks.iter().flat_map(|task| &task.edited).collect();
    let task_count = tasks.len();
    tasks.retain(|task| edited.contains(&task.number));
    if tasks.is_empty() {
        return Ok(());
    }
    let order = Order {
        description: format!("{}: rewrite the files whose rows have changed", tables[0].table),
        work: Work::Rewrite { tables: tables.clone() },
        tasks: &tasks,
        inputs: vec![settled.edits.sent],
        outputs: 0,
    };
    let (patches, _) = cluster.run_some::<Json>(order, task_count)?;
    for (task, patch) in tasks.iter().zip(patches) {
        settled.changes.add_patch(&tables[task.table].table, patch);
    }
    Ok(())
}

/// Changes a table's rows where they lie.
pub(super) fn amend(
    cluster: &Cluster,
    link: &Link,
    table: &TableName,
    amendment: &Amendment,
) -> Result<()> {
    let fragments = fragments(link, table, &Filter::EVERYTHING)?;
    // An alteration changes the columns even of a table with no rows.
    if fragments.is_empty() && !matches!(amendment, Amendment::Alter { .. }) {
        return Ok(());
    }
    let mut tasks = Vec::new();
    cluster.sizing().add_tasks_of_fragments(&mut tasks, 0, &fragments);
    let outline = link.tell(|transaction| transaction.outline(table))?;
    let order = |assumptions| Order {
        description: format!("{table}: amend the stored rows"),
        work: Work::Amend {
            table: table.clone(),
            outline: outline.clone(),
            amendment: amendment.clone(),
            assumptions,
        },
        tasks: &tasks,
        inputs: Vec::new(),
        outputs: 0,
    };
    let settled = settle(cluster, link, order)?;
    settled.ok_or_else(|| Error::internal("a task lacks its own rows"))?.changes.apply()
}
