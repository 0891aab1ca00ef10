//! Recognises a file that is not text by how it begins.

use memchr::memmem;

/// Enough to hold the name of an archive's first entry.
pub(super) const LENGTH: usize = 512;

/// What a file is by the ending of its name, if that is a kind which is never text.
pub(super) fn by_ending(ending: &str, format: &str) -> Option<String> {
    match ending {
        "xlsx" | "xls" => Some(workbook(format)),
        "bz2" => Some(compressed("bzip2", format)),
        "xz" => Some(compressed("xz", format)),
        _ => None,
    }
}

/// What a file is, with the remedy, if it is not text.
pub(super) fn of(start: &[u8], format: &str) -> Option<String> {
    let start = &start[..start.len().min(LENGTH)];
    let names = |entry: &str| memmem::find(start, entry.as_bytes()).is_some();
    let is_office = || {
        ["[Content_Types].xml", "_rels/", "docProps/", "xl/", "spreadsheet"].into_iter().any(names)
    };
    Some(match start {
        [b'P', b'K', 3, 4, ..] if is_office() => workbook(format),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            format!("a zip archive, not {format}; end its name in .zip")
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => workbook(format),
        [0x1F, 0x8B, ..] => {
            "compressed with gzip; unpack it, or if it is a file, end its name in .gz".to_owned()
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] => {
            "compressed with zstd; unpack it, or if it is a file, end its name in .zst".to_owned()
        }
        [0xFD, b'7', b'z', b'X', b'Z', ..] => compressed("xz", format),
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => {
            compressed("bzip2", format)
        }
        _ if start.starts_with(b"PAR1\x15") => {
            format!("Parquet, not {format}; use the parquet connector")
        }
        _ if start.starts_with(b"%PDF-") => format!("a PDF, not {format}; export the table as CSV"),
        _ if start.starts_with(b"SQLite format 3\0") => {
            format!("an SQLite database, not {format}; export the table as CSV")
        }
        _ if start.get(257..).is_some_and(|it| it.starts_with(b"ustar")) && start.contains(&0) => {
            format!("a tar archive, not {format}; unpack it first")
        }
        _ => return None,
    })
}

fn workbook(format: &str) -> String {
    format!("a workbook, not {format}; use the excel connector")
}

fn compressed(method: &str, format: &str) -> String {
    format!("compressed with {method}; only plain, .gz, .zst and .zip {format} files are read")
}
