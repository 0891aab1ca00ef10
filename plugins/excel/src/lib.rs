//! The `excel` connector.
//!
//! A `workbook` gives a sheet as a `grid` of texts, in which `cells` has spelled each value plainly.
//! Within the user's `area`, `table` finds the header and the rows. A `scan` chooses the columns'
//! `types` from all of its tables, and makes each a split, which a `reader` turns into batches.
//! The ledger keeps a file's `position`, which is a hash of its rows and not of its bytes.

mod area;
mod cells;
mod doubts;
mod grid;
mod options;
mod position;
mod reader;
mod scan;
mod table;
mod types;
mod workbook;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::FileSet;
use loadline_sdk::values::Formats;
use loadline_sdk::{
    Connector, Descriptor, Error, Footprint, FoundTable, Item, ItemPage, Json, Params, Rename,
    Result, Scan, ScanPlan, ScanRequest, Source, Split, SplitReader, capability, from_json,
    matches_pattern,
};

use crate::options::Options;
use crate::position::LoadedTables;
use crate::table::{Table, Tables};
use crate::workbook::Workbook;

loadline_sdk::export_connector!(Excel);

struct Excel;

impl Connector for Excel {
    fn describe(&self) -> Descriptor {
        let summary = "Workbooks of Excel and LibreOffice";
        FileSet::describe(Descriptor::new("excel", env!("CARGO_PKG_VERSION"), summary))
            .capability(capability::TABLES)
            .shaping_parameters(options::PARAMETERS)
            .shaping_parameters(Formats::PARAMETERS)
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(ExcelSource(Arc::new(Tables::new(Options::read(params)?)))))
    }

    /// Of several workbooks, the last is taken to be the newest, and says which sheets there are.
    fn find_tables(&self, params: &Params, pattern: &str) -> Result<Vec<FoundTable>> {
        let options = Options::read(params)?;
        let last = options.files.list_some()?.pop().unwrap_or_default();
        let mut workbook = Workbook::open(options.files.open(&options.files.path_of(&last.id))?)?;
        let mut found = Vec::new();
        for (name, is_visible) in workbook.sheets() {
            let matches = |one: &str| {
                matches_pattern(one.trim(), name.trim())
                    && (is_visible || !one.contains(['*', '?']))
            };
            if pattern.split(',').any(matches)
                && let Some(sheet) = Table::find(&mut workbook, &name, &options)?
            {
                let mut table = FoundTable::default();
                (table.name, table.columns) = (name.trim().to_owned(), sheet.names);
                table.params.set("sheet", name);
                found.push(table);
            }
        }
        if found.is_empty() {
            let message =
                format!("no sheet of `{}` matches `{pattern}` and has cells", workbook.path);
            return Err(Error::configuration(message).hint(workbook.list_of_sheets()));
        }
        Ok(found)
    }
}

struct ExcelSource(Arc<Tables>);

impl Source for ExcelSource {
    fn identity(&self) -> Result<String> {
        self.0.options.files.identity()
    }

    fn check(&self) -> Result<()> {
        self.0.options.files.list_some().map(drop)
    }

    fn has_items(&self) -> Result<bool> {
        Ok(!self.0.options.files.is_standard_input())
    }

    fn list_items(&self, _page: Option<&Json>) -> Result<ItemPage> {
        self.0.options.files.page()
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        self.0.options.files.find_renames(departed, arrived, &mut LoadedTables::new(&self.0))
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        self.0.options.files.has_moved(earlier, &mut LoadedTables::new(&self.0))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        scan::plan(&self.0, request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(reader::SheetReader::open(self.0.clone(), from_json(&split.data)?, schema)?))
    }
}
