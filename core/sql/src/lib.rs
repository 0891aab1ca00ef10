//! Names, literals and filters as SQL. Users' text enters a statement only through here.
//!
//! ```
//! use loadline_model::{Comparison, Filter, Value};
//! use loadline_sql::Dialect;
//!
//! let filter = Filter::compare("owner", Comparison::Equal, Value::Text("O'Neil".into()));
//! assert_eq!(Dialect::DuckDb.filter(&filter), r#""owner" = 'O''Neil'"#);
//! ```

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use loadline_model::{Comparison, Filter, Value};

const LONG_LIST: usize = 8;

/// Quotes the name of a column, table or schema.
pub fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A database's way of spelling values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// DuckDB, in a session whose time zone is UTC.
    DuckDb,
    /// PostgreSQL, whatever the session's settings. Its text cannot hold a NUL.
    Postgres,
}

impl Dialect {
    /// A string literal.
    pub fn text(self, text: &str) -> String {
        let quoted = format!("'{}'", text.replace('\'', "''"));
        if self == Self::Postgres {
            // An escape string means the same under any `standard_conforming_strings`.
            return format!("E{}", quoted.replace('\\', r"\\"));
        }
        // A NUL would end the statement at the C interface.
        if text.contains('\0') {
            format!("({})", quoted.replace('\0', "' || chr(0) || '"))
        } else {
            quoted
        }
    }

    /// A literal of the value's own type.
    pub fn literal(self, value: &Value) -> String {
        match value {
            Value::Boolean(_) | Value::Number(_) => value.to_string(),
            Value::Float(_) => format!("CAST('{value}' AS FLOAT8)"),
            Value::Text(text) => self.text(text),
            Value::Date(date) => format!("DATE '{}'", day(*date)),
            Value::Time(time) => format!("TIME '{time}'"),
            // Instants finer than a microsecond are stored as TIMESTAMP_NS, in UTC.
            Value::Timestamp(at) | Value::Instant(at)
                if self == Self::DuckDb && at.nanosecond() % 1000 != 0 =>
            {
                format!("TIMESTAMP_NS '{}'", moment(*at))
            }
            Value::Timestamp(at) => format!("TIMESTAMP '{}'", moment(*at)),
            // Left untyped, it takes the column's type, whichever of the two that is.
            Value::Instant(at) => format!("'{}+00'", moment(*at)),
        }
    }

    /// The condition of a `WHERE` clause.
    pub fn filter(self, filter: &Filter) -> String {
        let spell = |filter: &Filter| {
            filter.spell(&name, &|column, comparison, value| {
                format!("{column} {} {}", comparison.symbol(), self.literal(value))
            })
        };
        self.with_list(filter, &spell).unwrap_or_else(|| spell(filter))
    }

    /// Spells a run of `a = 'x' OR a = 'y'` as `a IN ('x', 'y')`, if the filter begins with a long
    /// one. A database plans a chain of ORs in quadratic time, and a list in linear time.
    fn with_list(self, filter: &Filter, spell: &impl Fn(&Filter) -> String) -> Option<String> {
        let Filter::Any(members) = filter else { return None };
        let Some(Filter::Compare { column: listed, .. }) = members.first() else { return None };
        let text_of = |member: &Filter| match member {
            Filter::Compare { column, comparison: Comparison::Equal, value: Value::Text(text) }
                if column == listed =>
            {
                Some(self.text(text))
            }
            _ => None,
        };
        let texts: Vec<_> = members.iter().map_while(text_of).collect();
        let rest = Filter::Any(members[texts.len()..].to_vec());
        (texts.len() >= LONG_LIST)
            .then(|| format!("{} IN ({}) OR {}", name(listed), texts.join(", "), spell(&rest)))
    }
}

/// chrono puts a plus before a year past 9999, which databases refuse.
fn day(date: NaiveDate) -> String {
    format!("{:04}-{:02}-{:02}", date.year(), date.month(), date.day())
}

fn moment(at: NaiveDateTime) -> String {
    format!("{} {}", day(at.date()), at.time())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(Dialect::Postgres.text(r"\'x"), r"E'\\''x'");
        assert_eq!(name(r#"a"; DROP"#), r#""a""; DROP""#);
        assert_eq!(Dialect::DuckDb.text("'; --\0x"), "('''; --' || chr(0) || 'x')");
    }

    #[test]
    fn many_equalities_become_a_list() {
        let is = |digit| Filter::compare("a", Comparison::Equal, Value::Text(format!("{digit}")));
        let filter = Filter::any((1..=8).map(is).chain([Filter::IsNull("b".into())]));
        assert_eq!(
            Dialect::DuckDb.filter(&filter),
            r#""a" IN ('1', '2', '3', '4', '5', '6', '7', '8') OR "b" IS NULL"#
        );
    }

    #[test]
    fn groups_keep_their_parentheses() {
        let at_least = |column| {
            Filter::compare(column, Comparison::GreaterOrEqual, Value::Number((-1).into()))
        };
        let filter =
            Filter::all([at_least("a"), Filter::any([at_least("b"), Filter::IsNull("b".into())])]);
        assert_eq!(Dialect::DuckDb.filter(&filter), r#""a" >= -1 AND ("b" >= -1 OR "b" IS NULL)"#);
        assert_eq!(Dialect::DuckDb.filter(&Filter::EVERYTHING), "TRUE");
    }
}
