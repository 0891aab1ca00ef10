//! The objects that a URL means.
//!
//! A bucket may hold both `a` and `a/b`, and a plan is checked with no request. So the URL alone
//! says whether it is one object: it is if it has an ending and no wildcard.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loadline_model::storage::{Listing, Object, ObjectUrl, Service, Store, parameters_in};
use loadline_model::{Cancellation, Error, Item, ItemPage, Params, Result};

use super::choice::{Choice, WILDCARDS, is_hidden};
use super::downloads::Downloads;
use super::errors::vanished;
use super::open::OpenFile;
use crate::host::open_store;

pub(super) struct Objects {
    url: ObjectUrl,
    params: Params,
    scope: Scope,
    store: Mutex<Option<Arc<dyn Store>>>,
    /// By path. A scan reads the versions that were listed, or fails.
    listed: Mutex<HashMap<String, Object>>,
    downloads: Mutex<Downloads>,
}

enum Scope {
    One,
    /// The folder is empty or ends in `/`. The pattern is the rest of the key.
    Many {
        folder: String,
        pattern: Option<String>,
    },
}

impl Objects {
    pub(super) fn new(url: ObjectUrl, params: &Params) -> Self {
        let key = url.key();
        let many = |folder: &str, pattern: Option<&str>| Scope::Many {
            folder: folder.to_owned(),
            pattern: pattern.map(str::to_owned),
        };
        let scope = match key.find(WILDCARDS) {
            _ if url.service() == Service::Web => Scope::One,
            Some(at) => {
                let (folder, pattern) = key.split_at(key[..at].rfind('/').map_or(0, |it| it + 1));
                many(folder, Some(pattern))
            }
            None if key.is_empty() || key.ends_with('/') => many(key, None),
            None if Path::new(key).extension().is_some() => Scope::One,
            None => many(&format!("{key}/"), None),
        };
        let (store, listed, downloads) = Default::default();
        Self { url, params: parameters_in(params), scope, store, listed, downloads }
    }

    pub(super) fn is_one(&self) -> bool {
        matches!(self.scope, Scope::One)
    }

    pub(super) fn identity(&self) -> String {
        match &self.scope {
            Scope::Many { folder, pattern: None } => self.url.with_key(folder).identity(),
            _ => self.url.identity(),
        }
    }

    pub(super) fn path_of(&self, id: &str) -> String {
        match &self.scope {
            Scope::One => self.url.to_string(),
            Scope::Many { folder, .. } => self.url.with_key(&format!("{folder}{id}")).to_string(),
        }
    }

    pub(super) fn page(&self, endings: &[&str]) -> Result<ItemPage> {
        let Scope::Many { folder, pattern } = &self.scope else { return self.page_of_one() };
        let path = self.url.to_string();
        let mut choice = Choice::new(&path, pattern.as_deref(), endings)?;
        let literal = pattern.iter().flat_map(|it| it.split(WILDCARDS)).next().unwrap_or_default();
        let mut listing = Listing::of(format!("{folder}{literal}"));
        listing.is_shallow = choice.depth == Some(1);
        let mut objects = self.store()?.list_all(listing)?.objects;
        if objects.is_empty() && pattern.is_none() && folder != self.url.key() {
            self.require_no_object()?;
        }
        objects.sort_by(|a, b| a.key.cmp(&b.key));

        let mut listed = HashMap::new();
        for object in objects.iter().filter(|it| !stands_for_folder(it, &objects)) {
            let Some(id) = object.key.strip_prefix(folder) else { continue };
            if !id.split('/').any(|part| is_hidden(part.as_bytes())) {
                choice.offer(id.to_owned(), || object.version());
                listed.insert(self.path_of(id), object.clone());
            }
        }
        *lock(&self.listed) = listed;
        choice.into_page()
    }

    fn page_of_one(&self) -> Result<ItemPage> {
        let (store, path, key) = (self.store()?, self.url.to_string(), self.url.key());
        let found = store.find(key)?;
        // Some stores answer for a folder as for an empty object.
        if found.as_ref().is_none_or(|it| it.size == 0)
            && !store.list(&Listing::of(format!("{key}/")))?.objects.is_empty()
        {
            return Err(Error::configuration(format!("`{path}` is a folder, and no object"))
                .hint("end the path with `/`"));
        }
        let object = found.ok_or_else(|| {
            Error::configuration(format!("`{path}` does not exist")).hint("check the path")
        })?;
        let mut page = ItemPage::default();
        page.items.push(Item::new(path.rsplit('/').next().unwrap_or_default(), object.version()));
        *lock(&self.listed) = HashMap::from([(path, object)]);
        Ok(page)
    }

    /// Else an incremental load would wait for ever for files in a folder that is none.
    fn require_no_object(&self) -> Result<()> {
        match self.store()?.find(self.url.key())?.filter(|object| object.size > 0) {
            Some(_) => Err(Error::configuration(format!(
                "`{}` is an object, but a name with no ending is taken for a folder",
                self.url
            ))
            .hint("end the path with `*`")),
            None => Ok(()),
        }
    }

    pub(super) fn open(&self, path: &str) -> Result<OpenFile> {
        let object = self.object(path)?;
        let fetched = lock(&self.downloads).of(&object);
        Ok(OpenFile::object(path, self.store()?, object, fetched))
    }

    pub(super) fn has_listed(&self, path: &str) -> bool {
        lock(&self.listed).contains_key(path)
    }

    /// Only the store's own word that there is no such object rules it out.
    pub(super) fn may_hold(&self, path: &str) -> bool {
        !matches!(self.find(path), Ok(None))
    }

    pub(super) fn use_store(&self, store: Arc<dyn Store>) {
        *lock(&self.store) = Some(store);
    }

    pub(super) fn prefetch(
        &self,
        paths: &[String],
        bytes: u64,
        cancel: &Cancellation,
    ) -> Result<()> {
        let objects = paths.iter().map(|path| self.object(path)).collect::<Result<Vec<_>>>()?;
        lock(&self.downloads).hold(self.store()?.as_ref(), &objects, bytes, cancel)
    }

    fn object(&self, path: &str) -> Result<Object> {
        self.find(path)?.ok_or_else(|| vanished(path))
    }

    /// A process that only reads a split has listed nothing.
    fn find(&self, path: &str) -> Result<Option<Object>> {
        if let Some(listed) = lock(&self.listed).get(path) {
            return Ok(Some(listed.clone()));
        }
        let key = match self.scope {
            Scope::One => (path == self.url.to_string()).then(|| self.url.key()),
            Scope::Many { .. } => path.strip_prefix(&self.url.with_key("").to_string()),
        };
        let found = key.map(|key| self.store()?.find(key)).transpose()?.flatten();
        lock(&self.listed).extend(found.clone().map(|object| (path.to_owned(), object)));
        Ok(found)
    }

    fn store(&self) -> Result<Arc<dyn Store>> {
        match &mut *lock(&self.store) {
            Some(store) => Ok(store.clone()),
            empty => Ok(empty.insert(open_store(&self.url, &self.params)?).clone()),
        }
    }
}

/// Consoles and Hadoop mark a folder with an empty object. `all` are in the order of their keys.
fn stands_for_folder(object: &Object, all: &[Object]) -> bool {
    let has_contents = || {
        let folder = format!("{}/", object.key);
        let next = all.get(all.partition_point(|it| it.key < folder));
        next.is_some_and(|it| it.key.starts_with(&folder))
    };
    let has_ending = Path::new(&object.key).extension().is_some();
    object.size == 0 && (!has_ending || object.key.ends_with("$folder$") || has_contents())
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}
