//! Changes the stored rows of a task's fragments, each by itself.

use loadline_bridge::Assumptions;
use loadline_engine::{Alteration, ItemColumn, Workbench};
use loadline_model::{Json, TableName};

use super::bench::Bench;
use super::branches::Branches;
use super::context::Context;
use crate::messages::{Amendment, Applied, OwnedLabel, Stop, Worked};

/// An amendment that concerns two tables is made twice, and each time finds only one of them.
pub(super) fn run(
    context: &Context<'_>,
    table: &TableName,
    outline: &Json,
    amendment: &Amendment,
    assumptions: Assumptions,
) -> Result<Applied, Stop> {
    let bench = Bench::open(context, Branches::of_fragments(context, table, outline)?)?;
    bench.apply(context, assumptions, |workbench| {
        match amendment {
            Amendment::Forget { stream, ids } => {
                let ids = ids.as_ref().map(|ids| Vec::from_iter(ids.iter().map(String::as_str)));
                workbench.forget_items(stream, ids.as_deref())?;
            }
            Amendment::Rename { stream, renames, column, label } => {
                let label = label.as_ref().map(OwnedLabel::borrow);
                let column = column.clone().map(|name| ItemColumn { name, label });
                workbench.rename_items(stream, renames, column.as_ref())?;
            }
            Amendment::Alter { target, columns, label, key } => workbench.alter(&Alteration {
                table,
                target,
                columns: columns.clone(),
                label: label.as_ref().map(OwnedLabel::borrow),
                mask_key: key,
            })?,
        }
        Ok(Worked::default())
    })
}
