//! Column types in DataFusion's spellings. Fingerprints hold these names, so they must not change.

use loadline_model::{ColumnType, Precision};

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

pub(crate) fn type_name(column_type: &ColumnType) -> String {
    match *column_type {
        ColumnType::Integer { bits, signed: false } => {
            format!("{} UNSIGNED", ColumnType::Integer { bits, signed: true })
        }
        ColumnType::Timestamp(Precision::Nanos) => "TIMESTAMP(9)".to_owned(),
        _ => column_type.to_string(),
    }
}
