//! Finds, with no rows at hand, how a load's write can be shared out.

use std::sync::Arc;

use loadline_db::catalog;
use loadline_engine::{Feed, Input, KeyedWrite, Overlap, Queries, Staging, Superseded, Write};
use loadline_model::{Column, ColumnType, Filter, Result, TableName, is_among, same_name};
use loadline_plan::Shape;
use serde::{Deserialize, Serialize};

use super::route::{Route, Routed};
use crate::queries::bring::NO_ROWS;
use crate::scratch::{self, RAW};
use crate::stage::Stage;
use crate::{DuckDbWorkbench, shape, staging};

/// More columns than this spread the rows no better, and are slow to plan.
const MAX_ROUTED: usize = 16;

/// How a load is shared out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// Why one share must have all the rows, if it must.
    pub obstacle: Option<String>,
    /// How the rows find their shares otherwise.
    pub route: Route,
    /// The stored rows that the write is expected to ask for.
    pub reach: Reach,
    /// The tables that the load's shape reads.
    pub lookups: Vec<TableName>,
}

/// Which stored rows a write asks for, unless a column changes its type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// None.
    Nothing,
    /// Those that are NULL in this column, or lie between its least and its greatest staged value.
    Range(Column),
    /// Any.
    Everything,
}

impl Layout {
    /// The `feed` has the source's columns, and no splits.
    pub fn of(
        workbench: &DuckDbWorkbench,
        staging: Staging<'_>,
        feed: Arc<Feed>,
        write: &Write,
    ) -> Result<Self> {
        let DuckDbWorkbench { session, feed_table, link } = workbench;
        workbench.bring(&shape::subqueries(staging.shape), &NO_ROWS)?;
        let (input, filter) = (Input::Feed(feed), &Filter::EVERYTHING);
        let stage = staging::fill(session, feed_table, link.as_deref(), staging, input, filter)?;
        let shaped = shape::query(session, stage.staging.shape, &stage.unnumbered(), false)?;
        let columns = stage.with_source_types(catalog::describe(session, &shaped)?);
        let load = Load { stage: &stage, columns, write };

        let (mut lookups, mut obstacle) = (Vec::new(), None);
        if stage.table == RAW {
            lookups = workbench.analyse(&shaped)?.tables;
            obstacle = workbench.why_unstreamable(&shaped, "_loadline_raw")?;
            obstacle = obstacle.map(|reason| format!("its SQL needs all the rows: {reason}"));
        }
        let routed = load.routed();
        if lookups.contains(stage.staging.table) {
            obstacle = Some("its SQL reads its own target".to_owned());
        } else if !lookups.is_empty() && routed.iter().any(|it| load.is_computed(&it.hashed)) {
            // That table could change after a row is dealt, and give it a key of another share.
            obstacle = Some("its key may come from another table".to_owned());
        }
        let obstacle = obstacle.or_else(|| load.obstacle(&routed).map(str::to_owned));
        let reach = match load.reach() {
            Reach::Range(_) if obstacle.is_some() => Reach::Everything,
            reach => reach,
        };
        scratch::drop_tables(session)?;
        Ok(Self { obstacle, route: Route::by(&routed), reach, lookups })
    }
}

struct Load<'a> {
    stage: &'a Stage<'a>,
    /// The source's, once they are shaped.
    columns: Vec<Column>,
    write: &'a Write,
}

impl Load<'_> {
    /// Two rows that the write compares are sure to agree in these. `None` if it compares none.
    fn matched(&self) -> Option<Vec<&String>> {
        let key = self.stage.staging.roles.key;
        match self.write {
            Write::Append { overlap: Overlap::Drop(compared), .. } => {
                Some(compared.iter().filter(|it| key.is_empty() || is_among(it, key)).collect())
            }
            _ => (!key.is_empty()).then(|| key.iter().collect()),
        }
    }

    /// A column as it is staged and as it is stored, unless the load itself gives it its values.
    fn both_sides(&self, name: &str) -> Option<(&Column, &ColumnType)> {
        let Staging { added, placement, .. } = &self.stage.staging;
        let mut own =
            added.system.deleted.as_deref().into_iter().chain(added.label.map(|it| it.column));
        let staged =
            Column::find(&self.columns, name).filter(|_| !own.any(|it| same_name(it, name)))?;
        let stored =
            placement.joined().map_or(Some(staged), |it| Column::find(&it.columns, name))?;
        Some((staged, &stored.column_type))
    }

    fn routed(&self) -> Vec<Routed> {
        let Staging { shape, edit_tracking, .. } = &self.stage.staging;
        let item_column = edit_tracking.as_ref().and_then(|it| it.item_column.as_ref());
        let route = |name: &String| {
            let (staged, stored) = self.both_sides(name)?;
            let source_name = shape.source_name(&staged.name);
            // A key's hash in the table of row hashes leaves that column out.
            let is_item = item_column.is_some_and(|it| same_name(it, source_name));
            Routed::new(staged, stored, source_name).filter(|_| !is_item)
        };
        self.matched().into_iter().flatten().filter_map(route).take(MAX_ROUTED).collect()
    }

    fn obstacle(&self, routed: &[Routed]) -> Option<&'static str> {
        let Staging { shape, edit_tracking, .. } = &self.stage.staging;
        let is_reconciled = match self.write {
            Write::Append { overlap, .. } => matches!(overlap, Overlap::Reconcile { .. }),
            Write::Merge(rules) | Write::History(rules) => rules.guard.is_some(),
            other => *other != Write::Replace,
        };
        let known = edit_tracking.as_ref().filter(|it| it.has_known_items);
        if is_reconciled || known.is_some_and(|it| it.rereading.is_some()) {
            Some("everything is read again, and is matched with the stored rows as a whole")
        } else if self.matched().is_none() {
            None
        } else if shape.query.is_some() {
            Some("its key comes from a query")
        } else if routed.is_empty() {
            Some("the columns that match its rows are new, nested, or have changed their kind")
        } else if known.is_some() && !self.follows_row_hashes(routed) {
            Some("a file has changed, and its key is computed or has changed its type")
        } else {
            None
        }
    }

    /// Whether each row goes to the share that has the earlier hashes of its key.
    fn follows_row_hashes(&self, routed: &[Routed]) -> bool {
        let Staging { shape, roles, edit_tracking, .. } = &self.stage.staging;
        let item_column = edit_tracking.as_ref().and_then(|it| it.item_column.as_ref());
        let is_hashed = |column: &&Column| {
            self.stage.fields.find(&column.name).is_some()
                && roles.key.iter().any(|it| same_name(shape.source_name(it), &column.name))
                && !item_column.is_some_and(|it| same_name(it, &column.name))
        };
        let hashed: Vec<_> = self.stage.columns.iter().filter(is_hashed).collect();
        let is_routed = |column: &&Column| {
            !self.is_computed(column) && routed.iter().any(|it| it.is_hashed_like(column))
        };
        hashed.len() == routed.len() && hashed.iter().all(is_routed)
    }

    /// Whether the shape's SQL may give this column of the source its values.
    fn is_computed(&self, column: &Column) -> bool {
        let Shape { transformations, columns, .. } = self.stage.staging.shape;
        !transformations.is_empty()
            || columns.iter().any(|it| same_name(&it.name, &column.name) && it.expression.is_some())
    }

    fn reach(&self) -> Reach {
        let Staging { roles, shape, placement, .. } = &self.stage.staging;
        let column = match self.write {
            _ if placement.joined().is_none_or(|target| !target.has_rows) => return Reach::Nothing,
            Write::Append { superseded: None, overlap: Overlap::Ignore } => return Reach::Nothing,
            Write::Append { superseded: None, overlap: Overlap::Drop(_) } => {
                roles.cursor.first().map(|cursor| shape.target_name(cursor))
            }
            Write::Append {
                superseded: Some(Superseded::Partitions),
                overlap: Overlap::Ignore,
            } => roles.partition.first().map(String::as_str),
            Write::Merge(KeyedWrite { superseded: None, .. })
            | Write::History(KeyedWrite { superseded: None, .. }) => {
                roles.key.first().map(String::as_str)
            }
            _ => None,
        };
        match column.and_then(|name| self.both_sides(name)) {
            Some((staged, stored))
                if shape.query.is_none() && staged.column_type.same_kind(stored) =>
            {
                Reach::Range(staged.clone())
            }
            _ => Reach::Everything,
        }
    }
}
