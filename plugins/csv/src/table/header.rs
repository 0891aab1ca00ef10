//! A file's header: its dialect, its columns' names, and where its rows lie.

use std::ops::Range;

use loadline_sdk::files::TextFile;
use loadline_sdk::header::{self, MAX_COLUMNS};
use loadline_sdk::serde_json::json;
use loadline_sdk::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::head::{Head, line_hash, skip_lines};
use super::layout::{Guide, Layout};
use crate::notes::Reading;
use crate::options::Options;
use crate::rules::Rules;
use crate::syntax::boundary;
use crate::syntax::dialect::{Dialect, is_line_end};

pub(crate) struct Header {
    pub(crate) reading: Reading,
    /// One for each of the header's fields. Those past the reading's width are spare: they are
    /// empty, as after a trailing delimiter, and become columns only if a row fills them.
    pub(crate) names: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) rows: Range<u64>,
    pub(crate) has_long_row: bool,
    /// Changes with anything that makes the same bytes mean other rows.
    pub(crate) fingerprint: u64,
}

impl Header {
    /// `None` if the file has no row at all.
    pub(crate) fn read(
        file: &TextFile,
        head: &Head,
        options: &Options,
        guide: Guide,
    ) -> Result<Option<Self>> {
        let text = head.text();
        let footer_start = head.footer_start.saturating_sub(head.start) as usize;
        let layout =
            Layout::find(text, footer_start, options, guide).map_err(|error| {
                match file.require_utf8(head.start, &text[..text.len().min(2)]) {
                    Ok(()) => file.blame(head.start, error),
                    Err(not_text) => not_text,
                }
            })?;
        let (dialect, text, start) =
            (layout.dialect, &text[layout.header_start..], head.start + layout.header_start as u64);
        let too_long = || {
            let error = Error::data("the header does not end within the limit of 1 MiB");
            file.blame(start, error.hint("look for a quote that is not closed"))
        };
        let mut records = dialect.records(text);
        let Some(first) = records.next() else {
            return if head.is_cut_short { Err(too_long()) } else { Ok(None) };
        };
        let header_end = if options.has_header { first.end } else { 0 };
        let rows_start = after_lines(text, header_end, options.skip_after_header, dialect);
        if head.is_cut_short && rows_start.max(first.end) == text.len() {
            return Err(too_long());
        }
        let raw = &text[..first.end];
        file.require_utf8(start, raw)?;
        boundary::check_quotes(raw, dialect).map_err(|fault| fault.error(file, start))?;

        let line_start = start + first.start as u64;
        let names = if options.has_header {
            let cells = first.fields.iter().map(String::from_utf8_lossy);
            column_names(cells.map(|cell| cell.trim().to_owned()).collect())
                .map_err(|error| file.blame(line_start, error))?
        } else {
            header::made_up_names(first.fields.len(), &options.declared)
        };
        if layout.width > MAX_COLUMNS {
            let message =
                format!("there are {} columns, past the limit of {MAX_COLUMNS}", layout.width);
            return Err(file.blame(start, Error::data(message)));
        }
        let rows_start = start + rows_start as u64;
        Ok(Some(Self {
            reading: Reading {
                parameters: options.layout_hash()?,
                header_line: line_hash(&text[first.start..]),
                dialect,
                width: layout.width,
                relies_on_quoting: guide.rules == Rules::First
                    || guide.quoting != options.quoting
                    || guide.kept.is_some_and(|kept| kept.relies_on_quoting),
            },
            fingerprint: fingerprint(dialect, &names[..layout.width], options),
            names,
            warnings: warnings(file, line_start, &layout, options)?,
            rows: rows_start..head.footer_start.max(rows_start),
            has_long_row: layout.has_long_row,
        }))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.reading.dialect
    }
}

/// Where the rows start, if so many lines are skipped after the header's record.
fn after_lines(text: &[u8], header_end: usize, count: u64, dialect: Dialect) -> usize {
    if count == 0 {
        return header_end;
    }
    // A record ends after the CR of a CRLF.
    let is_in_line_end =
        text[..header_end].ends_with(b"\r") && text.get(header_end) == Some(&b'\n');
    let below = &text[header_end + usize::from(is_in_line_end)..];
    let skipped = below.len() - skip_lines(below, count).len();
    // A quoted cell that begins in those lines is skipped whole.
    let filled = below[..skipped].iter().rposition(|byte| !is_line_end(*byte));
    let whole = boundary::whole_records(below, filled.map_or(0, |last| last + 1), dialect);
    text.len() - below.len() + whole.ok().flatten().unwrap_or(0).max(skipped)
}

fn warnings(
    file: &TextFile,
    start: u64,
    layout: &Layout,
    options: &Options,
) -> Result<Vec<String>> {
    let (mut warnings, path) = (Vec::new(), &file.path);
    if layout.skips_cells {
        warnings.push(format!(
            "line {} of `{path}` was taken for the header, and the lines above it for a title; \
             set `skip_rows` to confirm or correct that",
            file.line_at(start)?
        ));
    }
    if layout.header_looks_like_data && !options.given.has_header {
        warnings.push(format!(
            "the header of `{path}`, line {}, looks like data; set `has_header` to false if it is \
             a row, or to true if it is not",
            file.line_at(start)?
        ));
    }
    if layout.header_looks_like_title && options.seeks_header {
        let line = file.line_at(start)?;
        warnings.push(format!(
            "the header of `{path}`, line {line}, looks like a title; set `skip_rows` to {line} if \
             it is one, or to {} if it is not",
            line - 1
        ));
    }
    Ok(warnings)
}

/// Stored indexes hold this hash, so its input must stay as it is for every file that was readable
/// before. A guessed way of quoting is left out: it changes only while no loaded row relies on it.
fn fingerprint(dialect: Dialect, names: &[String], options: &Options) -> u64 {
    let dialect = Dialect { quoting: options.quoting, ..dialect };
    let skipped = (options.skip_after_header, options.skip_footer);
    let form = match (dialect.simple_delimiter(), dialect.quoting.quote, skipped) {
        (Some(delimiter), Some(quote), (0, 0)) => json!({"delimiter": delimiter, "quote": quote}),
        _ => json!([dialect, skipped]),
    };
    xxh3_64(json!([form, names, options.null_values, options.formats]).to_string().as_bytes())
}

fn column_names(cells: Vec<String>) -> Result<Vec<String>> {
    if cells.iter().any(|cell| cell.contains('\0')) {
        return Err(Error::data("the header holds NUL bytes, so this is not UTF-8 text")
            .hint(r#"set `encoding`, such as "utf-16le", or save the file as CSV in UTF-8"#));
    }
    header::column_names(cells)
}
