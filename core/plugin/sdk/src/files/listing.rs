//! Finds the local files that a path means.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use loadline_model::{Error, Item, ItemPage, Result};

use super::choice::{Choice, WILDCARDS, is_hidden};
use super::names::{os_path, spell};
use super::versions::{time_to_settle, version};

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
        let Self::Many { root, pattern } = self else {
            let (mut page, file) = (ItemPage::default(), named_file(path)?);
            let id = spell(Path::new(path).file_name().unwrap_or_default());
            page.items.push(Item::new(id, version(&file)));
            sleep(time_to_settle(&file));
            return Ok(page);
        };
        let (mut choice, mut wait) =
            (Choice::new(path, pattern.as_deref(), endings)?, Duration::ZERO);
        walk(&from_here(root), "", choice.depth.unwrap_or(MAX_DEPTH), &mut |id, file| {
            if choice.offer(id, || version(file)) {
                wait = wait.max(time_to_settle(file));
            }
        })?;
        sleep(wait);
        choice.into_page()
    }
}

/// An empty root stands for the current folder.
fn from_here(root: &Path) -> PathBuf {
    Path::new(".").join(os_path(&root.to_string_lossy()))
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
        if is_hidden(name.as_encoded_bytes()) {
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
