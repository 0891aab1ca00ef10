//! What a round has for one table.

use loadline_model::changes::{News, RoundPlan};

use super::table::Table;
use crate::load::resume::start::{FeedPart, Progress, Start, Tracking};

/// A table that is to be loaded, with what the round has for it.
pub(super) struct Due<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) start: Start<'a>,
    /// Its place in the round.
    pub(super) index: usize,
}

impl<'a> Due<'a> {
    /// `None` if there is nothing to load.
    pub(super) fn of(
        table: &'a Table<'a>,
        mut start: Start<'a>,
        index: usize,
        news: &News,
        plan: &RoundPlan,
    ) -> Option<Self> {
        match news {
            News::Nothing => return None,
            News::Snapshot { reason: Some(it) } => {
                start.progress = Progress::SourceRebuilt(it.clone())
            }
            News::Snapshot { reason: None } | News::Changes => {}
        }
        let is_changes = *news == News::Changes;
        start.tracking = Tracking::Feed(FeedPart { is_changes, commit: plan.commit, at: plan.at });
        Some(Self { table, start, index })
    }
}
