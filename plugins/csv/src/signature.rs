//! Recognises a file of another format by how it begins.

use loadline_sdk::serde_json::Deserializer;
use memchr::memmem;
use serde::de::IgnoredAny;

use crate::syntax::dialect::is_line_end;

/// Enough to hold the name of an archive's first entry.
pub(crate) const LENGTH: usize = 512;

const WORKBOOK: &str = "a workbook, not CSV; save each sheet as CSV";
const ZIP: &str = "a zip archive, not CSV; unpack it first";
const BZIP2: &str = "compressed with bzip2; only plain, .gz and .zst CSV files are read";
const XZ: &str = "compressed with xz; only plain, .gz and .zst CSV files are read";

/// What a file is by the ending of its name, if that is a kind which is never read.
pub(crate) fn by_ending(ending: &str) -> Option<&'static str> {
    match ending {
        "xlsx" | "xls" => Some(WORKBOOK),
        "zip" => Some(ZIP),
        "bz2" => Some(BZIP2),
        "xz" => Some(XZ),
        _ => None,
    }
}

/// What a file is, with the remedy, if it is not text.
pub(crate) fn binary(start: &[u8]) -> Option<&'static str> {
    let start = &start[..start.len().min(LENGTH)];
    let names = |entry: &str| memmem::find(start, entry.as_bytes()).is_some();
    let is_office = || {
        ["[Content_Types].xml", "_rels/", "docProps/", "xl/", "spreadsheet"].into_iter().any(names)
    };
    Some(match start {
        [b'P', b'K', 3, 4, ..] if is_office() => WORKBOOK,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => ZIP,
        [0xD0, 0xCF, 0x11, 0xE0, ..] => WORKBOOK,
        [0x1F, 0x8B, ..] => "compressed with gzip; end its name in .gz",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "compressed with zstd; end its name in .zst",
        [0xFD, b'7', b'z', b'X', b'Z', ..] => XZ,
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => BZIP2,
        _ if start.starts_with(b"PAR1\x15") => "Parquet, not CSV; use the parquet connector",
        _ if start.starts_with(b"%PDF-") => "a PDF, not CSV; export the table as CSV",
        _ if start.starts_with(b"SQLite format 3\0") => {
            "an SQLite database, not CSV; export the table as CSV"
        }
        _ if start.get(257..).is_some_and(|it| it.starts_with(b"ustar")) && start.contains(&0) => {
            "a tar archive, not CSV; unpack it first"
        }
        _ => return None,
    })
}

/// What a text is, with the remedy, if it is a document and not a table.
pub(crate) fn document(text: &[u8]) -> Option<&'static str> {
    let text = text.trim_ascii_start();
    let begins = |tag: &str| {
        text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    if begins("<!doctype html") || begins("<html") {
        Some("HTML, not CSV; check that the download succeeded")
    } else if begins("<?xml") {
        Some("XML, not CSV; convert it to CSV")
    } else {
        is_json(text).then_some("JSON, not CSV; convert it, as DuckDB's `read_json` can")
    }
}

/// A header such as `[id],[name]` is no JSON, and nor is a row whose first field alone is.
fn is_json(text: &[u8]) -> bool {
    if !matches!(text, [b'{' | b'[', ..]) {
        return false;
    }
    let mut values = Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => {
            let mut after = text[values.byte_offset()..].iter().filter(|byte| **byte != b' ');
            after.next().is_none_or(|byte| is_line_end(*byte) || *byte == b'{')
        }
        // Only the beginning of a long file is given.
        Some(Err(error)) => error.is_eof(),
        None => false,
    }
}
