//! A transaction's changes to one table, and to the rows of Loadline's own tables that go with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use loadline_sdk::destination::{Action, CommitOutcome, Rows, Table, Write};
use loadline_sdk::{Cancellation, Error, Result, TableName, tracing};

use super::commit::{Change, Operation, commit};
use super::draft::{Draft, FileChanges};
use super::lake::{Lake, is_not_shared};
use super::manifest::{OWN_FOLDER, OwnTable};
use super::patch::{Outline, Patch, Site, prefix_for};
use super::stage::Staged;
use super::stored::{Stored, key_of};
use super::{compact, values};
use crate::data::writer::{DATA_PREFIX, NewFiles};
use crate::log::actions::{Add, name_in};
use crate::log::features::is_append_only;
use crate::log::snapshot::Snapshot;
use crate::parallel;
use crate::schema::TableSchema;

/// A table that a transaction can see.
pub(super) struct Open {
    pub(super) draft: Draft,
    pub(super) note: Option<String>,
}

impl Open {
    /// The stored table, if there is one.
    pub(super) fn data(stored: &Stored, new_files: &Arc<NewFiles>) -> Option<Self> {
        let snapshot = stored.snapshot.as_ref()?;
        let draft = Draft::new(new_files.clone(), snapshot.schema.clone(), &snapshot.files);
        Some(Self { draft, note: stored.manifest.note.clone() })
    }

    pub(super) fn own(table: &OwnTable, new_files: &Arc<NewFiles>) -> Self {
        let schema = Arc::new(TableSchema::of(table.columns.clone()));
        Self {
            draft: Draft::new(new_files.clone(), schema, &table.files),
            note: table.note.clone(),
        }
    }

    pub(super) fn describe(&self) -> Result<Table> {
        let Self { draft, note } = self;
        let mut table =
            Table::new(values::describe(&draft.schema)?, note.clone(), draft.has_rows()?);
        table.partition.clone_from(&draft.schema.partition);
        Ok(table)
    }

    fn empty(new_files: &Arc<NewFiles>) -> Self {
        Self::own(&OwnTable { columns: Vec::new(), note: None, files: Vec::new() }, new_files)
    }
}

pub(super) struct Edit {
    pub(super) name: TableName,
    lake: Arc<Lake>,
    stored: Arc<Stored>,
    table: Option<Open>,
    own_tables: BTreeMap<String, Open>,
    data_files: Arc<NewFiles>,
    own_files: Arc<NewFiles>,
    /// `None` until something is written.
    operation: Option<Operation>,
}

impl Edit {
    pub(super) fn new(
        lake: Arc<Lake>,
        name: &TableName,
        stored: Arc<Stored>,
        cancel: &Cancellation,
    ) -> Self {
        let data_files = NewFiles::new(&stored.folder, DATA_PREFIX, cancel);
        let own_folder = stored.folder.child(OWN_FOLDER);
        let own_files = NewFiles::new(&own_folder, &own_prefix(&stored), cancel);
        let own_tables = stored.own_tables(name).iter();
        Self {
            name: name.clone(),
            table: Open::data(&stored, &data_files),
            own_tables: own_tables
                .map(|(name, it)| (name.clone(), Open::own(it, &own_files)))
                .collect(),
            operation: None,
            lake,
            stored,
            data_files,
            own_files,
        }
    }

    /// The table itself, or its part of one of Loadline's own.
    pub(super) fn get(&self, name: &TableName) -> Option<&Open> {
        match *name == self.name {
            true => self.table.as_ref(),
            false => self.own_tables.get(name.table()).filter(|_| name.is_reserved()),
        }
    }

    /// The same, made if need be.
    fn get_for_writing(&mut self, name: &TableName) -> Result<&mut Open> {
        if self.operation.is_none() {
            self.lake.prepare(&self.stored)?;
            self.warn_of_other_names();
            self.operation = Some(Operation::Append);
        }
        if *name == self.name {
            return Ok(self.table.get_or_insert_with(|| Open::empty(&self.data_files)));
        }
        if !name.is_reserved() {
            return Err(Error::internal(format!("the transaction has not named `{name}`")));
        }
        // The host may have been told of the table as it is kept elsewhere, and takes that to hold here.
        let new = || match self.lake.recall(name.table()) {
            Some(elsewhere) => Open::own(&elsewhere, &self.own_files),
            None => Open::empty(&self.own_files),
        };
        Ok(self.own_tables.entry(name.table().to_owned()).or_insert_with(new))
    }

    fn warn_of_other_names(&self) {
        let mut others = self.stored.manifest.own_tables.keys();
        if let Some(other) = others.next().filter(|_| self.own_tables.is_empty()) {
            tracing::warn!(
                "`{}` has been loaded under the name `{other}`, so its streams start anew under `{}`",
                self.stored.folder,
                self.name
            );
        }
    }

    pub(super) fn annotate(&mut self, name: &TableName, note: &str) -> Result<()> {
        self.get_for_writing(name).map(|table| table.note = Some(note.to_owned()))
    }

    pub(super) fn write(
        &mut self,
        write: &Write,
        staged: Option<Staged>,
        rows: &mut Rows<'_>,
    ) -> Result<()> {
        if write.table == self.name && write.action != Action::Insert {
            self.refuse_if_append_only()?;
        }
        let draft = &mut self.get_for_writing(&write.table)?.draft;
        match staged {
            Some(staged) => draft.prepare(write).and_then(|()| publish(staged, draft))?,
            None => draft.write(write, rows)?,
        }
        if write.table == self.name {
            self.operation = self.operation.max(Some(match write.action {
                Action::Insert => Operation::Append,
                Action::Update | Action::Delete => Operation::Merge,
                Action::Replace => Operation::Overwrite,
            }));
        }
        Ok(())
    }

    pub(super) fn outline(&self, name: &TableName) -> Result<Outline> {
        self.lake.prepare(&self.stored)?;
        let prefix = match *name == self.name {
            true => prefix_for(self.stored.next_version()),
            false => own_prefix(&self.stored),
        };
        let table = self.get(name);
        Ok(Outline {
            site: Site { target: self.name.clone(), table: name.clone(), prefix },
            schema: table.map_or(TableSchema::of(Vec::new()), |it| (*it.draft.schema).clone()),
            note: table.and_then(|it| it.note.clone()),
        })
    }

    pub(super) fn apply(&mut self, name: &TableName, patches: &[Patch]) -> Result<()> {
        let draft = &mut self.get_for_writing(name)?.draft;
        let added: Vec<_> = patches.iter().flat_map(|patch| patch.added.clone()).collect();
        let folder = &draft.new_files.folder;
        // An executor may have an old copy of the folder, on a disk of its own.
        parallel::map(&added, folder.requests_at_once(), |file| {
            let found = folder.find(&name_in(folder, &file.path)?)?;
            found.map(drop).ok_or_else(|| is_not_shared(folder))
        })?;
        let fits = |it: &Patch| {
            it.added.is_empty()
                || (it.schema.partition == draft.schema.partition
                    && has_columns_of(&draft.schema, &it.schema))
        };
        if !patches.iter().all(fits) {
            return Err(Error::internal("a branch has written other columns than the table has"));
        }
        draft.remove_files(&Vec::from_iter(patches.iter().flat_map(|patch| &patch.removed)))?;
        draft.new_files.take_on(&added)?;
        draft.add_files(added);
        Ok(())
    }

    /// Makes the table a copy of another, since a bucket cannot rename a folder.
    pub(super) fn copy(&mut self, from: &Stored) -> Result<()> {
        let is_plain = |it: &&Snapshot| it.files.iter().all(|file| file.deletion_vector.is_none());
        let snapshot = from.snapshot.as_ref().filter(is_plain);
        let snapshot =
            snapshot.ok_or_else(|| Error::transient(format!("`{}` has changed", from.folder)))?;
        let draft = &mut self.get_for_writing(&self.name.clone())?.draft;
        let copy = |file: &Add| draft.new_files.copy(&from.folder, file);
        let files = parallel::map(&snapshot.files, parallel::cores(), copy)?;
        draft.schema = snapshot.schema.clone();
        draft.add_files(files);
        Ok(())
    }

    fn refuse_if_append_only(&self) -> Result<()> {
        match &self.stored.snapshot {
            Some(it) if is_append_only(&it.metadata) && !it.files.is_empty() => Err(
                Error::configuration("it has `delta.appendOnly`, and this load changes its rows")
                    .hint("append, or unset the property"),
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn commit(self) -> Result<CommitOutcome> {
        let Some(operation) = self.operation else { return Ok(CommitOutcome::Done) };
        let mut manifest = self.stored.manifest.clone();
        let own_tables =
            self.own_tables.into_iter().map(|(name, table)| Ok((name, finish_own(table)?)));
        let own_tables: BTreeMap<_, _> = own_tables.collect::<Result<_>>()?;
        if !own_tables.is_empty() {
            manifest.own_tables.insert(key_of(&self.name), own_tables);
        }
        let mut table = None;
        if let Some(Open { mut draft, note }) = self.table {
            if self.name.is_reserved() {
                draft.join_small_files()?;
            }
            manifest.note = note;
            table = Some((draft.schema.clone(), draft.finish()?));
        }
        let earlier = self.stored.snapshot.as_ref();
        let compacts = table.as_ref().is_some_and(|(_, files)| compact::is_due(earlier, files));
        let cancellation = self.data_files.cancellation.clone();
        let new_files = vec![self.data_files, self.own_files];
        let change = Change { operation, table, manifest: Some(manifest), new_files };
        let outcome = commit(&self.lake, &self.stored, change)?;
        if compacts && matches!(outcome, CommitOutcome::Done) {
            compact::after_load(&self.lake, &self.name, &cancellation);
        }
        Ok(outcome)
    }
}

/// A vacuum knows by this number which manifest the file's transaction began from.
fn own_prefix(stored: &Stored) -> String {
    format!("{:020}", stored.number)
}

/// Whether a table has each column of some files, under the same name and type.
fn has_columns_of(table: &TableSchema, files: &TableSchema) -> bool {
    files.columns.iter().all(|own| {
        let column = table.column(own.name());
        column.is_some_and(|it| (it.name(), it.data_type()) == (own.name(), own.data_type()))
    })
}

/// The stage's files serve as they are, unless the table has other names or types for their columns.
fn publish(staged: Staged, draft: &mut Draft) -> Result<()> {
    let Staged { new_files, schema, files } = staged;
    let is_alike = has_columns_of(&draft.schema, &schema);
    let has_rules =
        !draft.schema.partition.is_empty() || draft.schema.columns.iter().any(|it| !it.nullable);
    let is_in_place = new_files.folder.to_string() == draft.new_files.folder.to_string();
    if is_alike && is_in_place && !has_rules {
        draft.new_files.adopt(&new_files);
        draft.add_files(files);
        return Ok(());
    }
    let staged = Draft::new(new_files, schema, &files);
    staged.files.iter().try_for_each(|file| draft.insert(&mut staged.rows_of(file)?))
}

fn finish_own(Open { mut draft, note }: Open) -> Result<OwnTable> {
    draft.join_small_files()?;
    let columns = draft.schema.columns.clone();
    let FileChanges { kept, added, .. } = draft.finish()?;
    Ok(OwnTable { columns, note, files: [kept, added].concat() })
}
