//! The filter of a load: the rows from its watermark on, or a backfill's range.

use loadline_expr::Nulls;
use loadline_model::Comparison::{Equal, Greater, GreaterOrEqual, Less};
use loadline_model::{
    Column, ColumnType, Error, Filter, Result, TimeZone, Value, is_among, same_name,
};
use loadline_plan::{NullCursor, Settings};
use loadline_state::Watermark;

use crate::load::resume::start::{Start, Tracking};
use crate::options::Backfill;
use crate::source::columns::SourceColumns;

#[derive(Debug, Default)]
pub(crate) struct Window {
    /// The rows to be loaded.
    pub(crate) selected: Filter,
    /// The rows to ask for. Those with no cursor are among them even if they are only to be counted.
    pub(crate) read: Filter,
    /// The watermark expressions that failed, and so count as true.
    pub(crate) failures: Vec<String>,
}

impl Window {
    /// The `columns` are not known until the source has been asked once.
    pub(super) fn of(
        start: &Start<'_>,
        columns: Option<&SourceColumns>,
        reach_back: Option<&Filter>,
    ) -> Result<Self> {
        let mut window = Self::from_watermarks(start, start.watermarks());
        match &start.tracking {
            Tracking::Backfill(range) => return Self::of_backfill(range, start, columns),
            // A key makes it safe to load a new file whole.
            Tracking::Ledger if start.has_key() => return Ok(Self::default()),
            // Whoever made the slice has filtered it.
            Tracking::Slice => window.read = window.read.map_terms(&|_| Filter::EVERYTHING),
            _ => {}
        }
        if let Some(earlier) = reach_back {
            window.read = Filter::any([earlier.clone(), window.read]);
        }
        // A column that has no type has only NULLs, which no comparison passes.
        let is_untyped = |name: &str| {
            let column = columns.and_then(|it| Column::find(&it.cursor, name));
            column.is_some_and(|it| it.column_type == ColumnType::Null)
        };
        window.read = window.read.map_terms(&|term| match term {
            Filter::Compare { column, .. } if is_untyped(column) => Filter::any([]),
            _ => term.clone(),
        });
        Ok(window)
    }

    fn of_backfill(
        backfill: &Backfill,
        start: &Start<'_>,
        columns: Option<&SourceColumns>,
    ) -> Result<Self> {
        let filter = match columns.map(SourceColumns::typed_cursor) {
            Some(Some([first, ..])) => range(backfill, first, start.settings().timezone)?,
            Some(_) => Filter::any([]),
            None => Filter::EVERYTHING,
        };
        Ok(Self { selected: filter.clone(), read: filter, failures: Vec::new() })
    }

    pub(crate) fn from_watermarks(start: &Start<'_>, watermarks: &[Watermark]) -> Self {
        let settings = start.settings();
        let last_value = |name: &str| {
            watermarks.iter().find(|it| same_name(&it.column.name, name))?.value.clone()
        };
        let filter = |nulls| match (&settings.watermark, since(watermarks, settings)) {
            (Some(terms), _) => terms.filter(last_value, start.clock.local(), nulls),
            (None, from) if nulls == Nulls::Fail || from.is_everything() => (from, Vec::new()),
            (None, from) => (Filter::any([from, lacks_cursor(settings)]), Vec::new()),
        };
        let (read, failures) = filter(Nulls::Pass);
        let selected = match settings.null_cursor {
            NullCursor::Include => read.clone(),
            NullCursor::Skip | NullCursor::Fail => filter(Nulls::Fail).0,
        };
        let source = &start.load.source.name;
        let failures = failures.iter().map(|failure| format!("`{source}`: {failure}")).collect();
        Self { selected, read, failures }
    }
}

/// The rows that some run loads. Only a comparison with a constant turns a row away for good.
pub(crate) fn ever_wanted(start: &Start<'_>, window: &Window) -> Filter {
    let ordering = start.settings().ordering_columns();
    window.selected.map_terms(&|term| match term {
        Filter::Compare { column, .. } if is_among(column, &ordering) => Filter::EVERYTHING,
        _ => term.clone(),
    })
}

/// Rows below the watermarks, which an earlier load has therefore read.
pub(crate) fn below(watermarks: &[Watermark]) -> Filter {
    let first = watermarks.first().and_then(|it| Some((&it.column.name, it.value.clone()?)));
    Filter::any(first.map(|(column, value)| Filter::compare(column, Less, value)))
}

/// Rows at or past the watermark, so that a late tie is not lost.
fn since(watermarks: &[Watermark], settings: &Settings) -> Filter {
    let Some(values) = Watermark::tuple(watermarks) else { return Filter::EVERYTHING };
    let tuple: Vec<_> = settings.cursor.iter().zip(values).collect();
    match (settings.lookback, tuple.first()) {
        (Some(lookback), Some((column, value))) => Filter::all(
            lookback.before(value).map(|earlier| Filter::compare(*column, GreaterOrEqual, earlier)),
        ),
        _ => at_least(&tuple),
    }
}

fn at_least(tuple: &[(&String, Value)]) -> Filter {
    let Some(((column, value), rest)) = tuple.split_first() else { return Filter::EVERYTHING };
    let first_is = |comparison| Filter::compare(*column, comparison, value.clone());
    match rest {
        [] => first_is(GreaterOrEqual),
        _ => Filter::any([first_is(Greater), Filter::all([first_is(Equal), at_least(rest)])]),
    }
}

pub(crate) fn lacks_cursor(settings: &Settings) -> Filter {
    settings.watermark.as_ref().map_or_else(
        || Filter::any(settings.cursor.iter().cloned().map(Filter::IsNull)),
        |terms| terms.lacks_cursor(),
    )
}

fn range(backfill: &Backfill, cursor: &Column, zone: TimeZone) -> Result<Filter> {
    let parse = |flag: &str, text: &Option<String>| {
        let value = text.as_ref().map(|text| Value::parse_in(text, &cursor.column_type, zone));
        value.transpose().map_err(|error| {
            error.context(format!("{flag} does not suit the cursor `{}`", cursor.name))
        })
    };
    let from = parse("--from", &backfill.from)?;
    let to = parse("--to", &backfill.to)?;
    if from.is_some() && to.is_some() && from >= to {
        return Err(Error::configuration("the range to backfill is empty")
            .hint("--from must lie before --to, which is excluded"));
    }
    let ends = [(GreaterOrEqual, from), (Less, to)].into_iter();
    Ok(Filter::all(
        ends.filter_map(|(comparison, end)| Some(Filter::compare(&cursor.name, comparison, end?))),
    ))
}
