//! What one load of one run has to work with.

use loadline_state::{EventKind, StreamId};

use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::prepare::PreparedLoad;
use crate::source::scan::Scanner;

pub(crate) struct Job<'a> {
    pub(crate) step: &'a PreparedLoad,
    pub(crate) stream: &'a StreamId,
    /// Those of every load in the same plan.
    pub(crate) planned_streams: &'a [StreamId],
    pub(crate) backend: Backend<'a>,
    pub(crate) options: &'a RunOptions,
    /// Whether the target is built anew, with no regard to what is stored.
    pub(crate) rebuilds: bool,
}

impl<'a> Job<'a> {
    pub(crate) fn kind(&self) -> EventKind {
        self.options.event_kind()
    }

    pub(super) fn scanner(&self) -> Scanner<'a> {
        let PreparedLoad { load, source, condition, .. } = self.step;
        Scanner { source, spec: &load.source, condition, options: self.options }
    }
}
