//! The connector's parameters, checked.

use loadline_sdk::{Column, Error, Json, Params, Result};

use crate::builder;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("path", "The file to read"),
    ("has_header", "Whether the first row names the columns (default true)"),
    ("header", "Another name for has_header"),
    ("delimiter", "The character between fields (default: found from the header)"),
    ("quote_char", "The character around a field that holds delimiters (default \")"),
    ("encoding", "The text encoding, which must be utf-8"),
    ("skip_rows", "Lines to skip before the header"),
    ("null_values", "Texts that mean NULL, besides the empty field"),
    ("columns", "Types by column name, in place of inferred ones"),
    ("split_size", "Bytes in each part that is read in parallel and indexed (default 2 MiB)"),
];

/// Ignoring one of these would misread the file, so a warning is not enough.
const UNSUPPORTED: &[&str] =
    &["decimal_separator", "date_format", "timestamp_format", "file_column"];

const DEFAULT_SPLIT_SIZE: u64 = 2 << 20;
const MAX_SPLIT_SIZE: u64 = 256 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Options {
    pub(crate) path: String,
    pub(crate) has_header: bool,
    pub(crate) delimiter: Option<u8>,
    pub(crate) quote: u8,
    pub(crate) skip_rows: u64,
    pub(crate) null_values: Vec<String>,
    pub(crate) declared: Vec<Column>,
    pub(crate) split_size: u64,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        if let Some(name) = UNSUPPORTED.iter().find(|name| params.get(name).is_some()) {
            return Err(Error::configuration(format!(
                "the csv parameter `{name}` is not supported"
            )));
        }
        params.choice("encoding", &[("utf-8", ()), ("utf8", ()), ("utf-8-sig", ())])?;
        let options = Self {
            path: params.required_text("path")?,
            has_header: params.flag("has_header")?.or(params.flag("header")?).unwrap_or(true),
            delimiter: character(params, "delimiter")?,
            quote: character(params, "quote_char")?.unwrap_or(b'"'),
            skip_rows: params.count("skip_rows")?.unwrap_or(0),
            null_values: params.texts("null_values")?,
            declared: declared_columns(params)?,
            split_size: params.count("split_size")?.unwrap_or(DEFAULT_SPLIT_SIZE),
        };
        if options.delimiter == Some(options.quote) {
            return Err(Error::configuration("`delimiter` and `quote_char` must differ"));
        }
        if !(1..=MAX_SPLIT_SIZE).contains(&options.split_size) {
            return Err(Error::configuration(format!(
                "`split_size` must be from 1 to {MAX_SPLIT_SIZE}"
            )));
        }
        Ok(options)
    }

    #[inline]
    pub(crate) fn is_null(&self, field: &[u8]) -> bool {
        field.is_empty()
            || self.null_values.iter().any(|null| null.as_bytes() == field.trim_ascii())
    }

    pub(crate) fn is_declared(&self, column: &str) -> bool {
        Column::find(&self.declared, column).is_some()
    }
}

fn character(params: &Params, name: &str) -> Result<Option<u8>> {
    params.read(name, "one ASCII character", |value| match value.as_str()?.as_bytes() {
        b"\\t" | b"tab" => Some(b'\t'),
        [byte] if !b"\r\n".contains(byte) => Some(*byte),
        _ => None,
    })
}

fn declared_columns(params: &Params) -> Result<Vec<Column>> {
    let pairs = params.read("columns", r#"an object such as {"zip": "text"}"#, |value| {
        let pair = |(name, type_name): (&String, &Json)| {
            Some((name.clone(), type_name.as_str()?.to_owned()))
        };
        value.as_object()?.iter().map(pair).collect::<Option<Vec<_>>>()
    })?;
    let column = |(name, type_name): (String, String)| {
        let column_type = type_name.parse()?;
        builder::arrow_type(&column_type)?;
        Ok(Column::new(name, column_type))
    };
    pairs.into_iter().flatten().map(column).collect()
}
