//! The parameters that say what to read of a database.

use std::fmt;

use loadline_model::{Column, Error, Json, Params, Result};

/// What a source reads.
#[derive(Debug, Clone)]
pub enum What {
    /// A table or a view.
    Table(TableOption),
    /// A `SELECT`, with no semicolon at its end.
    Query(String),
}

/// A table as the user names it.
#[derive(Debug, Clone)]
pub struct TableOption {
    /// `None` for the default one.
    pub schema: Option<String>,
    /// Its own name.
    pub name: String,
}

impl What {
    /// Whether the parameters name any data.
    pub fn is_given(params: &Params) -> bool {
        ["table", "table_name", "query"].iter().any(|name| params.get(name).is_some())
    }

    /// Reads `query`, or else a [`TableOption`]. The `connector` is named if there is neither.
    pub fn read(params: &Params, connector: &str) -> Result<Self> {
        match (params.text("query")?, TableOption::read(params)?) {
            (Some(query), _) => Ok(Self::Query(
                query.trim_end_matches(|last: char| last == ';' || last.is_whitespace()).to_owned(),
            )),
            (None, Some(table)) => Ok(Self::Table(table)),
            (None, None) => Err(Error::configuration(format!(
                "a {connector} source needs a `table` or a `query`"
            ))),
        }
    }
}

impl TableOption {
    /// Reads `schema`, and `table` or `table_name`.
    pub fn read(params: &Params) -> Result<Option<Self>> {
        let schema = params.text("schema")?;
        Ok(params.text("table")?.or(params.text("table_name")?).map(|name| Self { schema, name }))
    }
}

/// Reads `columns`, which lists the only columns to read, or gives some columns their types.
pub fn columns(params: &Params) -> Result<(Vec<String>, Vec<Column>)> {
    Ok(match params.get("columns") {
        Some(Json::Object(_)) => (Vec::new(), params.typed_columns("columns")?),
        _ => (params.texts("columns")?, Vec::new()),
    })
}

impl fmt::Display for TableOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}

impl fmt::Display for What {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(table) => write!(f, "table {table}"),
            Self::Query(_) => f.write_str("a query"),
        }
    }
}
