//! The filter of a load: the rows from its watermark on, or a backfill's range.

use chrono::Utc;
use loadline_expr::Nulls;
use loadline_model::Comparison::{Equal, Greater, GreaterOrEqual, Less};
use loadline_model::{Column, ColumnType, Error, Filter, Result, TimeZone, Value, same_name};
use loadline_plan::{Load, NullCursor, Settings};
use loadline_state::Watermark;

use crate::columns::SourceColumns;
use crate::load::Attempt;
use crate::run::stream_of;
use crate::start::Start;
use crate::watermark::Present;
use crate::{Backfill, Journal};

#[derive(Default)]
pub(crate) struct Window {
    /// The rows to be loaded.
    pub(crate) selected: Filter,
    /// The rows to ask for. Those with no cursor are among them even if they are only to be counted.
    pub(crate) read: Filter,
    /// The watermark expressions that failed, and so count as true.
    pub(crate) failures: Vec<String>,
}

/// The filter that a load of that pipeline would use next, if its source is still the same.
pub fn next_filter(pipeline: &str, load: &Load, journal: &Journal<'_>) -> Result<Filter> {
    let (start, settings) = (
        Start::find(load, &stream_of(pipeline, load), None, false, journal)?,
        &load.source.settings,
    );
    let window = Window::from_watermarks(
        start.watermarks(),
        settings,
        Present { now: Utc::now(), zone: settings.timezone },
    );
    window.failures.iter().for_each(|failure| tracing::warn!("`{}`: {failure}", load.source.name));
    Ok(window.selected)
}

impl Window {
    /// The `columns` are not known until the source has been asked once.
    pub(crate) fn of(attempt: &Attempt<'_>, columns: Option<&SourceColumns>) -> Result<Self> {
        let (load, settings) = (attempt.job.load, &attempt.job.load.source.settings);
        let plain =
            |filter: Filter| Self { selected: filter.clone(), read: filter, failures: Vec::new() };
        let mut window =
            match (&attempt.job.options.backfill, columns.map(SourceColumns::typed_cursor)) {
                (Some(backfill), Some(Some([first, ..]))) => {
                    return Ok(plain(range(backfill, first, settings.timezone)?));
                }
                (Some(_), Some(_)) => return Ok(plain(Filter::any([]))),
                (Some(_), None) => return Ok(Self::default()),
                // A key makes it safe to load a new file whole.
                _ if attempt.items.is_some() && !load.mode.key().is_empty() => {
                    return Ok(Self::default());
                }
                _ => Self::from_watermarks(attempt.start.watermarks(), settings, attempt.present),
            };
        if let Some(earlier) = &attempt.reach_back {
            window.read = Filter::any([earlier.clone(), window.read]).map_terms(&Filter::clone);
        }
        // A column that has no type has only NULLs, which no comparison passes.
        let is_untyped = |name: &str| {
            columns
                .and_then(|it| Column::find(&it.cursor, name))
                .is_some_and(|it| it.column_type == ColumnType::Null)
        };
        window.read = window.read.map_terms(&|term| match term {
            _ if load.is_slice => Filter::EVERYTHING,
            Filter::Compare { column, .. } if is_untyped(column) => Filter::any([]),
            _ => term.clone(),
        });
        window
            .failures
            .iter_mut()
            .for_each(|failure| *failure = format!("`{}`: {failure}", load.source.name));
        Ok(window)
    }

    pub(crate) fn from_watermarks(
        watermarks: &[Watermark],
        settings: &Settings,
        present: Present,
    ) -> Self {
        let last_value = |name: &str| {
            watermarks
                .iter()
                .find(|watermark| same_name(&watermark.column.name, name))?
                .value
                .clone()
        };
        let filter = |nulls| match (&settings.watermark, since(watermarks, settings)) {
            (Some(terms), _) => terms.filter(last_value, present.local(), nulls),
            (None, from) if nulls == Nulls::Fail || from.is_everything() => (from, Vec::new()),
            (None, from) => (Filter::any([from, lacks_cursor(settings)]), Vec::new()),
        };
        let (read, failures) = filter(Nulls::Pass);
        Self {
            selected: if settings.null_cursor == NullCursor::Include {
                read.clone()
            } else {
                filter(Nulls::Fail).0
            },
            read,
            failures,
        }
    }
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
    let (from, to) = (parse("--from", &backfill.from)?, parse("--to", &backfill.to)?);
    if from.is_some() && to.is_some() && from >= to {
        return Err(Error::configuration("the range to backfill is empty")
            .hint("--from must lie before --to, which is excluded"));
    }
    let ends = [(GreaterOrEqual, from), (Less, to)].into_iter();
    Ok(Filter::all(
        ends.filter_map(|(comparison, end)| Some(Filter::compare(&cursor.name, comparison, end?))),
    ))
}
