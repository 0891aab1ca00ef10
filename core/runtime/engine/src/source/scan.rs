//! Asks a source for a scan, and reads it to its end.

use std::sync::Arc;

use arrow_schema::Schema;
use loadline_model::{
    Column, Error, Filter, Finish, Outcome, RejectedRow, Result, Scan, ScanPlan, ScanRequest,
    Source,
};
use loadline_plan::{OnBadRow, Settings};

use super::restart::{Restart, Stop};
use crate::options::RunOptions;
use crate::ports::feed::{Ending, Feed};

/// A source, with the settings and options that it is read under.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(crate) source: &'a Arc<dyn Source>,
    pub(crate) settings: &'a Settings,
    pub(crate) options: &'a RunOptions,
}

/// A scan that is planned, and yet to be read. It may hold a snapshot open.
pub(crate) struct OpenScan<'a> {
    scanner: Scanner<'a>,
    scan: Box<dyn Scan>,
    filter: Filter,
}

/// A scan whose every split has reported its end.
pub(crate) struct Scanned<T> {
    pub(crate) rows: T,
    /// How many the source gave, before the filter.
    pub(crate) delivered: u64,
    pub(crate) rejected: Vec<RejectedRow>,
    pub(crate) outcome: Outcome,
}

impl<'a> Scanner<'a> {
    /// A request for every row.
    pub(crate) fn request(self, known_columns: &[Column]) -> ScanRequest {
        let mut request = ScanRequest::default();
        request.cursor = self.settings.ordering_columns();
        request.known_columns = known_columns.to_vec();
        request.timezone = self.settings.timezone;
        request.cancellation = self.options.cancellation.clone();
        request
    }

    pub(crate) fn plan(self, request: ScanRequest) -> Result<(ScanPlan, OpenScan<'a>)> {
        let (plan, scan) = self.source.plan(&request)?;
        let filter = plan.effective_filter.clone().unwrap_or(request.filter);
        Ok((plan, OpenScan { scanner: self, scan, filter }))
    }

    /// A scan with no columns, for which the source is not asked.
    pub(crate) fn plan_nothing(self) -> (ScanPlan, OpenScan<'a>) {
        let scan = Box::new(Outcome::default());
        let plan = ScanPlan::new(Arc::new(Schema::empty()), Vec::new());
        (plan, OpenScan { scanner: self, scan, filter: Filter::EVERYTHING })
    }

    /// How many bad rows a scan may meet. Those rejected by earlier loads may be among them.
    fn max_bad_rows(self) -> usize {
        match self.settings.on_bad_row {
            OnBadRow::Fail => 0,
            OnBadRow::Reject => {
                self.settings.max_rejects.saturating_add(Settings::DEFAULT_MAX_REJECTS) as usize
            }
        }
    }
}

impl OpenScan<'_> {
    /// Has `consume` take the rows that pass the filter.
    pub(crate) fn read<T>(
        mut self,
        plan: &ScanPlan,
        consume: impl FnOnce(Arc<Feed>, &Filter) -> Result<T>,
    ) -> Result<Scanned<T>, Stop> {
        let Scanner { source, options, .. } = self.scanner;
        let feed = Arc::new(Feed::new(source.clone(), plan, self.scanner.max_bad_rows(), options));
        let consumed = consume(feed.clone(), &self.filter);
        match feed.close() {
            Ending::Complete { reports, delivered, rejected } => {
                let rows = consumed?;
                let outcome = outcome_of(self.scan.finish(reports)?)?;
                Ok(Scanned { rows, delivered, rejected, outcome })
            }
            Ending::Misfit => {
                outcome_of(self.scan.finish(Vec::new())?)?;
                let fault = "the connector met a value that does not fit, and asked for no restart";
                Err(Error::internal(fault).into())
            }
            Ending::Failed(error) => Err(error.into()),
            Ending::Abandoned => {
                consumed?;
                Err(Error::internal("the source was not read to its end").into())
            }
        }
    }

    /// Ends a scan that has no columns. It may still have gone through items.
    pub(crate) fn finish_empty(mut self) -> Result<Outcome> {
        match self.scan.finish(Vec::new())? {
            Finish::Done(outcome) => Ok(outcome),
            _ => Ok(Outcome::default()),
        }
    }
}

fn outcome_of(finish: Finish) -> Result<Outcome, Stop> {
    match finish {
        Finish::Done(outcome) => Ok(outcome),
        Finish::Restart { columns, reason } => Err(Restart::Misfit { columns, reason }.into()),
        _ => Err(Error::internal("the connector ended its scan in an unknown way").into()),
    }
}
