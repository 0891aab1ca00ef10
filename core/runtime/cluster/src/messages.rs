//! What the driver tells its tasks, and what they report. Both sides are of one version.

mod schema;
mod staging;

use loadline_bridge::{Assumptions, Consensus};
use loadline_engine::{
    AlteredColumn, Ending, MissingRows, Question, Recipe, ReturnedRows, Target, Write, Written,
};
use loadline_model::destination::{self, Action, Fragment};
use loadline_model::{
    Error, ErrorKind, Filter, Finish, Json, Params, Rename, ScanPlan, ScanRequest, Split, TableName,
};
use loadline_plan::{MaskKey, Shape};
use loadline_state::StreamId;
use loadline_workbench::shares::{Dealt, Layout, Route, Survey};
use serde::{Deserialize, Serialize};

pub(crate) use self::schema::PortableSchema;
pub(crate) use self::staging::{OwnedLabel, OwnedStaging};

/// What every task of a run must know.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The name and the version of each of the driver's connectors.
    pub(crate) connectors: Vec<(String, String)>,
    /// As the user named it.
    pub(crate) destination: String,
    pub(crate) memory_limit: Option<String>,
    pub(crate) is_strict: bool,
}

/// What the tasks of one job do. Each says which report it gives.
#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    /// Plans and reads a source that only one process can, and sends all its rows on: [`Spooled`].
    Spool { connector: String, params: Params, request: Box<ScanRequest> },
    /// Reads splits, and sends each row to its share: [`DealtSplits`].
    Deal { rows: Box<DealtRows>, layout: Layout, share_count: u32 },
    /// Reads fragments, and sends each stored row to its share: nothing.
    Gather { tables: Vec<StoredRows>, share_count: u32 },
    /// Stages and writes rows, and sends its edits of stored rows to their fragments: [`Applied`].
    Write(Box<Writing>),
    /// Makes those edits: a patch.
    Rewrite { tables: Vec<StoredRows> },
    /// Changes stored rows one by one, where they lie: [`Applied`].
    Amend { table: TableName, outline: Json, amendment: Amendment, assumptions: Assumptions },
}

/// One task's part of the work.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) number: u32,
    pub(crate) splits: Vec<Split>,
    /// Which of the work's tables the fragments are of.
    pub(crate) table: usize,
    pub(crate) fragments: Vec<Fragment>,
}

/// How a scan's rows are read.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) recipe: Recipe,
    pub(crate) schema: PortableSchema,
}

/// How a load's rows are staged.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Load {
    pub(crate) reading: Reading,
    pub(crate) staging: OwnedStaging,
    pub(crate) filter: Filter,
    pub(crate) questions: Vec<Question>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum DealtRows {
    Load(Box<Load>),
    /// Those of the scan that confirms the source's keys.
    Keys(Box<Reading>, Shape),
}

/// A table that shares write, and which of its rows they are given.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredRows {
    pub(crate) table: TableName,
    pub(crate) outline: Json,
    /// Every row that passes this is given to one share.
    pub(crate) scope: Filter,
    pub(crate) route: Route,
    pub(crate) has_rows: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Writing {
    pub(crate) load: Load,
    /// Whether the rows have been dealt. If not, each task reads its splits.
    pub(crate) is_dealt: bool,
    /// Items whose stored hashes every share must replace, even one that has none of their rows.
    pub(crate) reread_items: Vec<String>,
    pub(crate) confirmation: Option<Confirmation>,
    /// `None` to stop after the confirmation.
    pub(crate) write: Option<Write>,
    pub(crate) tables: Vec<StoredRows>,
    pub(crate) assumptions: Assumptions,
}

/// How the stored keys that were not staged are set against the source's.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Confirmation {
    pub(crate) missing: MissingRows,
    pub(crate) keys: Reading,
    pub(crate) returned: Option<ReturnedRows>,
}

/// The workbench's calls that need no staged rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Amendment {
    Forget {
        stream: StreamId,
        ids: Option<Vec<String>>,
    },
    Rename {
        stream: StreamId,
        renames: Vec<Rename>,
        column: Option<String>,
        label: Option<OwnedLabel>,
    },
    Alter {
        target: Target,
        columns: Vec<AlteredColumn>,
        label: Option<OwnedLabel>,
        key: MaskKey,
    },
}

/// How a task ended. The scheduler reads `rows`, `retry` and `stops`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report<T> {
    pub(crate) task: u32,
    /// How many it has read from the source.
    pub(crate) rows: u64,
    /// Set if another try may succeed.
    pub(crate) retry: Option<Error>,
    /// Whether the job's other tasks need not run.
    pub(crate) stops: bool,
    /// The sums of the hashes of the frames that it has sent and received.
    pub(crate) sent: u64,
    pub(crate) received: u64,
    pub(crate) outcome: Result<T, Stop>,
}

/// Why a job did not reach its end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Stop {
    /// The source's rows could not all be read.
    Scan(Ending),
    Failed(Error),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Spooled {
    pub(crate) plan: ScanPlan,
    pub(crate) schema: PortableSchema,
    pub(crate) finish: Finish,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DealtSplits {
    pub(crate) ending: Ending,
    /// The rows are dealt some at a time.
    pub(crate) portions: Vec<Dealt>,
}

/// The report of work that may depend on the other tasks' rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Applied {
    pub(crate) consensus: Consensus,
    /// Whether it asked for stored rows that were not gathered.
    pub(crate) lacks_stored_rows: bool,
    /// An error counts only if the task went by the right assumptions.
    pub(crate) result: Result<Worked, Error>,
    pub(crate) changes: Vec<Changes>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Worked {
    /// Set if the task has read splits.
    pub(crate) ending: Option<Ending>,
    pub(crate) survey: Survey,
    /// The least cursor of the rows that have returned.
    pub(crate) least_returned: Option<String>,
    pub(crate) written: Written,
    /// The gathering tasks whose fragments it has sent edits to.
    pub(crate) edited: Vec<u32>,
}

/// What one task has done to one table.
#[derive(Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) table: TableName,
    pub(crate) writes: Vec<Definition>,
    /// With the columns that rows are looked up by.
    pub(crate) note: Option<(String, Vec<String>)>,
    /// `None` if there were no writes.
    pub(crate) patch: Option<Json>,
}

/// A write to a destination, without its table and its rows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) action: Action,
    schema: PortableSchema,
    retyped: Vec<String>,
    dropped: Vec<String>,
    is_verbatim: bool,
    partition: Vec<String>,
}

impl Definition {
    pub(crate) fn of(write: &destination::Write) -> Self {
        let destination::Write { action, schema, retyped, dropped, is_verbatim, partition, .. } =
            write.clone();
        Self { action, schema: PortableSchema(schema), retyped, dropped, is_verbatim, partition }
    }

    pub(crate) fn for_table(&self, table: &TableName) -> destination::Write {
        let Self { action, schema, retyped, dropped, is_verbatim, partition } = self.clone();
        let mut write = destination::Write::new(table.clone(), action, schema.0);
        write.retyped = retyped;
        write.dropped = dropped;
        write.is_verbatim = is_verbatim;
        write.partition = partition;
        write
    }
}

/// Whether the same task could succeed elsewhere or later. A fault in the data or the settings would
/// only be met again, and its message may show a value that does not belong in a scheduler's log.
pub(crate) fn may_pass(error: &Error) -> bool {
    !matches!(error.kind, ErrorKind::Data | ErrorKind::Configuration) && !error.was_retried
}

impl Stop {
    pub(crate) fn error(&self) -> Option<&Error> {
        match self {
            Self::Scan(Ending::Failed(error)) | Self::Failed(error) => Some(error),
            Self::Scan(_) => None,
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// For work that reads no source.
impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        stop.error().cloned().unwrap_or_else(|| Self::internal("a scan has stopped"))
    }
}

/// Stands in a split's data for rows that a [`Work::Spool`] has sent.
#[derive(Serialize, Deserialize)]
pub(crate) struct SpooledSplit {
    #[serde(rename = "_loadline_spool")]
    pub(crate) frames: Sent,
    pub(crate) split: usize,
}

impl SpooledSplit {
    pub(crate) fn of(split: &Split) -> Option<Self> {
        Self::deserialize(&split.data).ok()
    }
}

/// The frames that one job has sent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) job: u64,
    /// The sum of their hashes.
    pub(crate) digest: u64,
}
