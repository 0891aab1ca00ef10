//! Prints a definition in DataFusion's syntax. Fingerprints are of this text, so it must not change.

use std::fmt;

use crate::types::type_name;
use crate::{ColumnSpec, ExternalTable, FileFormat};

/// Words that would begin a constraint or a clause where a name is expected.
const KEYWORDS: &[&str] = &[
    "constraint",
    "primary",
    "unique",
    "foreign",
    "check",
    "key",
    "index",
    "if",
    "stored",
    "fulltext",
    "spatial",
];

/// DataFusion lowers the case of a name that is not quoted.
fn name(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !name.starts_with(char::is_numeric);
    if is_plain && !KEYWORDS.contains(&name) { name.to_owned() } else { loadline_sql::name(name) }
}

fn text(text: &str) -> String {
    loadline_sql::Dialect::DuckDb.text(text)
}

impl fmt::Display for ExternalTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { schema, config } = self;
        write!(
            f,
            "CREATE {}EXTERNAL TABLE {}",
            if config.unbounded { "UNBOUNDED " } else { "" },
            name(&schema.name)
        )?;
        if !schema.columns.is_empty() {
            let column = |it: &ColumnSpec| {
                format!(
                    "  {} {}{}",
                    name(&it.name),
                    type_name(&it.column_type),
                    if it.nullable { "" } else { " NOT NULL" }
                )
            };
            write!(
                f,
                " (\n{}\n)",
                schema.columns.iter().map(column).collect::<Vec<_>>().join(",\n")
            )?;
        }
        let format = if config.file_format == FileFormat::Csv { "CSV" } else { "PARQUET" };
        write!(f, "\nSTORED AS {format}\nLOCATION {}", text(&config.location))?;
        if !config.partitioned_by.is_empty() {
            write!(
                f,
                "\nPARTITIONED BY ({})",
                config
                    .partitioned_by
                    .iter()
                    .map(|column| name(column))
                    .collect::<Vec<_>>()
                    .join(", ")
            )?;
        }
        if !config.options.is_empty() {
            let options: Vec<_> = config
                .options
                .iter()
                .map(|(key, value)| format!("{} {}", text(key), text(value)))
                .collect();
            write!(f, "\nOPTIONS ({})", options.join(", "))?;
        }
        Ok(())
    }
}
