//! The top of a file: its dialect, its columns' names, and where its rows begin.

use loadline_sdk::{Error, Result, same_name};
use xxhash_rust::xxh3::xxh3_64;

use crate::boundary;
use crate::dialect::{Dialect, is_line_end};
use crate::file::CsvFile;
use crate::options::Options;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const MAX_HEAD_BYTES: u64 = 1 << 20;

pub(crate) struct Header {
    pub(crate) dialect: Dialect,
    pub(crate) names: Vec<String>,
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
        let first_line = text.split(|&byte| is_line_end(byte)).next().unwrap_or_default();
        let cut_short = file.length > MAX_HEAD_BYTES;
        if !cut_short || first_line.len() < text.len() {
            file.require_utf8(start, first_line)?;
        }

        let quote = options.quote;
        let dialect = match options.delimiter {
            Some(delimiter) => Dialect { delimiter, quote },
            None => Dialect::detect(text, quote).map_err(|error| file.blame(start, error))?,
        };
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
            let cells =
                first.fields.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
            let names = column_names(cells.collect());
            (
                names.map_err(|error| file.blame(start + first.start as u64, error))?,
                start + first.end as u64,
            )
        } else {
            (made_up_names(first.fields.len(), options), start)
        };
        if let Some(stray) =
            options.declared.iter().find(|c| !names.iter().any(|name| same_name(name, &c.name)))
        {
            return Err(Error::configuration(format!(
                "`columns` names `{}`, which the file lacks",
                stray.name
            ))
            .hint(format!("its columns are: {}", names.join(", "))));
        }
        let meaning = loadline_sdk::to_json(&(dialect, &names, &options.null_values))?;
        Ok(Some(Self {
            dialect,
            names,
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
    if cells.len() > 1 && cells[1..].iter().all(String::is_empty) {
        return Err(Error::data(
            "the first row looks like a title, since only its first field is filled",
        )
        .hint("set `skip_rows` to the number of lines above the header"));
    }
    if cells.iter().any(|cell| cell.contains('\0')) {
        return Err(Error::data("the header holds NUL bytes, so this is not UTF-8 text")
            .hint("save the file as CSV with the UTF-8 encoding"));
    }
    let name = |(index, cell): (usize, String)| if cell.is_empty() { unnamed(index) } else { cell };
    Ok(cells.into_iter().enumerate().map(name).collect())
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
