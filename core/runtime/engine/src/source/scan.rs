//! Asks a source for a scan, and reads it to its end.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use loadline_model::{
    Cancellation, Column, Error, Filter, Finish, Json, Outcome, RejectedRow, Result, Scan,
    ScanPlan, ScanRequest, Source, Split, changes,
};
use loadline_plan::{OnBadRow, Settings, SourceSpec};

use super::restart::{Restart, Stop};
use super::rules;
use super::secrecy::{conceal, conceal_condition_error, conceal_error, conceal_row};
use crate::options::RunOptions;
use crate::ports::feed::{Ending, Feed, Recipe};
use crate::ports::workbench::Condition;

/// A source, with the settings and options that it is read under.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(crate) source: &'a Arc<dyn Source>,
    pub(crate) spec: &'a SourceSpec,
    pub(crate) condition: &'a Condition,
    pub(crate) options: &'a RunOptions,
}

/// A scan that is planned, and yet to be read. It may hold a snapshot open.
pub(crate) struct OpenScan<'a> {
    scanner: Scanner<'a>,
    scan: Box<dyn Scan>,
    filter: Filter,
    /// The source's own schema, before the column rules.
    pub(crate) given: SchemaRef,
    /// That of its batches, in which a change feed has further columns.
    delivered: SchemaRef,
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
    /// A request for every row. Only its `known_columns` and `condition` go by the source's own names.
    pub(crate) fn request(self, known_columns: &[Column]) -> ScanRequest {
        let mut request = ScanRequest::default();
        request.cursor = self.spec.settings.ordering_columns();
        request.known_columns = known_columns.to_vec();
        request.has_lookback = self.spec.settings.lookback.is_some();
        request.max_retries = Some(self.spec.settings.max_retries);
        request.timezone = self.spec.settings.timezone;
        request.cancellation = self.options.cancellation.clone();
        request
    }

    pub(crate) fn plan(self, request: ScanRequest) -> Result<(ScanPlan, OpenScan<'a>)> {
        let (rules, requested) = (&self.spec.settings.rules, request.filter.clone());
        let planned = self.source.plan(&rules::for_source(request, rules, self.condition));
        let (mut plan, scan) = planned.map_err(|error| conceal_error(error, rules))?;
        let delivered = plan.schema.clone();
        if let Some(own) = changes::own_fields(&delivered).filter(|_| self.spec.settings.cdc) {
            plan.schema = Arc::new(Schema::new(own.to_vec()));
        }
        let given = plan.schema.clone();
        rules::require_tested(&given, self.condition)?;
        let plan = rules::for_load(plan, rules)?;
        let filter = plan.effective_filter.clone().unwrap_or(requested);
        Ok((plan, OpenScan { scanner: self, scan, filter, given, delivered }))
    }

    /// A scan with no columns, for which the source is not asked.
    pub(crate) fn plan_nothing(self) -> (ScanPlan, OpenScan<'a>) {
        let scan = Box::new(Outcome::default());
        let given = Arc::new(Schema::empty());
        let plan = ScanPlan::new(given.clone(), Vec::new());
        let (filter, delivered) = (Filter::EVERYTHING, given.clone());
        (plan, OpenScan { scanner: self, scan, filter, given, delivered })
    }

    /// How many bad rows a scan may meet. Those rejected by earlier loads may be among them.
    pub(crate) fn max_bad_rows(self) -> usize {
        match self.spec.settings.on_bad_row {
            OnBadRow::Fail => 0,
            OnBadRow::Reject => {
                self.spec.settings.max_rejects.saturating_add(Settings::DEFAULT_MAX_REJECTS)
                    as usize
            }
        }
    }
}

/// A feed of some splits that another process has planned. It is read on one thread, in order.
pub fn feed_of_splits(
    source: Arc<dyn Source>,
    schema: SchemaRef,
    splits: Vec<Split>,
    recipe: Recipe,
    cancellation: &Cancellation,
) -> Result<Arc<Feed>> {
    let plan = rules::for_load(ScanPlan::new(schema.clone(), splits), &recipe.rules)?;
    let options = RunOptions { cancellation: cancellation.clone(), ..RunOptions::default() };
    Ok(Arc::new(Feed::new(source, &plan, schema, recipe, &options).on_one_thread()))
}

impl OpenScan<'_> {
    /// Whether its rows are a change feed's changes.
    pub(crate) fn has_changes(&self) -> bool {
        self.delivered != self.given
    }

    /// Has `consume` take the rows that pass the filter.
    pub(crate) fn read<T>(
        mut self,
        plan: &ScanPlan,
        consume: impl FnOnce(Arc<Feed>, &Filter) -> Result<T>,
    ) -> Result<Scanned<T>, Stop> {
        let rules = &self.scanner.spec.settings.rules;
        let Scanner { source, spec, options, .. } = self.scanner;
        let recipe = Recipe {
            connector: spec.connector.clone(),
            params: spec.params.clone(),
            rules: rules.clone(),
            max_rejects: self.scanner.max_bad_rows(),
        };
        let feed =
            Arc::new(Feed::new(source.clone(), plan, self.delivered.clone(), recipe, options));
        let hidden = self.scanner.condition.columns.iter().find(|it| rules.hiding(it).is_some());
        let consumed = consume(feed.clone(), &self.filter);
        let consumed = consumed.map_err(|error| conceal_condition_error(error, hidden));

        match feed.close() {
            Ending::Complete { reports, delivered, rejected } => {
                let rows = consumed?;
                let rejected = rejected.into_iter().map(|row| conceal_row(row, rules)).collect();
                let outcome = self.finish(reports)?;
                feed.keep_open(self.scan);
                Ok(Scanned { rows, delivered, rejected, outcome })
            }
            Ending::Misfit => {
                self.finish(Vec::new())?;
                let fault = "the connector met a value that does not fit, and asked for no restart";
                Err(Error::internal(fault).into())
            }
            Ending::Failed(error) => Err(conceal_error(error, rules).into()),
            Ending::Abandoned => {
                consumed?;
                Err(Error::internal("the source was not read to its end").into())
            }
        }
    }

    /// Ends a scan that has no columns. It may still have gone through items.
    pub(crate) fn finish_empty(mut self) -> Result<Outcome> {
        match self.finish(Vec::new()) {
            Ok(outcome) => Ok(outcome),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Restart(_)) => Ok(Outcome::default()),
        }
    }

    fn finish(&mut self, reports: Vec<Json>) -> Result<Outcome, Stop> {
        let rules = &self.scanner.spec.settings.rules;
        match self.scan.finish(reports).map_err(|error| conceal_error(error, rules))? {
            Finish::Done(mut outcome) => {
                for warning in &mut outcome.warnings {
                    *warning = conceal(warning, rules);
                }
                Ok(outcome)
            }
            Finish::Restart { columns, reason } => {
                Err(Restart::Misfit { columns, reason: conceal(&reason, rules) }.into())
            }
            _ => Err(Error::internal("the connector ended its scan in an unknown way").into()),
        }
    }
}
