//! The `csv` connector.
//!
//! For each file, a `part` reads the `header`, cuts the text into `blocks` that end where records
//! end, and drops those that the last run's `index` rules out. The `scan` makes each other block a
//! split, which a `reader` parses straight into Arrow. If a value does not fit its guessed type, the
//! scan `infer`s the types from all of its blocks and asks for a restart.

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
mod layout;
mod options;
mod part;
mod reader;
mod scan;
mod spelling;
mod spool;
mod survey;
mod tail;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{
    Connector, Descriptor, ItemPage, Json, Params, Result, Scan, ScanPlan, ScanRequest, Source,
    Split, SplitReader, capability, files, from_json,
};

use crate::options::Options;

loadline_sdk::export_connector!(Csv);

/// The connector. It is public for the fuzzer, which links this source.
pub struct Csv;

impl Connector for Csv {
    fn describe(&self) -> Descriptor {
        let descriptor = Descriptor::new("csv", env!("CARGO_PKG_VERSION"), "Delimited text files")
            .capability(capability::SOURCE)
            .capability(capability::FILTER)
            .capability(capability::ITEMS);
        files::PARAMETERS
            .iter()
            .chain(options::PARAMETERS)
            .fold(descriptor, |all, (name, summary)| all.parameter(name, summary))
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(CsvSource(Arc::new(Options::read(params)?))))
    }
}

struct CsvSource(Arc<Options>);

impl Source for CsvSource {
    fn identity(&self) -> Result<String> {
        self.0.files.identity()
    }

    fn check(&self) -> Result<()> {
        self.0.files.list_some().map(drop)
    }

    fn has_items(&self) -> Result<bool> {
        Ok(!self.0.files.is_one_file())
    }

    fn list_items(&self, _page: Option<&Json>) -> Result<ItemPage> {
        let mut page = ItemPage::default();
        page.items = self.0.files.list()?;
        Ok(page)
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::read(&self.0, &from_json(&split.data)?, schema)?))
    }
}
