//! One scan of some files: their columns together, their splits, and the position that is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError};

use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::files::{Block, Wanted};
use loadline_sdk::values::{arrow_type, assumed_zone_warning};
use loadline_sdk::{
    Column, Error, Filter, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, from_json,
    same_name, to_json, tracing,
};
use serde::{Deserialize, Serialize};

use crate::infer::Inference;
use crate::notes::{Notes, Reading};
use crate::options::Options;
use crate::part::Part;
use crate::rules::Rules;
use crate::table::index::{Basis, Entry, Index};
use crate::task::{Growth, Report, Task};
use crate::types::{Spellings, Types};

/// The connector's position. A folder's files each have their index in the host's ledger.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Position {
    /// Later rows may not show how they are spelled, as earlier ones did.
    spellings: Spellings,
    index: Option<Json>,
    /// That of a single object, which need not be fetched while it stays the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

impl Position {
    fn read(stored: Option<&Json>) -> Self {
        stored.and_then(|position| from_json(position).ok()).unwrap_or_default()
    }
}

pub(crate) fn index_in(position: &Json) -> Option<Json> {
    Position::read(Some(position)).index
}

struct CsvScan {
    options: Arc<Options>,
    request: ScanRequest,
    is_listed: bool,
    notes: Notes,
    parts: Vec<Part>,
    /// The files' own columns. Those from their paths follow in the schema.
    names: Vec<String>,
    types: Types,
    /// By part.
    to_read: Vec<(usize, Block)>,
    outcome: Outcome,
}

pub(crate) fn plan(
    options: &Arc<Options>,
    request: &ScanRequest,
) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let mut position = Position::read(request.position.as_ref());
    let mut notes = Notes::of(request)?;
    if notes.spellings.is_empty() {
        // An earlier release kept them only in its position.
        notes.spellings = Position::read(request.unused_position.as_ref()).spellings;
    }
    let mut restart = options.restart_types.lock().unwrap_or_else(PoisonError::into_inner).clone();
    if !request.known_columns.starts_with(&restart.columns) {
        restart = Types::default();
    }
    let mut spellings = notes.settled_spellings(&options.formats);
    spellings.append(&mut position.spellings);
    spellings.append(&mut restart.spellings);
    let is_listed = request.incremental && !options.files.is_one_file();
    let mut items = if is_listed { request.items.clone() } else { options.files.list_some()? };
    if let Some(only) = items.first_mut().filter(|_| !is_listed) {
        if request.is_caught_up && position.version.as_ref() == Some(&only.version) {
            let plan = ScanPlan::new(Arc::new(Schema::empty()), Vec::new());
            return Ok((plan, Box::new(Outcome::default())));
        }
        only.position = position.index;
    }
    options.texts.prefetch(&items, &request.cancellation)?;

    let (mut parts, mut outcome) = (Vec::new(), Outcome::default());
    for item in items {
        match Part::open(&item, is_listed, options, request, &notes, &mut outcome.warnings)? {
            Some(part) => parts.push(part),
            // It counts as new again when it gets a header.
            None => outcome
                .items_consumed
                .extend((is_listed && item.position.is_none()).then_some(item)),
        }
    }
    if parts.is_empty() {
        let mut plan = ScanPlan::new(Arc::new(Schema::empty()), Vec::new());
        options.files.complete(&mut plan, request, Vec::new());
        outcome.notes = Some(to_json(&notes)?);
        return Ok((plan, Box::new(outcome)));
    }
    let widths: Vec<_> =
        parts.iter().map(|part| known_width(part, notes.rules, options, request)).collect();
    let names = unite(&mut parts, &widths, options, request)?;
    let mut scan = CsvScan {
        options: options.clone(),
        request: request.clone(),
        is_listed,
        notes,
        parts,
        names,
        types: Types::default(),
        to_read: Vec::new(),
        outcome,
    };
    scan.to_read = scan.blocks(|_, _| true);
    scan.types = scan.inference().guess(spellings)?;
    scan.types.lasting_warnings.append(&mut restart.lasting_warnings);
    scan.types.warnings.append(&mut restart.warnings);
    scan.to_read =
        scan.blocks(|part, block| part.skipped(block, &scan.basis(part), request).is_none());
    tracing::info!("reading {} blocks", scan.to_read.len());
    Ok((scan.plan()?, Box::new(scan)))
}

/// How many of a header's fields are columns. A spare one is, once the stream knows it as one.
/// One that is not wanted counts too, so that a value in it is passed over.
fn known_width(part: &Part, rules: Rules, options: &Options, request: &ScanRequest) -> usize {
    let is_column = |name: &String| {
        Column::find(&request.known_columns, name).is_some()
            || options.is_declared(name)
            || !options.files.wants(name, request)
    };
    let width = part.header.reading.width;
    let last = part.header.names[width..].iter().rposition(is_column);
    last.filter(|_| rules != Rules::First).map_or(width, |last| width + last + 1)
}

/// The wanted columns among the first so many of each file, matched by name.
fn unite(
    parts: &mut [Part],
    widths: &[usize],
    options: &Options,
    request: &ScanRequest,
) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    for (part, width) in parts.iter_mut().zip(widths) {
        let slot = |name: &String| {
            let known = names.iter().position(|known| same_name(known, name));
            options.files.wants(name, request).then(|| {
                known.unwrap_or_else(|| {
                    names.push(name.clone());
                    names.len() - 1
                })
            })
        };
        part.slots = part.header.names[..*width].iter().map(slot).collect();
    }
    let own = &parts[0].header.names[..widths[0]];
    let is_stray = |column: &&Column| !own.iter().any(|name| same_name(name, &column.name));
    match options
        .declared
        .iter()
        .find(is_stray)
        .filter(|_| options.files.is_one_file() && options.files.selected().is_empty())
    {
        Some(stray) => Err(Error::configuration(format!(
            "`columns` names `{}`, which the file lacks",
            stray.name
        ))
        .hint(format!("its columns are: {}", own.join(", ")))),
        None => Ok(names),
    }
}

impl CsvScan {
    fn blocks(&self, is_wanted: impl Fn(&Part, Block) -> bool) -> Vec<(usize, Block)> {
        let all = self
            .parts
            .iter()
            .enumerate()
            .flat_map(|(index, part)| part.blocks.iter().map(move |block| (index, *block)));
        all.filter(|(index, block)| {
            self.parts[*index].due.wanted != Wanted::Nothing
                && is_wanted(&self.parts[*index], *block)
        })
        .collect()
    }

    fn inference(&self) -> Inference<'_> {
        let blocks =
            self.to_read.iter().map(|(index, block)| (&self.parts[*index], *block)).collect();
        Inference {
            names: &self.names,
            blocks,
            options: &self.options,
            request: &self.request,
            notes: &self.notes,
        }
    }

    /// The cursor's columns among the files' own. The host reports any that are missing.
    fn cursor(&self) -> Vec<usize> {
        self.request
            .cursor
            .iter()
            .filter_map(|cursor| self.names.iter().position(|name| same_name(name, cursor)))
            .collect()
    }

    fn basis(&self, part: &Part) -> Basis {
        let cursor: Vec<_> =
            self.cursor().into_iter().map(|index| self.types.columns[index].clone()).collect();
        let spellings = cursor.iter().map(|column| self.types.spelling(&column.name)).collect();
        Basis {
            header: part.header.fingerprint,
            cursor,
            spellings,
            timezone: self.request.timezone,
        }
    }

    fn plan(&self) -> Result<ScanPlan> {
        let (files, declared) = (&self.options.files, &self.options.declared);
        let field = |column: &Column| {
            Ok(Field::new(
                &column.name,
                arrow_type(&Column::find(declared, &column.name).unwrap_or(column).column_type)?,
                true,
            ))
        };

        // A row that a constant turns away is not late.
        let on_cursor = self.request.filter.map_terms(&|term| match term {
            Filter::Compare { column, .. }
                if !self.request.cursor.iter().any(|name| same_name(name, column)) =>
            {
                Filter::EVERYTHING
            }
            _ => term.clone(),
        });
        let split = |&(index, block): &(usize, Block)| {
            let part = &self.parts[index];
            let is_filtered = (part.due.wanted == Wanted::Filtered || part.due.gives_only_new_rows)
                && !self.request.filter.is_everything();
            let task = Task {
                file: part.item.id.clone(),
                block,
                dialect: part.header.dialect(),
                slots: part.slots.clone(),
                header_start: part.header.names.first_chunk().cloned(),
                least_fields: part.header.reading.width,
                most_fields: part.header.names.len(),
                rules: self.notes.rules,
                rows: part.header.rows.clone(),
                new_from: part.due.new_from.unwrap_or(0),
                spellings: self.types.spellings.clone(),
                cursor: self.cursor(),
                timezone: self.request.timezone,
                from: if let Wanted::From(offset) = part.due.wanted { offset } else { 0 },
                growth: part
                    .due
                    .new_from
                    .filter(|_| is_filtered)
                    .map(|offset| Growth { offset, filter: on_cursor.clone() }),
            };
            let mut split = files.split(&part.item.id, to_json(&task)?, Some(block.length));
            split.is_new = part.due.gives_only_new_rows;
            Ok(split)
        };
        let mut fields = self.types.columns.iter().map(field).collect::<Result<Vec<_>>>()?;
        let ids = self.parts.iter().map(|part| part.item.id.as_str());
        for other in files.other_fields(ids, &fields, &self.request)? {
            fields.push(field(&Column::of(&other))?);
        }
        let schema = Schema::new(fields);
        let mut plan =
            ScanPlan::new(Arc::new(schema), self.to_read.iter().map(split).collect::<Result<_>>()?);
        files.complete(
            &mut plan,
            &self.request,
            self.parts
                .iter()
                .filter(|part| part.due.is_replaced)
                .map(|part| part.item.id.clone())
                .collect(),
        );
        Ok(plan)
    }

    fn restart(&mut self) -> Result<Finish> {
        if self.notes.rules != Rules::First {
            let filled = |part: &Part| part.filled_width(&self.options, &self.request);
            let widths = self.parts.iter().map(filled).collect::<Result<Vec<_>>>()?;
            self.names = unite(&mut self.parts, &widths, &self.options, &self.request)?;
        }
        let (types, reason) = self.inference().settle(&self.types)?;
        self.hand_on(types.clone());
        let of_paths = self
            .request
            .known_columns
            .iter()
            .filter(|known| Column::find(&types.columns, &known.name).is_none());
        Ok(Finish::Restart {
            columns: types.columns.iter().chain(of_paths).cloned().collect(),
            reason,
        })
    }

    /// Leaves what was found for the plan that follows.
    fn hand_on(&self, types: Types) {
        *self.options.restart_types.lock().unwrap_or_else(PoisonError::into_inner) = types;
    }

    fn warnings(&self, path: &str, reports: &[&Report]) -> Result<Vec<String>> {
        let total = |count: fn(&Report) -> u64| {
            Some(reports.iter().map(|report| count(report)).sum::<u64>()).filter(|total| *total > 0)
        };
        let zoned: BTreeSet<_> = reports.iter().flat_map(|report| &report.assumed_zone).collect();
        let zone = self.request.timezone;
        let counted = [
            total(|report| report.short_rows).map(|rows| {
                format!("rows of `{path}` that were short of fields and padded with NULLs: {rows}")
            }),
            total(|report| report.total_rows).map(|_| {
                format!(
                    "`{path}` has what looks like a row of totals, which was loaded like any other; \
                     `skip_footer` leaves out a last line, and --full-refresh drops the loaded one"
                )
            }),
            total(|report| report.repeated_headers).map(|rows| {
                format!(
                    "lines of `{path}` that repeat its header, and were loaded as rows: {rows}; \
                     load the files that were joined as a folder"
                )
            }),
            total(|report| report.spaced_quotes).map(|fields| {
                format!(
                    "fields of `{path}` with a space before their quote, which were read as \
                     unquoted: {fields}"
                )
            }),
            total(|report| report.late_rows).map(|rows| {
                format!(
                    "new rows of `{path}` that lie below the watermark and were not loaded: \
                     {rows}; load them with --from, and set `lookback` to catch such rows"
                )
            }),
        ];
        let assumed = zoned.into_iter().map(|column| assumed_zone_warning(column, zone));
        let mut warnings: Vec<_> = counted.into_iter().flatten().chain(assumed).collect();
        if let Some(offset) = reports.iter().find_map(|report| report.swallowed_rows) {
            warnings.push(format!(
                "line {} of `{path}` begins a quoted cell of several lines that each look like a \
                 row; set an empty `quote_char` if they are rows, or set it to `\"` if not",
                self.options.texts.open(path)?.line_at(offset)?
            ));
        }
        Ok(warnings)
    }
}

impl Scan for CsvScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        if reports.len() < self.to_read.len() {
            return self.restart();
        }
        let places = self.to_read.iter().map(|(index, block)| (*index, block.offset));
        let reports: BTreeMap<_, Report> = places
            .zip(&reports)
            .map(|(place, report)| Ok((place, from_json(report)?)))
            .collect::<Result<_>>()?;
        let (mut outcome, mut position) = (
            self.outcome.clone(),
            Position { spellings: self.types.spellings.clone(), ..Position::default() },
        );
        self.hand_on(Types::default());
        let of_types = self.types.lasting_warnings.iter().chain(&self.types.warnings);
        outcome.warnings.extend(of_types.cloned().collect::<BTreeSet<_>>());
        let mut readings = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            part.require_unchanged(&self.options, &self.request)?;
            let basis = self.basis(part);
            let entry = |&block: &Block| match reports.get(&(number, block.offset)) {
                Some(report) => Entry { block, bounds: report.bounds.clone() },
                None => part
                    .skipped(block, &basis, &self.request)
                    .unwrap_or(Entry { block, bounds: Vec::new() }),
            };
            let own: Vec<_> =
                reports.range((number, 0)..(number + 1, 0)).map(|(_, report)| report).collect();
            let reading = Reading {
                relies_on_quoting: part.header.reading.relies_on_quoting
                    || own.iter().any(|report| report.has_quotes),
                ..part.header.reading
            };
            if !part.blocks.is_empty() {
                readings.push((part.item.id.clone(), reading));
            }
            let index = Index::new(basis.clone(), part.blocks.iter().map(entry).collect(), reading);
            outcome.warnings.extend(self.warnings(&part.path, &own)?);
            outcome.shrank |= !self.is_listed && part.has_shrunk(&index);
            let mut item = part.item.clone();
            if part.due.wanted != Wanted::Nothing {
                item.position = Some(to_json(&index)?);
            }
            if self.is_listed {
                outcome.items_consumed.push(item)
            } else {
                position.version = self.options.files.has_objects().then_some(item.version);
                position.index = item.position
            }
        }
        if !self.is_listed && !readings.is_empty() {
            self.notes.set_readings(readings);
        }
        self.notes.set_spellings(position.spellings.clone(), self.request.incremental);
        outcome.notes = Some(to_json(&self.notes)?);
        outcome.position = self.request.incremental.then(|| to_json(&position)).transpose()?;
        Ok(Finish::Done(outcome))
    }
}
