//! Some of a table's files, as one task of a cluster reads and changes them. It never reads the log.

use std::sync::Arc;

use loadline_sdk::destination::{
    CommitOutcome, Deliver, Fragment, Read, Rows, Table, Transaction, Write,
};
use loadline_sdk::{Cancellation, Error, Json, Result, TableName, from_json, to_json};

use super::draft::{Draft, FileChanges};
use super::edit::Open;
use super::lake::Lake;
use super::lookup;
use super::patch::{Outline, Patch, Site};
use crate::data::writer::NewFiles;
use crate::log::actions::Add;
use crate::schema::TableSchema;

pub(super) struct Branch {
    site: Site,
    /// `None` once it has given its patch.
    table: Option<Open>,
}

impl Branch {
    pub(super) fn open(
        lake: &Lake,
        Outline { site, schema, note }: Outline,
        fragments: &[Fragment],
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let folder = site.within(&lake.find_prepared(&site.target)?);
        let files: Vec<Add> =
            fragments.iter().map(|it| from_json(&it.data)).collect::<Result<_>>()?;
        let new_files = NewFiles::new(&folder, &site.prefix, cancellation);
        let draft = Draft::new(new_files, Arc::new(schema), &files);
        Ok(Self { site, table: Some(Open { draft, note }) })
    }

    fn table(&mut self, name: &TableName) -> Result<&mut Open> {
        let table = self.table.as_mut().filter(|_| *name == self.site.table);
        table.ok_or_else(|| Error::internal(format!("the branch does not have `{name}`")))
    }
}

impl Transaction for Branch {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        Ok(vec![self.site.table.clone()])
    }

    fn describe(&mut self, name: &TableName) -> Result<Option<Table>> {
        let table = self.table(name)?;
        (!table.draft.schema.columns.is_empty()).then(|| table.describe()).transpose()
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        lookup::read(&self.table(&read.table)?.draft, read, deliver)
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let written = self.table(&write.table)?.draft.write(write, rows);
        written.map_err(|error| error.context(format!("cannot write `{}`", write.table)))
    }

    fn annotate(&mut self, name: &TableName, note: &str, _key: &[String]) -> Result<()> {
        self.table(name).map(|table| table.note = Some(note.to_owned()))
    }

    fn patch(&mut self) -> Result<Json> {
        let Open { draft, .. } =
            self.table.take().ok_or_else(|| Error::internal("the branch has ended"))?;
        let schema = TableSchema::clone(&draft.schema);
        let new_files = draft.new_files.clone();
        let FileChanges { removed, added, .. } = draft.finish()?;
        let patch = to_json(&Patch { site: self.site.clone(), schema, removed, added })?;
        new_files.keep();
        Ok(patch)
    }

    fn commit(self: Box<Self>) -> Result<CommitOutcome> {
        Err(Error::internal("a branch cannot commit"))
    }
}
