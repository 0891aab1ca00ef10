//! The `parquet-stream` connector.
//!
//! A `scan` reads each new file's `footer`, unites their `schema`s, and makes a split of each row
//! group that its statistics do not `prune`. A `reader` decodes one, in batches that fit in
//! `memory`, and converts it to that schema.

mod fingerprint;
mod footer;
mod memory;
mod options;
mod pages;
mod prune;
mod reader;
mod recognise;
mod scan;
mod schema;
mod widen;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::FileSet;
use loadline_sdk::{
    Connector, Descriptor, Footprint, Item, ItemPage, Json, Params, Rename, Result, Scan, ScanPlan,
    ScanRequest, Source, Split, SplitReader, capability, from_json,
};

use crate::options::Options;
use crate::recognise::LoadedFiles;

loadline_sdk::export_connector!(ParquetStream);

struct ParquetStream;

impl Connector for ParquetStream {
    fn describe(&self) -> Descriptor {
        let summary = "Parquet files, as they arrive";
        FileSet::describe(Descriptor::new("parquet-stream", env!("CARGO_PKG_VERSION"), summary))
            .capability(capability::FILTER)
            .parameter("columns", "The columns to read: a list, or an object of their types")
            .parameter("max_row_mib", "The largest row to decode, in MiB (default 256)")
            .shaping_values(&["columns"])
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(ParquetSource(Arc::new(Options::read(params)?))))
    }
}

struct ParquetSource(Arc<Options>);

impl Source for ParquetSource {
    fn identity(&self) -> Result<String> {
        self.0.files.identity()
    }

    fn check(&self) -> Result<()> {
        self.0.files.list_some().map(drop)
    }

    fn has_items(&self) -> Result<bool> {
        Ok(!self.0.files.is_standard_input())
    }

    fn list_items(&self, _page: Option<&Json>) -> Result<ItemPage> {
        self.0.files.page()
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        self.0.files.find_renames(departed, arrived, &mut LoadedFiles::new(&self.0.files))
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        self.0.files.has_moved(earlier, &mut LoadedFiles::new(&self.0.files))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::GroupReader::open(self.0.clone(), from_json(&split.data)?, schema)?))
    }
}
