//! The `python` connector, which reads a DataFrame or a generator of the program that started this process.
//!
//! Python writes the rows to a temporary file, and the `arrow` or the `json` connector reads that. A
//! function is asked for its rows only once a scan is planned, since only then is it known whether the
//! watermark still holds.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loadline_api::Loadline;
use loadline_api::arrow_schema::{Schema, SchemaRef};
use loadline_api::model::{
    Connector, Descriptor, Error, Outcome, Params, Result, Scan, ScanPlan, ScanRequest, Source,
    Split, SplitReader, Value, capability,
};
use serde::Deserialize;

use super::parent::Parent;

/// The parameters of `json` that mean something for dicts.
const PARAMETERS: [&str; 5] =
    ["columns", "flatten", "date_format", "timestamp_format", "decimal_separator"];
const STREAM: &str = "stream_name";

#[derive(Clone)]
pub(crate) struct PythonRows {
    parent: &'static Parent,
    arrow: Arc<dyn Connector>,
    json: Arc<dyn Connector>,
}

/// Python's answer.
#[derive(Deserialize)]
struct Written {
    /// `None` if there are no rows.
    path: Option<String>,
    is_arrow: bool,
    /// Whether they are all the rows, whatever was asked for.
    is_whole: bool,
}

impl PythonRows {
    pub(crate) fn new(parent: &'static Parent, loadline: &Loadline) -> Result<Self> {
        Ok(Self { parent, arrow: loadline.connector("arrow")?, json: loadline.connector("json")? })
    }
}

impl Connector for PythonRows {
    fn describe(&self) -> Descriptor {
        let summary = "DataFrames and generators";
        let mut descriptor = Descriptor::new("python", env!("CARGO_PKG_VERSION"), summary)
            .capability(capability::SOURCE)
            .parameter(STREAM, "Tells the rows from the program's others");
        let of_json = self.json.describe().parameters.into_iter();
        descriptor.parameters.extend(of_json.filter(|it| PARAMETERS.contains(&it.name.as_str())));
        descriptor
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        let mut own = Params::default();
        for name in PARAMETERS {
            if let Some(value) = params.get(name) {
                own.set(name, value.clone());
            }
        }
        let name = params.required_text(STREAM)?;
        Ok(Box::new(PythonSource {
            connector: self.clone(),
            name,
            params: own,
            latest: Mutex::default(),
        }))
    }
}

struct PythonSource {
    connector: PythonRows,
    name: String,
    params: Params,
    /// A load may plan several times, and a generator can be run only once.
    latest: Mutex<Option<Rows>>,
}

#[derive(Clone)]
struct Rows {
    /// `None` if they are all that there are.
    since: Option<Value>,
    /// `None` if there are none.
    file: Option<Arc<dyn Source>>,
}

impl PythonSource {
    fn latest(&self) -> MutexGuard<'_, Option<Rows>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows(&self, request: &ScanRequest) -> Result<Rows> {
        let since = request.cursor.first().and_then(|cursor| request.filter.lower_bound(cursor));
        let mut latest = self.latest();
        if let Some(rows) = latest.as_ref().filter(|it| it.since.is_none() || it.since == since) {
            return Ok(rows.clone());
        }
        let ask = |since: &_| self.connector.parent.ask("rows", since, &request.cancellation);
        let mut written: Written = ask(&since)?;
        // With no rows there are no columns, and so the load would not look for deletes.
        if written.path.is_none() && since.is_some() && request.infers_deletes {
            written = Written { is_whole: true, ..ask(&None)? };
        }
        let file = written.path.map(|path| self.open(path, written.is_arrow)).transpose()?;
        Ok(latest.insert(Rows { since: since.filter(|_| !written.is_whole), file }).clone())
    }

    fn open(&self, path: String, is_arrow: bool) -> Result<Arc<dyn Source>> {
        if let Some(name) = self.params.names().next().filter(|_| is_arrow) {
            return Err(Error::configuration(format!(
                "`{name}` is for dicts, and a DataFrame has its own types"
            ))
            .hint("convert the column in the DataFrame"));
        }
        let mut params = self.params.clone();
        params.set("path", path);
        let connector = if is_arrow { &self.connector.arrow } else { &self.connector.json };
        Ok(connector.source(&params)?.into())
    }
}

impl Source for PythonSource {
    fn identity(&self) -> Result<String> {
        Ok(format!("python:{}", self.name))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let Some(file) = self.rows(request)?.file else {
            return Ok((
                ScanPlan::new(Schema::empty().into(), Vec::new()),
                Box::new(Outcome::default()),
            ));
        };
        // The file is another on every run, so it has no position and no place in a ledger.
        let mut request = request.clone();
        request.incremental = false;
        file.plan(&request)
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let file = self.latest().as_ref().and_then(|rows| rows.file.clone());
        file.ok_or_else(|| Error::internal("no rows have been planned"))?.open_split(split, schema)
    }
}
