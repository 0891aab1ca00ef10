//! The `csv` connector.
//!
//! A scan reads the `header`, cuts the file into `blocks` that end where records end, and drops
//! those that the last run's `index` rules out. Each other block is a split, which a `reader`
//! parses straight into Arrow. If a value does not fit its guessed type, the scan `infer`s the
//! types from all of its blocks and asks for a restart.

mod blocks;
mod boundary;
mod builder;
mod dialect;
mod evidence;
mod field;
mod file;
mod header;
mod index;
mod infer;
mod options;
mod reader;
mod scan;
mod tail;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{
    Connector, Descriptor, Params, Result, Scan, ScanPlan, ScanRequest, Source, Split, SplitReader,
    capability, from_json,
};

use crate::file::CsvFile;
use crate::options::Options;

loadline_sdk::export_connector!(Csv);

struct Csv;

impl Connector for Csv {
    fn describe(&self) -> Descriptor {
        let descriptor = Descriptor::new("csv", env!("CARGO_PKG_VERSION"), "Delimited text files")
            .capability(capability::SOURCE)
            .capability(capability::FILTER);
        options::PARAMETERS
            .iter()
            .fold(descriptor, |all, (name, summary)| all.parameter(name, summary))
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(CsvSource(Options::read(params)?)))
    }
}

struct CsvSource(Options);

impl Source for CsvSource {
    fn identity(&self) -> Result<String> {
        file::real_path(&self.0.path)
    }

    fn check(&self) -> Result<()> {
        CsvFile::open(&self.0.path).map(drop)
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::read(&self.0, &from_json(&split.data)?, schema)?))
    }
}
