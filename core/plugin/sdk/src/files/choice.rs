//! Which of the names in a folder or a bucket a path means.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use loadline_model::{Error, Item, ItemPage, Result};

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];
/// A file with one of these endings is worth a warning if it is skipped.
const DATA_ENDINGS: &[&str] = &[
    "7z", "arrow", "avro", "bz2", "csv", "dat", "feather", "gz", "json", "jsonl", "lz4", "ndjson",
    "ods", "orc", "parquet", "psv", "rar", "tab", "tar", "tgz", "tsv", "xls", "xlsb", "xlsm",
    "xlsx", "xml", "xz", "zip", "zst",
];

/// Gathers a page of items from the names that it is offered.
pub(super) struct Choice<'a> {
    path: &'a str,
    /// A name must match one of these, if there are any.
    globs: Vec<Pattern>,
    /// `None` for a glob, which says by itself what to read.
    endings: Option<&'a [&'a str]>,
    /// How many parts a name can have, if there is a limit.
    pub(super) depth: Option<usize>,
    page: ItemPage,
}

impl<'a> Choice<'a> {
    /// `pattern` is what the path has from the folder of its first wildcard on.
    pub(super) fn new(path: &'a str, pattern: Option<&str>, endings: &'a [&str]) -> Result<Self> {
        // `sales**` means all that begins with `sales`, as a prefix does in a bucket.
        let prefix = pattern.and_then(|it| it.strip_suffix("**"));
        let prefix = prefix.filter(|it| !it.is_empty() && !it.ends_with(['/', '*']));
        let texts = match prefix {
            Some(prefix) => vec![format!("{prefix}*"), format!("{prefix}*/**")],
            None => Vec::from_iter(pattern.map(str::to_owned)),
        };
        let globs = texts.iter().map(|text| Pattern::new(text)).collect::<Result<_, _>>();
        Ok(Self {
            path,
            globs: globs.map_err(|error| {
                Error::configuration(format!("`{path}` is not a valid pattern: {}", error.msg))
            })?,
            endings: (pattern.is_none() || prefix.is_some()).then_some(endings),
            depth: pattern.filter(|it| !it.contains("**")).map(|it| it.split('/').count()),
            page: ItemPage::default(),
        })
    }

    /// Says whether the file has become an item.
    pub(super) fn offer(&mut self, id: String, version: impl FnOnce() -> String) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        if !self.globs.is_empty() && !self.globs.iter().any(|it| it.matches_with(&id, options)) {
            return false;
        }
        if self.endings.is_some_and(|endings| !has_ending(&id, endings)) {
            self.page.skipped.extend(looks_like_data(&id).then_some(id));
            return false;
        }
        self.page.items.push(Item::new(id, version()));
        true
    }

    pub(super) fn into_page(self) -> Result<ItemPage> {
        let Self { path, mut page, .. } = self;
        page.items.sort_by(|a, b| a.id.cmp(&b.id));
        page.skipped.sort();
        match page.items.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some(pair) => {
                Err(Error::data(format!("two files in `{path}` are spelled `{}`", pair[0].id))
                    .hint("rename the one whose name is not UTF-8"))
            }
            None => Ok(page),
        }
    }
}

/// Writers keep their logs, locks and unfinished files under such names.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'_' | b'.', ..] | [b'~', b'$', ..])
}

fn has_ending(id: &str, endings: &[&str]) -> bool {
    let lower = id.to_ascii_lowercase();
    let unpacked = Path::new(lower.trim_end_matches(".gz").trim_end_matches(".zst"));
    endings.iter().any(|ending| unpacked.extension().unwrap_or_default() == *ending)
}

/// A rotated log such as `app.csv.1` goes by the ending before its number.
fn looks_like_data(id: &str) -> bool {
    let lower = id.to_ascii_lowercase();
    let unnumbered =
        lower.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.' || last == '-');
    let is_data =
        |name: &str| name.rsplit_once('.').is_some_and(|(_, it)| DATA_ENDINGS.contains(&it));
    is_data(&lower) || is_data(unnumbered)
}
