//! The connector's parameters, checked.

use loadline_sdk::files::FileSet;
use loadline_sdk::values::{self, Formats};
use loadline_sdk::{Column, Error, Params, Result};

use crate::area::Area;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("sheet", "A sheet's name, or its number from 1 (default: the first that is not hidden)"),
    ("table", "Another name for sheet"),
    ("range", "The cells to read, with their header, such as B3:F100, B3:F or B:F"),
    ("has_header", "Whether the first row names the columns (default true)"),
    ("header", "Another name for has_header"),
    ("skip_rows", "Rows to skip before the header"),
    ("skip_after_header", "Rows to skip below the header, such as one of units"),
    ("skip_footer", "Filled rows to skip at the end, such as a total"),
    ("null_values", "Texts that mean NULL, besides the empty cell"),
    ("columns", "Types by column name, in place of inferred ones"),
];

pub(crate) struct Options {
    pub(crate) files: FileSet,
    pub(crate) sheet: Option<String>,
    /// The `range`, which begins below any `skip_rows`.
    pub(crate) area: Area,
    /// `None` if the user has not said.
    pub(crate) has_header: Option<bool>,
    pub(crate) skip_after_header: u64,
    pub(crate) skip_footer: usize,
    null_values: Vec<String>,
    pub(crate) formats: Formats,
    pub(crate) declared: Vec<Column>,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let area = params
            .read("range", "one such as B3:F100, B3:F or B:F", |it| Area::parse(it.as_str()?))?;
        let mut area = area.unwrap_or_default();
        if let Some(rows) = params.count("skip_rows")? {
            if area.first_row.is_some() {
                return Err(Error::configuration(
                    "both `range` and `skip_rows` say where the rows begin",
                ));
            }
            area.first_row = Some(rows.try_into().unwrap_or(u32::MAX));
        }
        let declared = params.typed_columns("columns")?;
        for column in &declared {
            values::arrow_type(&column.column_type)?;
        }
        Ok(Self {
            files: FileSet::new(params, &["xlsx", "xlsm", "xlsb", "xls", "ods"])?,
            sheet: params.text("sheet")?.or(params.text("table")?),
            area,
            has_header: params.flag("has_header")?.or(params.flag("header")?),
            skip_after_header: params.count("skip_after_header")?.unwrap_or(0),
            skip_footer: params.count("skip_footer")?.unwrap_or(0) as usize,
            null_values: params.texts("null_values")?,
            formats: Formats::read(params)?,
            declared,
        })
    }

    pub(crate) fn is_null(&self, text: &str) -> bool {
        text.is_empty() || self.null_values.iter().any(|null| null == text.trim())
    }
}
