//! The short way to write a source: a schema and a read.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_model::{
    Filter, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, Source, Split, SplitReader, Step,
};

use crate::{from_json, to_json};

/// The rows of a read, a batch at a time.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A source that is read in one piece and remembers nothing itself.
pub trait SimpleSource: Send + Sync + Sized + 'static {
    /// The schema of every batch.
    fn schema(&self) -> Result<SchemaRef>;

    /// Reads at least the rows that pass the filter. Ignoring the filter is slow, but never wrong.
    fn read(&self, filter: &Filter) -> Result<Batches>;

    /// See [`Source::identity`]. Implement it if parameters can point the source at other data.
    fn identity(&self) -> Result<String> {
        Ok(String::new())
    }

    /// This source, as [`Connector::source`](crate::Connector::source) returns it.
    fn into_source(self) -> Box<dyn Source> {
        Box::new(OneSplit(self))
    }
}

struct OneSplit<S>(S);

impl<S: SimpleSource> Source for OneSplit<S> {
    fn identity(&self) -> Result<String> {
        self.0.identity()
    }

    fn check(&self) -> Result<()> {
        self.0.schema().map(drop)
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let split = Split::new(to_json(&request.filter)?, None);
        Ok((ScanPlan::new(self.0.schema()?, vec![split]), Box::new(Outcome::default())))
    }

    fn open_split(&self, split: &Split, _schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(BatchReader(self.0.read(&from_json(&split.data)?)?)))
    }
}

struct BatchReader(Batches);

impl SplitReader for BatchReader {
    fn next(&mut self) -> Result<Step> {
        Ok(self.0.next().transpose()?.map_or(Step::End(Json::Null), Step::Batch))
    }
}
