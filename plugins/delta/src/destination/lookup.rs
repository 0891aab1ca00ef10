//! Finds the stored rows that the host asks for. Statistics rule out files and then row groups, and
//! within a group the other columns are decoded only for the rows whose keys match.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_row::{RowConverter, SortField};
use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::{Array, ArrayRef, RecordBatch, StringArray, new_null_array};
use loadline_sdk::arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use loadline_sdk::arrow_schema::{FieldRef, SchemaRef};
use loadline_sdk::destination::{Deliver, Fragment, ROW_ID, Read};
use loadline_sdk::{Bounds, Error, Filter, Result, Value, to_json};
use xxhash_rust::xxh3::xxh3_64;

use super::draft::{Draft, row_id};
use super::values::convert;
use crate::data::file::{DataFile, Group};
use crate::data::prune::Pruner;
use crate::data::stats::FileStats;
use crate::log::actions::Add;
use crate::parallel;
use crate::schema::TableSchema;

pub(super) fn read(draft: &Draft, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
    let schema = draft.schema.as_ref();
    let keys = read.keys.as_ref().map(|keys| Keys::new(schema, keys)).transpose()?;
    let lookup = Lookup { draft, read, keys, filter: Pruner::new(schema, &read.filter) };
    let mut files = Vec::from_iter(0..draft.files.len());
    if lookup.keys.is_some() || !read.filter.is_everything() {
        files.retain(|file| {
            let stats = FileStats::of(&draft.files[*file].add);
            lookup.may_match(&|column| stats.bounds(schema, column))
        });
    }
    let threads = draft.new_files.folder.requests_at_once().min(2 * parallel::cores());
    parallel::stream(&files, threads, |file, emit| lookup.read_file(*file, emit), deliver)
}

/// The files that may hold a row that passes, for other processes to read.
pub(super) fn fragments(draft: &Draft, filter: &Filter) -> Result<Vec<Fragment>> {
    let (pruner, mut fragments) = (Pruner::new(&draft.schema, filter), Vec::new());
    for file in &draft.files {
        if file.is_touched() {
            return Err(Error::internal("a file has changes that no branch would see"));
        }
        let stats = FileStats::of(&file.add);
        if pruner.may_match(&|column| stats.bounds(&draft.schema, column)) {
            let data = to_json(&Add { stats: None, ..file.add.clone() })?;
            fragments.push(Fragment::new(data, file.add.size));
        }
    }
    Ok(fragments)
}

struct Lookup<'a> {
    draft: &'a Draft,
    read: &'a Read,
    keys: Option<Keys<'a>>,
    filter: Pruner<'a>,
}

impl Lookup<'_> {
    fn may_match(&self, bounds: &dyn Fn(&StructField) -> Option<Bounds>) -> bool {
        self.filter.may_match(bounds)
            && self.keys.as_ref().is_none_or(|keys| keys.may_match(bounds))
    }

    fn read_file(&self, place: usize, emit: &mut Deliver<'_>) -> Result<()> {
        let (stored, fields) = (&self.draft.files[place], self.read.schema.fields());
        let file = self.draft.open(stored)?;
        let columns: Vec<_> = fields.iter().map(|it| self.draft.schema.column(it.name())).collect();
        let present: Vec<_> = columns.iter().copied().flatten().collect();
        for group in file.groups() {
            self.draft.new_files.cancellation.check()?;
            if !self.may_match(&|column| file.bounds(&group, column)) {
                continue;
            }
            let chosen = self.choose(&file, &group, stored.live_rows(&file, &group))?;
            let mut numbers = chosen.set_indices().map(|row| group.rows.start + row as u64);
            for batch in file.read(&group, &present, chosen.clone())? {
                let batch = batch?;
                let (rows, mut arrays) = (batch.num_rows(), batch.columns().iter());
                let array = |(field, column): (&FieldRef, &Option<_>)| match column
                    .and_then(|_| arrays.next())
                {
                    Some(array) => convert(array, field),
                    None if field.name() == ROW_ID => {
                        let ids: Vec<_> =
                            numbers.by_ref().take(rows).map(|row| row_id(place, row)).collect();
                        Ok(Arc::new(StringArray::from(ids)) as ArrayRef)
                    }
                    None => Ok(new_null_array(field.data_type(), rows)),
                };
                let arrays = fields.iter().zip(&columns).map(array).collect::<Result<_>>()?;
                emit(RecordBatch::try_new(self.read.schema.clone(), arrays)?)?;
            }
        }
        Ok(())
    }

    /// Those of the `live` rows that the host wants.
    fn choose(&self, file: &DataFile, group: &Group, live: BooleanBuffer) -> Result<BooleanBuffer> {
        let mut chosen = live;
        if let Some(keys) = &self.keys {
            chosen = narrow(file, group, &keys.columns, chosen, |batch| keys.find(batch))?;
        }
        if !self.filter.columns.is_empty() {
            chosen =
                narrow(file, group, &self.filter.columns, chosen, |it| Ok(self.filter.test(it)))?;
        }
        Ok(chosen)
    }
}

/// Those of the `chosen` rows that pass a test of these columns.
fn narrow(
    file: &DataFile,
    group: &Group,
    columns: &[&StructField],
    chosen: BooleanBuffer,
    test: impl Fn(&RecordBatch) -> Result<Vec<bool>>,
) -> Result<BooleanBuffer> {
    let mut passing = BooleanBufferBuilder::new(chosen.len());
    passing.append_n(chosen.len(), false);
    let mut rows = chosen.set_indices();
    for batch in file.read(group, columns, chosen.clone())? {
        for (_, row) in test(&batch?)?.into_iter().zip(&mut rows).filter(|(passes, _)| *passes) {
            passing.set_bit(row, true);
        }
    }
    Ok(passing.finish())
}

struct Keys<'a> {
    columns: Vec<&'a StructField>,
    schema: SchemaRef,
    converter: RowConverter,
    /// A collision only gives the host a row that it did not ask for, which is allowed.
    hashes: HashSet<u64>,
    /// Each column's values in order, unless its type has no order here.
    sorted: Vec<Option<Vec<Value>>>,
}

impl<'a> Keys<'a> {
    fn new(table: &'a TableSchema, keys: &RecordBatch) -> Result<Self> {
        let schema = keys.schema();
        let columns =
            schema.fields().iter().map(|it| table.column(it.name())).collect::<Option<_>>();
        let types = schema.fields().iter().map(|field| SortField::new(field.data_type().clone()));
        let converter = RowConverter::new(types.collect())?;
        let hashes = converter
            .convert_columns(keys.columns())?
            .iter()
            .map(|it| xxh3_64(it.data()))
            .collect();
        let sort = |array: &ArrayRef| {
            let ordered = |row| Value::at(array, row).filter(|it| !matches!(it, Value::Float(_)));
            let mut values = (0..array.len()).map(ordered).collect::<Option<Vec<_>>>()?;
            values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            Some(values)
        };
        Ok(Self {
            columns: columns.ok_or_else(|| Error::internal("a key's column is not the table's"))?,
            sorted: keys.columns().iter().map(sort).collect(),
            schema,
            converter,
            hashes,
        })
    }

    /// A bound of another kind than the keys compares with none of them, and so rules out nothing.
    fn may_match(&self, bounds: &dyn Fn(&StructField) -> Option<Bounds>) -> bool {
        self.columns.iter().zip(&self.sorted).all(|(column, values)| {
            let Some((values, bounds)) = values.as_ref().zip(bounds(column)) else { return true };
            let first =
                values.partition_point(|it| bounds.least.as_ref().is_some_and(|least| it < least));
            values
                .get(first)
                .is_some_and(|it| !bounds.greatest.is_some_and(|greatest| *it > greatest))
        })
    }

    fn find(&self, stored: &RecordBatch) -> Result<Vec<bool>> {
        let arrays = stored.columns().iter().zip(self.schema.fields());
        let arrays =
            arrays.map(|(array, field)| convert(array, field)).collect::<Result<Vec<_>>>()?;
        let rows = self.converter.convert_columns(&arrays)?;
        Ok(rows.iter().map(|row| self.hashes.contains(&xxh3_64(row.data()))).collect())
    }
}
