//! The tables below one folder: where each lies, and what was last read of it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loadline_sdk::{Error, ErrorKind, Result, TableName, same_name, tracing};

use super::manifest::{LATEST, OWN_FOLDER, OwnTable};
use super::stored::Stored;
use crate::folder::Folder;
use crate::log::commits::{self, Entry, LOG_FOLDER};
use crate::log::features;
use crate::parallel;

/// A file that tests the store's conditional put, and then marks the folder as one that has been loaded.
const PROBE: &str = "probe";

pub(super) struct Lake {
    pub(super) root: Folder,
    /// By folder.
    last_read: Mutex<HashMap<String, Arc<Stored>>>,
    /// The folders that have been found fit for a table.
    checked: Mutex<HashSet<String>>,
    /// A commit that went unanswered.
    in_doubt: Mutex<Option<Entry>>,
}

/// A folder that is, or is to be, a table.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) name: TableName,
    pub(super) folder: Folder,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a schema or a table can have a folder of just that name.
fn is_folder_name(name: &str) -> bool {
    let is_taken = [OWN_FOLDER, LOG_FOLDER].iter().any(|it| same_name(it, name));
    let has_separator = name.contains(|it: char| "/\\".contains(it) || it.is_control());
    !is_taken && !has_separator && !name.starts_with('.') && name.len() <= 255
}

/// The folder of that name, or else the one that has it in another case.
fn child(parent: &Folder, name: &str) -> Result<Folder> {
    let folders = parent.list("")?.folders;
    let exact = folders.iter().find(|it| *it == name);
    let found = exact.or(folders.iter().find(|it| same_name(it, name)));
    Ok(parent.child(found.map_or(name, String::as_str)))
}

impl Lake {
    pub(super) fn new(root: Folder) -> Self {
        let (last_read, checked, in_doubt) = Default::default();
        Self { root, last_read, checked, in_doubt }
    }

    /// `None` if no folder can have that name.
    pub(super) fn find(&self, name: &TableName) -> Result<Option<Place>> {
        let folder = match name {
            _ if !is_folder_name(name.table()) => return Ok(None),
            _ if name.is_reserved() => self.root.child(OWN_FOLDER).child(name.table()),
            _ if name.is_in_default_schema() => child(&self.root, name.table())?,
            _ if !is_folder_name(name.schema()) => return Ok(None),
            _ => child(&child(&self.root, name.schema())?, name.table())?,
        };
        Ok(Some(Place { name: name.clone(), folder }))
    }

    pub(super) fn place(&self, name: &TableName) -> Result<Place> {
        self.find(name)?.ok_or_else(|| {
            Error::configuration(format!("`{name}` cannot be the name of a Delta table's folder"))
                .hint("leave out any `/`, `\\` or leading `.`, and keep to 255 bytes")
        })
    }

    /// The folder of a table that another process has [prepared](Self::prepare). A machine that does not
    /// share the disk would else write files that no reader can find.
    pub(super) fn find_prepared(&self, name: &TableName) -> Result<Folder> {
        let folder = self.place(name)?.folder;
        match folder.child(OWN_FOLDER).find(PROBE)? {
            Some(_) => Ok(folder),
            None => Err(is_not_shared(&folder)),
        }
    }

    /// Every table, and every folder that a load has begun to make one of. Each says whether
    /// Loadline has written there.
    pub(super) fn list(&self) -> Result<Vec<(Place, bool)>> {
        let threads = self.root.requests_at_once();
        let within = |schema: Option<&str>, parent: &Folder| {
            let mut names = parent.list("")?.folders;
            names.retain(|name| is_folder_name(name));
            parallel::map(&names, threads, |name| {
                let (name, folder) = (TableName::new(schema, name)?, parent.child(name));
                let own = folder.child(OWN_FOLDER);
                let is_loaded = own.find(PROBE)?.is_some() || own.find(LATEST)?.is_some();
                let is_table = self.was_table(&folder) || commits::is_table(&folder)?;
                Ok((Place { name, folder }, is_loaded, is_table))
            })
        };
        let mut found = within(None, &self.root)?;
        let schemas = found.iter().filter(|(.., is_table)| !is_table).map(|it| it.0.clone());
        for Place { name, folder } in schemas.collect::<Vec<_>>() {
            // The tables of the default schema lie in the root, whatever a folder of its name holds.
            let tables = within(Some(name.table()), &folder)?.into_iter();
            found.extend(tables.filter(|(place, ..)| !place.name.is_in_default_schema()));
        }
        found.retain(|(_, is_loaded, is_table)| *is_loaded || *is_table);
        Ok(found.into_iter().map(|(place, is_loaded, _)| (place, is_loaded)).collect())
    }

    fn was_table(&self, folder: &Folder) -> bool {
        lock(&self.last_read).get(&folder.to_string()).is_some_and(|it| it.snapshot.is_some())
    }

    /// The folder as it is now.
    pub(super) fn read(&self, folder: &Folder) -> Result<Arc<Stored>> {
        let earlier = lock(&self.last_read).get(&folder.to_string()).cloned();
        if let Some(earlier) = earlier.filter(|it| it.is_named)
            && earlier.is_latest()?
        {
            return Ok(earlier);
        }
        let stored = Arc::new(Stored::read(folder)?);
        let is_first = lock(&self.last_read).insert(folder.to_string(), stored.clone()).is_none();
        if is_first && stored.has_lost_state() {
            tracing::warn!(
                "`{folder}` has lost the state that was in its folder `{OWN_FOLDER}`, so a load with \
                 neither a key nor a cursor adds its rows again; --full-refresh rebuilds it"
            );
        }
        Ok(stored)
    }

    /// The same for a table that must exist, and that can be written.
    pub(super) fn read_for_upkeep(&self, name: &TableName) -> Result<Arc<Stored>> {
        let stored = self.read(&self.place(name)?.folder)?;
        match &stored.snapshot {
            Some(snapshot) => features::require_writable(snapshot).map(|()| stored.clone()),
            None => Err(Error::configuration(format!("`{}` has no table `{name}`", self.root))),
        }
    }

    /// One of Loadline's own tables as any table has had it. All have the same columns.
    pub(super) fn recall(&self, own: &str) -> Option<OwnTable> {
        let last_read = lock(&self.last_read);
        let mut kept = last_read.values().flat_map(|it| it.manifest.own_tables.values());
        let OwnTable { columns, note, .. } = kept.find_map(|tables| tables.get(own))?;
        Some(OwnTable { columns: columns.clone(), note: note.clone(), files: Vec::new() })
    }

    /// Fails unless a commit in that folder would be safe.
    pub(super) fn prepare(&self, stored: &Stored) -> Result<()> {
        stored.snapshot.iter().try_for_each(features::require_writable)?;
        if !lock(&self.checked).contains(&stored.folder.to_string()) {
            refuse_nesting(stored)?;
            require_conditional_put(stored)?;
            lock(&self.checked).insert(stored.folder.to_string());
        }
        Ok(())
    }

    pub(super) fn doubt(&self, entry: Entry) {
        *lock(&self.in_doubt) = Some(entry);
    }

    /// Ends any commit in doubt one way or the other, by sending it again.
    pub(super) fn settle(&self) -> Result<()> {
        let mut in_doubt = lock(&self.in_doubt);
        in_doubt.as_ref().map(Entry::write).transpose()?;
        *in_doubt = None;
        Ok(())
    }
}

pub(super) fn is_not_shared(folder: &Folder) -> Error {
    Error::configuration(format!("the driver and an executor see different folders at `{folder}`"))
        .hint("put the lake in a bucket, or give its full path on a disk that every machine has")
}

/// The outer table's vacuum would take the inner one's files for litter.
fn refuse_nesting(stored: &Stored) -> Result<()> {
    let folder = &stored.folder;
    let refusal = |inner: &Folder, outer: &Folder| {
        Error::configuration(format!("the table `{inner}` would lie inside the table `{outer}`"))
            .hint("`delta:` takes the folder that holds the tables, and no schema can share a table's name")
    };
    for outer in std::iter::successors(folder.parent(), Folder::parent) {
        match commits::is_table(&outer) {
            Ok(true) => return Err(refusal(folder, &outer)),
            Err(error) if error.kind == ErrorKind::Transient => return Err(error),
            // The user's rights may end at the lake's own folder.
            Ok(false) | Err(_) => {}
        }
    }
    if stored.snapshot.is_none() {
        for inner in folder.list("")?.folders.iter().map(|name| folder.child(name)) {
            if commits::is_table(&inner)? {
                return Err(refusal(&inner, folder));
            }
        }
    }
    Ok(())
}

fn require_conditional_put(stored: &Stored) -> Result<()> {
    let own = stored.folder.child(OWN_FOLDER);
    // The file may be new, and then only the second put shows whether the condition holds.
    if !own.put_new(PROBE, b"")? || !own.put_new(PROBE, b"")? {
        return Ok(());
    }
    if stored.number == 0 {
        own.remove(PROBE)?;
    }
    Err(Error::configuration(format!(
        "the store of `{}` ignores a conditional put, so one commit could overwrite another",
        stored.folder
    ))
    .hint("write Delta to a store that honours `If-None-Match`, or to a local folder"))
}
