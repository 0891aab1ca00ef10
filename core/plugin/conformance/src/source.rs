//! The checks of a source.

use loadline_model::{
    Cancellation, ColumnType, Comparison, Error, Filter, Result, capability, holds_secret,
    same_name,
};

use crate::check::{Check, require, within};
use crate::reading::{Reading, STEP_LIMIT, Subject};

/// Only the first applies to a connector that does not read.
pub(crate) const ALL: &[Check<Subject>] = &[
    ("description", "it has a name, and takes the parameters", description),
    ("schema", "every batch and every plan has one schema", schema),
    ("splits", "the splits hold each row once", splits),
    ("pushdown", "a filter drops no row that passes it", pushdown),
    ("position", "a later scan carries on from a stored position", position),
    ("cancellation", "a scan can be stopped", cancellation),
];

const FILTERED_COLUMNS: usize = 4;

pub(crate) fn count(subject: &Subject, expected: u64) -> Result<()> {
    let found = subject.read(subject.request())?.rows.len();
    require(found as u64 == expected, format!("it gave {found} rows, not {expected}"))
}

fn description(subject: &Subject) -> Result<()> {
    let descriptor = subject.connector.describe();
    let is_name = !descriptor.name.is_empty()
        && descriptor.name.chars().all(|it| it.is_alphanumeric() || it == '-' || it == '_');
    require(is_name, "its name must be of letters, digits, `-` and `_`, to follow TYPE")?;
    if !descriptor.can(capability::SOURCE) {
        require(
            descriptor.can(capability::SINK),
            "it has neither the `source` nor the `sink` capability; check a destination by its location",
        )?;
        return subject.connector.sink(&subject.params)?.check();
    }
    let source = subject.source()?;
    source.check()?;
    let identity = source.identity()?;
    require(
        identity == subject.source()?.identity()?,
        "its identity differs from one run to the next",
    )?;
    let mut secrets = subject
        .params
        .names()
        .filter(|name| holds_secret(name))
        .filter_map(|name| subject.params.get(name)?.as_str());
    require(
        !secrets.any(|secret| secret.len() > 3 && identity.contains(secret)),
        "its identity holds a secret, and is stored",
    )
}

fn schema(subject: &Subject) -> Result<()> {
    let (first, second) = (subject.read(subject.request())?, subject.read(subject.request())?);
    require(!first.rows.is_empty(), "the source has no rows to check")?;
    require(first.columns == second.columns, "two plans have different columns")
}

fn splits(subject: &Subject) -> Result<()> {
    let whole = subject.read(subject.request())?;
    for (row, copies) in whole.passing(&Filter::EVERYTHING) {
        require(copies == 1, format!("the row ({row}) came {copies} times"))?;
    }
    whole.require_same(&subject.read(subject.request())?, &Filter::EVERYTHING, "on a second read")
}

fn pushdown(subject: &Subject) -> Result<()> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let whole = subject.read(subject.request())?;
    let columns = whole.columns.iter().enumerate().filter(|(_, column)| {
        subject.cursor.is_empty() || subject.cursor.iter().any(|name| same_name(name, &column.name))
    });
    let with_values = columns.filter_map(|(index, column)| {
        let values: Vec<_> =
            whole.rows.iter().filter_map(|row| row.values[index].as_ref()).collect();
        Some((column, *values.get(values.len() / 2)?))
    });
    let filtered: Vec<_> = with_values.take(FILTERED_COLUMNS).collect();
    require(
        filtered.len() >= subject.cursor.len().min(FILTERED_COLUMNS),
        "`cursor_field` names a column that is missing, has only NULLs, or has a type that is no \
         cursor",
    )?;
    for (column, middle) in filtered {
        let compare = |comparison| Filter::compare(&column.name, comparison, middle.clone());
        let usual = Filter::any([compare(GreaterOrEqual), Filter::IsNull(column.name.clone())]);
        for filter in [GreaterOrEqual, Greater, Equal, NotEqual, Less, LessOrEqual]
            .map(compare)
            .into_iter()
            .chain([usual])
        {
            let mut request = subject.request();
            (request.filter, request.known_columns) = (filter.clone(), whole.columns.clone());
            if request.cursor.is_empty() && column.column_type != ColumnType::Text {
                request.cursor.push(column.name.clone());
            }
            whole.require_same(&subject.read(request)?, &filter, &format!("under `{filter}`"))?;
        }
    }
    Ok(())
}

fn position(subject: &Subject) -> Result<()> {
    let (whole, mut request) = (subject.read(subject.request())?, subject.request());
    (request.incremental, request.items, request.known_columns) =
        (true, subject.items()?, whole.columns.clone());
    let mut all =
        Reading { columns: whole.columns.clone(), rows: Vec::new(), outcome: Default::default() };
    let mut scan_on = |all: &mut Reading| -> Result<bool> {
        let Reading { rows, outcome, .. } = subject.read(request.clone())?;
        require(
            outcome.items_consumed.len() == request.items.len(),
            "it did not consume the items that it was given",
        )?;
        // It is never called `committed`, since a queue would drop rows that nobody has stored.
        if let Some(position) = outcome.position {
            request.position = Some(position.to_string().parse().map_err(Error::internal)?);
        }
        all.rows.extend(rows);
        Ok(outcome.more)
    };
    while scan_on(&mut all)? {}
    whole.require_same(&all, &Filter::EVERYTHING, "in an incremental scan")?;

    // The second time, the position is that of a scan which found nothing new.
    for _ in 0..2 {
        // A source that resumes has nothing new to give.
        // Any other must again give all that passes the filter.
        if !subject.connector.describe().can(capability::RESUMES) {
            all.rows.clear();
        }
        while scan_on(&mut all)? {}
        whole.require_same(&all, &Filter::EVERYTHING, "after a scan from the stored position")?;
    }
    Ok(())
}

fn cancellation(subject: &Subject) -> Result<()> {
    let (source, mut request) = (subject.source()?, subject.request());
    let (plan, scan) = source.plan(&request)?;
    if let Some(split) = plan.splits.first() {
        let mut reader = source.open_split(split, plan.schema.clone())?;
        within(STEP_LIMIT, "dropping a scan after its first step", move || {
            drop((reader.next(), reader, scan))
        })?;
    }
    request.cancellation = Cancellation::when(|| true);
    within(STEP_LIMIT, "a `plan` that was cancelled", move || drop(source.plan(&request)))
}
