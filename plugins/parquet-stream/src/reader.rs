//! Decodes one row group.

use std::sync::Arc;

use loadline_sdk::arrow_array::{Array, RecordBatch};
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::rewritten;
use loadline_sdk::{
    Column, ColumnType, Error, Json, Place, Result, SplitReader, Step, cast_exactly, same_name,
};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use serde::{Deserialize, Serialize};

use crate::footer::ParquetFile;
use crate::memory;
use crate::options::Options;
use crate::schema::is_zoned_nanos;

/// The data of a split.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) file: String,
    pub(crate) version: String,
    pub(crate) group: usize,
}

pub(crate) struct GroupReader {
    options: Arc<Options>,
    id: String,
    file: ParquetFile,
    schema: SchemaRef,
    batches: ParquetRecordBatchReader,
    rows_left: i64,
}

impl GroupReader {
    pub(crate) fn open(options: Arc<Options>, task: Task, schema: SchemaRef) -> Result<Self> {
        let path = options.files.path_of(&task.file);
        let file = ParquetFile::reopen(&options.files, &path, &task.version)?;
        let footer = file.footer(&options.footers)?.ok_or_else(|| rewritten(&file.path))?;
        let fields = footer.schema().fields().iter().enumerate();
        let wanted = fields.filter(|(_, own)| {
            schema.fields().iter().any(|field| same_name(field.name(), own.name()))
        });
        let projection =
            ProjectionMask::roots(footer.parquet_schema(), wanted.map(|(index, _)| index));
        let group = footer.metadata().row_group(task.group);
        let leaves = (0..group.num_columns()).filter(|leaf| projection.leaf_included(*leaf));
        let chunks: Vec<_> = leaves.map(|leaf| group.column(leaf)).collect();
        let rows_left = group.num_rows();
        let ranges = chunks.iter().map(|chunk| chunk.byte_range());
        let ranges = ranges.map(|(start, length)| start..start.saturating_add(length));
        let on_disk = file.on_disk(file.decode(|| Ok::<Vec<_>, Error>(ranges.collect()))?)?;
        let batch_rows = memory::batch_rows(
            &file,
            &on_disk,
            &chunks,
            rows_left.unsigned_abs(),
            options.max_row_mib,
        )?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(on_disk, footer);
        let batches = builder
            .with_row_groups(vec![task.group])
            .with_projection(projection)
            .with_batch_size(batch_rows)
            .build();
        Ok(Self {
            options,
            id: task.file,
            batches: batches.map_err(|error| file.corrupt(error))?,
            file,
            schema,
            rows_left,
        })
    }

    fn conform(&self, batch: &RecordBatch) -> Result<Step> {
        let blame = |message: String| Error::data(message).at(Place::file(&self.file.path));
        let mut arrays = Vec::new();
        for field in self.schema.fields() {
            let (name, own) = (
                field.name(),
                batch
                    .schema_ref()
                    .fields()
                    .iter()
                    .zip(batch.columns())
                    .find(|(own, _)| same_name(own.name(), field.name())),
            );
            let Some((own, array)) = own else {
                arrays.push(self.options.files.fill(&self.id, field, batch.num_rows())?);
                continue;
            };
            if self.options.files.is_required(name) && array.logical_null_count() > 0 {
                return Err(blame(format!("the column `{name}` is NOT NULL, but holds a NULL")));
            }
            match cast_exactly(array, field.data_type()) {
                Some(array) => arrays.push(array),
                None if is_zoned_nanos(own)
                    && Column::find(&self.options.declared, name).is_none() =>
                {
                    return Ok(Step::Misfit);
                }
                None => {
                    return Err(blame(format!(
                        "the column `{name}` holds a value that a {} cannot",
                        ColumnType::of(field.data_type())
                    )));
                }
            }
        }
        Ok(Step::Batch(RecordBatch::try_new(self.schema.clone(), arrays)?))
    }
}

impl SplitReader for GroupReader {
    fn next(&mut self) -> Result<Step> {
        match self.file.decode(|| self.batches.next().transpose())? {
            Some(batch) => {
                self.rows_left -= batch.num_rows() as i64;
                self.conform(&batch)
            }
            None if self.rows_left == 0 => Ok(Step::End(Json::Null)),
            None => Err(self.file.corrupt("it does not have the rows that its footer counts")),
        }
    }
}
