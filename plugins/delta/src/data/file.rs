//! Reads a data file as rows of its table, whose columns may have changed since it was written.

use std::ops::Range;
use std::sync::Arc;

use arrow_select::take::take;
use bytes::Bytes;
use delta_kernel::schema::StructField;
use delta_kernel::table_features::ColumnMappingMode;
use loadline_sdk::arrow_array::{
    Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, make_array, new_null_array,
};
use loadline_sdk::arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use loadline_sdk::arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use loadline_sdk::{Bounds, Error, Result, cast_exactly, same_name};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, ProjectionMask};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};

use super::chunks::{Chunks, StoredFile};
use super::{partition, stats};
use crate::folder::Folder;
use crate::log::actions::{Add, name_in};
use crate::log::snapshot::deleted_rows;
use crate::schema::{TableSchema, arrow_field, stored_field};

/// This much of a file's end nearly always holds its footer, and holds all of a small file.
const TAIL_BYTES: u64 = 128 << 10;
const MAX_BATCH_ROWS: u64 = 8192;
const MAX_BATCH_BYTES: u64 = 8 << 20;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(crate) struct DataFile {
    stored: StoredFile,
    add: Add,
    schema: Arc<TableSchema>,
    footer: ArrowReaderMetadata,
    /// By its deletion vector, in order.
    deleted: Vec<u64>,
}

/// One row group.
#[derive(Clone)]
pub(crate) struct Group {
    place: usize,
    /// The numbers of its rows in the file.
    pub(crate) rows: Range<u64>,
}

/// Where a column's values come from.
enum Origin {
    /// That root column of the file, which is first given the type of this field.
    Stored(usize, Field),
    /// One value for all rows.
    Partition(ArrayRef),
    /// The column was added later.
    Absent,
}

impl DataFile {
    pub(crate) fn open(table: &Folder, schema: &Arc<TableSchema>, add: &Add) -> Result<Self> {
        let (name, size) = (name_in(table, &add.path)?, add.size);
        let mut stored = StoredFile { folder: table.clone(), name, size, tail: Bytes::new() };
        stored.tail = stored.read(size.saturating_sub(TAIL_BYTES)..size)?;
        let mut reader = ParquetMetaDataReader::new();
        let parsed = match reader.try_parse_sized(&stored.tail, size) {
            Err(ParquetError::NeedMoreData(bytes)) => {
                reader.try_parse_sized(&stored.read(size.saturating_sub(bytes as u64)..size)?, size)
            }
            parsed => parsed,
        };
        let footer = parsed.and_then(|()| arrow_footer(reader)).map_err(|it| stored.corrupt(it))?;
        let deleted = add.deletion_vector.as_ref().map(|vector| deleted_rows(table, vector));
        let deleted = deleted.transpose()?.unwrap_or_default();
        Ok(Self { stored, add: add.clone(), schema: schema.clone(), footer, deleted })
    }

    pub(crate) fn groups(&self) -> Vec<Group> {
        let mut end = 0;
        let groups = self.footer.metadata().row_groups().iter().enumerate();
        groups
            .map(|(place, group)| {
                let start = end;
                end += group.num_rows().unsigned_abs();
                Group { place, rows: start..end }
            })
            .collect()
    }

    /// Which of a group's rows are neither deleted, nor among these `others` of the file.
    pub(crate) fn live_rows(
        &self,
        group: &Group,
        others: impl Iterator<Item = u64>,
    ) -> BooleanBuffer {
        let Range { start, end } = group.rows;
        let mut live = BooleanBufferBuilder::new((end - start) as usize);
        live.append_n((end - start) as usize, true);
        let own = &self.deleted[self.deleted.partition_point(|row| *row < start)..];
        for row in own.iter().copied().take_while(|row| *row < end).chain(others) {
            live.set_bit((row - start) as usize, false);
        }
        live.finish()
    }

    pub(crate) fn bounds(&self, group: &Group, column: &StructField) -> Option<Bounds> {
        let Origin::Stored(root, wanted) = self.origin(column).ok()? else { return None };
        let (footer, schema) = (self.footer.metadata(), self.footer.schema());
        let name = schema.field(root).name();
        stats::of_row_group(footer, schema, footer.row_group(group.place), name, &wanted)
    }

    fn origin(&self, column: &StructField) -> Result<Origin> {
        if self.schema.is_partition(column.name()) {
            return partition::value(&self.schema, &self.add, column).map(Origin::Partition);
        }
        let wanted = stored_field(column, self.schema.mapping)?;
        let fields = self.footer.schema().fields();
        let id = |field: &FieldRef| field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok();
        let root = match self.schema.mapping {
            ColumnMappingMode::Id if fields.iter().any(|field| id(field).is_some()) => {
                fields.iter().position(|field| id(field) == column.column_mapping_id())
            }
            _ => fields.iter().position(|field| same_name(field.name(), wanted.name())),
        };
        match root {
            Some(root)
                if wanted.data_type().is_nested()
                    && !same_name(fields[root].name(), wanted.name()) =>
            {
                Err(self
                    .stored
                    .corrupt(format!("it knows the fields of `{}` by number alone", column.name())))
            }
            Some(root) => Ok(Origin::Stored(root, wanted)),
            None => Ok(Origin::Absent),
        }
    }

    /// These columns of the `chosen` rows of a group.
    pub(crate) fn read(
        &self,
        group: &Group,
        columns: &[&StructField],
        chosen: BooleanBuffer,
    ) -> Result<Batches> {
        let mut rows_left = chosen.count_set_bits();
        if rows_left == 0 {
            return Ok(Box::new(std::iter::empty()));
        }
        let origins = columns.iter().map(|it| self.origin(it)).collect::<Result<Vec<_>>>()?;
        let fields = columns.iter().map(|it| arrow_field(it)).collect::<Result<Vec<_>>>()?;
        let stored_root =
            |it: &Origin| if let Origin::Stored(root, _) = it { Some(*root) } else { None };
        let mut roots: Vec<_> = origins.iter().filter_map(stored_root).collect();
        roots.sort_unstable();
        roots.dedup();

        let projection = ProjectionMask::roots(self.footer.parquet_schema(), roots.iter().copied());
        let leaves = self.footer.metadata().row_group(group.place).columns().iter().enumerate();
        let leaves: Vec<_> =
            leaves.filter(|it| projection.leaf_included(it.0)).map(|it| it.1).collect();
        let ranges = leaves.iter().map(|leaf| leaf.byte_range());
        let ranges = ranges.map(|(start, length)| start..start.saturating_add(length));
        let chunks = Chunks::open(&self.stored, ranges.collect())?;
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(chunks.clone(), self.footer.clone())
                .with_row_groups(vec![group.place])
                .with_projection(projection)
                .with_batch_size(batch_rows(&leaves, chosen.len()));
        if rows_left < chosen.len() {
            builder = builder.with_row_selection(RowSelection::from_filters(&[chosen.into()]));
        }
        let mut decoder = builder.build().map_err(|error| chunks.explain(error))?;

        let schema = Arc::new(Schema::new(fields));
        Ok(Box::new(std::iter::from_fn(move || {
            let decoded = match decoder.next() {
                Some(Ok(batch)) if batch.num_rows() <= rows_left => batch,
                Some(Err(error)) => return Some(Err(chunks.explain(error))),
                None if rows_left == 0 => return None,
                _ => return Some(Err(chunks.explain("its footer counts other rows than it has"))),
            };
            rows_left -= decoded.num_rows();
            Some(assemble(&decoded, &roots, &origins, &schema).map_err(|it| chunks.explain(it)))
        })))
    }
}

/// The table's schema says what a file holds, so what its writer noted of Arrow's types is ignored.
fn arrow_footer(mut reader: ParquetMetaDataReader) -> Result<ArrowReaderMetadata, ParquetError> {
    let footer = Arc::new(reader.finish()?);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::try_new(footer.clone(), options.clone())?;
    if plain.parquet_schema().columns().iter().all(|it| it.physical_type() != Type::INT96) {
        return Ok(plain);
    }
    // Spark's oldest kind of timestamp would be read in nanoseconds, which wrap around after 2262.
    let fields: Vec<_> = plain.schema().fields().iter().map(in_microseconds).collect();
    ArrowReaderMetadata::try_new(footer, options.with_schema(Arc::new(Schema::new(fields))))
}

fn in_microseconds(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, None) => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        DataType::List(member) => DataType::List(in_microseconds(member)),
        DataType::Map(entries, sorted) => DataType::Map(in_microseconds(entries), *sorted),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(in_microseconds).collect())
        }
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn batch_rows(leaves: &[&ColumnChunkMetaData], rows: usize) -> usize {
    let bytes = leaves.iter().map(|leaf| {
        leaf.uncompressed_size().max(leaf.unencoded_byte_array_data_bytes().unwrap_or(0))
    });
    let row_bytes = bytes.map(|it| it.unsigned_abs() / rows as u64).fold(1, u64::saturating_add);
    (MAX_BATCH_BYTES / row_bytes).clamp(1, MAX_BATCH_ROWS) as usize
}

/// The `decoded` batch has the file's `roots`, in order.
fn assemble(
    decoded: &RecordBatch,
    roots: &[usize],
    origins: &[Origin],
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    let rows = decoded.num_rows();
    let column = |(origin, field): (&Origin, &FieldRef)| match origin {
        Origin::Stored(root, stored) => {
            let array = decoded.column(roots.partition_point(|it| it < root));
            let array = cast_exactly(array, stored.data_type()).ok_or_else(|| {
                Error::data(format!("its column `{}` does not have the table's type", field.name()))
            })?;
            renamed(array, field.data_type())
        }
        Origin::Partition(value) => Ok(take(value, &UInt32Array::from(vec![0; rows]), None)?),
        Origin::Absent => Ok(new_null_array(field.data_type(), rows)),
    };
    let columns = origins.iter().zip(schema.fields()).map(column).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// Gives the fields within an array the names that they have in a type of the same shape.
fn renamed(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let members = match to {
        _ if array.data_type() == to => return Ok(array),
        DataType::Struct(members) => &members[..],
        DataType::List(member) | DataType::Map(member, _) => std::slice::from_ref(member),
        _ => &[],
    };
    let data = array.to_data();
    let children = data.child_data().iter().zip(members);
    let children =
        children.map(|(it, to)| Ok(renamed(make_array(it.clone()), to.data_type())?.to_data()));
    let children = children.collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().data_type(to.clone()).child_data(children).build()?))
}
