//! The `csv` connector.
//!
//! For each file, a `part` finds the `table`: it reads the `header`, guessing the `layout` unless the
//! stream's `notes` or the last run's `index` say how the file was read, and cuts the rows into
//! `blocks` that end where records end. It drops those that the index rules out. The `scan` makes
//! each other block a split, which a `reader` parses straight into Arrow. If a value does not fit
//! its guessed type, the scan `infer`s the types from all of its blocks and asks for a restart.
//!
//! Beneath these, `syntax` divides bytes into fields.

mod documents;
mod infer;
mod notes;
mod options;
mod part;
mod reader;
mod recognise;
mod rules;
mod scan;
mod syntax;
mod table;
mod task;
#[cfg(test)]
mod tests;
mod types;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::{Beginnings, Block, FileSet, TextFiles};
use loadline_sdk::values::Formats;
use loadline_sdk::{
    Connector, Descriptor, Footprint, Item, ItemPage, Json, Params, Rename, Result, Scan, ScanPlan,
    ScanRequest, Source, Split, SplitReader, capability, from_json,
};

use crate::options::Options;

loadline_sdk::export_connector!(Csv);

/// The connector. It is public for the fuzzer, which links this source.
pub struct Csv;

impl Connector for Csv {
    fn describe(&self) -> Descriptor {
        FileSet::describe(Descriptor::new("csv", env!("CARGO_PKG_VERSION"), "Delimited text files"))
            .capability(capability::FILTER)
            .shaping_parameters(options::PARAMETERS)
            .shaping_parameters(TextFiles::PARAMETERS)
            .shaping_parameters(Formats::PARAMETERS)
            .parameters(Block::PARAMETERS)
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
        self.0.files.page()
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        self.0.files.find_renames(departed, arrived, &mut Beginnings::new(&self.0.texts, &*self.0))
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        // A single file has its index in the position, and no ledger.
        let mut earlier = earlier.clone();
        let mut only = Item::default();
        only.position = earlier.position.as_ref().and_then(scan::index_in);
        earlier.items.push(only);
        self.0.files.has_moved(&earlier, &mut Beginnings::new(&self.0.texts, &*self.0))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::read(&self.0, &from_json(&split.data)?, schema)?))
    }
}
