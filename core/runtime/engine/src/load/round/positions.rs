//! How far each table of a change feed has got: to its receipt's position, or by the feed's record
//! to a later one.

use loadline_model::Json;
use loadline_model::changes::RoundPlan;
use loadline_state::{Advance, FeedRecord, StreamId};
use serde_json::json;

use super::table::{Resumed, Table};
use crate::definition::fingerprint;
use crate::journal::Journal;
use crate::load::resume::start::Start;

/// The tables of a round, in its order.
pub(super) struct Progress<'a>(Vec<Reached<'a>>);

struct Reached<'a> {
    table: &'a Table<'a>,
    /// The position in its receipt as the round began.
    stored: Option<Json>,
    position: Option<Json>,
}

/// `None` if the table needs a snapshot.
pub(super) fn reached<'a>(
    start: &'a Start<'_>,
    record: Option<&'a FeedRecord>,
) -> Option<&'a Json> {
    let stored = start.feed_position()?;
    let from = origin(start.stream, stored);
    let advance = record.and_then(|it| it.advances.iter().find(|it| it.from == from));
    Some(advance.map_or(stored, |it| &it.to))
}

fn origin(stream: &StreamId, position: &Json) -> String {
    fingerprint(&json!([stream.key(), position]), "")
}

impl<'a> Progress<'a> {
    pub(super) fn before(resumed: &[Resumed<'a>], record: Option<&FeedRecord>) -> Self {
        let of_table = |(table, start): &Resumed<'a>| Reached {
            table,
            stored: start.feed_position().cloned(),
            position: reached(start, record).cloned(),
        };
        Self(resumed.iter().map(of_table).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &'a Table<'a>> {
        self.0.iter().map(|it| it.table)
    }

    /// Whether a table's receipt is still the one that the round began from, or the round's own.
    pub(super) fn has_not_passed(&self, index: usize, start: &Start<'_>, plan: &RoundPlan) -> bool {
        [self.0[index].stored.as_ref(), Some(&plan.tables[index].position)]
            .contains(&start.feed_position())
    }

    /// Takes the round's positions, but for the tables that have failed.
    pub(super) fn advance(&mut self, plan: &RoundPlan) {
        for (reached, planned) in self.0.iter_mut().zip(&plan.tables) {
            if !reached.table.has_failed() {
                reached.position = Some(planned.position.clone());
            }
        }
    }

    pub(super) fn positions(&self) -> Vec<Json> {
        self.0.iter().filter_map(|it| it.position.clone()).collect()
    }

    /// A table whose receipt has changed, by this round or another run, has its position there.
    pub(super) fn record(&self, name: &str, plan: &RoundPlan, journal: &Journal<'_>) -> FeedRecord {
        let advance = |Reached { table, stored, position }: &Reached<'_>| {
            let latest = journal.latest(&table.stream)?.state.as_ref()?.position.as_ref();
            let from = stored.as_ref().filter(|it| latest == Some(it) && position != stored)?;
            Some(Advance { from: origin(&table.stream, from), to: position.clone()? })
        };
        FeedRecord {
            name: name.to_owned(),
            label: plan.label.clone(),
            retained_bytes: plan.retained_bytes,
            advances: self.0.iter().filter_map(advance).collect(),
        }
    }
}
