//! Hive partitions: folders named `column=value`.

use std::path::Path;

use loadline_model::{Column, ColumnType, same_name};
use percent_encoding::percent_decode_str;

const NULLS: [&str; 3] = ["__HIVE_DEFAULT_PARTITION__", "NULL", ""];

/// The columns and values in a file's path.
pub(super) fn of(file: &Path) -> impl Iterator<Item = (String, Option<String>)> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs =
        file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    pairs
        .filter(|(name, _)| !name.is_empty())
        .map(move |(name, value)| (decode(name), (!NULLS.contains(&value)).then(|| decode(value))))
}

/// A column is a number or a date only if every value prints back the same.
pub(super) fn columns(files: impl Iterator<Item = String>, known: &[Column]) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    for (name, value) in files.flat_map(|file| of(Path::new(&file)).collect::<Vec<_>>()) {
        let seen = match value {
            None => ColumnType::Null,
            Some(text) if text.parse::<i64>().is_ok_and(|number| number.to_string() == text) => {
                ColumnType::BIGINT
            }
            Some(text)
                if text.parse::<chrono::NaiveDate>().is_ok_and(|date| date.to_string() == text) =>
            {
                ColumnType::Date
            }
            Some(_) => ColumnType::Text,
        };
        let index =
            columns.iter().position(|column| same_name(&column.name, &name)).unwrap_or_else(|| {
                let is_text = Column::find(known, &name)
                    .is_some_and(|known| known.column_type == ColumnType::Text);
                columns.push(Column::new(
                    name,
                    if is_text { ColumnType::Text } else { ColumnType::Null },
                ));
                columns.len() - 1
            });
        match &mut columns[index].column_type {
            so_far @ ColumnType::Null => *so_far = seen,
            so_far if *so_far != seen && seen != ColumnType::Null => *so_far = ColumnType::Text,
            _ => {}
        }
    }
    columns
}
