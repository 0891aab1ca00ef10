//! Widens a filter to the rows that may have appeared below the watermark.
//!
//! Take the greatest cursor, and then list the open transactions. Any row still to commit below
//! that value belongs to one of them. Once they have all ended before a snapshot, the value is
//! *safe*: the next run need read no lower.

use std::collections::BTreeMap;

use chrono::{LocalResult, NaiveDateTime, SubsecRound, TimeZone as _, Utc};
use loadline_model::{ColumnType, Comparison, Filter, TimeZone, Value, same_name};

/// A value for each cursor column, by its name in lower case.
pub type CursorValues = BTreeMap<String, Value>;

/// The filter, reaching down to what is `safe`. Where nothing is, it passes everything.
pub fn from_safe_values(filter: &Filter, cursor: &[String], safe: &CursorValues) -> Filter {
    filter.map_terms(&|term| match term {
        Filter::Compare {
            column,
            comparison: Comparison::Greater | Comparison::GreaterOrEqual,
            value,
        } if cursor.iter().any(|name| same_name(name, column)) => {
            match safe.get(&column.to_ascii_lowercase()) {
                Some(safe) if safe > value => term.clone(),
                Some(safe) if safe <= value => {
                    Filter::compare(column, Comparison::GreaterOrEqual, safe.clone())
                }
                _ => Filter::EVERYTHING,
            }
        }
        _ => term.clone(),
    })
}

/// Passes the values of a cursor that may move a watermark, which those in the future do not.
pub fn is_past(column: &str, column_type: &ColumnType, zone: TimeZone) -> Filter {
    let now = Utc::now().trunc_subsecs(6);
    let local = now.with_timezone(&zone).naive_local();
    let limit = match column_type {
        ColumnType::Instant(_) => Value::Instant(now.naive_utc()),
        ColumnType::Timestamp(_) => Value::Timestamp(local),
        ColumnType::Date => Value::Date(local.date()),
        ColumnType::Float | ColumnType::Double => Value::Float(f64::MAX),
        _ => return Filter::EVERYTHING,
    };
    Filter::compare(column, Comparison::LessOrEqual, limit)
}

/// The filter, reaching back over an hour that clocks repeat if a zoneless cursor's bound is in one.
pub fn over_repeated_hour(filter: &Filter, cursor: &[String]) -> Filter {
    filter.map_terms(&|term| match term {
        Filter::Compare {
            column,
            comparison: Comparison::Greater | Comparison::GreaterOrEqual,
            value: Value::Timestamp(bound),
        } if cursor.iter().any(|name| same_name(name, column)) => match set_back(*bound) {
            Some(at) => Filter::compare(column, Comparison::GreaterOrEqual, Value::Timestamp(at)),
            None => term.clone(),
        },
        _ => term.clone(),
    })
}

/// The time, less the step by which clocks go back if they show it twice. Each writer chooses its own
/// zone, and the server does not say which, so any zone counts.
fn set_back(local: NaiveDateTime) -> Option<NaiveDateTime> {
    let steps =
        chrono_tz::TZ_VARIANTS.iter().filter_map(|zone| match zone.from_local_datetime(&local) {
            LocalResult::Ambiguous(first, second) => Some(second - first),
            _ => None,
        });
    local.checked_sub_signed(steps.max()?)
}
