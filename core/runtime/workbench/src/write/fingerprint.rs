//! Reduces a row to two short values, so that rows are compared exactly, whatever their size.
//!
//! SQL's own equality will not do. It takes `1 month` for `30 days`, `0.0` for `-0.0`, and under a
//! collation `a` for `A`. It is also slow to plan for many columns, and holds whole rows in memory.
//!
//! A fingerprint lasts for one statement, and is never stored.

use loadline_model::{Column, same_name};
use loadline_sql::name;

use crate::stage::Stage;

/// Equal for two rows exactly if all their values are, but for the signs of zeros.
pub(crate) const VALUES: &str = "_loadline_values";
/// Among rows of equal [`VALUES`], equal exactly if their zeros have the same signs.
pub(crate) const SIGNS: &str = "_loadline_signs";

/// A row or a cell of this many bytes or more is compared by its SHA-256.
const LONG_BYTES: usize = 1024;
/// A cell that is shortened first is not copied into its row. That is slow to plan for more columns
/// than this.
const MAX_SHORTENED_COLUMNS: usize = 100;

/// The stage's columns that are compared. The target's must have the same types.
pub(crate) struct Fingerprint {
    /// An expression for the bytes of a row's values, which may still be long.
    pub(crate) values: String,
    /// An expression that tells the signs of a row's zeros, if the columns can hold floats.
    pub(crate) signs: Option<String>,
}

impl Fingerprint {
    pub(crate) fn of(stage: &Stage<'_>, names: &[impl AsRef<str>]) -> Self {
        let is_named =
            |column: &&Column| names.iter().any(|it| same_name(it.as_ref(), &column.name));
        let columns = stage.columns.iter().filter(is_named);
        let signs: Vec<_> = columns
            .clone()
            .filter_map(|column| zero_signs(&name(&column.name), &column.column_type.to_string()))
            .collect();
        let shortens = columns.clone().filter_map(shortened_cell).count() <= MAX_SHORTENED_COLUMNS;
        let value = |column: &Column| match shortened_cell(column) {
            Some(cell) if shortens => cell,
            _ => name(&column.name),
        };
        Self {
            values: as_bytes(columns.map(value).collect()),
            signs: (!signs.is_empty()).then(|| as_bytes(signs)),
        }
    }

    /// An expression that is equal for two rows exactly if [`VALUES`] and [`SIGNS`] both are.
    pub(crate) fn digest(&self) -> String {
        let signs = self.signs.iter().map(|signs| format!(" || {signs}"));
        digest(&format!("{}{}", self.values, signs.collect::<String>()))
    }

    /// A subquery of the `rows`, which gives the columns `kept`, [`VALUES`] and [`SIGNS`].
    pub(crate) fn select(&self, kept: &[&str], rows: &str) -> String {
        let kept: String = kept.iter().map(|column| name(column) + ", ").collect();
        let (all_signs, signs) = match &self.signs {
            Some(signs) => {
                (format!(", {signs} AS _loadline_all_signs"), shortened("_loadline_all_signs"))
            }
            None => (String::new(), "FALSE".to_owned()),
        };
        format!(
            "(SELECT {kept}{} AS {VALUES}, {signs} AS {SIGNS}
              FROM (SELECT {kept}{} AS _loadline_all_values{all_signs} {rows}))",
            shortened("_loadline_all_values"),
            self.values,
        )
    }
}

/// A sort key holds every value, at any depth, as it is stored. Only floats are normalised.
fn as_bytes(values: Vec<String>) -> String {
    format!("create_sort_key(row({}), 'ASC NULLS LAST')", values.join(", "))
}

/// The column as a short BLOB, if it holds texts or bytes.
fn shortened_cell(column: &Column) -> Option<String> {
    let cell = name(&column.name);
    match column.column_type.to_string().as_str() {
        // Measuring the text itself takes fewer calls, and DuckDB is slow to parse each one.
        "VARCHAR" | "JSON" => Some(format!(
            "CASE WHEN strlen({cell}) < {LONG_BYTES} THEN encode({cell}) ELSE {} END",
            digest(&cell)
        )),
        "BLOB" => Some(shortened(&cell)),
        _ => None,
    }
}

fn shortened(bytes: &str) -> String {
    format!(
        "CASE WHEN octet_length({bytes}) < {LONG_BYTES} THEN {bytes} ELSE {} END",
        digest(bytes)
    )
}

/// No text and no sort key begins with the byte that marks a digest.
fn digest(value: &str) -> String {
    format!("unhex('FF' || sha256({value}))")
}

/// Tells which of a value's zeros are negative. DuckDB does not store the sign of a NaN reliably,
/// so that must not count.
fn zero_signs(value: &str, type_name: &str) -> Option<String> {
    const MEMBER: &str = "_loadline_member";
    if let Some((member_type, _)) = type_name.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
        let signs = zero_signs(MEMBER, member_type)?;
        return Some(format!("list_transform({value}, lambda {MEMBER}: {signs})"));
    }
    match type_name {
        "FLOAT" | "DOUBLE" => Some(format!("({value} = 0 AND signbit({value})) IS TRUE")),
        _ if type_name.contains("FLOAT") || type_name.contains("DOUBLE") => {
            Some(format!("replace(CAST({value} AS VARCHAR), '-nan', 'nan')"))
        }
        _ => None,
    }
}
