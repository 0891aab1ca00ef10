//! Prints a list as a table, or as JSON.

use comfy_table::{Table, presets};
use loadline_api::model::Json;
use serde::Serialize;

use super::failure::Outcome;
use super::print::{json, line};
use super::style::Style;

/// A JSON array, or a table with one row for each member.
pub(crate) fn list<T: Serialize, const N: usize>(
    style: Style,
    members: &[T],
    header: [&str; N],
    cells: impl Fn(&T) -> [String; N],
) -> Outcome {
    if style.json {
        return json(&members);
    }
    line(table(header).add_rows(members.iter().map(cells)))
}

/// A JSON array, or a table of these fields of its objects.
pub(crate) fn records<const N: usize>(
    style: Style,
    objects: &[Json],
    fields: [&str; N],
) -> Outcome {
    let cell = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list(style, objects, fields, |object| fields.map(|field| cell(&object[field])))
}

pub(super) fn table(header: impl Into<comfy_table::Row>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(header);
    table
}
