//! Parses one block into one batch.

mod rows;

use std::collections::VecDeque;
use std::ops::Range;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::{Block, TextFile, line_ends};
use loadline_sdk::{Error, Place, RejectedRow, Result, SplitReader, Step, header, to_json};

use self::rows::{Fault, Rows};
use crate::options::Options;
use crate::syntax::dialect::Dialect;
use crate::syntax::quotes::swallows_rows;
use crate::task::Task;

/// About so many fields are stored at a time, which the processor's nearest cache can hold.
const RUN_FIELDS: usize = 1024;

/// A block is small, so it is parsed at once, and its steps are then handed out.
pub(crate) struct Steps(VecDeque<Step>);

impl SplitReader for Steps {
    fn next(&mut self) -> Result<Step> {
        self.0.pop_front().ok_or_else(|| Error::internal("the split has already ended"))
    }
}

pub(crate) fn read(options: &Options, task: &Task, schema: SchemaRef) -> Result<Steps> {
    let file = options.texts.open(&options.files.path_of(&task.file))?;
    let bytes = task.block.read(&file)?;
    file.require_utf8(task.block.offset, &bytes)?;

    let mut rows = Rows::new(options, task, &schema, &bytes);
    let has_quotes = task.dialect.quoting.has_quote_in(&bytes);
    let mut doubts_quotes = has_quotes && !options.given.quote;
    let mut bad_rows = Vec::new();
    let mut last_start = 0;
    let run_rows = (RUN_FIELDS / task.slots.len().max(1)).max(16);
    let mut records = task.dialect.records(&bytes);
    while let Some(run) = records.next_run(run_rows) {
        let is_stored = rows.store_by_column(run);
        for record in run.records() {
            let (offset, span) =
                (task.block.offset + record.start as u64, record.start..record.end);
            last_start = record.start;
            if doubts_quotes
                && offset >= task.new_from
                && swallows_rows(&bytes[span.clone()], task.dialect, record.fields.len())
            {
                rows.report.swallowed_rows = Some(offset);
                doubts_quotes = false;
            }
            if offset < task.from {
                continue;
            }
            rows.count_spaced_quotes(record.fields);
            match if is_stored { Ok(()) } else { rows.store(record.fields) } {
                Ok(()) => rows.count_in(record.fields, offset),
                Err(Fault::Misfit) => return Ok(Steps([Step::Misfit].into())),
                Err(Fault::Bad(error)) => {
                    bad_rows.push((span.clone(), with_skip_hint(error, task, &bytes, span)));
                }
            }
        }
    }

    let (batch, mut report) = rows.finish(schema)?;
    report.has_quotes = has_quotes;
    if task.ends_table() && task.block.offset + last_start as u64 >= task.new_from {
        report.total_rows += u64::from(is_total(&bytes[last_start..], task.dialect));
    }
    let mut steps = VecDeque::from([Step::Batch(batch), Step::End(to_json(&report)?)]);
    if !bad_rows.is_empty() {
        steps.push_front(Step::Rejected(locate(&file, task.block, &bytes, bad_rows)?));
    }
    Ok(Steps(steps))
}

/// Whether a table's last record is a word for a sum, followed by numbers.
fn is_total(record: &[u8], dialect: Dialect) -> bool {
    let mut records = dialect.records(record);
    records.next().is_some_and(|record| header::is_total(record.fields.iter()))
}

/// A bad row at either end of the table may be no row at all.
fn with_skip_hint(error: Error, task: &Task, bytes: &[u8], span: Range<usize>) -> Error {
    let is_blank = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_whitespace);
    let option = if task.ends_table() && is_blank(&bytes[span.end..]) {
        "skip_footer"
    } else if task.starts_table() && is_blank(&bytes[..span.start]) {
        "skip_after_header"
    } else {
        return error;
    };
    let earlier = error.hint.as_ref().map(|hint| format!("{hint}; ")).unwrap_or_default();
    error.hint(format!("{earlier}if this line is not a row, set `{option}`"))
}

fn locate(
    file: &TextFile,
    block: Block,
    bytes: &[u8],
    rows: Vec<(Range<usize>, Error)>,
) -> Result<Vec<RejectedRow>> {
    let (mut line, mut counted) = (file.line_at(block.offset)?, 0);
    let place = |(span, error): (Range<usize>, Error)| {
        line += line_ends(bytes, counted..span.start);
        counted = span.start;
        let raw = String::from_utf8_lossy(&bytes[span]);
        RejectedRow::new(
            error.at(Place::line(&file.path, line)),
            raw.trim_end_matches(['\r', '\n']),
        )
    };
    Ok(rows.into_iter().map(place).collect())
}
