//! Prints a definition in DataFusion's syntax. Fingerprints are of this text, so it must not change.

use std::fmt;

use loadline_model::{ColumnType, Precision};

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

/// The type that SQL names so, in DataFusion's spellings too.
pub(crate) fn column_type(written: &str) -> ColumnType {
    let name = written
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_ascii_uppercase()
        .replace(" (", "(")
        .replace("( ", "(")
        .replace(" )", ")");
    let unsigned = name.strip_suffix(" UNSIGNED").map(ColumnType::named);
    match (name.as_str(), unsigned) {
        (_, Some(ColumnType::Integer { bits, .. })) => ColumnType::Integer { bits, signed: false },
        ("DECIMAL" | "NUMERIC", _) => ColumnType::Decimal { digits: 38, scale: 10 },
        ("TIMESTAMP(0)" | "TIMESTAMP(3)" | "TIMESTAMP(6)" | "TIMESTAMP WITHOUT TIME ZONE", _) => {
            ColumnType::TIMESTAMP
        }
        ("TIMESTAMP(9)", _) => ColumnType::Timestamp(Precision::Nanos),
        ("BLOB", _) => ColumnType::named("BYTEA"),
        _ if ["VARCHAR", "CHAR"].contains(&name.split('(').next().unwrap_or_default())
            && !name.ends_with(']') =>
        {
            ColumnType::Text
        }
        _ => ColumnType::named(&name),
    }
}

fn type_name(column_type: &ColumnType) -> String {
    match *column_type {
        ColumnType::Integer { bits, signed: false } => {
            format!("{} UNSIGNED", ColumnType::Integer { bits, signed: true })
        }
        ColumnType::Timestamp(Precision::Nanos) => "TIMESTAMP(9)".to_owned(),
        _ => column_type.to_string(),
    }
}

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
