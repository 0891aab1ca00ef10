//! The parameters that say what to read. Those that say where are in `server`.

use loadline_sdk::database::{self, What};
use loadline_sdk::{Column, Params, Result};

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("schema", "The table's database, if that is not the connection's"),
    ("table", "A table or view"),
    ("table_name", "Another name for table"),
    ("query", "A SELECT to read in place of a table"),
    ("columns", "The columns to read, or an object of types to convert columns to"),
    ("parallel", "Whether a large table is read over several connections (default true)"),
    ("split_size", "About how many of a table's bytes each part holds (default 16 MiB)"),
];

pub(crate) struct Reading {
    pub(crate) what: What,
    /// Empty for all of them.
    pub(crate) selected: Vec<String>,
    pub(crate) declared: Vec<Column>,
    /// `None` if one connection is to read all.
    pub(crate) split_size: Option<u64>,
}

impl Reading {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let (selected, declared) = database::columns(params)?;
        let split_size = params.count("split_size")?.unwrap_or(16 << 20).max(1);
        Ok(Self {
            what: What::read(params, "mysql")?,
            selected,
            declared,
            split_size: params.flag("parallel")?.unwrap_or(true).then_some(split_size),
        })
    }
}
