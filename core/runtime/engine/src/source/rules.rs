//! Column rules at a source's boundary. The source is asked in its own names, and the rest of a load
//! sees only the columns that the rules leave.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use loadline_model::{Column, Error, Result, ScanPlan, ScanRequest, is_among};
use loadline_plan::{Mask, Rules};

use crate::ports::workbench::Condition;

/// The request in the source's names, for no more columns than the rules read.
pub(super) fn for_source(
    mut request: ScanRequest,
    rules: &Rules,
    condition: &Condition,
) -> ScanRequest {
    let source_name = |column: &str| rules.source_name(column).to_owned();
    request.filter = request.filter.renamed(&source_name);
    let projected = request.projection.iter_mut().flatten();
    for column in request.cursor.iter_mut().chain(&mut request.key).chain(projected) {
        *column = source_name(column);
    }

    let tested = condition.columns.iter().cloned();
    match &mut request.projection {
        Some(columns) => {
            columns.extend(tested.filter(|it| Column::find(&request.known_columns, it).is_some()));
        }
        None if rules.select.is_empty() => {}
        None => request.projection = Some(rules.select.iter().cloned().chain(tested).collect()),
    }
    let named = || rules.named().map(|(_, column)| column);
    let unread = named().filter(|it| !rules.keeps(it) && !is_among(it, &condition.columns));
    request.excluded = unread.cloned().collect();
    request.named = named().chain(&condition.required).cloned().collect();
    request.hidden = named().filter(|it| rules.hiding(it).is_some()).cloned().collect();
    request
}

/// Fails unless a source that has any columns has those of the `where`.
pub(super) fn require_tested(given: &Schema, condition: &Condition) -> Result<()> {
    let names: Vec<_> = given.fields().iter().map(|field| field.name().as_str()).collect();
    match condition.required.iter().find(|it| !names.is_empty() && !is_among(it, &names)) {
        Some(name) => {
            Err(Error::configuration(format!("`where` names `{name}`, which the source lacks"))
                .hint(format!("the columns that it gives are: {}", names.join(", "))))
        }
        None => Ok(()),
    }
}

/// The plan as it is once the rules have been applied to its rows.
pub(super) fn for_load(mut plan: ScanPlan, rules: &Rules) -> Result<ScanPlan> {
    let new_name = |column: &str| rules.new_name(column).to_owned();
    if let Some(column) = &mut plan.item_column {
        if let Some(rule) = rules.hiding(column) {
            let fault = format!("`{rule}` hides `{column}`, by which a file's rows are found");
            return Err(Error::configuration(fault).hint("remove `file_column` instead"));
        }
        *column = new_name(column);
    }
    plan.effective_filter = plan.effective_filter.map(|filter| filter.renamed(&new_name));

    let ruled = |field: &FieldRef| match rules.mask_of(field.name()) {
        Some(Mask::Hash) => Field::new(new_name(field.name()), DataType::Utf8, true),
        Some(_) => Field::clone(field).with_name(new_name(field.name())).with_nullable(true),
        None => Field::clone(field).with_name(new_name(field.name())),
    };
    let given = plan.schema.fields();
    let kept: Vec<_> = given.iter().filter(|it| rules.keeps(it.name())).map(ruled).collect();
    if kept.is_empty() && !given.is_empty() {
        return Err(Error::configuration("`select` and `exclude` leave no column to load"));
    }
    plan.schema = Arc::new(Schema::new_with_metadata(kept, plan.schema.metadata().clone()));
    Ok(plan)
}
