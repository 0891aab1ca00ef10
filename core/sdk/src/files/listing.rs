//! Finds the files that a path means.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use loadline_model::{Error, Item, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];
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

/// Changes whenever a file's content may have, even if its size and its time of modification are put back.
pub fn version(file: &Metadata) -> String {
    format!(
        "{}-{}.{}-{}.{}",
        file.len(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec()
    )
}

impl Location {
    pub(super) fn of(path: &str) -> Self {
        let whole = Path::new(path);
        match fs::metadata(whole) {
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
                fs::canonicalize(path).map_err(|error| failed(Path::new(path), &error))
            })?,
            Self::Many { root, pattern } => {
                let root = Path::new(".").join(root);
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

    pub(super) fn list(&self, path: &str, endings: &[&str]) -> Result<Vec<Item>> {
        let Self::Many { root, pattern } = self else {
            return Ok(vec![Item::new(
                Path::new(path).file_name().unwrap_or_default().to_string_lossy(),
                version(&named_file(path)?),
            )]);
        };
        let glob = pattern.as_deref().map(Pattern::new).transpose().map_err(|error| {
            Error::configuration(format!("`{path}` is not a valid pattern: {}", error.msg))
        })?;
        let depth = pattern
            .as_ref()
            .filter(|pattern| !pattern.contains("**"))
            .map_or(MAX_DEPTH, |pattern| pattern.split('/').count());
        let is_wanted = |id: &str| match &glob {
            Some(glob) => glob.matches_with(
                id,
                MatchOptions { require_literal_separator: true, ..MatchOptions::new() },
            ),
            None => {
                let lower = id.to_ascii_lowercase();
                let unpacked = Path::new(lower.trim_end_matches(".gz").trim_end_matches(".zst"));
                endings.iter().any(|ending| unpacked.extension().unwrap_or_default() == *ending)
            }
        };
        let mut items = Vec::new();
        walk(&Path::new(".").join(root), "", depth, &is_wanted, &mut items)?;
        items.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(items)
    }
}

fn walk(
    folder: &Path,
    prefix: &str,
    depth: usize,
    is_wanted: &dyn Fn(&str) -> bool,
    items: &mut Vec<Item>,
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
        let id = format!("{prefix}{}", name.to_string_lossy());
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        match if is_link { fs::metadata(entry.path()) } else { entry.metadata() } {
            // A linked folder could show the same files under a second name.
            Ok(found) if found.is_dir() && depth > 1 && !is_link => {
                walk(&entry.path(), &format!("{id}/"), depth - 1, is_wanted, items)?
            }
            Ok(found) if found.is_file() && is_wanted(&id) => {
                items.push(Item::new(id, version(&found)))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(failed(&entry.path(), &error));
            }
            _ => {}
        }
    }
    Ok(())
}

fn named_file(path: &str) -> Result<Metadata> {
    match fs::metadata(path) {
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
