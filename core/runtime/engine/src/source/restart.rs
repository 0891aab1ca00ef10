//! Starts a load again when it learns, midway, something that its earlier steps needed to know.

use loadline_model::{Cancellation, Column, Error, Filter, Json, Result, TableName};

use crate::ports::destination::{Destination, Transaction};

/// A connector that keeps asking for other types would otherwise never end.
const MAX_MISFITS: usize = 5;
/// Each conflict is another run's success, so only a faulty destination should reach this.
const MAX_CONFLICTS: usize = 100;
/// A slow load could lose to quick ones for ever, so after this many it takes its turn first.
const CONFLICTS_BEFORE_LOCKING: usize = 2;

/// Why a pass over a load's steps did not reach their end.
#[derive(Debug)]
pub(crate) enum Stop {
    Restart(Box<Restart>),
    Failed(Error),
}

/// A reason to undo the pass, and begin the next.
#[derive(Debug)]
pub(crate) enum Restart {
    /// A value did not fit its column, and the source asks for these types.
    Misfit { columns: Vec<Column>, reason: String },
    /// The source's plan shows that the load cannot simply carry on.
    Discovery(Discovery),
    /// Deleted rows have returned below the watermark, among these rows.
    ReachBack { columns: Vec<Column>, rows: Filter },
    /// Rows that went straight to the destination have turned out to repeat a key.
    RepeatedKeys,
    /// The stored rows have been brought under new column rules, in a commit of their own.
    Redefined,
    /// Another run has committed first.
    Conflict,
}

/// What only the source's plan can show. Each reason is a clause for the user's warning.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Discovery {
    /// The source is the same data, built anew.
    Rebuilt(String),
    /// The stored watermarks say nothing of this data.
    OtherData(String),
    /// A setting that shapes values has changed, though the definition does not show it.
    OtherSetting { name: String, from: Json, to: Json },
    /// The source has gained these columns, and has values in them for the stored rows.
    NewColumns(Vec<String>),
}

/// What the earlier passes have learnt.
#[derive(Debug, Clone, Default)]
pub(crate) struct Learnt {
    /// The types to read with.
    pub(crate) columns: Option<Vec<Column>>,
    pub(crate) discovery: Option<Discovery>,
    /// Rows below the watermark to read too.
    pub(crate) reach_back: Option<Filter>,
    /// Whether the source has several rows for one key.
    pub(crate) repeats_keys: bool,
    /// Whether to lock the target before looking at it.
    pub(crate) locks_first: bool,
}

impl Learnt {
    /// Keeps what a restart tells of the source.
    pub(crate) fn note(&mut self, restart: &Restart) {
        match restart {
            Restart::Misfit { columns, .. } => self.columns = Some(columns.clone()),
            Restart::Discovery(discovery) => self.discovery = Some(discovery.clone()),
            Restart::ReachBack { columns, rows } => {
                self.columns = Some(columns.clone());
                self.reach_back = Some(rows.clone());
            }
            Restart::RepeatedKeys => self.repeats_keys = true,
            Restart::Redefined | Restart::Conflict => {}
        }
    }

    /// The pass's transaction, if it must begin before anything is read.
    pub(crate) fn early_transaction<'a>(
        &self,
        destination: &'a dyn Destination,
        table: &TableName,
        cancellation: &Cancellation,
    ) -> Result<Option<Box<dyn Transaction + 'a>>> {
        if !self.locks_first {
            return Ok(None);
        }
        let mut transaction = destination.begin(cancellation)?;
        transaction.lock(std::slice::from_ref(table))?;
        Ok(Some(transaction))
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Restart> for Stop {
    fn from(restart: Restart) -> Self {
        Self::Restart(Box::new(restart))
    }
}

/// Repeats `pass` until it reaches its end or fails.
pub(crate) fn with_restarts<T>(mut pass: impl FnMut(&Learnt) -> Result<T, Stop>) -> Result<T> {
    let mut learnt = Learnt::default();
    let mut misfits: Vec<String> = Vec::new();
    let mut conflicts = 0;
    loop {
        let restart = match pass(&learnt) {
            Ok(done) => return Ok(done),
            Err(Stop::Restart(restart)) => *restart,
            Err(Stop::Failed(error)) => return Err(with_cause(error, misfits.last())),
        };
        learnt.note(&restart);
        match restart {
            Restart::Misfit { reason, .. } if misfits.len() == MAX_MISFITS => {
                let message = "the source's types kept changing while it was read";
                return Err(Error::data(format!("{message}. {reason}")));
            }
            Restart::Misfit { reason, .. } => {
                tracing::info!("starting again. {reason}");
                misfits.push(reason);
            }
            Restart::RepeatedKeys => {
                tracing::info!("starting again, since the source repeats keys")
            }
            Restart::Discovery(_) | Restart::ReachBack { .. } | Restart::Redefined => {}
            Restart::Conflict if conflicts == MAX_CONFLICTS => {
                return Err(Error::transient("other runs kept committing to the table first"));
            }
            Restart::Conflict => {
                tracing::info!("starting again, since another run has committed first");
                conflicts += 1;
                let locks_first = conflicts >= CONFLICTS_BEFORE_LOCKING;
                learnt = Learnt { locks_first, ..Learnt::default() };
                misfits.clear();
            }
        }
    }
}

/// A widened type may be what the target cannot take, so the error tells where it came from.
fn with_cause(mut error: Error, misfit: Option<&String>) -> Error {
    if let Some(misfit) = misfit.filter(|reason| !reason.is_empty() && error.place.is_none()) {
        error.message = format!("{} ({misfit})", error.message);
    }
    error
}
