//! Finds the files that a path means.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use glob::{MatchOptions, Pattern};
use loadline_model::{Error, Item, ItemPage, Result};

use super::names::{os_path, spell};
use super::versions::{time_to_settle, version};

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];
/// A file with one of these endings is worth a warning if it is skipped.
const DATA_ENDINGS: &[&str] = &[
    "7z", "arrow", "avro", "bz2", "csv", "dat", "feather", "gz", "json", "jsonl", "lz4", "ndjson",
    "ods", "orc", "parquet", "psv", "rar", "tab", "tar", "tgz", "tsv", "xls", "xlsb", "xlsm",
    "xlsx", "xml", "xz", "zip", "zst",
];
/// Ends a loop of links.
const MAX_DEPTH: usize = 32;

pub(super) enum Location {
    File,
    /// A folder, or the part of a glob before its first wildcard with the rest.
    Many {
        root: PathBuf,
        pattern: Option<String>,
    },
}

impl Location {
    pub(super) fn of(path: &str) -> Self {
        let whole = Path::new(path);
        match fs::metadata(os_path(path)) {
            Ok(found) if !found.is_dir() => Self::File,
            Err(_) if path.contains(WILDCARDS) => {
                let root: PathBuf = whole
                    .components()
                    .take_while(|part| !part.as_os_str().to_string_lossy().contains(WILDCARDS))
                    .collect();
                Self::Many {
                    pattern: whole
                        .strip_prefix(&root)
                        .ok()
                        .map(|rest| rest.to_string_lossy().into_owned()),
                    root,
                }
            }
            // A folder may be made when its first file arrives.
            Err(_) if whole.extension().is_some() && !path.ends_with('/') => Self::File,
            _ => Self::Many { root: whole.to_owned(), pattern: None },
        }
    }

    pub(super) fn identity(&self, path: &str) -> Result<String> {
        let real = match self {
            Self::File => named_file(path).and_then(|_| {
                fs::canonicalize(os_path(path)).map_err(|error| failed(Path::new(path), &error))
            })?,
            Self::Many { root, pattern } => {
                let root = from_here(root);
                let folder = fs::canonicalize(&root)
                    .or_else(|_| std::path::absolute(&root))
                    .map_err(|error| failed(&root, &error))?;
                folder
                    .components()
                    .collect::<PathBuf>()
                    .join(pattern.as_deref().unwrap_or_default())
            }
        };
        Ok(real.to_string_lossy().into_owned())
    }

    pub(super) fn list(&self, path: &str, endings: &[&str]) -> Result<ItemPage> {
        let (mut page, mut wait) = (ItemPage::default(), Duration::ZERO);
        self.visit(path, &mut |id, file| {
            if self.goes_by_ending() && !has_ending(&id, endings) {
                page.skipped.extend(looks_like_data(&id).then_some(id));
                return;
            }
            wait = wait.max(time_to_settle(file));
            page.items.push(Item::new(id, version(file)));
        })?;
        std::thread::sleep(wait);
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

    /// A glob or a file's own name says by itself what to read.
    fn goes_by_ending(&self) -> bool {
        matches!(self, Self::Many { pattern: None, .. })
    }

    /// Gives `found` the id of each file that the path covers.
    fn visit(&self, path: &str, found: &mut dyn FnMut(String, &Metadata)) -> Result<()> {
        let Self::Many { root, pattern } = self else {
            found(spell(Path::new(path).file_name().unwrap_or_default()), &named_file(path)?);
            return Ok(());
        };
        let glob = pattern.as_deref().map(Pattern::new).transpose().map_err(|error| {
            Error::configuration(format!("`{path}` is not a valid pattern: {}", error.msg))
        })?;
        let depth = pattern
            .as_ref()
            .filter(|pattern| !pattern.contains("**"))
            .map_or(MAX_DEPTH, |pattern| pattern.split('/').count());
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        walk(&from_here(root), "", depth, &mut |id, file| {
            if glob.as_ref().is_none_or(|glob| glob.matches_with(&id, options)) {
                found(id, file);
            }
        })
    }
}

/// An empty root stands for the current folder.
fn from_here(root: &Path) -> PathBuf {
    Path::new(".").join(os_path(&root.to_string_lossy()))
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

fn walk(
    folder: &Path,
    prefix: &str,
    depth: usize,
    visit: &mut dyn FnMut(String, &Metadata),
) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
            .map_err(|error| failed(folder, &error))?,
    };
    for entry in entries {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(b"_") || name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let id = format!("{prefix}{}", spell(&name));
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        match if is_link { fs::metadata(entry.path()) } else { entry.metadata() } {
            // A linked folder could show the same files under a second name.
            Ok(found) if found.is_dir() && depth > 1 && !is_link => {
                walk(&entry.path(), &format!("{id}/"), depth - 1, visit)?
            }
            Ok(found) if found.is_file() => visit(id, &found),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(failed(&entry.path(), &error));
            }
            _ => {}
        }
    }
    Ok(())
}

fn named_file(path: &str) -> Result<Metadata> {
    match fs::metadata(os_path(path)) {
        Ok(found) if found.is_file() => Ok(found),
        Ok(_) => Err(Error::configuration(format!("`{path}` is not a regular file"))
            .hint("save it to a file first")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::configuration(format!("the file `{path}` does not exist"))
                .hint("check `path`; a relative path starts at the current directory"))
        }
        Err(error) => Err(failed(Path::new(path), &error)),
    }
}

fn failed(path: &Path, error: &io::Error) -> Error {
    Error::configuration(format!("cannot read `{}`: {error}", path.display()))
}
