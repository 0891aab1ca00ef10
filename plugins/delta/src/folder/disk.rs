//! The local disk as a [`Store`], whose keys are whole paths with no leading `/`.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use loadline_sdk::arrow_buffer::Buffer;
use loadline_sdk::chrono::DateTime;
use loadline_sdk::storage::{Listing, Object, ObjectPage, Store};
use loadline_sdk::{Error, Result};
use uuid::Uuid;

/// Begins the name of a file that is being written. Other tools ignore names with a leading dot.
pub(super) const UNFINISHED: &str = ".loadline-";

pub(super) struct Disk;

/// A path has one key, whichever links lead to it, and whether or not it exists yet.
pub(super) fn key_of(path: &str) -> Result<String> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).map_err(failure("find", path.as_ref()))?.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    if resolved.is_file() {
        return Err(Error::configuration(format!("`{path}` is a file")).hint("name a folder"));
    }
    let key = resolved.to_str().map(|text| text.trim_start_matches('/').to_owned());
    key.ok_or_else(|| Error::configuration(format!("the whole path of `{path}` is not UTF-8")))
}

fn path_of(key: &str) -> PathBuf {
    Path::new("/").join(key)
}

fn failure(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    let context = format!("cannot {action} `{}`", path.display());
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::transient(format!("{context}: it has been removed")),
        _ => Error::configuration(format!("{context}: {error}")),
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn object(key: &str, found: &Metadata) -> Object {
    let modified = DateTime::from_timestamp(found.mtime(), found.mtime_nsec() as u32);
    let tag = format!("{}-{}.{}", found.ino(), found.mtime(), found.mtime_nsec());
    Object::new(key, found.len(), &tag, modified.unwrap_or_default())
}

fn list_into(page: &mut ObjectPage, prefix: &str, listing: &Listing) -> io::Result<()> {
    for entry in unless_missing(path_of(prefix).read_dir())?.into_iter().flatten() {
        let entry = entry?;
        let Some(key) = entry.file_name().to_str().map(|name| format!("{prefix}{name}")) else {
            continue;
        };
        if listing.after.as_ref().is_some_and(|after| key <= *after) {
            continue;
        }
        match unless_missing(fs::metadata(entry.path()))? {
            Some(found) if !found.is_dir() => page.objects.push(object(&key, &found)),
            Some(_) if listing.is_shallow => page.folders.push(key),
            // A link may lead out of the folder, where nothing is ours to remove.
            Some(_) if !entry.file_type()?.is_symlink() => list_into(page, &(key + "/"), listing)?,
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn has_files(prefix: &str) -> Result<bool> {
    let folder = path_of(prefix);
    let failed = failure("list", &folder);
    for entry in unless_missing(folder.read_dir()).map_err(&failed)?.into_iter().flatten() {
        let found = unless_missing(entry.and_then(|it| it.path().metadata())).map_err(&failed)?;
        if found.is_some_and(|it| !it.is_dir()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A new folder survives a loss of power only once its parent has been synced.
fn create_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    create_folder(parent)?;
    fs::create_dir_all(folder)?;
    File::open(parent)?.sync_all()
}

/// A folder that stays does no harm, so a failure is ignored.
pub(super) fn remove_empty_folders(folder: &Path) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let within = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
    within.for_each(|entry| remove_empty_folders(&entry.path()));
    let _ = fs::remove_dir(folder);
}

/// Writes the bytes under another name, and has `publish` give them their own.
fn write(
    path: &Path,
    bytes: &[u8],
    publish: impl FnOnce(&Path) -> io::Result<bool>,
) -> io::Result<bool> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let unfinished = folder.join(format!("{UNFINISHED}{}", Uuid::new_v4()));
    let mut file = File::create_new(&unfinished)?;
    let published =
        file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| publish(&unfinished));
    // A vacuum removes one that stays.
    let _ = fs::remove_file(&unfinished);
    let was_published = published?;
    File::open(folder)?.sync_all().map(|()| was_published)
}

/// A listing's prefix must be a whole folder.
impl Store for Disk {
    fn list(&self, listing: &Listing) -> Result<ObjectPage> {
        let mut page = ObjectPage::default();
        list_into(&mut page, &listing.prefix, listing)
            .map_err(failure("list", &path_of(&listing.prefix)))?;
        Ok(page)
    }

    fn find(&self, key: &str) -> Result<Option<Object>> {
        let path = path_of(key);
        let found = unless_missing(path.metadata()).map_err(failure("read", &path))?;
        Ok(found.map(|found| object(key, &found)))
    }

    fn read(&self, object: &Object, range: Range<u64>) -> Result<Buffer> {
        let path = path_of(&object.key);
        let file = File::open(&path).map_err(failure("read", &path))?;
        if file.metadata().map_err(failure("read", &path))?.len() != object.size {
            return Err(Error::transient(format!("`{}` has changed its size", path.display())));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.read_exact_at(&mut bytes, range.start).map_err(failure("read", &path))?;
        Ok(bytes.into())
    }

    fn put(&self, key: &str, bytes: Buffer) -> Result<()> {
        let path = path_of(key);
        let rename = |unfinished: &Path| fs::rename(unfinished, &path).map(|()| true);
        write(&path, &bytes, rename).map(drop).map_err(failure("write", &path))
    }

    fn put_new(&self, key: &str, bytes: Buffer) -> Result<bool> {
        let path = path_of(key);
        // Unlike a rename, a link fails if the name is taken.
        let link = |unfinished: &Path| match fs::hard_link(unfinished, &path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            linked => linked.map(|()| true),
        };
        write(&path, &bytes, link).map_err(failure("write", &path))
    }

    fn remove(&self, key: &str) -> Result<()> {
        let path = path_of(key);
        unless_missing(fs::remove_file(&path)).map(drop).map_err(failure("remove", &path))
    }
}
