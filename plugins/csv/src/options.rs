//! The connector's parameters, checked, and what a source keeps between its scans.

use std::sync::Mutex;

use loadline_sdk::files::{Block, FileSet, TextFiles};
use loadline_sdk::values::{self, Formats};
use loadline_sdk::{Column, Error, Params, Result, to_json};
use xxhash_rust::xxh3::xxh3_64;

use crate::syntax::dialect::{Delimiter, Quoting};
use crate::types::Types;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("has_header", "Whether the first row names the columns (default true)"),
    ("header", "Another name for has_header"),
    ("delimiter", "The text between fields (default: found from the first rows)"),
    ("quote_char", "The character around a field that holds delimiters (default \"), or empty"),
    ("escape_char", "The character before a quote that stands for itself (default: another quote)"),
    ("skip_rows", "Lines to skip before the header"),
    ("skip_after_header", "Lines to skip below the header, such as a row of units"),
    ("skip_footer", "Lines to skip at the end, such as a total"),
    ("null_values", "Texts that mean NULL, besides the empty field"),
    ("columns", "Types by column name, in place of inferred ones"),
];

pub(crate) struct Options {
    pub(crate) files: FileSet,
    pub(crate) texts: TextFiles,
    pub(crate) has_header: bool,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) quoting: Quoting,
    pub(crate) given: Given,
    pub(crate) skip_rows: u64,
    pub(crate) skip_after_header: u64,
    pub(crate) skip_footer: u64,
    /// With `skip_rows`, no title is looked for.
    pub(crate) seeks_header: bool,
    pub(crate) null_values: Vec<String>,
    pub(crate) formats: Formats,
    pub(crate) declared: Vec<Column>,
    pub(crate) split_size: u64,
    /// What the scan that asked for a restart had found, of which the host carries only the columns.
    pub(crate) restart_types: Mutex<Types>,
}

/// Which parameters the user set. What was set is neither guessed nor questioned.
pub(crate) struct Given {
    pub(crate) has_header: bool,
    pub(crate) quote: bool,
    pub(crate) escape: bool,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let header = params.flag("has_header")?.or(params.flag("header")?);
        let has_header = header.unwrap_or(true);
        let skip_rows = params.count("skip_rows")?;
        let quote = character(params, "quote_char")?;
        let escape = character(params, "escape_char")?;
        let given = Given {
            has_header: header.is_some(),
            quote: quote.is_some(),
            escape: escape.is_some(),
        };
        let quote = quote.unwrap_or(Quoting::USUAL.quote);
        // A quote always escapes another.
        let escape = escape.flatten().filter(|escape| Some(*escape) != quote);
        let files = FileSet::new(params, &["csv", "tsv"])?;
        let options = Self {
            texts: TextFiles::new(&files, params, "CSV")?,
            files,
            has_header,
            delimiter: params.read("delimiter", "1 to 16 bytes with no line end", |value| {
                unescaped(value.as_str()?).try_into().ok()
            })?,
            quoting: Quoting { quote, escape, escapes_unquoted: escape.is_some() },
            given,
            skip_rows: skip_rows.unwrap_or(0),
            skip_after_header: params.count("skip_after_header")?.unwrap_or(0),
            skip_footer: params.count("skip_footer")?.unwrap_or(0),
            seeks_header: has_header && skip_rows.is_none(),
            null_values: params.texts("null_values")?,
            formats: Formats::read(params)?,
            declared: params.typed_columns("columns")?,
            split_size: Block::size(params)?,
            restart_types: Mutex::default(),
        };
        options
            .declared
            .iter()
            .try_for_each(|column| values::arrow_type(&column.column_type).map(drop))?;
        for (name, byte) in [("quote_char", quote), ("escape_char", escape)] {
            let delimiter = options.delimiter.as_ref().map_or(&[][..], Delimiter::as_bytes);
            if byte.is_some_and(|byte| delimiter.contains(&byte)) {
                return Err(Error::configuration(format!("`delimiter` and `{name}` must differ"))
                    .hint("they may share no character"));
            }
        }
        Ok(options)
    }

    /// The hash of the parameters that decide a file's dialect and which line is its header.
    pub(crate) fn layout_hash(&self) -> Result<u64> {
        let quoting = (self.quoting, self.given.quote, self.given.escape);
        let all = (self.delimiter, quoting, self.has_header, self.seeks_header, self.skip_rows);
        Ok(xxh3_64(to_json(&all)?.to_string().as_bytes()))
    }

    #[inline]
    pub(crate) fn is_null(&self, field: &[u8]) -> bool {
        field.is_empty() || (!self.null_values.is_empty() && self.is_null_value(field))
    }

    /// Kept out of line, so that the loops over a column's fields stay small.
    #[inline(never)]
    fn is_null_value(&self, field: &[u8]) -> bool {
        self.null_values.iter().any(|null| null.as_bytes() == field.trim_ascii())
    }

    pub(crate) fn is_declared(&self, column: &str) -> bool {
        Column::find(&self.declared, column).is_some()
    }
}

/// The inner `None` is for an empty text, which turns the character off.
fn character(params: &Params, name: &str) -> Result<Option<Option<u8>>> {
    params.read(name, "one ASCII character, or empty", |value| {
        match unescaped(value.as_str()?).as_bytes() {
            [] => Some(None),
            [byte] if !b"\r\n".contains(byte) => Some(Some(*byte)),
            _ => None,
        }
    })
}

/// A tab is hard to type on a command line.
fn unescaped(text: &str) -> String {
    if text == "tab" { "\t".to_owned() } else { text.replace("\\t", "\t") }
}
