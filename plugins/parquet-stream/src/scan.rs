//! One scan of some files: which to read, and which of their row groups.

use std::sync::Arc;

use loadline_sdk::arrow_schema::Schema;
use loadline_sdk::files::OnChange;
use loadline_sdk::{
    Column, ColumnType, Error, Finish, Item, Json, Outcome, Place, Precision, Result, Scan,
    ScanPlan, ScanRequest, Split, to_json, tracing,
};

use crate::footer::ParquetFile;
use crate::options::Options;
use crate::reader::Task;
use crate::schema::{Union, is_zoned_nanos};
use crate::{fingerprint, prune};

struct ParquetScan {
    options: Arc<Options>,
    request: ScanRequest,
    union: Union,
    splits: Vec<Split>,
    /// The files being read, each with the version that was planned.
    reading: Vec<(Item, String)>,
    replaced: Vec<String>,
    /// What to ask for if instants do not fit microseconds.
    fine_columns: Vec<Column>,
    outcome: Outcome,
}

pub(crate) fn plan(
    options: &Arc<Options>,
    request: &ScanRequest,
) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let (union, splits, reading, replaced, fine_columns, outcome) = Default::default();
    let mut scan = ParquetScan {
        options: options.clone(),
        request: request.clone(),
        union,
        splits,
        reading,
        replaced,
        fine_columns,
        outcome,
    };
    scan.outcome.new_rows_unread =
        (options.files.is_listed(request) && !request.filter.is_everything()).then_some(0);
    let items = options.files.items_due(request)?;
    options.files.prefetch(&items, &request.cancellation)?;
    for item in items {
        request.cancellation.check()?;
        scan.add(item)?;
    }
    let ids = scan.reading.iter().map(|(item, _)| item.id.as_str());
    let schema = if scan.reading.is_empty() {
        Schema::empty()
    } else {
        std::mem::take(&mut scan.union).finish(ids, options, request)?
    };
    tracing::info!("reading {} row groups of {} files", scan.splits.len(), scan.reading.len());
    let mut plan = ScanPlan::new(Arc::new(schema), scan.splits.clone());
    options.files.complete(&mut plan, request, scan.replaced.clone());
    Ok((plan, Box::new(scan)))
}

impl ParquetScan {
    fn add(&mut self, mut item: Item) -> Result<()> {
        let files = &self.options.files;
        let file = ParquetFile::open(files, &files.path_of(&item.id))?;
        let Some(footer) = file.footer(&self.options.footers)? else {
            let unfinished = format!("`{}` has no footer yet", file.path);
            // Only a later incremental load would come back for it.
            if !files.is_listed(&self.request) {
                let error = Error::data(unfinished).at(Place::file(&file.path));
                return Err(error.hint("wait for the writer to finish"));
            }
            self.outcome
                .warnings
                .push(format!("{unfinished}, so it is deferred until it is whole"));
            return Ok(());
        };
        // The ledger keeps the version that was listed: only that one is known to have settled.
        let version = file.version.clone();
        let mut is_whole = false;
        if let Some(loaded) = item.position.clone() {
            item.position = Some(fingerprint::of(&file)?.into());
            let is_read = match self.options.files.on_change(&item.id, &self.request) {
                _ if item.position.as_ref() == Some(&loaded) => false,
                OnChange::Warn(warning) => {
                    self.outcome.warnings.push(warning);
                    !self.request.cursor.is_empty()
                }
                other => {
                    is_whole = other == OnChange::Replace;
                    true
                }
            };
            if !is_read {
                // The ledger must go on saying what was loaded, or a rename would hide these rows.
                item.position = Some(loaded);
                self.outcome.items_consumed.push(item);
                return Ok(());
            }
        }

        self.union.add(&file.path, &footer, &self.options, &self.request)?;
        for field in footer.schema().fields().iter().filter(|field| is_zoned_nanos(field)) {
            let fine = Column::new(field.name(), ColumnType::Instant(Precision::Nanos));
            self.fine_columns.extend((!self.fine_columns.contains(&fine)).then_some(fine));
        }
        for (group, metadata) in footer.metadata().row_groups().iter().enumerate() {
            if is_whole
                || prune::may_match(&footer, group, &self.request.cursor, &self.request.filter)
            {
                let task = Task { file: item.id.clone(), version: version.clone(), group };
                let bytes = metadata.total_byte_size().try_into().ok();
                self.splits.push(self.options.files.split(&item.id, to_json(&task)?, bytes));
            } else if let Some(unread) = &mut self.outcome.new_rows_unread {
                *unread += metadata.num_rows().unsigned_abs();
            }
        }
        self.replaced.extend(is_whole.then(|| item.id.clone()));
        self.reading.push((item, version));
        Ok(())
    }
}

impl Scan for ParquetScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        if reports.len() < self.splits.len() {
            let columns = [self.fine_columns.as_slice(), &self.request.known_columns].concat();
            return Ok(Finish::Restart {
                columns,
                reason: "a timestamp has nanoseconds".to_owned(),
            });
        }
        let mut outcome = self.outcome.clone();
        for (mut item, version) in self.reading.clone() {
            self.request.cancellation.check()?;
            let files = &self.options.files;
            let file = ParquetFile::reopen(files, &files.path_of(&item.id), &version)?;
            if files.is_listed(&self.request) {
                item.position =
                    Some(item.position.map_or_else(|| fingerprint::of(&file).map(Json::from), Ok)?);
                outcome.items_consumed.push(item);
            }
        }
        Ok(Finish::Done(outcome))
    }
}
