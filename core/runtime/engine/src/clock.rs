//! The moment at which a load began, as a cursor's values would spell it.

use chrono::{DateTime, NaiveDateTime, SubsecRound, Utc};
use loadline_model::Comparison::LessOrEqual;
use loadline_model::{Column, ColumnType, Filter, TimeZone, Value};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) now: DateTime<Utc>,
    /// The zone of values that have none.
    pub(crate) zone: TimeZone,
}

impl Clock {
    /// The greatest value of that type that is not in the future.
    pub(crate) fn limit(self, column_type: &ColumnType) -> Option<Value> {
        let now = self.now.trunc_subsecs(6);
        let local = self.local();
        match column_type {
            ColumnType::Instant(_) => Some(Value::Instant(now.naive_utc())),
            ColumnType::Timestamp(_) => Some(Value::Timestamp(local)),
            ColumnType::Date => Some(Value::Date(local.date())),
            // Infinity and NaN sort above every number, and would block them all.
            ColumnType::Float | ColumnType::Double => Some(Value::Float(f64::MAX)),
            _ => None,
        }
    }

    /// Passes the rows whose cursor is not in the future.
    pub(crate) fn is_past(self, cursor: &[Column]) -> Filter {
        let term = |column: &Column| {
            Some(Filter::compare(&column.name, LessOrEqual, self.limit(&column.column_type)?))
        };
        Filter::all(cursor.iter().filter_map(term))
    }

    /// The time on the wall clock of the source's zone.
    pub(crate) fn local(self) -> NaiveDateTime {
        self.now.trunc_subsecs(6).with_timezone(&self.zone).naive_local()
    }
}
