//! A table's files, with the changes that a transaction has made so far.
//!
//! New rows go to new files at once. A deleted row is only noted, so that every row keeps its id,
//! and its file is rewritten without it at the end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::arrow_array::{RecordBatch, UInt32Array};
use loadline_sdk::arrow_buffer::BooleanBuffer;
use loadline_sdk::destination::{Action, Rows, Write};
use loadline_sdk::{Error, Result, same_name};

use super::values::{conform, has_column};
use crate::data::file::{DataFile, Group};
use crate::data::partition;
use crate::data::stats::FileStats;
use crate::data::writer::{FileWriter, NewFiles};
use crate::log::actions::Add;
use crate::parallel;
use crate::schema::{TableSchema, delta_column};

/// An update of only some columns gathers this much before it reads the others.
const UPDATE_BYTES: usize = 32 << 20;
const MAX_SMALL_FILES: usize = 16;
const SMALL_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Draft {
    pub(super) new_files: Arc<NewFiles>,
    pub(super) schema: Arc<TableSchema>,
    /// A row's id is its file's place here, and its own number in that file.
    pub(super) files: Vec<DraftFile>,
    /// The stored files that have gone whole.
    replaced: Vec<Add>,
}

pub(super) struct DraftFile {
    pub(super) add: Add,
    deleted: BTreeSet<u64>,
    is_new: bool,
    /// Whether a column has changed its type, or has gone, since the file was written.
    is_outdated: bool,
}

/// What a draft comes to.
#[derive(Default)]
pub(super) struct FileChanges {
    pub(super) kept: Vec<Add>,
    pub(super) removed: Vec<Add>,
    pub(super) added: Vec<Add>,
}

pub(super) fn row_id(file: usize, row: u64) -> String {
    format!("{file}:{row}")
}

fn row_ids(batch: &RecordBatch) -> Result<Vec<(usize, u64)>> {
    let parse = |id: Option<&str>| {
        let (file, row) = id?.split_once(':')?;
        file.parse().ok().zip(row.parse().ok())
    };
    let ids = batch.columns().first().and_then(|ids| ids.as_string_opt::<i32>());
    ids.and_then(|ids| ids.iter().map(parse).collect()).ok_or_else(unknown_row)
}

fn unknown_row() -> Error {
    Error::internal("a row's id is not one that was given out")
}

impl DraftFile {
    fn new(add: Add, is_new: bool) -> Self {
        Self { add, deleted: BTreeSet::new(), is_new, is_outdated: false }
    }

    /// Whether it has yet to be rewritten.
    pub(super) fn is_touched(&self) -> bool {
        self.is_outdated || !self.deleted.is_empty()
    }

    pub(super) fn live_rows(&self, file: &DataFile, group: &Group) -> BooleanBuffer {
        file.live_rows(group, self.deleted.range(group.rows.clone()).copied())
    }
}

impl Draft {
    pub(super) fn new(new_files: Arc<NewFiles>, schema: Arc<TableSchema>, files: &[Add]) -> Self {
        let files = files.iter().map(|add| DraftFile::new(add.clone(), false)).collect();
        Self { new_files, schema, files, replaced: Vec::new() }
    }

    pub(super) fn open(&self, file: &DraftFile) -> Result<DataFile> {
        self.new_files.cancellation.check()?;
        DataFile::open(&self.new_files.folder, &self.schema, &file.add)
    }

    pub(super) fn has_rows(&self) -> Result<bool> {
        for file in &self.files {
            let has_rows = match FileStats::of(&file.add).rows() {
                Some(rows) => rows > file.deleted.len() as u64,
                None => {
                    let opened = self.open(file)?;
                    opened
                        .groups()
                        .iter()
                        .any(|it| file.live_rows(&opened, it).count_set_bits() > 0)
                }
            };
            if has_rows {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the table the columns that a write needs, and for a replacement removes its rows.
    pub(super) fn prepare(&mut self, write: &Write) -> Result<()> {
        let is_among = |names: &[String], name: &str| names.iter().any(|it| same_name(it, name));
        let mut schema = TableSchema::clone(&self.schema);
        schema.columns.retain(|column| !is_among(&write.dropped, column.name()));
        let has_ids = matches!(write.action, Action::Update | Action::Delete);
        for field in write.schema.fields().iter().skip(usize::from(has_ids)) {
            match schema.columns.iter_mut().find(|column| same_name(column.name(), field.name())) {
                Some(column) if is_among(&write.retyped, field.name()) => {
                    column.data_type = delta_column(field)?.data_type;
                }
                Some(_) => {}
                None => schema.columns.push(delta_column(field)?),
            }
        }
        if write.action == Action::Replace || self.schema.columns.is_empty() {
            let dividing = write.partition.iter().filter_map(|name| schema.column(name));
            schema.partition = dividing.map(|column| column.name().clone()).collect();
            let stored = self.files.drain(..).filter(|file| !file.is_new);
            self.replaced.extend(stored.map(|file| file.add));
        }
        partition::check(&schema)?;
        for file in &mut self.files {
            file.is_outdated |= !write.retyped.is_empty() || !write.dropped.is_empty();
        }
        self.schema = Arc::new(schema);
        Ok(())
    }

    /// Takes on files that were written with the table's columns.
    pub(super) fn add_files(&mut self, files: Vec<Add>) {
        self.files.extend(files.into_iter().map(|add| DraftFile::new(add, true)));
    }

    /// Lets go of files that a branch has rewritten.
    pub(super) fn remove_files(&mut self, files: &[&Add]) -> Result<()> {
        let ids: HashSet<_> = files.iter().map(|file| file.id()).collect();
        let gone: Vec<_> = self.files.extract_if(.., |file| ids.contains(&file.add.id())).collect();
        if gone.len() != files.len() {
            return Err(Error::internal("a file was rewritten twice, or is not the table's"));
        }
        self.replaced.extend(gone.into_iter().filter(|it| !it.is_new).map(|it| it.add));
        Ok(())
    }

    pub(super) fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        self.prepare(write)?;
        match write.action {
            Action::Insert | Action::Replace => self.insert(rows),
            Action::Update => self.update(write, rows),
            Action::Delete => {
                for batch in rows {
                    self.delete(&batch?)?;
                }
                Ok(())
            }
        }
    }

    pub(super) fn insert(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        let (mut writer, arrow) =
            (FileWriter::new(&self.new_files, &self.schema), self.schema.arrow()?);
        for batch in rows {
            writer.write(&conform(&[&batch?], &self.schema, &arrow)?)?;
        }
        writer.finish().map(|files| self.add_files(files))
    }

    fn delete(&mut self, batch: &RecordBatch) -> Result<()> {
        for (file, row) in row_ids(batch)? {
            self.files.get_mut(file).ok_or_else(unknown_row)?.deleted.insert(row);
        }
        Ok(())
    }

    /// Deletes each row, and writes it anew.
    fn update(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let (schema, arrow) = (self.schema.clone(), self.schema.arrow()?);
        let unwritten = schema.columns.iter().filter(|it| !has_column(&write.schema, it.name()));
        let unwritten: Vec<_> = unwritten.collect();
        let mut writer = FileWriter::new(&self.new_files, &schema);
        let (mut rows, mut gathered, mut bytes) = (rows.peekable(), Vec::new(), 0);
        while let Some(batch) = rows.next().transpose()? {
            self.delete(&batch)?;
            if unwritten.is_empty() {
                writer.write(&conform(&[&batch], &schema, &arrow)?)?;
                continue;
            }
            bytes += batch.get_array_memory_size();
            gathered.push(batch);
            if bytes >= UPDATE_BYTES || rows.peek().is_none() {
                let changes = concat_batches(&write.schema, &std::mem::take(&mut gathered))?;
                self.with_stored_values(&changes, &unwritten, |changes, stored| {
                    writer.write(&conform(&[changes, stored], &schema, &arrow)?)
                })?;
                bytes = 0;
            }
        }
        writer.finish().map(|files| self.add_files(files))
    }

    /// Gives `take` some of the `changes` at a time, beside these columns of the rows that they name.
    fn with_stored_values(
        &self,
        changes: &RecordBatch,
        columns: &[&StructField],
        mut take: impl FnMut(&RecordBatch, &RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mut by_file = BTreeMap::<usize, BTreeMap<u64, u32>>::new();
        for ((file, row), place) in row_ids(changes)?.into_iter().zip(0..) {
            by_file.entry(file).or_default().insert(row, place);
        }
        for (file, places) in by_file {
            let file = self.open(&self.files[file])?;
            for group in file.groups() {
                let chosen = group.rows.clone().map(|row| places.contains_key(&row)).collect();
                let mut places = places.range(group.rows.clone()).map(|(_, place)| *place);
                for stored in file.read(&group, columns, chosen)? {
                    let stored = stored?;
                    let own =
                        UInt32Array::from_iter_values(places.by_ref().take(stored.num_rows()));
                    take(&take_record_batch(changes, &own)?, &stored)?;
                }
            }
        }
        Ok(())
    }

    /// For one of Loadline's own tables, to which each load may add a file. Rows get new ids.
    pub(super) fn join_small_files(&mut self) -> Result<()> {
        let is_small = |file: &DraftFile| file.add.size < SMALL_FILE_BYTES;
        if self.files.iter().filter(|file| is_small(file)).count() > MAX_SMALL_FILES {
            let small: Vec<_> = self.files.extract_if(.., |file| is_small(file)).collect();
            self.add_files(self.rewrite(&Vec::from_iter(&small))?);
            self.replaced.extend(small.into_iter().filter(|it| !it.is_new).map(|it| it.add));
        }
        Ok(())
    }

    /// Rewrites the files that have lost rows, and no others.
    pub(super) fn finish(mut self) -> Result<FileChanges> {
        let (touched, whole): (Vec<_>, Vec<_>) =
            self.files.drain(..).partition(DraftFile::is_touched);
        let rewritten = parallel::map(&touched, parallel::cores(), |file| self.rewrite(&[file]))?;

        let mut changes = FileChanges { added: rewritten.concat(), ..FileChanges::default() };
        changes.removed = self.replaced;
        changes.removed.extend(touched.into_iter().filter(|it| !it.is_new).map(|it| it.add));
        for DraftFile { add, is_new, .. } in whole {
            if is_new { changes.added.push(add) } else { changes.kept.push(add) }
        }
        Ok(changes)
    }

    /// Writes the live rows of these files to as few new ones as will hold them.
    pub(super) fn rewrite(&self, files: &[&DraftFile]) -> Result<Vec<Add>> {
        let mut writer = FileWriter::new(&self.new_files, &self.schema).with_large_files();
        for file in files {
            self.rows_of(file)?.try_for_each(|batch| writer.write(&batch?))?;
        }
        writer.finish()
    }

    /// A file's live rows, in all the table's columns.
    pub(super) fn rows_of(
        &self,
        file: &DraftFile,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let (opened, columns) = (self.open(file)?, Vec::from_iter(&self.schema.columns));
        Ok(opened.groups().into_iter().flat_map(move |group| {
            let batches = opened.read(&group, &columns, file.live_rows(&opened, &group));
            batches.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }
}
