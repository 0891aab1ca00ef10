//! The contract of a connector that reads.
//!
//! One load calls [`Source::plan`], reads every split to its end, calls [`Scan::finish`], commits,
//! and calls [`Source::committed`]. An error at any step before the commit discards all of it.

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::parts::{Division, Portion};
use crate::{
    Cancellation, Column, Error, Filter, Footprint, Item, ItemPage, Json, Rename, Result, TimeZone,
};

/// A configured place to read rows from.
///
/// It must deliver every row that passes the request's filter. It may deliver more: the host
/// filters again, and removes what the target already holds.
pub trait Source: Send + Sync {
    /// Names the data, such as a path or a server and table, with no secret in it.
    /// When it changes, the host forgets the watermark and position and reads everything.
    fn identity(&self) -> Result<String>;

    /// Tests the connection, reading no rows.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it lists items, such as files. An incremental scan then gets those that are new or
    /// changed, and reads no others.
    fn has_items(&self) -> Result<bool> {
        Ok(false)
    }

    /// Lists items one page at a time. `page` is the last page's `next`.
    fn list_items(&self, _page: Option<&Json>) -> Result<ItemPage> {
        Ok(ItemPage::default())
    }

    /// Finds which of the `arrived` items hold what one of the `departed` items held, as a file
    /// does after a rename. An item that has changed is in both lists, with its earlier position.
    fn find_renames(&self, _departed: &[Item], _arrived: &[Item]) -> Result<Vec<Rename>> {
        Ok(Vec::new())
    }

    /// Whether this is the data that was loaded under another identity, as after a move.
    /// The host then keeps the stream's state.
    fn has_moved(&self, _earlier: &Footprint) -> Result<bool> {
        Ok(false)
    }

    /// Decides what to read.
    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)>;

    /// Opens one split of a plan with that plan's schema. Called from several threads at once.
    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>>;

    /// Says that rows up to this position are safe in the target. It may be said again.
    fn committed(&self, _position: &Json) -> Result<()> {
        Ok(())
    }
}

/// What the host wants read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ScanRequest {
    /// The rows wanted.
    pub filter: Filter,
    /// Whether a later load will carry on from this one.
    pub incremental: bool,
    /// The columns whose greatest values the host keeps.
    pub cursor: Vec<String>,
    /// The primary key's columns.
    pub key: Vec<String>,
    /// The only columns needed, if not all. A source may deliver others too.
    pub projection: Option<Vec<String>>,
    /// What the last committed scan gave as its position.
    pub position: Option<Json>,
    /// The stream's stored position, where the scan does not carry on from it, as in a repair. It
    /// may only tell how the stream has read its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused_position: Option<Json>,
    /// The new and changed items to read, for a source that lists them.
    pub items: Vec<Item>,
    /// Types already settled. A source that infers types starts from these.
    pub known_columns: Vec<Column>,
    /// The zone of values that have none.
    pub timezone: TimeZone,
    /// The stream's last [`Outcome::notes`]. They are an empty object if it has been loaded and has
    /// left none, and `None` only for a new stream or a full refresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Json>,
    /// Whether the target keeps rows that the stream loaded before. A source that guesses how to
    /// read its values must then guess as it did, or a row that is read again would differ.
    #[serde(skip_serializing_if = "is_false")]
    pub keeps_rows: bool,
    /// Whether the target has had no rows of the items beyond those that their positions cover.
    /// Only then may a split of an item be marked [`Split::is_new`].
    #[serde(skip_serializing_if = "is_false")]
    pub ledger_is_exact: bool,
    /// Whether the target needs nothing more of what the source held at `position`. A source that
    /// knows it has not changed since may then plan nothing, with no columns, and one that knows
    /// which rows were added may mark them [`Split::is_new`].
    #[serde(skip_serializing_if = "is_false")]
    pub is_caught_up: bool,
    /// Whether the host will look for the rows that have left the source.
    #[serde(skip_serializing_if = "is_false")]
    pub infers_deletes: bool,
    /// Columns that the user keeps out of the target. A source that leaves one unread must name it
    /// in [`ScanPlan::left_out`], or the host takes it to be misspelt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<String>,
    /// The host drops the rows that fail this, so a source may leave them unread, unless one may be
    /// the newer of two rows with one `key`. Unlike `filter`, it says nothing of how far the stream
    /// has got. A term whose value is of another kind than its column counts as true.
    #[serde(skip_serializing_if = "Filter::is_everything")]
    pub condition: Filter,
    /// Whether the host would keep an [`Outcome::version`].
    #[serde(skip_serializing_if = "is_false")]
    pub wants_version: bool,
    /// Set if the load can be made in [parts](crate::parts).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub portion: Option<Portion>,
    /// The columns that the column rules name. A source that finds its columns in a sample must
    /// look further for these, or the host takes them to be misspelt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    /// The columns that the rules exclude or mask. A source must not give their values in another.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
    /// Whether the filter reaches back by a `lookback`, which makes a warning of late rows needless.
    #[serde(skip_serializing_if = "is_false")]
    pub has_lookback: bool,
    /// How often the user would have a failed request tried again. See [`Error::retried`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u64>,
    /// Tells a slow `plan` or `finish` to stop.
    #[serde(skip)]
    pub cancellation: Cancellation,
}

impl Default for ScanRequest {
    fn default() -> Self {
        Self {
            filter: Filter::EVERYTHING,
            incremental: false,
            cursor: Vec::new(),
            key: Vec::new(),
            projection: None,
            position: None,
            unused_position: None,
            items: Vec::new(),
            known_columns: Vec::new(),
            timezone: TimeZone::UTC,
            notes: None,
            keeps_rows: false,
            ledger_is_exact: false,
            is_caught_up: false,
            infers_deletes: false,
            excluded: Vec::new(),
            condition: Filter::EVERYTHING,
            wants_version: false,
            portion: None,
            named: Vec::new(),
            hidden: Vec::new(),
            has_lookback: false,
            max_retries: None,
            cancellation: Cancellation::default(),
        }
    }
}

/// What a source will read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScanPlan {
    /// The schema of every batch. With no columns, it says that there is nothing to read yet.
    /// It has no form in JSON, and must travel beside the rest.
    #[serde(skip, default = "no_columns")]
    pub schema: SchemaRef,
    /// Parts that between them hold each row once, in the source's order.
    pub splits: Vec<Split>,
    /// A wider filter to use in place of the requested one, to catch rows that came late.
    pub effective_filter: Option<Filter>,
    /// Whether each row is its latest state, as in a database's snapshot. It then replaces a stored
    /// row even if that has a newer cursor, as it has when two updates commit out of order.
    pub is_current: bool,
    /// The column that holds the id of each row's item, if there is one.
    pub item_column: Option<String>,
    /// Changed items whose earlier rows are to go, found by `item_column`.
    pub replaced_items: Vec<String>,
    /// Set if the request's notes or position show that the data is not what was loaded. The host
    /// then plans again with no filter or position, and ignores this in that second plan.
    pub discontinuity: Option<Discontinuity>,
    /// Those of [`ScanRequest::excluded`] that the source has, and does not deliver.
    pub left_out: Vec<String>,
    /// The answer to a [`Portion::Whole`], if the rows are many and their key is unique.
    pub division: Option<Division>,
}

fn no_columns() -> SchemaRef {
    Schema::empty().into()
}

/// Why a source cannot carry on from the last load. Each holds a clause for the user's warning,
/// such as "the table was dropped and made again".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Discontinuity {
    /// It is the same data, built anew. A row that it lacks has been deleted.
    Rebuilt(String),
    /// It is other data under the same identity. A row that it lacks proves nothing.
    OtherData(String),
    /// It is the same data, but a setting that no parameter shows may now give other values.
    OtherSetting {
        /// As the user knows it.
        name: String,
        /// What the stored rows were read under.
        from: String,
        /// What it is now.
        to: String,
    },
}

impl ScanPlan {
    /// A plan that keeps to the requested filter.
    pub fn new(schema: SchemaRef, splits: Vec<Split>) -> Self {
        Self {
            schema,
            splits,
            effective_filter: None,
            is_current: false,
            item_column: None,
            replaced_items: Vec::new(),
            discontinuity: None,
            left_out: Vec::new(),
            division: None,
        }
    }
}

/// Fails unless a batch has the names and types of its plan's schema, in that order.
pub fn require_schema(batch: &RecordBatch, planned: &Schema) -> Result<()> {
    let (own, planned) = (batch.schema_ref().fields(), planned.fields());
    let is_same =
        |(a, b): (&FieldRef, &FieldRef)| a.name() == b.name() && a.data_type() == b.data_type();
    if own.len() == planned.len() && own.iter().zip(planned).all(is_same) {
        return Ok(());
    }
    let [own, planned] = [own, planned].map(|fields| {
        let spelled = fields.iter().map(|field| format!("{} {}", field.name(), field.data_type()));
        spelled.collect::<Vec<_>>().join(", ")
    });
    Err(Error::internal(format!("a batch has the schema ({own}), but its plan has ({planned})")))
}

/// A part of a scan. It is plain data with no secret in it, and with the source's parameters
/// it is enough for another process to read that part.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Split {
    /// The connector's own description of the part.
    pub data: Json,
    /// Roughly how large it is, for the progress bar and to tell a small source from a large one.
    pub bytes: Option<u64>,
    /// The id of the item that its rows come from, for a source that lists items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// Whether none of its rows has been loaded, so that one which equals a stored row is a twin
    /// and not overlap.
    #[serde(skip_serializing_if = "is_false")]
    pub is_new: bool,
    /// Whether a process must unpack its whole file to read it. A cluster then gives all of that
    /// file's splits to one task.
    #[serde(skip_serializing_if = "is_false")]
    pub is_packed: bool,
}

impl Split {
    /// A part that `data` describes.
    pub fn new(data: Json, bytes: Option<u64>) -> Self {
        Self { data, bytes, item: None, is_new: false, is_packed: false }
    }
}

/// Reads one split. The host cancels by dropping it.
pub trait SplitReader: Send {
    /// The next step, within about a second: answer [`Step::Pending`] rather than wait longer.
    fn next(&mut self) -> Result<Step>;
}

/// One step of reading a split.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// Rows, in the plan's schema.
    Batch(RecordBatch),
    /// Rows that could not be read.
    Rejected(Vec<RejectedRow>),
    /// The share of the split read so far, from 0 to 1.
    Progress(f64),
    /// Nothing yet; ask again.
    Pending,
    /// Every row of the split has been delivered. The report goes to [`Scan::finish`].
    End(Json),
    /// A value does not fit the plan's schema. The host stops reading, discards the rows,
    /// and expects [`Finish::Restart`].
    Misfit,
}

/// A row that could not be read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RejectedRow {
    /// Why, and where the row is.
    pub error: Error,
    /// The row as the source has it.
    pub raw: String,
}

impl RejectedRow {
    /// The row `raw`, rejected for that reason.
    pub fn new(error: Error, raw: impl Into<String>) -> Self {
        Self { error, raw: raw.into() }
    }
}

/// A planned read. It lives until the commit, so it can hold a snapshot.
pub trait Scan: Send {
    /// Concludes from the splits' reports, in the plan's order. After a misfit there are none.
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish>;
}

/// How a scan ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The rows may be committed.
    Done(Outcome),
    /// Discard the rows, and plan again.
    Restart {
        /// The next request's `known_columns`.
        columns: Vec<Column>,
        /// What did not fit, for the user to read if the new types cannot be loaded.
        reason: String,
    },
}

/// What a complete scan leaves behind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Outcome {
    /// The connector's own data, committed with the rows and handed to the next scan.
    /// `None` keeps the one that the request had.
    pub position: Option<Json>,
    /// What the connector must remember of the stream, such as how it has read the values. Unlike
    /// a position, notes outlive a reset or a fallback, and a full load has them too.
    /// `None` keeps those that the request had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Json>,
    /// The items that were read whole.
    pub items_consumed: Vec<Item>,
    /// For the user to read.
    pub warnings: Vec<String>,
    /// The source has lost rows since the last scan, so a row equal to a loaded one may be new.
    pub shrank: bool,
    /// Set if every row of the scan was new, to the number that the filter let it leave unread.
    /// The host then warns of all the rows that fell below the watermark.
    pub new_rows_unread: Option<u64>,
    /// An incremental load should commit and scan again at once. What is left must not lie
    /// below the cursor values delivered so far.
    pub more: bool,
    /// The [`FoundTable::version`](crate::FoundTable::version) of exactly the data that was scanned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// A scan with nothing to conclude: its outcome is known from the start.
impl Scan for Outcome {
    fn finish(&mut self, _reports: Vec<Json>) -> Result<Finish> {
        Ok(Finish::Done(self.clone()))
    }
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
