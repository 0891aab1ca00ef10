//! The check that a split can be read away from its plan, and again, as a cluster's tasks do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::vec;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_model::{
    Connector, Filter, Json, Params, Result, Scan, ScanPlan, ScanRequest, Source, Split,
    SplitReader, Step, holds_secret,
};

use crate::check::require;
use crate::reading::{Reading, Row, Subject};

/// Each costs two processes, so only so many splits are read elsewhere.
const MOST_SPLITS: usize = 4;

/// All that one split gives.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct SplitRows {
    /// Its rows.
    pub batches: Vec<RecordBatch>,
    /// `None` after a misfit.
    pub report: Option<Json>,
}

/// Has [`SplitRows::read`] called somewhere else, such as in a new process.
pub type Elsewhere = dyn Fn(&Params, &Split, SchemaRef) -> Result<SplitRows> + Send + Sync;

impl SplitRows {
    /// Reads a split with a new source, which has planned nothing.
    pub fn read(
        connector: &dyn Connector,
        params: &Params,
        split: &Split,
        schema: SchemaRef,
    ) -> Result<Self> {
        let source = connector.source(params)?;
        let mut reader = source.open_split(split, schema)?;
        let mut batches = Vec::new();
        loop {
            match reader.next()? {
                Step::Batch(batch) => batches.push(batch),
                Step::End(report) => return Ok(Self { batches, report: Some(report) }),
                Step::Misfit => return Ok(Self::default()),
                _ => {}
            }
        }
    }

    fn sorted_rows(&self) -> Result<Vec<String>> {
        let rows = self.batches.iter().map(Row::all_of).collect::<Result<Vec<_>>>()?;
        let mut rows: Vec<_> = rows.into_iter().flatten().map(|row| row.text).collect();
        rows.sort();
        Ok(rows)
    }
}

pub(crate) fn check(subject: &Subject, elsewhere: Arc<Elsewhere>) -> Result<()> {
    let whole = subject.read(subject.request())?;
    let (planner, params) = (subject.source()?, subject.params.clone());
    let apart = Apart { planner, params, elsewhere, opened: AtomicUsize::new(0) };
    let read = Reading::of(&apart, subject.request()).map_err(|error| {
        error.hint("put all that a reader needs in its split, or declare `capability::ONE_PROCESS`")
    })?;
    whole.require_same(&read, &Filter::EVERYTHING, "with its splits read elsewhere")
}

/// A source whose splits are read away from it.
struct Apart {
    planner: Box<dyn Source>,
    params: Params,
    elsewhere: Arc<Elsewhere>,
    opened: AtomicUsize,
}

impl Source for Apart {
    fn identity(&self) -> Result<String> {
        self.planner.identity()
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        self.opened.store(0, Ordering::Relaxed);
        self.planner.plan(request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let data = split.data.to_string();
        let names = self.params.names().filter(|name| holds_secret(name));
        let mut secrets = names.filter_map(|name| self.params.get(name)?.as_str());
        require(!secrets.any(|it| it.len() > 3 && data.contains(it)), "a split holds a secret")?;
        if self.opened.fetch_add(1, Ordering::Relaxed) >= MOST_SPLITS {
            return self.planner.open_split(split, schema);
        }

        let read = || (self.elsewhere)(&self.params, split, schema.clone());
        let (first, second) = (read()?, read()?);
        let is_same =
            first.report == second.report && first.sorted_rows()? == second.sorted_rows()?;
        require(is_same, "a split gave other rows, or another report, when it was read again")?;
        let end = second.report.map_or(Step::Misfit, Step::End);
        let steps: Vec<_> = second.batches.into_iter().map(Step::Batch).chain([end]).collect();
        Ok(Box::new(Steps(steps.into_iter())))
    }
}

struct Steps(vec::IntoIter<Step>);

impl SplitReader for Steps {
    fn next(&mut self) -> Result<Step> {
        Ok(self.0.next().unwrap_or(Step::Misfit))
    }
}
