//! Reads a zip archive as a folder. A member's name is never a name on the disk.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use loadline_model::{Error, ItemPage, Result};
use zip::ZipArchive;
use zip::result::ZipError;

use super::choice::{Choice, is_hidden};
use super::errors::{unreadable, vanished};
use super::open::{OpenFile, Seekable};
use super::spool::Spool;

const ENDING: &str = ".zip";
/// Real tables shrink by a factor of 5 to 50, and the most that deflate can do is about 1,000.
const MAX_RATIO: u128 = 200;
/// An archive that unpacks to no more than this does no harm at any ratio.
const HARMLESS_BYTES: u128 = 64 << 20;

#[derive(Default)]
pub(super) struct Archives {
    /// The one last opened, whose next member is likely to follow.
    last: Mutex<Option<Arc<Archive>>>,
    unpacked: Spool,
}

struct Archive {
    file: Arc<OpenFile>,
    zip: ZipArchive<Seekable>,
    /// By name, each one's index and version.
    members: BTreeMap<String, (usize, String)>,
}

pub(super) fn has_ending(path: &str) -> bool {
    let start = path.len().saturating_sub(ENDING.len());
    path.get(start..).is_some_and(|it| it.eq_ignore_ascii_case(ENDING))
}

/// The folders of a path that are named as an archive is, outermost first.
pub(super) fn candidates(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).filter(|folder| has_ending(folder))
}

impl Archives {
    /// Puts the members of each archive in its place. Their ids begin with its own, unless it
    /// `is_whole_path`.
    pub(super) fn expand(
        &self,
        mut page: ItemPage,
        endings: &[&str],
        is_whole_path: bool,
        open: impl Fn(&str) -> Result<OpenFile>,
    ) -> Result<ItemPage> {
        let listed: Vec<_> = page.items.extract_if(.., |item| has_ending(&item.id)).collect();
        for item in listed {
            let archive = self.read(open(&item.id)?)?;
            let folder = if is_whole_path { String::new() } else { format!("{}/", item.id) };
            let mut choice = Choice::new(&archive.file.path, None, endings)?;
            for (name, (_, version)) in &archive.members {
                choice.offer(format!("{folder}{name}"), || version.clone());
            }
            let members = choice.into_page()?;
            page.items.extend(members.items);
            page.skipped.extend(members.skipped);
        }
        page.items.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(page)
    }

    /// Unpacks the member that a path names, once for each scan.
    pub(super) fn open(&self, file: OpenFile, path: &str) -> Result<OpenFile> {
        let archive = self.read(file)?;
        let name = &path[archive.file.path.len() + 1..];
        let (index, version) = archive.members.get(name).ok_or_else(|| vanished(path))?;
        let mut zip = archive.zip.clone();
        let mut member = zip.by_index(*index).map_err(|error| broken(path, error))?;
        let bytes = self.unpacked.hold(path, version, &mut member);
        let bytes = bytes.map_err(|error| unreadable(path, &error))?;
        Ok(OpenFile::unpacked(path, version, archive.file.modified, bytes))
    }

    pub(super) fn clear(&self) {
        self.unpacked.clear();
    }

    fn read(&self, file: OpenFile) -> Result<Arc<Archive>> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some(it) if (&it.file.path, &it.file.version) == (&file.path, &file.version) => {
                Ok(it.clone())
            }
            _ => Ok(last.insert(Arc::new(Archive::read(file.into())?)).clone()),
        }
    }
}

impl Archive {
    fn read(file: Arc<OpenFile>) -> Result<Self> {
        let (zip, path) = (open_bounded(&file)?, &file.path);
        let repeated = || Error::data(format!("`{path}` holds two files of one name"));
        if zip.has_duplicate_names() {
            return Err(repeated());
        }
        let mut members = BTreeMap::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(|error| broken(path, error))?;
            let name = entry.name().map_err(|error| broken(path, error))?;
            let parts = name.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
            let parts: Vec<_> = parts.collect();
            if entry.is_file() && !parts.iter().any(|part| is_hidden(part.as_bytes())) {
                let version = format!("{}-{:08x}", entry.size(), entry.crc32());
                if members.insert(parts.join("/"), (index, version)).is_some() {
                    return Err(repeated());
                }
            }
        }
        Ok(Self { file, zip, members })
    }
}

/// Fails unless a file is a zip archive that unpacks to a plausible size. A format that is such an
/// archive calls it before a library unpacks that.
pub fn require_bounded(file: &Arc<OpenFile>) -> Result<()> {
    open_bounded(file).map(drop)
}

/// The library stops at the size that a member declares, so the sum of those is a true bound.
fn open_bounded(file: &Arc<OpenFile>) -> Result<ZipArchive<Seekable>> {
    let path = &file.path;
    let zip = ZipArchive::new(Seekable::new(file.clone())).map_err(|error| broken(path, error))?;
    let sizes =
        (0..zip.len()).map(|index| zip.by_index_data(index).map(|it| u128::from(it.size())));
    let total = sizes.sum::<Result<u128, _>>().map_err(|error| broken(path, error))?;
    if total > HARMLESS_BYTES.max(u128::from(file.length) * MAX_RATIO) {
        return Err(Error::data(format!(
            "`{path}` would unpack to {} MiB, past the limit of {MAX_RATIO} times its size",
            total >> 20
        ))
        .hint("if you trust it, unpack it yourself"));
    }
    Ok(zip)
}

fn broken(path: &str, error: ZipError) -> Error {
    let hint = match &error {
        ZipError::Io(error) => return unreadable(path, error),
        ZipError::InvalidArchive(_) => "check that it was written or downloaded to its end",
        _ => "unpack it first",
    };
    Error::data(format!("cannot read `{path}`: {error}")).hint(hint)
}

impl fmt::Debug for Archives {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archives").finish_non_exhaustive()
    }
}
