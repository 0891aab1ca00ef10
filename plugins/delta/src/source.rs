//! A Delta table as a source: first a snapshot, and from then on the `changes` since its `position`.

mod changes;
mod position;
mod reader;

use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::Comparison::{Greater, GreaterOrEqual};
use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::{
    Error, Filter, Footprint, Outcome, Params, Result, Scan, ScanPlan, ScanRequest, Source, Split,
    SplitReader, Value, from_json, same_name, to_json,
};

use self::changes::Reading;
use self::position::Position;
use self::reader::{PartReader, Task};
use crate::data::prune::Pruner;
use crate::data::stats::FileStats;
use crate::folder::Folder;
use crate::log::actions::Add;
use crate::log::snapshot::Snapshot;
use crate::schema::arrow_field;

/// A larger file is shared among splits, by its row groups.
const SPLIT_BYTES: u64 = 16 << 20;

pub(crate) struct DeltaSource {
    folder: Folder,
    last_read: Mutex<Option<Arc<Snapshot>>>,
}

impl DeltaSource {
    pub(crate) fn new(params: &Params) -> Result<Self> {
        let path = params.required_text("path")?;
        Ok(Self { folder: Folder::at(&path, params)?, last_read: Mutex::default() })
    }

    /// At that version, or else the latest.
    fn snapshot(&self, version: Option<u64>) -> Result<Arc<Snapshot>> {
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(snapshot) = last_read.as_ref()
            && version.map_or_else(|| snapshot.is_latest(), |it| Ok(it == snapshot.version))?
        {
            return Ok(snapshot.clone());
        }
        let snapshot = Snapshot::read(&self.folder, version)?.ok_or_else(|| {
            Error::configuration(format!("there is no Delta table at `{}`", self.folder))
                .hint("name the folder that holds `_delta_log`")
        })?;
        Ok(last_read.insert(Arc::new(snapshot)).clone())
    }
}

impl Source for DeltaSource {
    fn identity(&self) -> Result<String> {
        Ok(self.folder.to_string())
    }

    fn check(&self) -> Result<()> {
        self.snapshot(None)?.schema.arrow().map(drop)
    }

    /// A table keeps its id wherever it goes. The next plan checks that its history is the same.
    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        let Some(position) = earlier.position.as_ref().and_then(Position::read) else {
            return Ok(false);
        };
        Ok(position.table == self.snapshot(None)?.metadata.id)
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let snapshot = self.snapshot(None)?;
        let mut plan = ScanPlan::new(projected(&snapshot, request)?, Vec::new());
        let mut outcome = Outcome::default();
        if request.incremental {
            outcome.position = Some(to_json(&Position::of(&snapshot)?)?);
        }
        let (files, are_new) =
            match changes::since_position(&snapshot, request, &mut outcome.warnings)? {
                Reading::Snapshot => (snapshot.files.clone(), false),
                Reading::DownTo(files) => {
                    plan.effective_filter = Some(widened(request, &snapshot, &files));
                    (snapshot.files.clone(), false)
                }
                Reading::Appended(files) => {
                    plan.effective_filter = Some(Filter::EVERYTHING);
                    (files, request.is_caught_up)
                }
                Reading::Rewritten(files) => {
                    plan.effective_filter = Some(Filter::EVERYTHING);
                    (files, false)
                }
                Reading::Again(discontinuity) => {
                    plan.discontinuity = Some(discontinuity);
                    (snapshot.files.clone(), false)
                }
            };
        let filter = plan.effective_filter.as_ref().unwrap_or(&request.filter);
        plan.splits = splits(&snapshot, files, filter)?;
        plan.splits.iter_mut().for_each(|split| split.is_new = are_new);
        Ok((plan, Box::new(outcome)))
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let task: Task = from_json(&split.data)?;
        let snapshot = self.snapshot(Some(task.version))?;
        Ok(Box::new(PartReader::open(&snapshot, &task, &schema)?))
    }
}

fn projected(snapshot: &Snapshot, request: &ScanRequest) -> Result<SchemaRef> {
    let is_needed = |name: &str| {
        request.projection.as_ref().is_none_or(|names| names.iter().any(|it| same_name(it, name)))
    };
    let columns = snapshot.schema.columns.iter().filter(|column| is_needed(column.name()));
    Ok(Arc::new(Schema::new(columns.map(arrow_field).collect::<Result<Vec<_>>>()?)))
}

/// Lowers the filter's bounds on the cursor, so that no row of these files falls below them.
fn widened(request: &ScanRequest, snapshot: &Snapshot, files: &[Add]) -> Filter {
    let stats: Vec<_> = files.iter().map(FileStats::of).collect();
    request.filter.map_terms(&|term| match term {
        Filter::Compare { column, comparison: Greater | GreaterOrEqual, value }
            if request.cursor.iter().any(|cursor| same_name(cursor, column)) =>
        {
            let field = snapshot.schema.column(column);
            let lower = |least: Value, file: &FileStats| {
                let own = file.bounds(&snapshot.schema, field?)?.least?;
                Some(if own.partial_cmp(&least)?.is_lt() { own } else { least })
            };
            match stats.iter().try_fold(value.clone(), lower) {
                _ if files.is_empty() => term.clone(),
                Some(least) => Filter::compare(column, GreaterOrEqual, least),
                None => Filter::EVERYTHING,
            }
        }
        _ => term.clone(),
    })
}

fn splits(snapshot: &Snapshot, files: Vec<Add>, filter: &Filter) -> Result<Vec<Split>> {
    let (pruner, mut splits) = (Pruner::new(&snapshot.schema, filter), Vec::new());
    for file in files {
        let stats = FileStats::of(&file);
        if !pruner.may_match(&|column| stats.bounds(&snapshot.schema, column)) {
            continue;
        }
        let (file, parts) =
            (Add { stats: None, ..file.clone() }, file.size.div_ceil(SPLIT_BYTES).max(1));
        for part in 0..parts {
            let task = Task {
                version: snapshot.version,
                file: file.clone(),
                part,
                parts,
                filter: filter.clone(),
            };
            splits.push(Split::new(to_json(&task)?, Some(file.size / parts)));
        }
    }
    Ok(splits)
}
