//! One scan of some files: their columns together, their splits, and what the ledger is to keep.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use loadline_sdk::arrow_schema::Schema;
use loadline_sdk::records::{Layout, Reader, Survey};
use loadline_sdk::values::assumed_zone_warning;
use loadline_sdk::{
    Error, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, from_json, on_every_core,
    same_name, to_json, tracing,
};

use crate::options::Options;
use crate::part::{Part, Piece};
use crate::reader::{Report, Task};

/// A first layout is inferred from the blocks that begin within this many bytes.
const SAMPLE_BYTES: u64 = 1 << 20;

struct JsonScan {
    options: Arc<Options>,
    request: ScanRequest,
    parts: Vec<Part>,
    split_count: usize,
    outcome: Outcome,
}

/// A layout, and what it was inferred from.
struct Inferred {
    layout: Layout,
    is_final: bool,
    record_count: u64,
}

pub(crate) fn plan(
    options: &Arc<Options>,
    request: &ScanRequest,
) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let (files, mut outcome) = (&options.files, Outcome::default());
    let items = files.items_due(request)?;
    options.texts.prefetch(&items, &request.cancellation)?;
    let open = |item| Part::open(item, options, request, &mut outcome.warnings);
    let parts = items.into_iter().map(open).collect::<Result<Vec<_>>>()?;
    if let Some(part) = parts.first().filter(|_| parts.iter().all(|part| part.is_blank)) {
        let message = format!("`{}` is empty", part.path);
        if !request.incremental {
            return Err(Error::data(message).hint("check that the export finished"));
        }
        outcome.warnings.push(message);
    }

    let pieces: Vec<_> = parts.iter().flat_map(Part::pieces).collect();
    let Inferred { layout, is_final, record_count } =
        infer(&pieces, options, request, &mut outcome.warnings)?;
    let mut fields = layout.fields()?;
    let own_count = fields.len();
    if fields.is_empty() && files.selected().is_empty() {
        require_no_rows(&pieces, &layout, record_count, options, request)?;
        if !request.incremental {
            outcome
                .warnings
                .push("there are no records, and so no columns to make a table of".to_owned());
        }
    } else {
        let ids = parts.iter().map(|part| part.item.id.as_str());
        fields.extend(files.other_fields(ids, &fields, request)?);
        outcome.notes = Some(to_json(&layout)?);
    }

    let is_of_path = |name: &str| fields[own_count..].iter().any(|it| same_name(it.name(), name));
    let is_checked = |name: &&String| {
        !is_of_path(name) && (request.projection.is_none() || files.wants(name, request))
    };
    let required: Vec<_> = files.required().iter().filter(is_checked).cloned().collect();
    let mut splits = Vec::new();
    for part in parts.iter().filter(|_| !fields.is_empty()) {
        for piece in part.pieces() {
            let bytes = Some(piece.length());
            let task = Task {
                piece,
                layout: layout.clone(),
                required: required.clone(),
                is_final,
                timezone: request.timezone,
            };
            let mut split = files.split(&part.item.id, to_json(&task)?, bytes);
            split.is_new = part.due.gives_only_new_rows;
            splits.push(split);
        }
    }
    tracing::info!("reading {} blocks", splits.len());
    let split_count = splits.len();
    let mut plan = ScanPlan::new(Arc::new(Schema::new(fields)), splits);
    files.conclude(&mut plan, &mut outcome, request, parts.iter().map(|it| (&it.item, it.due)));
    let (options, request) = (options.clone(), request.clone());
    Ok((plan, Box::new(JsonScan { options, request, parts, split_count, outcome })))
}

/// The first blocks most often show every field. All are surveyed if they have not.
fn infer(
    pieces: &[Piece],
    options: &Options,
    request: &ScanRequest,
    warnings: &mut Vec<String>,
) -> Result<Inferred> {
    let blank = Survey::new(&options.typing, request, options.files.selected())?;
    let survey_of = |pieces: &[Piece]| {
        let shares = on_every_core(pieces, |share| {
            let mut survey = blank.clone();
            for piece in share {
                request.cancellation.check()?;
                survey.observe(piece.read(options)?.1);
            }
            Ok(survey)
        });
        let merge = |mut all: Survey, later| {
            all.merge(later);
            all
        };
        shares.map(|shares| shares.into_iter().fold(blank.clone(), merge))
    };
    let layout_of = |survey: &Survey, warnings: &mut Vec<String>| {
        survey.layout(request, &|column| options.files.wants(column, request), warnings)
    };

    let starts = pieces.iter().scan(0, |sum, it| Some(std::mem::replace(sum, *sum + it.length())));
    let (sample, rest) = pieces.split_at(starts.take_while(|start| *start < SAMPLE_BYTES).count());
    let mut survey = survey_of(sample)?;
    let is_enough = |(layout, lacking): (Layout, Vec<String>)| {
        lacking.is_empty() && layout.fields().is_ok_and(|fields| !fields.is_empty())
    };
    let is_final = rest.is_empty()
        || options.has_misfit.load(Ordering::Relaxed)
        || !layout_of(&survey, &mut Vec::new()).is_ok_and(is_enough);
    if is_final {
        survey.merge(survey_of(rest)?);
    }
    if is_final
        && options.data_path.is_empty()
        && options.has_lines.is_none()
        && pieces.iter().all(Piece::may_be_document)
    {
        warnings.extend(survey.data_path_warning());
    }
    let (layout, _) = layout_of(&survey, warnings)?;
    Ok(Inferred { layout, is_final, record_count: survey.count() })
}

/// A plan with no columns is not read, so it must not hide a record, whether good or bad.
fn require_no_rows(
    pieces: &[Piece],
    layout: &Layout,
    record_count: u64,
    options: &Options,
    request: &ScanRequest,
) -> Result<()> {
    for piece in pieces {
        let (file, records) = piece.read(options)?;
        let mut reader = Reader::new(records, layout.clone(), &options.typing, request.timezone);
        if let Some(bad) = reader.next_batch(true)?.and_then(|it| it.bad.into_iter().next()) {
            return Err(bad.error.at(file.place_at(piece.block.offset + bad.at as u64)?));
        }
    }
    match record_count {
        0 => Ok(()),
        _ => Err(Error::data("the records have no fields to make columns of")),
    }
}

impl Scan for JsonScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        if reports.len() < self.split_count {
            self.options.has_misfit.store(true, Ordering::Relaxed);
            // The host would give a reason as the cause of any later error, which it is not.
            let columns = self.request.known_columns.clone();
            return Ok(Finish::Restart { columns, reason: String::new() });
        }
        let (mut outcome, mut all) = (self.outcome.clone(), Report::default());
        for report in &reports {
            let Report { assumed_zone, unfilled } = from_json(report)?;
            all.assumed_zone.extend(assumed_zone);
            all.unfilled.extend(unfilled);
        }
        let zone = self.request.timezone;
        outcome
            .warnings
            .extend(all.assumed_zone.iter().map(|field| assumed_zone_warning(field, zone)));
        outcome.warnings.extend(all.unfilled.iter().map(|field| {
            format!("`{field}` is a field of the records, so it is NULL where one lacks it, whatever the folder `{field}=…` says; `file_column` keeps the path")
        }));
        for part in &self.parts {
            let item = part.consumed(&self.options, &self.request)?;
            if self.options.files.is_listed(&self.request) {
                outcome.items_consumed.push(item);
            }
        }
        Ok(Finish::Done(outcome))
    }
}
