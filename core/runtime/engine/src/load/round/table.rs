//! One table of a change feed, and what its rounds have done.

use std::cell::RefCell;

use loadline_model::changes::{Detail, TableRequest};
use loadline_model::{Error, Json, is_among};
use loadline_state::{Counts, StreamId};

use crate::load::resume::start::Start;
use crate::prepare::PreparedLoad;
use crate::source::restart::Learnt;

pub(crate) struct Table<'a> {
    /// Its place among the feed's loads.
    pub(crate) number: usize,
    /// Its load, with the key that the feed has given it.
    pub(crate) step: PreparedLoad,
    pub(crate) stream: StreamId,
    pub(crate) rebuilds: bool,
    pub(crate) tally: &'a RefCell<Tally>,
}

/// A table, and what its load starts from.
pub(super) type Resumed<'a> = (&'a Table<'a>, Start<'a>);

/// It outlives the passes, since one that fails may have committed some tables.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) counts: Counts,
    pub(crate) has_committed: bool,
    pub(crate) warnings: Vec<String>,
    /// Set if it has failed, and the other tables have gone on.
    pub(crate) failure: Option<Error>,
    pub(super) learnt: Learnt,
}

impl Table<'_> {
    pub(super) fn request(&self, position: Option<&Json>) -> TableRequest {
        let PreparedLoad { load, condition, .. } = &self.step;
        let settings = &load.source.settings;
        let mut request = TableRequest::default();
        request.params = load.source.params.clone();
        request.key.clone_from(&settings.primary_key);
        request.position = position.cloned();
        // An unchanged value is taken from the stored row, which a log or a `where` may not have.
        request.detail = match (load.system.log.is_some(), settings.rules.condition.is_some()) {
            (true, true) => Detail::BothRows,
            (false, false) => Detail::ChangedValues,
            _ => Detail::NewRow,
        };
        let (rules, tested) = (&settings.rules, &condition.columns);
        request.selected = (!rules.select.is_empty()).then(|| [&rules.select[..], tested].concat());
        request.excluded =
            rules.exclude.iter().filter(|it| !is_among(it, tested)).cloned().collect();
        request
    }

    pub(super) fn learnt(&self) -> Learnt {
        self.tally.borrow().learnt.clone()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.tally.borrow().failure.is_some()
    }

    pub(super) fn has_committed(&self, counts: Counts) {
        let mut tally = self.tally.borrow_mut();
        tally.counts += counts;
        tally.has_committed = true;
        tally.learnt = Learnt::default();
    }

    pub(super) fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        self.tally.borrow_mut().warnings.extend(warnings);
    }
}
