//! Runs a [`Plan`](loadline_plan::Plan) against a [`Destination`].
//!
//! [`prepare`] checks a plan against its connectors, [`Journal::recover`] brings the state up to
//! date, and [`run`] takes the steps in turn. The life of one load is in `load.rs`.
//! Nothing here knows DuckDB, the plugin ABI or the terminal.

mod backlog;
mod checks;
mod columns;
mod definition;
mod deletes;
mod destination;
mod export;
mod external;
mod feed;
mod follow;
mod items;
mod journal;
mod load;
mod nulls;
mod options;
mod overlap;
mod parameters;
mod prepare;
mod rejects;
mod report;
mod reset;
mod resume;
mod retry;
mod run;
mod scan;
mod start;
mod survey;
mod transform;
mod watermark;
mod window;
mod write;

pub use columns::schema_changed;
pub use destination::{
    Analysis, Clears, Destination, DoublingGuard, EditTracking, Input, Ledger, LedgerUpdate,
    Missing, Overlap, Reconciliation, Relabelling, Returns, Rows, Staged, Target, Transaction,
    Write, Written,
};
pub use external::{QueryInputs, Tail};
pub use feed::{Chunk, Feed};
pub use follow::Follower;
pub use journal::Journal;
pub use options::{Backfill, Observer, RunOptions};
pub use parameters::{unknown_in_plan, unknown_parameters};
pub use prepare::{Connectors, Prepared, check, prepare};
pub use report::{LoadReport, RunReport, Status, StepReport, WatermarkChange};
pub use reset::{Reset, reset};
pub use run::run;
pub use window::next_filter;
