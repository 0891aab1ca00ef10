//! The filter of a load: the rows from its watermark on, or a backfill's range.

use loadline_model::Comparison::{Equal, Greater, GreaterOrEqual, Less};
use loadline_model::{Column, Error, Filter, Result, TimeZone, Value};
use loadline_plan::Settings;
use loadline_state::Watermark;

use crate::Backfill;

/// Rows at or past the watermark, so that a late tie is not lost, and rows that have no cursor.
pub(crate) fn since(watermarks: &[Watermark], settings: &Settings) -> Filter {
    let Some(values) = Watermark::tuple(watermarks) else { return Filter::EVERYTHING };
    let tuple: Vec<_> = settings.cursor.iter().zip(values).collect();
    let from = match (settings.lookback, tuple.first()) {
        (Some(lookback), Some((column, value))) => match lookback.before(value) {
            Some(earlier) => Filter::compare(*column, GreaterOrEqual, earlier),
            None => return Filter::EVERYTHING,
        },
        _ => at_least(&tuple),
    };
    Filter::any([from, lacks_cursor(&settings.cursor)])
}

fn at_least(tuple: &[(&String, Value)]) -> Filter {
    let Some(((column, value), rest)) = tuple.split_first() else { return Filter::EVERYTHING };
    let first_is = |comparison| Filter::compare(*column, comparison, value.clone());
    match rest {
        [] => first_is(GreaterOrEqual),
        _ => Filter::any([first_is(Greater), Filter::all([first_is(Equal), at_least(rest)])]),
    }
}

pub(crate) fn lacks_cursor(cursor: &[String]) -> Filter {
    Filter::any(cursor.iter().cloned().map(Filter::IsNull))
}

pub(crate) fn range(backfill: &Backfill, cursor: &Column, zone: TimeZone) -> Result<Filter> {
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
