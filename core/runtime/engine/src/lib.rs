//! Runs a [`Plan`](loadline_plan::Plan) on a [`Workbench`], into a [`Destination`].
//!
//! This crate is internal, and may change in any release. Programs use `loadline-api`.
//!
//! [`prepare`] checks a plan against its connectors, [`Journal::recover`] brings the state up to
//! date, and [`run_plan`] takes the steps in turn. The path of one load is in `load.rs`.
//! Nothing here knows DuckDB, the plugin ABI or the terminal.

mod capture;
mod checks;
mod clock;
mod connectors;
mod definition;
mod export;
mod external;
mod follow;
mod journal;
mod load;
mod options;
mod parameters;
mod ports;
mod prepare;
mod report;
mod reset;
mod retry;
mod run;
mod source;
mod step;
mod tables;
mod transform;
mod verification;

pub use connectors::Connectors;
pub use external::{QueryInputs, Tail};
pub use follow::Follower;
pub use journal::Journal;
pub use load::next_filter;
pub use loadline_model::destination::CommitOutcome;
pub use options::{Backfill, Observer, RunOptions};
pub use parameters::{unknown_in_plan, unknown_parameters};
pub use ports::alteration::{Alteration, AlteredColumn};
pub use ports::comparison::{Comparing, Differences, Leftovers};
pub use ports::destination::{
    Commit, Destination, Ledger, LedgerChange, Snapshot, StreamCommit, TableCommit, Target,
    Transaction,
};
pub use ports::feed::{Chunk, Ending, Feed, Recipe};
pub use ports::staging::{
    AddedColumns, ColumnRoles, EditTracking, Forecast, Label, OnTie, Placement, Rereading, Staging,
};
pub use ports::survey::{Answer, Question, Surveyed};
pub use ports::workbench::{
    Analysis, Backend, Condition, Input, ItemColumn, Queries, RawRows, ReturnedRows, Rows,
    ShapedRows, Workbench,
};
pub use ports::write::{
    ChangeWrite, DeletedRows, DoublingGuard, KeyedWrite, MissingRows, Overlap, Superseded, Winner,
    Write, Written,
};
pub use prepare::{Prepared, check, prepare};
pub use report::{LoadReport, RunReport, Status, StepReport, TableChoice, WatermarkChange};
pub use reset::{Reset, reset};
pub use retry::with_retries;
pub use run::run_plan;
pub use run::workers::Workers;
pub use source::columns::schema_changed;
pub use source::scan::feed_of_splits;
pub use tables::{Listings, find_tables};
pub use verification::{Example, Fault, Verification};
