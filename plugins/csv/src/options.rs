//! The connector's parameters, checked, and what a source keeps between its scans.

use std::sync::Mutex;

use encoding_rs::Encoding;
use loadline_sdk::files::FileSet;
use loadline_sdk::{Column, Error, Params, Result};

use crate::builder;
use crate::spelling::{Formats, Spellings};
use crate::spool::Spool;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("has_header", "Whether the first row names the columns (default true)"),
    ("header", "Another name for has_header"),
    ("delimiter", "The character between fields (default: found from the first rows)"),
    ("quote_char", "The character around a field that holds delimiters (default \")"),
    ("encoding", "Such as windows-1252 (default: UTF-8, or what a byte-order mark says)"),
    ("skip_rows", "Lines to skip before the header"),
    ("null_values", "Texts that mean NULL, besides the empty field"),
    ("decimal_separator", "A point or a comma (default: found from the values)"),
    ("date_format", "Such as %d/%m/%Y"),
    ("timestamp_format", "Such as %d/%m/%Y %H:%M"),
    ("columns", "Types by column name, in place of inferred ones"),
    ("split_size", "Bytes in each part that is read in parallel and indexed (default 2 MiB)"),
];

const DEFAULT_SPLIT_SIZE: u64 = 2 << 20;
const MAX_SPLIT_SIZE: u64 = 256 << 20;

pub(crate) struct Options {
    pub(crate) files: FileSet,
    pub(crate) has_header: bool,
    pub(crate) delimiter: Option<u8>,
    pub(crate) quote: u8,
    pub(crate) encoding: &'static Encoding,
    pub(crate) skip_rows: u64,
    /// With `skip_rows`, no title is looked for.
    pub(crate) seeks_header: bool,
    pub(crate) null_values: Vec<String>,
    pub(crate) formats: Formats,
    pub(crate) declared: Vec<Column>,
    pub(crate) split_size: u64,
    pub(crate) spool: Spool,
    /// What the scan that asked for a restart had found, which the host's types do not carry.
    pub(crate) restart_spellings: Mutex<Spellings>,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let (has_header, skip_rows) = (
            params.flag("has_header")?.or(params.flag("header")?).unwrap_or(true),
            params.count("skip_rows")?,
        );
        let options = Self {
            files: FileSet::new(params, &["csv", "tsv"])?,
            has_header,
            delimiter: character(params, "delimiter")?,
            quote: character(params, "quote_char")?.unwrap_or(b'"'),
            encoding: params
                .read("encoding", "one such as utf-8, utf-16le or windows-1252", |value| {
                    encoding(value.as_str()?)
                })?
                .unwrap_or(encoding_rs::UTF_8),
            skip_rows: skip_rows.unwrap_or(0),
            seeks_header: has_header && skip_rows.is_none(),
            null_values: params.texts("null_values")?,
            formats: Formats::read(params)?,
            declared: params.typed_columns("columns")?,
            split_size: params.count("split_size")?.unwrap_or(DEFAULT_SPLIT_SIZE),
            spool: Spool::default(),
            restart_spellings: Mutex::default(),
        };
        options
            .declared
            .iter()
            .try_for_each(|column| builder::arrow_type(&column.column_type).map(drop))?;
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

/// Python's names differ a little from the web's.
fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = label
        .to_ascii_lowercase()
        .replace("-sig", "")
        .replace("latin-", "latin")
        .replace("16-", "16");
    Encoding::for_label_no_replacement(label.as_bytes())
        .or_else(|| Encoding::for_label_no_replacement(label.replace('_', "-").as_bytes()))
}
