//! What a load has to do with the parts of a first load.

use loadline_model::parts::Portion;
use loadline_state::PartsRecord;

use crate::ports::destination::TableCommit;

/// Where a first load stands that may be made in parts.
#[derive(Debug, Clone)]
pub(crate) enum Parts {
    /// The source has yet to say whether it will be. This table may hold an earlier run's parts.
    Possible(TableCommit),
    /// This load is of the next part, and its table is the one that holds them.
    Next(PartsRecord),
    /// They are all in this table, which this load completes and makes the target.
    Loaded(TableCommit, PartsRecord),
}

impl Parts {
    pub(crate) fn portion(&self) -> Portion {
        match self {
            Self::Possible(table) => Portion::Whole(Self::record_of(table).map(|it| it.division)),
            Self::Next(record) => Portion::Part(record.division.clone(), record.loaded),
            Self::Loaded(_, record) => Portion::Rest(record.division.clone()),
        }
    }

    pub(crate) fn record_of(table: &TableCommit) -> Option<PartsRecord> {
        PartsRecord::from_mark(table.as_read.as_ref()?.mark.as_ref()?)
    }

    /// That of the parts which this load joins.
    pub(crate) fn joined(&self) -> Option<&PartsRecord> {
        match self {
            Self::Possible(_) => None,
            Self::Next(record) | Self::Loaded(_, record) => Some(record),
        }
    }
}
