//! The contract of a connector that stores targets.
//!
//! A destination describes, reads, writes and commits tables. It does not know what a merge is: the
//! host reads the stored rows that a load concerns, works out the changes, and sends those. Receipts,
//! ledgers and rejects are tables too, in the schema [`TableName::RESERVED_SCHEMA`].
//!
//! Names of tables and columns ignore ASCII case. One that cannot be held is an error, and is never
//! shortened.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use serde::{Deserialize, Serialize};

use crate::{Cancellation, Error, Filter, Json, Result, TableName};

/// The name of a text column that tells stored rows apart. An id need only last for its transaction,
/// and until its row is written.
pub const ROW_ID: &str = "_loadline_row";

/// Keys in the metadata of a field.
pub mod metadata {
    /// From a source: the column's type there, as `connector:type`. The host hands it to the
    /// destination, so that the same kind of database can restore the type.
    pub const SOURCE_TYPE: &str = "loadline:source_type";
    /// To and from a destination: a text column holds JSON. The value is `text` if that must come
    /// back as it was written, and `value` if spacing and the order of keys may change.
    pub const JSON: &str = "loadline:json";
    /// From a destination: the column's type in its own words. When that changes, the host forgets
    /// what it has noted of the column.
    pub const DECLARED: &str = "loadline:declared";
    /// From a destination: the column takes a text in several spellings, and gives it back in one.
    /// See [`Transaction::respell`](super::Transaction::respell).
    pub const RESPELLS: &str = "loadline:respells";
    /// From a destination: the column is computed, and cannot be written.
    pub const GENERATED: &str = "loadline:generated";
}

/// A configured place to store tables.
pub trait Destination: Send + Sync {
    /// Names the place, with no secret in it. Opens no connection.
    fn identity(&self) -> Result<String>;

    /// What it holds exactly, besides text. The host sends any other type as a wider one or as text,
    /// and restores it on reading.
    fn holds(&self) -> Result<Vec<Kind>>;

    /// Where it differs from a plain database.
    fn features(&self) -> Result<Vec<Feature>> {
        Ok(Vec::new())
    }

    /// Begins a transaction that may write these tables and those of the reserved schema. With no
    /// tables it only reads, creates nothing, and sees one moment.
    ///
    /// Of two transactions that name one table, the later must wait until the earlier has ended, or
    /// else only one may commit and the other gets [`CommitOutcome::Conflict`].
    fn begin(&self, tables: &[TableName], cancel: Cancellation) -> Result<Box<dyn Transaction>>;

    /// Opens a place that several threads can fill with rows for a table before any transaction
    /// begins. With `None`, the host holds them until then.
    fn stage(
        &self,
        _table: &TableName,
        _schema: SchemaRef,
        _cancel: Cancellation,
    ) -> Result<Option<Box<dyn Stage>>> {
        Ok(None)
    }

    /// Tidies a table's files and changes no row, even while a load runs. It is asked only of a
    /// destination with [`Feature::Maintenance`].
    fn maintain(
        &self,
        _table: &TableName,
        _maintenance: Maintenance,
        _cancel: Cancellation,
    ) -> Result<Maintained> {
        Err(Error::internal("the destination has no maintenance"))
    }

    /// Opens a branch of a transaction that another process holds. It sees one table, as an
    /// [outline](Transaction::outline) has it, with only the rows of these fragments. It commits
    /// nothing, and ends in a [patch](Transaction::patch).
    ///
    /// Branches on the same list of fragments must give each row the same id.
    fn branch(
        &self,
        _outline: &Json,
        _fragments: &[Fragment],
        _cancel: Cancellation,
    ) -> Result<Box<dyn Transaction>> {
        Err(has_no_branches())
    }

    /// Removes what was written for patches that will never be applied.
    fn discard(&self, _patches: &[Json]) -> Result<()> {
        Err(has_no_branches())
    }
}

/// A way in which a destination differs from a plain database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// It divides a table by the columns of [`Write::partition`].
    Partitions,
    /// A transaction can name only one table, and a reader sees each table at a moment of its own.
    /// Rows of the reserved schema are changed only together with the table that they were added with.
    CommitPerTable,
    /// Others see each commit as a version of the table, so a run that changes nothing makes none.
    Versions,
    /// It has [`Destination::maintain`].
    Maintenance,
    /// It has [`Transaction::rename`] and [`Transaction::remove`], so a first load can keep its progress.
    Rename,
    /// It has [`Destination::branch`] and all that goes with it, so a cluster can write it.
    Branches,
    /// One that a later version has added.
    #[serde(other)]
    Unknown,
}

/// A way to tidy a table that is made of files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Maintenance {
    /// Joins its small files.
    Compact,
    /// Removes the files that it no longer uses.
    Vacuum {
        /// How long a file is kept after its last use, for readers of older versions.
        keep_seconds: u64,
    },
}

/// What a [`Maintenance`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Maintained {
    /// The files that have left the table, or the store.
    pub files_removed: u64,
    /// Those that have taken their place.
    pub files_added: u64,
    /// The size of the removed ones.
    pub bytes_removed: u64,
}

/// Changes that appear together, or never. It sees its own writes, and dropping it undoes them.
/// After an error the host only drops it.
pub trait Transaction: Send {
    /// Every table that a query may read.
    fn tables(&mut self) -> Result<Vec<TableName>>;

    /// The table of that name, if there is one.
    fn describe(&mut self, table: &TableName) -> Result<Option<Table>>;

    /// Gives `deliver` every row that is asked for, once. It may give others too.
    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()>;

    /// Changes a table's rows. First it creates the table, or the columns, that the rows need.
    /// A value that cannot be held exactly is an error.
    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()>;

    /// Keeps the host's note on a table, which must go when the table is dropped. The host will
    /// look rows up by the columns of `key`, if there are any.
    fn annotate(&mut self, table: &TableName, note: &str, key: &[String]) -> Result<()>;

    /// Texts for one column as they would be read back as text, in the same order. It is asked only of
    /// a column with [`metadata::RESPELLS`], so that a row which is read again equals its copy.
    fn respell(&mut self, _table: &TableName, values: RecordBatch) -> Result<RecordBatch> {
        Ok(values)
    }

    /// Gives a table a name that none has, in the same schema. The host then writes its note again.
    /// Under [`Feature::CommitPerTable`], the transaction has named only `to`.
    fn rename(&mut self, _from: &TableName, _to: &TableName) -> Result<()> {
        Err(Error::internal("the destination cannot rename a table"))
    }

    /// Drops a table that exists.
    fn remove(&mut self, _table: &TableName) -> Result<()> {
        Err(Error::internal("the destination cannot remove a table"))
    }

    /// What a [branch](Destination::branch) must know of a table that this transaction may write,
    /// and that need not exist. It holds no secret.
    fn outline(&mut self, _table: &TableName) -> Result<Json> {
        Err(has_no_branches())
    }

    /// Parts of such a table that between them hold each row that passes a filter, once.
    fn fragments(&mut self, _table: &TableName, _filter: &Filter) -> Result<Vec<Fragment>> {
        Err(has_no_branches())
    }

    /// Ends a branch, and describes what it has done to the rows. What it wrote stays in place,
    /// where no reader sees it.
    fn patch(&mut self) -> Result<Json> {
        Err(has_no_branches())
    }

    /// Takes on the patches of a table's branches, no two of which had the same fragment. The host
    /// has first repeated their writes with no rows, so the table has its columns.
    fn apply(&mut self, _table: &TableName, _patches: &[Json]) -> Result<()> {
        Err(has_no_branches())
    }

    /// Makes the changes durable. An `Err` means that nothing was committed.
    fn commit(self: Box<Self>) -> Result<CommitOutcome>;
}

fn has_no_branches() -> Error {
    Error::internal("the destination has no branches")
}

/// A part of a stored table that another process can read and change, such as one file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fragment {
    /// The destination's own description of it, with no secret.
    pub data: Json,
    /// Its size as it is stored.
    pub bytes: u64,
}

impl Fragment {
    /// A part that `data` describes.
    pub fn new(data: Json, bytes: u64) -> Self {
        Self { data, bytes }
    }
}

/// Takes the batches of a read.
pub type Deliver<'a> = dyn FnMut(RecordBatch) -> Result<()> + 'a;

/// The batches of a write.
pub type Rows<'a> = dyn Iterator<Item = Result<RecordBatch>> + 'a;

/// Rows that no reader sees until a [`Write`] names them. Dropping it discards what is left.
pub trait Stage: Send + Sync {
    /// Takes a batch. Called from several threads at once.
    fn write(&self, batch: RecordBatch) -> Result<()>;

    /// Ends the writing, and gives the name for [`Write::stage`].
    fn finish(&self) -> Result<String>;
}

/// Values that a destination may hold, each with the Arrow type in which they travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// `Boolean`.
    Boolean,
    /// `Int16`.
    Int16,
    /// `Int32`.
    Int32,
    /// `Int64`.
    Int64,
    /// `Float32` and `Float64`, with NaN, the infinities and `-0.0`.
    Float,
    /// `Decimal128`.
    Decimal,
    /// Numbers of any length, as `Utf8` with [`NUMBERS_AS_TEXT`](crate::NUMBERS_AS_TEXT).
    Number,
    /// `Utf8` with the character NUL in it. Without this, a row that has one is a bad row.
    Nul,
    /// `Binary`.
    Binary,
    /// `Date32`.
    Date,
    /// `Time64` in microseconds.
    Time,
    /// `Timestamp` in microseconds, with the zone `UTC` or none.
    Timestamp,
    /// `Interval(MonthDayNano)`, in whole microseconds.
    Interval,
    /// `FixedSizeBinary(16)`, with the extension name `arrow.uuid`.
    Uuid,
    /// `Utf8` with [`metadata::JSON`].
    Json,
    /// A `List` of text or of any other plain kind that it holds.
    List,
    /// A `Struct`, `Map` or `List`, to any depth, of text and of the other plain kinds that it holds.
    Nested,
    /// One that a later version has added.
    #[serde(other)]
    Unknown,
}

/// A table as it is stored.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Table {
    /// Its columns, each as text or as one of the [`Kind`]s.
    pub schema: SchemaRef,
    /// The last one given to [`Transaction::annotate`].
    pub note: Option<String>,
    /// Whether it has any row.
    pub has_rows: bool,
    /// Whether it can only be read.
    pub is_view: bool,
    /// The columns that divide it, under [`Feature::Partitions`].
    pub partition: Vec<String>,
}

impl Table {
    /// A table that can be written.
    pub fn new(schema: SchemaRef, note: Option<String>, has_rows: bool) -> Self {
        Self { schema, note, has_rows, is_view: false, partition: Vec::new() }
    }
}

/// Which stored rows are wanted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Read {
    /// The table, which exists.
    pub table: TableName,
    /// The schema of every batch. The first field may be [`ROW_ID`]. Each other has the type in
    /// which its column was described or last written, or is text.
    pub schema: SchemaRef,
    /// The rows pass this.
    pub filter: Filter,
    /// They also equal one of these rows in its columns. No two are equal, and none has a NULL.
    pub keys: Option<RecordBatch>,
}

impl Read {
    /// Those columns of every row.
    pub fn new(table: TableName, schema: SchemaRef) -> Self {
        Self { table, schema, filter: Filter::EVERYTHING, keys: None }
    }
}

/// One change to a table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Write {
    /// The table.
    pub table: TableName,
    /// What the rows do.
    pub action: Action,
    /// The schema of every batch. A column that it lacks keeps its value, or gets its default.
    pub schema: SchemaRef,
    /// Columns that change to the type that they have in the rows. Only a replacement has any, or
    /// an update of every row. Other columns keep their types, even if the rows have another.
    pub retyped: Vec<String>,
    /// Columns to remove. Only a replacement has any, or an insert of no rows.
    pub dropped: Vec<String>,
    /// The [`Stage`] that holds the rows of an insert or a replacement, in place of any batches.
    pub stage: Option<String>,
    /// Whether the host will know new rows by their values alone. If the destination changed one, as
    /// a trigger may, the row would be added again, so the write must fail.
    pub is_verbatim: bool,
    /// The columns that divide the table, which only a replacement changes. Rows that agree in them
    /// arrive together. It is empty without [`Feature::Partitions`].
    pub partition: Vec<String>,
}

impl Write {
    /// A write that retypes and drops no column.
    pub fn new(table: TableName, action: Action, schema: SchemaRef) -> Self {
        let (retyped, dropped, partition) = Default::default();
        Self { table, action, schema, retyped, dropped, partition, stage: None, is_verbatim: false }
    }
}

/// What the rows of a [`Write`] do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// They are added.
    Insert,
    /// Each gives its values to the row that its first column, [`ROW_ID`], names.
    Update,
    /// Each has only a [`ROW_ID`], and that row is removed.
    Delete,
    /// They take the place of all the table's rows.
    Replace,
}

/// How a commit ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitOutcome {
    /// It is durable, so a source may forget the rows.
    Done,
    /// Someone else got there first, and nothing was committed.
    Conflict,
    /// It may or may not have taken effect, as when a connection dies during a commit. The host
    /// then begins another transaction on the same tables, and looks.
    Unknown(Error),
}
