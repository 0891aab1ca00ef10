//! One scan of some workbooks: their columns together, their splits, and what the ledger is to keep.

use std::collections::BTreeSet;
use std::sync::Arc;

use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::files::Growth;
use loadline_sdk::values::{arrow_type, assumed_zone_warning};
use loadline_sdk::{
    Column, Error, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, TimeZone, from_json,
    is_among, to_json,
};

use crate::options::Options;
use crate::position::{Position, other_sheet_warning};
use crate::reader::Task;
use crate::table::Tables;
use crate::types::Survey;

/// About what a row takes, by which the host tells a small source from a large one.
const ROW_BYTES: u64 = 100;

struct ExcelScan {
    outcome: Outcome,
    timezone: TimeZone,
}

pub(crate) fn plan(tables: &Tables, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let (options, mut outcome) = (&tables.options, Outcome::default());
    let (files, is_listed) = (&options.files, options.files.is_listed(request));
    let items = files.items_due(request)?;
    files.prefetch(&items, &request.cancellation)?;

    let (mut survey, mut splits, mut parts) = (Survey::default(), Vec::new(), Vec::new());
    for mut item in items {
        request.cancellation.check()?;
        let path = files.path_of(&item.id);
        let table = tables.at(&path)?;
        if let (None, Some(stored), Some(table)) = (&options.sheet, &item.position, &table) {
            outcome.warnings.extend(other_sheet_warning(stored, table));
        }
        let loaded = item.position.as_ref().and_then(Position::read);
        let loaded = loaded.filter(|loaded| loaded.is_beginning_of(table.as_deref()));
        let growth = loaded.map_or(Growth::Unknown, |loaded| Growth::From(loaded.rows as u64));
        let due = files.rows_due(&item, is_listed, growth, request, &mut outcome.warnings);
        let position = table.as_deref().map_or(Position::EMPTY, Position::of);
        match (&table, due.start()) {
            (Some(table), Some(from)) => {
                let rows = &table.rows()[from as usize..];
                survey.observe(table, rows, options, request);
                // What was guessed of a sheet that has only grown has been said before.
                if loaded.is_none_or(|loaded| loaded.rows == 0) {
                    outcome.warnings.extend(table.header_warnings.clone());
                }
                outcome
                    .warnings
                    .extend(table.warnings(&table.rows()[loaded.map_or(0, |it| it.rows)..]));
                let task = Task {
                    file: item.id.clone(),
                    position,
                    from: from as usize,
                    timezone: request.timezone,
                };
                let mut split =
                    files.split(&item.id, to_json(&task)?, Some(rows.len() as u64 * ROW_BYTES));
                split.is_new = due.gives_only_new_rows;
                splits.push(split);
            }
            (None, _) if request.incremental => outcome.warnings.push(empty(&path).message),
            (None, _) => return Err(empty(&path)),
            (Some(_), None) => {}
        }
        if due.moves_position(&item, position == Position::EMPTY) {
            item.position = Some(position.stored(table.as_deref())?);
        }
        if is_listed {
            outcome.items_consumed.push(item.clone());
        }
        parts.push((item, due));
    }

    let columns = survey.columns(options, request, &mut outcome.warnings)?;
    let field =
        |column: &Column| Ok(Field::new(&column.name, arrow_type(&column.column_type)?, true));
    let mut fields = columns.iter().map(field).collect::<Result<Vec<_>>>()?;
    if !splits.is_empty() {
        require_declared(&columns, options, request)?;
        fields.extend(files.other_fields(
            parts.iter().map(|(it, _)| it.id.as_str()),
            &fields,
            request,
        )?);
    }
    let mut plan = ScanPlan::new(Arc::new(Schema::new(fields)), splits);
    files.conclude(&mut plan, &mut outcome, request, parts.iter().map(|(item, due)| (item, *due)));
    Ok((plan, Box::new(ExcelScan { outcome, timezone: request.timezone })))
}

fn empty(path: &str) -> Error {
    Error::data(format!("the sheet to read in `{path}` is empty")).hint("check `sheet` and `range`")
}

/// In a folder, one file need not have every column.
fn require_declared(columns: &[Column], options: &Options, request: &ScanRequest) -> Result<()> {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let is_stray =
        |it: &&Column| options.files.wants(&it.name, request) && !is_among(&it.name, &names);
    match options.declared.iter().find(is_stray).filter(|_| options.files.is_one_file()) {
        Some(stray) => Err(Error::configuration(format!(
            "`columns` names `{}`, which the sheet lacks",
            stray.name
        ))
        .hint(format!(
            "its columns are: {}; with no header, `range` says where they begin",
            names.join(", ")
        ))),
        None => Ok(()),
    }
}

impl Scan for ExcelScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        let (mut outcome, mut columns) = (self.outcome.clone(), BTreeSet::new());
        for report in &reports {
            columns.extend(from_json::<Vec<String>>(report)?);
        }
        outcome.warnings.extend(columns.iter().map(|it| assumed_zone_warning(it, self.timezone)));
        Ok(Finish::Done(outcome))
    }
}
