//! Serves the kernel the files of one table, so that it can read the log and deletion vectors.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_json::WriterBuilder;
use arrow_json::writer::JsonArray;
use arrow_select::filter::filter_record_batch;
use bytes::Bytes;
use delta_kernel::expressions::Scalar;
use delta_kernel::schema::{DataType, MetadataColumnSpec, SchemaRef, StructField, StructType};
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, ExpressionEvaluator, ExpressionRef,
    FileDataReadResultIterator, FileMeta, FileSize, FileSlice, FilteredEngineData, JsonHandler,
    KernelError, KernelResult, KernelResultIterator, KernelResultIteratorStatic, ParquetFooter,
    ParquetHandler, PredicateEvaluator, PredicateRef, StorageHandler,
};
use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_buffer::BooleanBuffer;
use loadline_sdk::serde_json::{self, Map};
use loadline_sdk::storage::Object;
use loadline_sdk::tracing::subscriber::{NoSubscriber, with_default};
use loadline_sdk::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use url::Url;

use super::actions::name_in;
use super::rows::{Rows, only_for_reading};
use crate::folder::Folder;
use crate::parallel;

/// The kernel knows the table by this URL, wherever it is.
const ROOT: &str = "table://root/";

/// What to do with a checkpoint's list of removed files. A table that is loaded often has thousands,
/// and only its upkeep needs them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tombstones {
    Read,
    Skip,
}

#[derive(Clone)]
pub(super) struct LogEngine(Arc<Files>);

struct Files {
    table: Folder,
    tombstones: Tombstones,
    /// The kernel reads a file once for each kind of action that it seeks.
    fetched: Mutex<HashMap<Url, Bytes>>,
    /// The kernel would hide whether another try may help.
    failure: Mutex<Option<Error>>,
}

impl LogEngine {
    /// Has `work` call the kernel with an engine for that table, and the URL of its root.
    pub(super) fn with<T>(
        table: &Folder,
        tombstones: Tombstones,
        work: impl FnOnce(&Self, &Url) -> KernelResult<T>,
    ) -> Result<T> {
        let (fetched, failure) = Default::default();
        let engine = Self(Arc::new(Files { table: table.clone(), tombstones, fetched, failure }));
        let root = ROOT.parse().map_err(Error::internal)?;
        // The kernel logs each error that it returns, even that there is no table.
        with_default(NoSubscriber::new(), || work(&engine, &root)).map_err(|error| {
            let own = engine.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
            own.unwrap_or_else(|| {
                let cause = error.without_backtrace().to_string().replace(ROOT, "");
                Error::configuration(format!("cannot read the Delta table `{table}`: {cause}"))
            })
        })
    }

    fn pass<T>(&self, result: Result<T>) -> KernelResult<T> {
        result.map_err(|error| {
            *self.0.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error.clone());
            KernelError::generic(error)
        })
    }

    fn name(&self, url: &Url) -> KernelResult<String> {
        let path = url.as_str();
        self.pass(name_in(&self.0.table, path.strip_prefix(ROOT).unwrap_or(path)))
    }

    fn fetch(&self, file: &FileMeta) -> KernelResult<Bytes> {
        let fetched = || self.0.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = fetched().get(&file.location) {
            return Ok(bytes.clone());
        }
        let name = self.name(&file.location)?;
        let bytes = self.pass(self.0.table.read(&name, file.size, 0..file.size))?;
        fetched().insert(file.location.clone(), bytes.clone());
        Ok(bytes)
    }

    fn fetch_all(&self, files: &[FileMeta]) -> KernelResult<Vec<Bytes>> {
        let threads = self.0.table.requests_at_once();
        self.pass(parallel::map(files, threads, |file| Ok(self.fetch(file))))?.into_iter().collect()
    }
}

fn meta(location: Url, file: &Object) -> FileMeta {
    FileMeta::new(location, file.modified.timestamp_millis(), file.size)
}

impl Engine for LogEngine {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        Arc::new(self.clone())
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for LogEngine {
    /// It leaves out the log's own folders, whose files the kernel finds by name.
    fn list_from(&self, path: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        let name = self.name(path)?;
        let (folder, after) = name.rsplit_once('/').unwrap_or_default();
        let listed = self.pass(self.0.table.child(folder).list(after))?.objects;
        let path = path.clone();
        let locate = move |file: Object| Ok(meta(path.join(&format!("./{}", file.key))?, &file));
        Ok(Box::new(listed.into_iter().map(locate)))
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        let read = |(url, range): FileSlice| {
            let bytes = self.pass(self.0.table.get(&self.name(&url)?))?;
            let bytes = bytes.ok_or_else(|| KernelError::file_not_found(url))?;
            let range = range.map_or(0..bytes.len(), |it| it.start as usize..it.end as usize);
            Ok(bytes.slice(range))
        };
        Ok(Box::new(files.into_iter().map(read).collect::<Vec<_>>().into_iter()))
    }

    fn head(&self, path: &Url) -> KernelResult<FileMeta> {
        let found = self.pass(self.0.table.find(&self.name(path)?))?;
        found.map(|file| meta(path.clone(), &file)).ok_or_else(|| KernelError::file_not_found(path))
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        Err(only_for_reading())
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        Err(only_for_reading())
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        Err(only_for_reading())
    }
}

impl JsonHandler for LogEngine {
    /// Each file is one batch.
    fn read_json_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let parse = move |(bytes, file): (Bytes, FileMeta)| {
            let fault =
                |cause: &dyn Display| KernelError::generic(format!("`{}`: {cause}", file.location));
            let rows = serde_json::Deserializer::from_slice(&bytes).into_iter::<Map<_, _>>();
            let mut rows = rows.collect::<Result<Vec<_>, _>>().map_err(|error| fault(&error))?;
            if rows.is_empty() {
                return Err(fault(&"it is empty"));
            }
            if let Some(column) = schema.metadata_column(&MetadataColumnSpec::FilePath) {
                for row in &mut rows {
                    row.insert(column.name().clone(), file.location.as_str().into());
                }
            }
            Ok(Box::new(Rows(rows.into_iter().map(Into::into).collect())) as Box<dyn EngineData>)
        };
        Ok(Box::new(self.fetch_all(files)?.into_iter().zip(files.to_vec()).map(parse)))
    }

    fn parse_json(
        &self,
        _: Box<dyn EngineData>,
        _: SchemaRef,
    ) -> KernelResult<Box<dyn EngineData>> {
        Err(only_for_reading())
    }

    fn write_json_file(
        &self,
        _: &Url,
        _: KernelResultIterator<'_, FilteredEngineData>,
        _: bool,
    ) -> KernelResult<FileSize> {
        Err(only_for_reading())
    }
}

impl ParquetHandler for LogEngine {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let is_wanted = |path: &[String]| match schema.field(&path[0]).map(StructField::data_type) {
            _ if path[0] == "remove" && self.0.tombstones == Tombstones::Skip => false,
            Some(DataType::Struct(action)) => path.get(1).is_some_and(|it| action.contains(it)),
            _ => false,
        };
        let open = |bytes| {
            let builder = ParquetRecordBatchReaderBuilder::try_new(bytes)?;
            let leaves = builder.parquet_schema().columns().iter().enumerate();
            let wanted = leaves.filter(|(_, it)| is_wanted(it.path().parts())).map(|it| it.0);
            let projection = ProjectionMask::leaves(builder.parquet_schema(), wanted);
            builder.with_projection(projection).build()
        };
        let readers = self.fetch_all(files)?.into_iter().map(open).collect::<Result<Vec<_>, _>>();
        let batches = readers.map_err(KernelError::generic)?.into_iter().flatten();
        Ok(Box::new(batches.map(|batch| {
            let rows = batch.map_err(Error::from).and_then(|batch| rows_of(&batch));
            Ok(Box::new(rows.map_err(KernelError::generic)?) as Box<dyn EngineData>)
        })))
    }

    /// It names only the kinds of action, from which the kernel learns whether there are sidecars.
    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        let builder = ParquetRecordBatchReaderBuilder::try_new(self.fetch(file)?);
        let schema = builder.map_err(KernelError::generic)?.schema().clone();
        let action = |name: &str| StructField::nullable(name, StructType::new_unchecked([]));
        let actions = schema.fields().iter().map(|field| action(field.name()));
        Ok(ParquetFooter { schema: Arc::new(StructType::try_new(actions)?) })
    }

    fn write_parquet_file(
        &self,
        _: Url,
        _: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<FileSize> {
        Err(only_for_reading())
    }
}

/// It leaves out the rows of the actions that were not asked for, which are NULL throughout.
fn rows_of(batch: &RecordBatch) -> Result<Rows> {
    let has_action = |row| batch.columns().iter().any(|action| action.is_valid(row));
    let wanted = BooleanBuffer::collect_bool(batch.num_rows(), has_action);
    if wanted.count_set_bits() == 0 {
        return Ok(Rows(Vec::new()));
    }
    // Otherwise a partition value that is NULL would lose its key.
    let mut writer =
        WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(Vec::new());
    writer.write(&filter_record_batch(batch, &wanted.into())?)?;
    writer.finish()?;
    serde_json::from_slice(&writer.into_inner()).map(Rows).map_err(Error::internal)
}

impl EvaluationHandler for LogEngine {
    fn new_expression_evaluator(
        &self,
        _: SchemaRef,
        _: ExpressionRef,
        _: DataType,
    ) -> KernelResult<Arc<dyn ExpressionEvaluator>> {
        Err(only_for_reading())
    }

    fn new_predicate_evaluator(
        &self,
        _: SchemaRef,
        _: PredicateRef,
    ) -> KernelResult<Arc<dyn PredicateEvaluator>> {
        Err(only_for_reading())
    }

    fn create_many(&self, _: SchemaRef, _: Vec<Vec<Scalar>>) -> KernelResult<Box<dyn EngineData>> {
        Err(only_for_reading())
    }
}
