//! The `json` connector.
//!
//! For each file, a `part` cuts the text into blocks of whole records: at the ends of its `lines`,
//! or by walking its `document`. Its `index` says which of them the last run loaded. The `scan`
//! infers a layout from the first blocks and makes each block a split, which a `reader` parses
//! straight into Arrow. If a record does not fit, the next scan infers from all of its blocks.

mod document;
mod index;
mod lines;
mod options;
mod part;
mod reader;
mod scan;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::{Beginnings, Block, FileSet, TextFiles};
use loadline_sdk::records::Typing;
use loadline_sdk::values::Formats;
use loadline_sdk::{
    Connector, Descriptor, Footprint, Item, ItemPage, Params, Rename, Result, Scan, ScanPlan,
    ScanRequest, Source, Split, SplitReader, from_json,
};

use crate::index::Indexes;
use crate::options::Options;

loadline_sdk::export_connector!(Json);

/// The connector. It is public for the fuzzer, which links this source.
pub struct Json;

impl Connector for Json {
    fn describe(&self) -> Descriptor {
        let summary = "JSON files: lines, an array, or an array within a document";
        FileSet::describe(Descriptor::new("json", env!("CARGO_PKG_VERSION"), summary))
            .shaping_parameters(options::PARAMETERS)
            .shaping_parameters(Typing::PARAMETERS)
            .shaping_parameters(Formats::PARAMETERS)
            .shaping_parameters(TextFiles::PARAMETERS)
            .parameters(Block::PARAMETERS)
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(JsonSource(Arc::new(Options::read(params)?))))
    }
}

struct JsonSource(Arc<Options>);

impl Source for JsonSource {
    fn identity(&self) -> Result<String> {
        self.0.files.identity()
    }

    fn check(&self) -> Result<()> {
        self.0.files.list_some().map(drop)
    }

    fn has_items(&self) -> Result<bool> {
        Ok(!self.0.files.is_standard_input())
    }

    fn list_items(&self, _page: Option<&loadline_sdk::Json>) -> Result<ItemPage> {
        self.0.files.page()
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        self.0.files.find_renames(departed, arrived, &mut Beginnings::new(&self.0.texts, &Indexes))
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        self.0.files.has_moved(earlier, &mut Beginnings::new(&self.0.texts, &Indexes))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::BlockReader::open(self.0.clone(), from_json(&split.data)?, schema)?))
    }
}
