//! Writes rows as new data files, which are removed again unless a commit keeps them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use arrow_row::{RowConverter, SortField};
use arrow_select::take::take_record_batch;
use loadline_sdk::arrow_array::{RecordBatch, UInt32Array};
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{Cancellation, Error, Result, same_name};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use uuid::Uuid;

use super::{partition, stats};
use crate::folder::Folder;
use crate::log::actions::{Add, Texts, name_in};
use crate::parallel;
use crate::schema::TableSchema;

/// A merge rewrites whole files, so a small load gets small ones. They grow with the load.
pub(crate) const MIN_FILE_BYTES: usize = 16 << 20;
/// A file is built in memory.
pub(crate) const MAX_FILE_BYTES: usize = 32 << 20;
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 16 << 20;
/// A column with more distinct values than fit here is quicker to write with no dictionary.
const DICTIONARY_BYTES: usize = 64 << 10;

/// Begins the name of a table's data file.
pub(crate) const DATA_PREFIX: &str = "part";
/// A vacuum cannot tell a running load's files from a killed one's, so it spares both for this long.
pub(crate) const UNCOMMITTED_FILES_STAY: Duration = Duration::from_secs(7 * 24 * 3600);
/// The rest of that time allows for clocks that differ.
const MAX_AGE: Duration = Duration::from_secs(6 * 24 * 3600);

/// The files that one piece of work has put in a folder. Dropping it removes them.
pub(crate) struct NewFiles {
    pub(crate) folder: Folder,
    pub(crate) cancellation: Cancellation,
    /// Begins each file's name.
    prefix: String,
    /// Each with the time at which it was written.
    names: Mutex<Vec<(String, SystemTime)>>,
    bytes: AtomicUsize,
}

impl NewFiles {
    pub(crate) fn new(folder: &Folder, prefix: &str, cancellation: &Cancellation) -> Arc<Self> {
        Arc::new(Self {
            folder: folder.clone(),
            cancellation: cancellation.clone(),
            prefix: prefix.to_owned(),
            names: Mutex::default(),
            bytes: AtomicUsize::new(0),
        })
    }

    fn names(&self) -> MutexGuard<'_, Vec<(String, SystemTime)>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Leaves them in place, since a commit may name them.
    pub(crate) fn keep(&self) {
        self.names().clear();
    }

    /// Takes on the files of other work in the same folder.
    pub(crate) fn adopt(&self, other: &Self) {
        let names = std::mem::take(&mut *other.names());
        self.names().extend(names);
    }

    /// Takes on files that another process has written in the same folder.
    pub(crate) fn take_on(&self, files: &[Add]) -> Result<()> {
        for file in files {
            let since_1970 = Duration::from_millis(file.modification_time.unsigned_abs());
            let name = name_in(&self.folder, &file.path)?;
            self.names().push((name, SystemTime::UNIX_EPOCH + since_1970));
        }
        Ok(())
    }

    /// Copies a data file of another table. Its new name is unique, since a racing run copies it too.
    pub(crate) fn copy(&self, from: &Folder, file: &Add) -> Result<Add> {
        self.cancellation.check()?;
        let old = name_in(from, &file.path)?;
        let folders = &old[..old.rfind('/').map_or(0, |slash| slash + 1)];
        let name = format!("{folders}{}-{}.parquet", self.prefix, Uuid::new_v4());
        self.names().push((name.clone(), SystemTime::now()));
        self.folder.put(&name, from.read(&old, file.size, 0..file.size)?.into())?;
        let stats = file.stats.clone().unwrap_or_default();
        Ok(Add::new(&name, file.partition_values.clone(), file.size, stats))
    }

    /// Fails if a vacuum may soon take any of them for litter.
    pub(crate) fn require_unexpired(&self) -> Result<()> {
        if self.names().iter().any(|(_, written)| written.elapsed().is_ok_and(|age| age > MAX_AGE))
        {
            return Err(Error::configuration(
                "the load has run for over six days, and a vacuum may have removed its first files",
            )
            .hint("load the rows in parts, with --from and --to"));
        }
        Ok(())
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        // A vacuum removes those that stay.
        let threads = self.folder.requests_at_once();
        let _ = parallel::map(&self.names(), threads, |(name, _)| self.folder.remove(name));
    }
}

/// It has one file open, so rows that leave a partition and return to it make another.
pub(crate) struct FileWriter {
    new_files: Arc<NewFiles>,
    schema: Arc<TableSchema>,
    min_bytes: usize,
    open: Option<OpenFile>,
    written: Vec<Add>,
}

struct OpenFile {
    partition: Texts,
    schema: SchemaRef,
    writer: ArrowWriter<Vec<u8>>,
}

impl FileWriter {
    pub(crate) fn new(new_files: &Arc<NewFiles>, schema: &Arc<TableSchema>) -> Self {
        let (new_files, schema) = (new_files.clone(), schema.clone());
        Self { new_files, schema, min_bytes: MIN_FILE_BYTES, open: None, written: Vec::new() }
    }

    /// Makes files of the largest size from the start.
    pub(crate) fn with_large_files(self) -> Self {
        Self { min_bytes: MAX_FILE_BYTES, ..self }
    }

    /// The batch has the table's columns.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.new_files.cancellation.check()?;
        let fields = batch.schema_ref().fields();
        let (dividing, stored): (Vec<_>, Vec<_>) =
            (0..fields.len()).partition(|it| self.schema.is_partition(fields[*it].name()));
        for rows in split(batch, &dividing)? {
            let mut partition = Texts::new();
            for name in &self.schema.partition {
                let place = dividing.iter().find(|it| same_name(fields[**it].name(), name));
                let text = place.map(|place| partition::text(name, rows.column(*place), 0));
                partition.insert(name.clone(), text.transpose()?.flatten());
            }
            self.write_to(partition, &rows.project(&stored)?)?;
        }
        Ok(())
    }

    fn write_to(&mut self, partition: Texts, rows: &RecordBatch) -> Result<()> {
        if self.open.as_ref().is_some_and(|open| open.partition != partition) {
            self.close_file()?;
        }
        let open = match &mut self.open {
            Some(open) => open,
            none => none.insert(OpenFile::new(partition, rows.schema())?),
        };
        open.writer.write(rows).map_err(Error::internal)?;
        let so_far = self.new_files.bytes.load(Ordering::Relaxed);
        let limit = (so_far / 8).clamp(self.min_bytes, MAX_FILE_BYTES);
        if open.writer.bytes_written() >= limit {
            self.close_file()?;
        }
        Ok(())
    }

    fn close_file(&mut self) -> Result<()> {
        let Some(OpenFile { partition, schema, mut writer }) = self.open.take() else {
            return Ok(());
        };
        let footer = writer.finish().map_err(Error::internal)?;
        let bytes = std::mem::take(writer.inner_mut());
        let NewFiles { folder, prefix, .. } = &*self.new_files;
        let folders = partition::folders(&self.schema, &partition);
        let name = format!("{folders}{prefix}-{}.parquet", Uuid::new_v4());
        let stats = stats::to_json(&footer, &schema);
        self.written.push(Add::new(&name, partition, bytes.len() as u64, stats));
        self.new_files.bytes.fetch_add(bytes.len(), Ordering::Relaxed);
        self.new_files.names().push((name.clone(), SystemTime::now()));
        folder.put(&name, bytes)
    }

    /// The files that it has made.
    pub(crate) fn finish(mut self) -> Result<Vec<Add>> {
        self.close_file().map(|()| self.written)
    }
}

impl OpenFile {
    fn new(partition: Texts, schema: SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_max_row_group_bytes(Some(GROUP_BYTES))
            .set_dictionary_page_size_limit(DICTIONARY_BYTES);
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        // A buffer that grew would leave its earlier copies with the allocator.
        let buffer = Vec::with_capacity(MAX_FILE_BYTES + GROUP_BYTES);
        let writer = ArrowWriter::try_new_with_options(buffer, schema.clone(), options);
        Ok(Self { partition, schema, writer: writer.map_err(Error::internal)? })
    }
}

/// The rows of each partition, in the order in which the partitions appear.
fn split(batch: &RecordBatch, dividing: &[usize]) -> Result<Vec<RecordBatch>> {
    if dividing.is_empty() {
        return Ok(Vec::from_iter((batch.num_rows() > 0).then(|| batch.clone())));
    }
    let values = batch.project(dividing)?;
    let fields = values.columns().iter().map(|it| SortField::new(it.data_type().clone()));
    let values = RowConverter::new(fields.collect())?.convert_columns(values.columns())?;
    let (mut places, mut partitions) = (HashMap::new(), Vec::<Vec<u32>>::new());
    for (value, row) in values.iter().zip(0..) {
        let place = *places.entry(value).or_insert_with(|| {
            partitions.push(Vec::new());
            partitions.len() - 1
        });
        partitions[place].push(row);
    }
    let take = |rows| Ok(take_record_batch(batch, &UInt32Array::from(rows))?);
    partitions.into_iter().map(take).collect()
}
