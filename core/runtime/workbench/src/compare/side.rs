//! One side of a comparison, as a query whose columns have the same names and types as the other's.

use loadline_model::{Column, ColumnType, TimeZone, same_name};
use loadline_sql::name;

use crate::schema::widen::{convert, localise};

/// The columns that are compared, with the types that they have in the target.
pub(super) struct Compared {
    pub(super) columns: Vec<Column>,
    /// The places of those that identify a row.
    pub(super) key: Vec<usize>,
    /// The places of those that tell which of two rows is newer.
    pub(super) cursor: Vec<usize>,
}

impl Compared {
    pub(super) fn new(columns: Vec<Column>, key: &[String], cursor: &[&str]) -> Self {
        let place = |wanted: &str| columns.iter().position(|it| same_name(&it.name, wanted));
        let key: Option<Vec<_>> = key.iter().map(|it| place(it)).collect();
        let key = key.filter(|it| !it.is_empty()).unwrap_or_else(|| (0..columns.len()).collect());
        let cursor: Option<_> = cursor.iter().map(|it| place(it)).collect();
        Self { key, cursor: cursor.unwrap_or_default(), columns }
    }

    /// A subquery of the `rows`, whose own columns are `given`. It has the compared ones as `v0`,
    /// `v1` and so on, then `id`, `digest` and `age`, and the `flags`.
    pub(super) fn side(&self, given: &[Column], zone: TimeZone, flags: &str, rows: &str) -> String {
        let mut values = String::new();
        let mut losses = vec!["FALSE".to_owned()];
        for (place, column) in self.columns.iter().enumerate() {
            let (value, loses) = as_stored(Column::find(given, &column.name), column, zone);
            values += &format!("{value} AS v{place}, ");
            losses.extend(loses);
        }
        let hashed = |places: &mut dyn Iterator<Item = usize>| {
            places.map(|place| self.hashed(place) + ", ").collect::<String>()
        };
        let age = match self.cursor.iter().map(|place| format!("v{place}")).collect::<Vec<_>>() {
            cursor if cursor.is_empty() => "NULL::BLOB".to_owned(),
            cursor => format!(
                "if({} IS NULL, ''::BLOB, create_sort_key(row({}), 'ASC NULLS LAST'))",
                cursor.join(" IS NULL OR "),
                cursor.join(", ")
            ),
        };
        format!(
            "(SELECT *, hash(hash({}0)) AS id, hash(hash({}is_inexact)) AS digest, {age} AS age
              FROM (SELECT {values}{} AS is_inexact, {flags} {rows}))",
            hashed(&mut self.key.iter().copied()),
            hashed(&mut (0..self.columns.len())),
            losses.join(" OR "),
        )
    }

    /// The arguments of `hash` that tell all of a column's values apart.
    pub(super) fn hashed(&self, place: usize) -> String {
        match self.columns[place].column_type {
            ColumnType::Float | ColumnType::Double => {
                format!("v{place}, v{place} = 0 AND signbit(v{place})")
            }
            // The halves of a 128-bit number cancel out, so that -1 hashes as 0 does.
            ColumnType::Decimal { digits: 19.., .. } | ColumnType::Integer { bits: 65.., .. } => {
                format!("v{place}, v{place} < 0")
            }
            // As text, NULL differs from an empty list, and `1 month` from `30 days`.
            ColumnType::Other(_) => format!("CAST(v{place} AS VARCHAR)"),
            _ => format!("v{place}"),
        }
    }
}

/// A column's value as the target would hold it, and a condition for the values that it cannot hold.
fn as_stored(given: Option<&Column>, stored: &Column, zone: TimeZone) -> (String, Option<String>) {
    let to = &stored.column_type;
    let Some(given) = given else { return (convert("NULL", &ColumnType::Null, to), None) };
    let (value, from) = match (&given.column_type, to) {
        (from @ (ColumnType::Date | ColumnType::Timestamp(_)), ColumnType::Instant(_)) => {
            localise(&name(&given.name), from, zone)
        }
        (from, _) => (name(&given.name), from.clone()),
    };
    if from == *to {
        return (value, None);
    }
    let converted = convert(&value, &from, to);
    let loses = format!("{} IS DISTINCT FROM {value}", convert(&converted, to, &from));
    (converted, Some(loses))
}
