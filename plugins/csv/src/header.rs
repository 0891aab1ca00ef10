//! The top of a file: its dialect, its columns' names, and where its rows begin.

use std::collections::HashMap;

use loadline_sdk::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::boundary;
use crate::dialect::Dialect;
use crate::file::CsvFile;
use crate::layout::Layout;
use crate::options::Options;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const MAX_COLUMNS: usize = 4096;
const MAX_HEAD_BYTES: u64 = 1 << 20;

pub(crate) struct Header {
    pub(crate) dialect: Dialect,
    pub(crate) names: Vec<String>,
    /// How many empty fields may end a row, as they end the header.
    pub(crate) spare_fields: usize,
    pub(crate) warning: Option<String>,
    pub(crate) rows_start: u64,
    /// Changes with anything that makes the same bytes mean other rows.
    pub(crate) fingerprint: u64,
}

impl Header {
    /// `None` if the file has no row at all.
    pub(crate) fn read(file: &CsvFile, options: &Options) -> Result<Option<Self>> {
        let head = file.read(0..file.length.min(MAX_HEAD_BYTES))?;
        let unmarked = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head);
        let text = skip_lines(unmarked, options.skip_rows);
        let start = (head.len() - text.len()) as u64;
        let cut_short = file.length > MAX_HEAD_BYTES;
        let layout = Layout::find(text, options).map_err(|error| {
            match file.require_utf8(start, &text[..text.len().min(2)]) {
                Ok(()) => file.blame(start, error),
                Err(not_text) => not_text,
            }
        })?;
        let (dialect, text, start) =
            (layout.dialect, &text[layout.header_start..], start + layout.header_start as u64);
        let mut records = dialect.records(text);
        let first = records.next();
        if cut_short && first.as_ref().is_none_or(|first| first.end == text.len()) {
            let error = Error::data("the header does not end within the limit of 1 MiB");
            return Err(file.blame(start, error.hint("look for a quote that is not closed")));
        }
        let Some(first) = first else { return Ok(None) };
        let raw = &text[..first.end];
        file.require_utf8(start, raw)?;
        boundary::check_quotes(raw, dialect).map_err(|fault| fault.error(file, start))?;

        let (names, rows_start) = if options.has_header {
            let cells = first
                .fields
                .iter()
                .take(layout.width)
                .map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
            let names = column_names(cells.collect());
            (
                names.map_err(|error| file.blame(start + first.start as u64, error))?,
                start + first.end as u64,
            )
        } else {
            (made_up_names(first.fields.len(), options), start)
        };
        if names.len() > MAX_COLUMNS {
            return Err(file.blame(
                start,
                Error::data(format!(
                    "there are {} columns, past the limit of {MAX_COLUMNS}",
                    names.len()
                )),
            ));
        }
        let meaning =
            loadline_sdk::to_json(&(dialect, &names, &options.null_values, &options.formats))?;
        Ok(Some(Self {
            dialect,
            names,
            spare_fields: first.fields.len().saturating_sub(layout.width),
            warning: layout.warning(&file.path),
            rows_start,
            fingerprint: xxh3_64(meaning.to_string().as_bytes()),
        }))
    }
}

fn skip_lines(mut text: &[u8], count: u64) -> &[u8] {
    for _ in 0..count {
        let Some(end) = memchr::memchr2(b'\n', b'\r', text) else { return &[] };
        text = text[end..].strip_prefix(b"\r\n").unwrap_or(&text[end + 1..]);
    }
    text
}

fn column_names(cells: Vec<String>) -> Result<Vec<String>> {
    if cells.iter().any(|cell| cell.contains('\0')) {
        return Err(Error::data("the header holds NUL bytes, so this is not UTF-8 text")
            .hint(r#"set `encoding`, such as "utf-16le", or save the file as CSV in UTF-8"#));
    }
    let name = |(index, cell): (usize, String)| if cell.is_empty() { unnamed(index) } else { cell };
    let names: Vec<_> = cells.into_iter().enumerate().map(name).collect();
    let mut seen = HashMap::new();
    match names.iter().find_map(|name| Some((seen.insert(name.to_ascii_lowercase(), name)?, name)))
    {
        Some((first, second)) => {
            Err(Error::data(format!("the columns `{first}` and `{second}` have the same name"))
                .hint("rename one of them"))
        }
        None => Ok(names),
    }
}

/// `columns` supplies the names if it lists every column.
fn made_up_names(count: usize, options: &Options) -> Vec<String> {
    if options.declared.len() == count {
        return options.declared.iter().map(|column| column.name.clone()).collect();
    }
    (0..count).map(unnamed).collect()
}

/// DuckDB's own name for such a column.
fn unnamed(index: usize) -> String {
    format!("column{index}")
}
