//! A folder on disk or in a bucket. Both are reached as a [`Store`].

mod disk;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use loadline_sdk::chrono::DateTime;
use loadline_sdk::storage::{Listing, Object, ObjectPage, ObjectUrl, Service, Store};
use loadline_sdk::{Error, Params, Result, open_store};

use self::disk::Disk;
use crate::parallel;

/// A bucket answers slowly, and serves many requests at once.
const REQUESTS_AT_ONCE: usize = 16;

/// Names that it takes and gives are relative to it. It displays as its whole path or URL.
#[derive(Clone)]
pub(crate) struct Folder {
    /// `None` for the local disk.
    bucket: Option<Arc<Bucket>>,
    /// What the keys of its files begin with. Unless it is empty, it ends in `/`.
    prefix: String,
}

/// It is opened by the first request, since finding credentials may take one too.
struct Bucket {
    url: ObjectUrl,
    params: Params,
    store: OnceLock<Arc<dyn Store>>,
}

impl Folder {
    /// The folder need not exist.
    pub(crate) fn at(path: &str, params: &Params) -> Result<Self> {
        let (bucket, key) = match ObjectUrl::parse(path)? {
            None => (None, disk::key_of(path)?),
            Some(url) if url.service() == Service::Web => {
                return Err(Error::configuration("a Delta table cannot be at a web address")
                    .hint("use a local path, or s3://, gs:// or az://"));
            }
            Some(url) => {
                let key = url.key().trim_end_matches('/').to_owned();
                let bucket = Bucket { url, params: params.clone(), store: OnceLock::new() };
                (Some(Arc::new(bucket)), key)
            }
        };
        Ok(Self { bucket, prefix: if key.is_empty() { key } else { key + "/" } })
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self { bucket: self.bucket.clone(), prefix: format!("{}{name}/", self.prefix) }
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        let end = self.prefix.strip_suffix('/')?.rfind('/').map_or(0, |slash| slash + 1);
        Some(Self { bucket: self.bucket.clone(), prefix: self.prefix[..end].to_owned() })
    }

    /// How many threads are worth having for work that mostly waits for this folder.
    pub(crate) fn requests_at_once(&self) -> usize {
        if self.bucket.is_some() { REQUESTS_AT_ONCE } else { parallel::cores() }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.bucket.is_none()
    }

    fn store(&self) -> Result<&dyn Store> {
        let Some(bucket) = &self.bucket else { return Ok(&Disk) };
        if let Some(store) = bucket.store.get() {
            return Ok(store.as_ref());
        }
        let opened = open_store(&bucket.url, &bucket.params)?;
        Ok(bucket.store.get_or_init(|| opened).as_ref())
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Its own files and folders, sorted, leaving out the names up to `after`.
    pub(crate) fn list(&self, after: &str) -> Result<ObjectPage> {
        let mut listing = Listing::of(&self.prefix);
        listing.is_shallow = true;
        listing.after = (!after.is_empty()).then(|| self.key(after));
        let mut page = self.relative(self.store()?.list_all(listing)?);
        page.objects.retain(|file| file.key.as_str() > after);
        Ok(page)
    }

    /// Its files at any depth.
    pub(crate) fn list_deep(&self) -> Result<Vec<Object>> {
        Ok(self.relative(self.store()?.list_all(Listing::of(&self.prefix))?).objects)
    }

    pub(crate) fn has_files(&self) -> Result<bool> {
        // A disk would list all its files, and a log may have very many.
        if self.is_local() {
            return disk::has_files(&self.prefix);
        }
        let mut listing = Listing::of(&self.prefix);
        listing.is_shallow = true;
        let page = self.relative(self.store()?.list(&listing)?);
        Ok(!page.objects.is_empty() || page.next.is_some())
    }

    fn relative(&self, mut page: ObjectPage) -> ObjectPage {
        let strip = |key: &mut String| {
            *key = key.strip_prefix(&self.prefix).unwrap_or_default().to_owned();
            !key.is_empty()
        };
        page.objects.retain_mut(|file| strip(&mut file.key));
        page.objects.sort_by(|a, b| a.key.cmp(&b.key));
        page.folders.retain_mut(strip);
        page.folders.sort();
        page
    }

    /// The file of that name, with its whole key.
    pub(crate) fn find(&self, name: &str) -> Result<Option<Object>> {
        self.store()?.find(&self.key(name))
    }

    /// The whole of a file, if it exists.
    pub(crate) fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.find(name)?.map(|file| self.read(name, file.size, 0..file.size)).transpose()
    }

    /// Some bytes of a file of that size. If it has gone, the error is transient.
    pub(crate) fn read(&self, name: &str, size: u64, range: Range<u64>) -> Result<Bytes> {
        let file = Object::new(&self.key(name), size, "", DateTime::UNIX_EPOCH);
        Ok(self.store()?.read(&file, range)?.into())
    }

    /// The file is durable when this returns.
    pub(crate) fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.store()?.put(&self.key(name), bytes.into())
    }

    /// See [`Store::put_new`].
    pub(crate) fn put_new(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.store()?.put_new(&self.key(name), bytes.into())
    }

    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        self.store()?.remove(&self.key(name))
    }

    /// On a disk, removes it and the folders within it that have no files.
    pub(crate) fn remove_if_empty(&self) {
        if self.is_local() {
            disk::remove_empty_folders(self.to_string().as_ref());
        }
    }

    /// Whether a name is that of a file which a write to the disk had yet to move into place.
    pub(crate) fn is_unfinished(name: &str) -> bool {
        name.rsplit('/').next().is_some_and(|name| name.starts_with(disk::UNFINISHED))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let store = self.bucket.as_ref().map_or("", |bucket| bucket.url.store());
        write!(f, "{store}/{}", self.prefix.trim_end_matches('/'))
    }
}
