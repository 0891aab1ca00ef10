//! One scan of some files: their columns together, their splits, and the position that is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError};

use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::{
    Column, ColumnType, Error, Filter, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest,
    from_json, same_name, to_json, tracing,
};
use serde::{Deserialize, Serialize};

use crate::blocks::Block;
use crate::builder::arrow_type;
use crate::index::{Basis, Entry, Index};
use crate::infer::{Inference, Types};
use crate::options::Options;
use crate::part::{Part, Wanted};
use crate::reader::{Growth, Report, Task};
use crate::spelling::Spellings;

/// The connector's position. A folder's files each have their index in the host's ledger.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Position {
    /// Later rows may not show how they are spelled, as earlier ones did.
    spellings: Spellings,
    index: Option<Json>,
}

pub(crate) fn index_in(position: &Json) -> Option<Json> {
    from_json::<Position>(position).ok()?.index
}

struct CsvScan {
    options: Arc<Options>,
    request: ScanRequest,
    is_listed: bool,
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
    options.spool.clear();
    let mut position: Position =
        request.position.as_ref().and_then(|position| from_json(position).ok()).unwrap_or_default();
    position
        .spellings
        .append(&mut options.restart_spellings.lock().unwrap_or_else(PoisonError::into_inner));
    let is_listed = request.incremental && !options.files.is_one_file();
    let mut items = if is_listed { request.items.clone() } else { options.files.list_some()? };
    if let Some(only) = items.first_mut().filter(|_| !is_listed) {
        only.position = position.index;
    }

    let (mut parts, mut outcome) = (Vec::new(), Outcome::default());
    for item in items {
        match Part::open(&item, is_listed, options, request, &mut outcome.warnings)? {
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
        return Ok((plan, Box::new(outcome)));
    }
    let names = unite(&mut parts, options, request)?;
    let mut scan = CsvScan {
        options: options.clone(),
        request: request.clone(),
        is_listed,
        parts,
        names,
        types: Types::default(),
        to_read: Vec::new(),
        outcome,
    };
    scan.to_read = scan.blocks(|_, _| true);
    scan.types = scan.inference().guess(position.spellings)?;
    scan.to_read =
        scan.blocks(|part, block| part.skipped(block, &scan.basis(part), request).is_none());
    tracing::info!("reading {} blocks", scan.to_read.len());
    Ok((scan.plan()?, Box::new(scan)))
}

/// The wanted columns of all the files, matched by name.
fn unite(parts: &mut [Part], options: &Options, request: &ScanRequest) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    for part in parts.iter_mut() {
        let slot = |name: &String| {
            let known = names.iter().position(|known| same_name(known, name));
            options.files.wants(name, request).then(|| {
                known.unwrap_or_else(|| {
                    names.push(name.clone());
                    names.len() - 1
                })
            })
        };
        part.slots = part.header.names.iter().map(slot).collect();
    }
    let is_stray =
        |column: &&Column| !parts[0].header.names.iter().any(|name| same_name(name, &column.name));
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
        .hint(format!("its columns are: {}", parts[0].header.names.join(", ")))),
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
            self.parts[*index].wanted != Wanted::Nothing && is_wanted(&self.parts[*index], *block)
        })
        .collect()
    }

    fn inference(&self) -> Inference<'_> {
        let blocks =
            self.to_read.iter().map(|(index, block)| (&self.parts[*index], *block)).collect();
        Inference { names: &self.names, blocks, options: &self.options, request: &self.request }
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
        let own: Vec<_> = self.names.iter().map(String::as_str).collect();
        let mut columns = self.types.columns.clone();
        columns.extend(files.path_columns(
            self.parts.iter().map(|part| part.item.id.as_str()),
            &own,
            &self.request.known_columns,
        )?);
        let absent: Vec<_> = files
            .selected()
            .iter()
            .filter(|name| {
                Column::find(&columns, name).is_none() && files.wants(name, &self.request)
            })
            .collect();
        columns.extend(absent.into_iter().map(|name| Column::new(name, ColumnType::Null)));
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
            let is_filtered = (part.wanted == Wanted::Filtered || part.gives_only_new_rows)
                && !self.request.filter.is_everything();
            let task = Task {
                file: part.item.id.clone(),
                block,
                dialect: part.header.dialect,
                slots: part.slots.clone(),
                spare_fields: part.header.spare_fields,
                spellings: self.types.spellings.clone(),
                cursor: self.cursor(),
                timezone: self.request.timezone,
                from: if let Wanted::From(offset) = part.wanted { offset } else { 0 },
                growth: part
                    .new_from
                    .filter(|_| is_filtered)
                    .map(|offset| Growth { offset, filter: on_cursor.clone() }),
            };
            let mut split = files.split(&part.item.id, to_json(&task)?, Some(block.length));
            split.is_new = part.gives_only_new_rows;
            Ok(split)
        };
        let schema = Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?);
        let mut plan =
            ScanPlan::new(Arc::new(schema), self.to_read.iter().map(split).collect::<Result<_>>()?);
        files.complete(
            &mut plan,
            &self.request,
            self.parts
                .iter()
                .filter(|part| part.is_replaced)
                .map(|part| part.item.id.clone())
                .collect(),
        );
        Ok(plan)
    }

    fn restart(&self) -> Result<Finish> {
        let (types, reason) = self.inference().settle(&self.types)?;
        *self.options.restart_spellings.lock().unwrap_or_else(PoisonError::into_inner) =
            types.spellings;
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

    fn warnings(&self, path: &str, reports: &[&Report]) -> Vec<String> {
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
                    "`{path}` has what looks like a row of totals, which was loaded like any other"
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
        let assumed = zoned.into_iter().map(|column| {
            format!("values of `{column}` with no zone were taken to be in {zone}; see `timezone`")
        });
        counted.into_iter().flatten().chain(assumed).collect()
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
            Position { spellings: self.types.spellings.clone(), index: None },
        );
        outcome.warnings.extend(self.types.warnings.clone());
        for (number, part) in self.parts.iter().enumerate() {
            part.require_unchanged(&self.options, &self.request)?;
            let basis = self.basis(part);
            let entry = |&block: &Block| match reports.get(&(number, block.offset)) {
                Some(report) => Entry { block, bounds: report.bounds.clone() },
                None => part
                    .skipped(block, &basis, &self.request)
                    .unwrap_or(Entry { block, bounds: Vec::new() }),
            };
            let index = Index::new(basis.clone(), part.blocks.iter().map(entry).collect());
            outcome.warnings.extend(
                self.warnings(
                    &part.path,
                    &reports
                        .range((number, 0)..(number + 1, 0))
                        .map(|(_, report)| report)
                        .collect::<Vec<_>>(),
                ),
            );
            outcome.shrank |= !self.is_listed && part.has_shrunk(&index);
            let mut item = part.item.clone();
            // A file that was passed over may be half rewritten, and later hold its old rows again.
            if part.wanted != Wanted::Nothing {
                item.position = Some(to_json(&index)?);
            }
            if self.is_listed {
                outcome.items_consumed.push(item)
            } else {
                position.index = item.position
            }
        }
        outcome.position = self.request.incremental.then(|| to_json(&position)).transpose()?;
        Ok(Finish::Done(outcome))
    }
}
