//! The contract of a connector that reads a database's log of changes.
//!
//! One feed serves all the tables of a source, round by round. In each the host calls
//! [`ChangeFeed::describe`] and [`ChangeFeed::read`], loads each table that has news from its
//! [`Round`], commits the rows with their positions, and calls [`ChangeFeed::committed`].

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Cancellation, Json, Params, Result, Source, is_among};

/// A durable place in a source's log.
///
/// A round must hold whole transactions, and must bring every table to the same moment. Nothing
/// may be forgotten until [`Self::committed`] allows it, so the same positions can be read again.
pub trait ChangeFeed: Send + Sync {
    /// Says how each table's changes name their rows. The feed is to stop keeping the changes of any
    /// other table, and of one that has an obstacle.
    fn describe(&self, list: &TableList) -> Result<Vec<Described>>;

    /// Begins a round of some of those tables, and first sets up what the source needs for one.
    fn read(&self, request: &RoundRequest) -> Result<(RoundPlan, Box<dyn Round>)>;

    /// Says that the tables are safe at these positions, so the source may forget what lies before
    /// all of them. It may be said again.
    fn committed(&self, positions: &[Json]) -> Result<()>;

    /// Whether the source may have changed since the last round began. It should be cheap to tell.
    fn has_news(&self) -> Result<bool> {
        Ok(true)
    }

    /// Undoes what was set up in the source, and names each thing that it has removed.
    fn remove(&self, removal: Removal) -> Result<Vec<String>>;
}

/// The tables of one round. It holds the round's snapshot, if there is one, until it is dropped.
pub trait Round: Send + Sync {
    /// A source of a table's changes, by its place in the request. Its plan has the columns of a
    /// snapshot and then [`fields`], and its splits hold the changes in their order.
    fn changes(&self, table: usize) -> Result<Box<dyn Source>>;

    /// A source of all of a table's rows, as they are at the round's position.
    fn snapshot(&self, table: usize) -> Result<Box<dyn Source>>;
}

/// All the tables that a feed is for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TableList {
    /// The parameters that make a source of each.
    pub tables: Vec<Params>,
    /// Whether nothing in the source may be changed.
    pub only_looks: bool,
    /// Tells a slow look to stop.
    #[serde(skip)]
    pub cancellation: Cancellation,
}

/// What a feed says of a table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Described {
    /// The columns by which its changes name a row. They are unique after every change. With none,
    /// each update and delete comes with the whole of the earlier row.
    pub key: Vec<String>,
    /// Why its changes cannot be read, as a clause with the remedy.
    pub obstacle: Option<String>,
}

/// What the host wants of a round.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RoundRequest {
    /// At least one table. One may be there twice.
    pub tables: Vec<TableRequest>,
    /// Whether every table is to have a snapshot, even one whose changes can be read.
    pub wants_snapshots: bool,
    /// Whether nothing will be committed. The feed then sets nothing up.
    pub only_looks: bool,
    /// Tells a slow read to stop.
    #[serde(skip)]
    pub cancellation: Cancellation,
}

/// One table of a request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TableRequest {
    /// The parameters that make a source of it.
    pub params: Params,
    /// Its [`Described::key`]. If that has changed since, the read must fail as a transient error.
    pub key: Vec<String>,
    /// How far its target has got. `None` asks for a snapshot.
    pub position: Option<Json>,
    /// How much of each update the host needs.
    pub detail: Detail,
    /// The only columns whose values it has a use for, if not all.
    pub selected: Option<Vec<String>>,
    /// The columns whose values it has no use for.
    pub excluded: Vec<String>,
}

impl TableRequest {
    /// Whether the host has a use for that column's values.
    pub fn reads(&self, column: &str) -> bool {
        self.selected.as_ref().is_none_or(|it| is_among(column, it))
            && !is_among(column, &self.excluded)
    }
}

/// How much an update tells. Each includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Detail {
    /// It may leave out unchanged values, and name their columns in [`UNCHANGED`].
    #[default]
    ChangedValues,
    /// It has the whole new row.
    NewRow,
    /// It follows a [`Operation::Before`] with the whole earlier row. A delete has that row too.
    BothRows,
}

/// What a round holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RoundPlan {
    /// One for each table of the request.
    pub tables: Vec<TablePlan>,
    /// The source's clock at the round's end, which dates its snapshots.
    pub at: DateTime<Utc>,
    /// The [`COMMIT`] of its snapshots. No change that they lack has a lesser one.
    pub commit: i64,
    /// Whether changes that were committed before the feed's first round are left for another.
    pub more: bool,
    /// What the user knows the feed as in the source, such as a replication slot's name.
    pub label: String,
    /// How many bytes of log the source was keeping for the feed.
    pub retained_bytes: Option<u64>,
}

/// What a round holds of one table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TablePlan {
    /// What there is to load.
    pub news: News,
    /// The connector's own data, which says how far the target has got once that is loaded.
    pub position: Json,
}

impl TablePlan {
    /// That news, which leads to that position.
    pub fn new(news: News, position: Json) -> Self {
        Self { news, position }
    }
}

/// What has become of a table since its position.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// It has not changed.
    Nothing,
    /// [`Round::changes`] has what has changed.
    Changes,
    /// It needs [`Round::snapshot`].
    Snapshot {
        /// Why the log does not lead on from its position, as a clause, if it had one.
        reason: Option<String>,
    },
}

/// How much [`ChangeFeed::remove`] removes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    /// What this very object has made, since its first load has failed.
    Unused,
    /// All that was made under its name.
    All,
}

/// What a row of changes does. [`Self::name`] is its value in [`OPERATION`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// The row is new.
    Insert,
    /// The next row updates this one, which needs only its key. It may be left out if that stays.
    Before,
    /// The row as an update has left it.
    Update,
    /// The row is deleted. It needs only its key.
    Delete,
    /// Every row is deleted. It has no values.
    Truncate,
}

impl Operation {
    /// Every one.
    pub const ALL: [Self; 5] =
        [Self::Insert, Self::Before, Self::Update, Self::Delete, Self::Truncate];

    /// As a batch spells it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Before => "before",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Truncate => "truncate",
        }
    }
}

/// The column of each row's [`Operation`].
pub const OPERATION: &str = "_loadline_operation";
/// The place of its transaction in the log. A later one has a greater number.
pub const COMMIT: &str = "_loadline_commit";
/// Its place among the changes of its transaction, from 1.
pub const SEQUENCE: &str = "_loadline_sequence";
/// When its transaction committed.
pub const COMMITTED_AT: &str = "_loadline_committed_at";
/// The columns that an update has left as they were, and has NULL in. NULL if there are none.
pub const UNCHANGED: &str = "_loadline_unchanged";
/// The names of the [`fields`].
pub const COLUMNS: [&str; 5] = [OPERATION, COMMIT, SEQUENCE, COMMITTED_AT, UNCHANGED];

/// The columns that follow a table's own in a batch of changes.
pub fn fields() -> [FieldRef; 5] {
    let names = DataType::List(Arc::new(Field::new("item", DataType::Utf8, true)));
    [
        Field::new(OPERATION, DataType::Utf8, false),
        Field::new(COMMIT, DataType::Int64, false),
        Field::new(SEQUENCE, DataType::Int64, false),
        Field::new(
            COMMITTED_AT,
            DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            false,
        ),
        Field::new(UNCHANGED, names, true),
    ]
    .map(Arc::new)
}

/// The table's own columns, if the schema is one of changes.
pub fn own_fields(schema: &Schema) -> Option<&[FieldRef]> {
    schema.fields().strip_suffix(&fields())
}
