//! The name of a target table.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, same_name};

const DEFAULT_SCHEMA: &str = "main";

/// A table in a schema. Names that differ only in case are equal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableName {
    schema: String,
    table: String,
}

impl TableName {
    /// The schema that holds Loadline's own tables.
    pub const RESERVED_SCHEMA: &str = "_loadline";

    /// A table in that schema, or in the default one.
    pub fn new(schema: Option<&str>, table: &str) -> Result<Self> {
        let schema = schema.unwrap_or(DEFAULT_SCHEMA);
        if [schema, table].iter().any(|part| part.is_empty() || part.contains('\0')) {
            return Err(Error::configuration("a table or schema name cannot be empty"));
        }
        if same_name(schema, Self::RESERVED_SCHEMA) {
            return Err(Error::configuration(format!("the schema `{schema}` is Loadline's own"))
                .hint("load into another schema"));
        }
        Ok(Self { schema: schema.to_owned(), table: table.to_owned() })
    }

    /// One of Loadline's own tables.
    pub fn reserved(table: &str) -> Self {
        Self { schema: Self::RESERVED_SCHEMA.to_owned(), table: table.to_owned() }
    }

    /// Whether it is one of Loadline's own tables.
    pub fn is_reserved(&self) -> bool {
        same_name(&self.schema, Self::RESERVED_SCHEMA)
    }

    /// Whether it was given no schema, or DuckDB's name for the default one.
    pub fn is_in_default_schema(&self) -> bool {
        same_name(&self.schema, DEFAULT_SCHEMA)
    }

    /// The schema's name.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// The table's own name.
    pub fn table(&self) -> &str {
        &self.table
    }
}

impl PartialEq for TableName {
    fn eq(&self, other: &Self) -> bool {
        same_name(&self.schema, &other.schema) && same_name(&self.table, &other.table)
    }
}

impl Eq for TableName {}

/// Reads `table` or `schema.table`. Double quotes keep a dot within a name.
impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut quoted = false;
        let is_separator = |character| {
            quoted ^= character == '"';
            character == '.' && !quoted
        };
        let unquote =
            |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(inner) => inner.replace("\"\"", "\""),
                None => part.to_owned(),
            };
        match text.split(is_separator).map(unquote).collect::<Vec<_>>().as_slice() {
            [table] => Self::new(None, table),
            [schema, table] => Self::new(Some(schema), table),
            _ => Err(Error::configuration(format!("`{text}` is not a table name"))
                .hint("write `table` or `schema.table`")),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |part: &str| match part.contains(['.', '"']) {
            true => format!("\"{}\"", part.replace('"', "\"\"")),
            false => part.to_owned(),
        };
        if !self.is_in_default_schema() {
            write!(f, "{}.", spell(&self.schema))?;
        }
        f.write_str(&spell(&self.table))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_it_reads() {
        for text in ["orders", "raw.Orders", "Order Items", r#""a.b"."c""d""#] {
            assert_eq!(text.parse::<TableName>().unwrap().to_string(), text);
        }
        assert_eq!("MAIN.Orders".parse::<TableName>(), "orders".parse());
    }

    #[test]
    fn refuses_what_names_no_target() {
        for text in ["", "raw.", "a.b.c", "_Loadline.receipts"] {
            assert!(text.parse::<TableName>().is_err(), "{text}");
        }
    }
}
