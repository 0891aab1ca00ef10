//! One view of a lake, in which each table stays as it was when it was first read.
//!
//! Each of Loadline's own tables is the union of the parts that the lake's tables keep of it, and
//! of a table in the lake's own folder `_loadline`, for rows that are written with no other table.

use std::collections::HashMap;
use std::sync::Arc;

use loadline_sdk::destination::{
    CommitOutcome, Deliver, Fragment, ROW_ID, Read, Rows, Table, Transaction, Write,
};
use loadline_sdk::{
    Cancellation, Error, ErrorKind, Filter, Json, Result, TableName, from_json, to_json, tracing,
};

use super::edit::{Edit, Open};
use super::lake::{Lake, Place};
use super::manifest::OWN_FOLDER;
use super::stage::Stages;
use super::stored::{Stored, key_of};
use super::{lookup, remove, values};
use crate::data::prune::required_text;
use crate::data::writer::NewFiles;
use crate::folder::Folder;
use crate::parallel;

/// The column in which a row of Loadline's own names the table that it is kept with.
const TARGET: &str = "target";

pub(super) struct DeltaTransaction {
    lake: Arc<Lake>,
    stages: Stages,
    cancellation: Cancellation,
    edit: Option<Edit>,
    /// The tables that go once it has committed.
    removed: Vec<Folder>,
    /// By name, in lower case.
    seen: HashMap<String, (TableName, Arc<Stored>)>,
    /// Whether that has every table that Loadline has written.
    has_seen_all: bool,
}

impl DeltaTransaction {
    pub(super) fn begin(
        lake: Arc<Lake>,
        stages: Stages,
        written: Option<&TableName>,
        cancellation: Cancellation,
    ) -> Result<Self> {
        lake.settle()?;
        let mut begun = Self {
            lake,
            stages,
            cancellation,
            edit: None,
            removed: Vec::new(),
            seen: HashMap::new(),
            has_seen_all: false,
        };
        if let Some(name) = written {
            let stored = begun.lake.read(&begun.lake.place(name)?.folder)?;
            begun.seen.insert(key_of(name), (name.clone(), stored.clone()));
            begun.edit = Some(Edit::new(begun.lake.clone(), name, stored, &begun.cancellation));
        }
        Ok(begun)
    }

    fn see(&mut self, name: &TableName) -> Result<Option<Arc<Stored>>> {
        if let Some((_, stored)) = self.seen.get(&key_of(name)) {
            return Ok(Some(stored.clone()));
        }
        let Some(Place { name, folder }) = self.lake.find(name)? else { return Ok(None) };
        let stored = self.lake.read(&folder)?;
        self.seen.insert(key_of(&name), (name, stored.clone()));
        Ok(Some(stored))
    }

    fn see_all(&mut self) -> Result<()> {
        if self.has_seen_all {
            return Ok(());
        }
        let mut places = self.lake.list()?;
        places.retain(|(place, is_loaded)| {
            *is_loaded && !self.seen.contains_key(&key_of(&place.name))
        });
        let read = |(Place { name, folder }, _): &(Place, bool)| match self.lake.read(folder) {
            Ok(stored) => Ok(Some((key_of(name), (name.clone(), stored)))),
            Err(error) if error.kind == ErrorKind::Transient => Err(error),
            // A load into that table fails when it asks for it by name, and no other load need.
            Err(error) => {
                tracing::info!("the streams into `{name}` are left out: {error}");
                Ok(None)
            }
        };
        let found = parallel::map(&places, self.lake.root.requests_at_once(), read)?;
        self.seen.extend(found.into_iter().flatten());
        self.has_seen_all = true;
        Ok(())
    }

    fn edited(&self, name: &TableName) -> Option<&Open> {
        self.edit.as_ref()?.get(name)
    }

    fn is_edited(&self, name: &TableName) -> bool {
        self.edit.as_ref().is_some_and(|edit| edit.name == *name)
    }

    /// The Delta table of that name, unless it is the one being edited.
    fn unedited(&mut self, name: &TableName) -> Result<Option<Open>> {
        let stored = self.see(name)?.filter(|_| !self.is_edited(name));
        Ok(stored
            .and_then(|it| Open::data(&it, &NewFiles::new(&it.folder, "", &self.cancellation))))
    }

    /// The parts of one of Loadline's own tables that are kept with the unedited tables, or with one of them.
    fn parts(&mut self, own: &str, target: Option<&TableName>) -> Result<Vec<Open>> {
        match target {
            Some(target) => drop(self.see(target)?),
            None => self.see_all()?,
        }
        let is_wanted =
            |name: &TableName| target.is_none_or(|it| it == name) && !self.is_edited(name);
        let part = |(name, stored): &(TableName, Arc<Stored>)| {
            let table = stored.own_tables(name).get(own).filter(|_| is_wanted(name))?;
            let files = NewFiles::new(&stored.folder.child(OWN_FOLDER), "", &self.cancellation);
            Some(Open::own(table, &files))
        };
        Ok(self.seen.values().filter_map(part).collect())
    }

    /// Asks other tables only if nothing read so far shows that this one exists.
    fn describe_own(&mut self, name: &TableName) -> Result<Option<Table>> {
        let mut found = self.edited(name).map(Open::describe).transpose()?;
        // The table that is edited must be made, whatever parts there are.
        if found.is_none() && !self.is_edited(name) {
            if self.lake.recall(name.table()).is_none() {
                self.see_all()?;
            }
            let files = NewFiles::new(&self.lake.root, "", &self.cancellation);
            let open = match self.lake.recall(name.table()) {
                Some(table) => Some(Open::own(&table, &files)),
                None => self.unedited(name)?,
            };
            found = open.as_ref().map(Open::describe).transpose()?;
        }
        // Any other part may have some.
        found.iter_mut().for_each(|table| table.has_rows = true);
        Ok(found)
    }

    fn edit(&mut self) -> Result<&mut Edit> {
        self.edit.as_mut().ok_or_else(|| Error::internal("the transaction only reads"))
    }
}

impl Transaction for DeltaTransaction {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        self.see_all()?;
        let mut names: Vec<_> =
            self.lake.list()?.into_iter().map(|(place, _)| place.name).collect();
        names.retain(|name| self.seen.get(&key_of(name)).is_none_or(|it| it.1.snapshot.is_some()));
        let mut own = self.lake.root.child(OWN_FOLDER).list("")?.folders;
        own.extend(self.seen.values().flat_map(|(name, it)| it.own_tables(name).keys().cloned()));
        own.sort();
        own.dedup();
        names.extend(own.iter().map(|name| TableName::reserved(name)));
        Ok(names)
    }

    fn describe(&mut self, name: &TableName) -> Result<Option<Table>> {
        match self.edited(name) {
            _ if name.is_reserved() => self.describe_own(name),
            Some(open) => open.describe().map(Some),
            None => self.unedited(name)?.as_ref().map(Open::describe).transpose(),
        }
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        let name = &read.table;
        if let Some(open) = self.edited(name) {
            lookup::read(&open.draft, read, deliver)?;
        }
        // Only rows that can be changed are asked for with their ids.
        if self.edit.is_some() && values::has_column(&read.schema, ROW_ID) {
            return Ok(());
        }
        let mut others = Vec::from_iter(self.unedited(name)?);
        if name.is_reserved() {
            let target = required_text(&read.filter, TARGET).and_then(|it| it.parse().ok());
            others.extend(self.parts(name.table(), target.as_ref())?);
        }
        let read_one = |open: &Open, emit: &mut Deliver<'_>| lookup::read(&open.draft, read, emit);
        parallel::stream(&others, self.lake.root.requests_at_once(), read_one, deliver)
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let staged = write.stage.as_ref().map(|name| self.stages.take(name)).transpose()?;
        let written = self.edit()?.write(write, staged, rows);
        written.map_err(|error| error.context(format!("cannot write `{}`", write.table)))
    }

    fn annotate(&mut self, table: &TableName, note: &str, _key: &[String]) -> Result<()> {
        self.edit()?.annotate(table, note)
    }

    fn rename(&mut self, from: &TableName, _to: &TableName) -> Result<()> {
        let stored = self.see(from)?.ok_or_else(|| Error::internal("there is no such table"))?;
        self.edit()?.copy(&stored)?;
        self.remove(from)
    }

    fn remove(&mut self, table: &TableName) -> Result<()> {
        self.lake.place(table).map(|place| self.removed.push(place.folder))
    }

    fn outline(&mut self, table: &TableName) -> Result<Json> {
        to_json(&self.edit()?.outline(table)?)
    }

    fn fragments(&mut self, table: &TableName, filter: &Filter) -> Result<Vec<Fragment>> {
        self.edited(table).map_or(Ok(Vec::new()), |open| lookup::fragments(&open.draft, filter))
    }

    fn apply(&mut self, table: &TableName, patches: &[Json]) -> Result<()> {
        self.edit()?.apply(table, &patches.iter().map(from_json).collect::<Result<Vec<_>>>()?)
    }

    fn commit(self: Box<Self>) -> Result<CommitOutcome> {
        let outcome = self.edit.map_or(Ok(CommitOutcome::Done), Edit::commit)?;
        for folder in self.removed.iter().filter(|_| matches!(outcome, CommitOutcome::Done)) {
            if let Err(error) = remove::table(folder) {
                tracing::warn!("`{folder}` is no longer needed, but could not be removed: {error}");
            }
        }
        Ok(outcome)
    }
}
