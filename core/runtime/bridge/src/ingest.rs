//! The table function through which DuckDB's own threads pull a feed's rows.

mod arrow;
mod vectors;

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use loadline_db::duckdb::core::{DataChunkHandle, LogicalTypeHandle};
use loadline_db::duckdb::vtab::{
    BindInfo, InitInfo, TableFunctionInfo, VTab, to_duckdb_logical_type_for_field,
};
use loadline_db::{Session, VECTOR_SIZE, Volume, translate};
use loadline_engine::{Chunk, Feed};
use loadline_model::{JSON_AS_TEXT, Result};

pub(crate) use self::arrow::{convert, storable_field};

/// A column that numbers the rows in the source's order.
pub const ORDINAL: &str = "_loadline_ordinal";

/// Rows that DuckDB's threads can pull. Each method is as that of a [`Feed`].
#[allow(missing_docs)]
pub trait Supply: Send + Sync {
    fn schema(&self) -> &SchemaRef;
    fn parallelism(&self) -> usize;
    fn next(&self, max_rows: usize) -> Result<Option<Chunk>>;
}

impl Supply for Feed {
    fn schema(&self) -> &SchemaRef {
        self.schema()
    }

    fn parallelism(&self) -> usize {
        self.parallelism()
    }

    fn next(&self, max_rows: usize) -> Result<Option<Chunk>> {
        self.next(max_rows)
    }
}

#[derive(Default)]
struct Reading {
    feed: Option<Arc<dyn Supply>>,
    volume: Volume,
}

type Slot = Arc<Mutex<Reading>>;

fn lock(slot: &Slot) -> MutexGuard<'_, Reading> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A registered table function, and the feed that it reads just now.
pub struct FeedTable {
    function: String,
    slot: Slot,
}

impl FeedTable {
    /// Adds the function to the session's database.
    pub fn register(session: &Session) -> Result<Self> {
        // A function belongs to the whole database and cannot be removed, so each has its own name.
        static REGISTERED: AtomicU64 = AtomicU64::new(0);
        let function = format!("_loadline_feed_{}", REGISTERED.fetch_add(1, Ordering::Relaxed));
        let slot = Slot::default();
        let connection = session.connection();
        connection
            .register_table_function_with_extra_info::<FeedFunction, _>(&function, &slot)
            .map_err(translate)?;
        Ok(Self { function, slot })
    }

    /// Gives `statement` a table expression of the feed's columns and [`ORDINAL`], to read once.
    pub fn with<T>(&self, feed: Arc<dyn Supply>, statement: impl FnOnce(&str) -> T) -> T {
        *lock(&self.slot) = Reading { feed: Some(feed), volume: Volume::default() };
        let result = statement(&format!("{}()", self.function));
        lock(&self.slot).feed = None;
        result
    }

    /// What was read of the last feed.
    pub fn volume(&self) -> Volume {
        lock(&self.slot).volume
    }
}

/// DuckDB's `JSON` is text under another name, so its vectors are filled as those of text are.
fn logical_type(field: &Field) -> Result<LogicalTypeHandle, Box<dyn Error>> {
    Ok(match field.data_type() {
        DataType::List(element) => LogicalTypeHandle::list(&logical_type(element)?),
        DataType::Struct(members) if !members.is_empty() => {
            let typed = members.iter().map(|it| Ok((it.name().as_str(), logical_type(it)?)));
            LogicalTypeHandle::struct_type(&typed.collect::<Result<Vec<_>, Box<dyn Error>>>()?)
        }
        data_type => {
            let mut own = to_duckdb_logical_type_for_field(field)?;
            if *data_type == DataType::Utf8 && field.metadata().contains_key(JSON_AS_TEXT) {
                own.set_alias("JSON");
            }
            own
        }
    })
}

struct FeedFunction;

struct Bound {
    feed: Arc<dyn Supply>,
    schema: SchemaRef,
    slot: Slot,
}

impl VTab for FeedFunction {
    type BindData = Bound;
    type InitData = ();

    fn bind(bind: &BindInfo) -> Result<Bound, Box<dyn Error>> {
        #[allow(unsafe_code)]
        // SAFETY: `register` gave a `Slot` as the extra info, and the catalog keeps it alive.
        let slot = unsafe { &*bind.get_extra_info::<Slot>() };
        let feed = lock(slot).feed.clone().ok_or("no load is running")?;
        let fields =
            feed.schema().fields().iter().map(|field| storable_field(field).with_nullable(true));
        let fields: Vec<_> = fields.chain([Field::new(ORDINAL, DataType::Int64, false)]).collect();
        for field in &fields {
            let column_type =
                logical_type(field).map_err(|error| format!("`{}`: {error}", field.name()))?;
            bind.add_result_column(field.name(), column_type);
        }
        Ok(Bound { feed, schema: Arc::new(Schema::new(fields)), slot: slot.clone() })
    }

    fn init(init: &InitInfo) -> Result<(), Box<dyn Error>> {
        #[allow(unsafe_code)]
        // SAFETY: `bind` returned a `Bound`, which DuckDB keeps until the statement ends.
        let bound = unsafe { &*init.get_bind_data::<Bound>() };
        init.set_max_threads(bound.feed.parallelism() as u64);
        Ok(())
    }

    fn func(
        func: &TableFunctionInfo<Self>,
        output: &mut DataChunkHandle,
    ) -> Result<(), Box<dyn Error>> {
        let Bound { feed, schema, slot } = func.get_bind_data();
        let Some(Chunk { batch, first_ordinal }) = feed.next(VECTOR_SIZE)? else {
            output.set_len(0);
            return Ok(());
        };
        let ordinals =
            Int64Array::from_iter_values(first_ordinal..first_ordinal + batch.num_rows() as i64);
        let arrays = batch.columns().iter().cloned().chain([Arc::new(ordinals) as ArrayRef]);
        let mut bytes = 0;
        for (column, (array, field)) in arrays.zip(schema.fields()).enumerate() {
            let array = convert(&array, field)?;
            bytes += array.to_data().get_slice_memory_size()?;
            #[allow(unsafe_code)]
            // SAFETY: `bind` typed this column by `field`, and `convert` gave the array that type.
            // No projection is pushed down, so DuckDB hands over every column, flat and in order.
            unsafe { vectors::fill(output, column, &array) }?;
        }
        let volume = &mut lock(slot).volume;
        volume.rows += batch.num_rows() as u64;
        volume.bytes += bytes as u64;
        output.set_len(batch.num_rows());
        Ok(())
    }
}
