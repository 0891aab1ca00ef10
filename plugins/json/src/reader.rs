//! Reads one block as batches.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::{TextFile, move_place};
use loadline_sdk::records::{BadRecord, Layout, Reader};
use loadline_sdk::{RejectedRow, Result, SplitReader, Step, TimeZone, to_json};
use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::part::Piece;

/// The data of a split.
#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) piece: Piece,
    pub(crate) layout: Layout,
    /// The fields that every record must have a value in.
    pub(crate) required: Vec<String>,
    /// Whether the layout was inferred from every record, so that one which does not fit is bad.
    pub(crate) is_final: bool,
    pub(crate) timezone: TimeZone,
}

/// The report of a split.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// Zoned fields that took a value with no zone.
    pub(crate) assumed_zone: BTreeSet<String>,
    /// Fields that some record lacked, although its folder has a value of that name.
    pub(crate) unfilled: BTreeSet<String>,
}

pub(crate) struct BlockReader {
    options: Arc<Options>,
    piece: Piece,
    is_final: bool,
    file: TextFile,
    schema: SchemaRef,
    reader: Reader,
    ready: VecDeque<Step>,
    report: Report,
}

impl BlockReader {
    pub(crate) fn open(options: Arc<Options>, task: Task, schema: SchemaRef) -> Result<Self> {
        let Task { piece, layout, required, is_final, timezone } = task;
        let (file, records) = piece.read(&options)?;
        let reader = Reader::new(records, layout, &options.typing, timezone).requiring(required);
        Ok(Self {
            options,
            piece,
            is_final,
            file,
            schema,
            reader,
            ready: VecDeque::new(),
            report: Report::default(),
        })
    }

    fn locate(&self, records: Vec<BadRecord>) -> Result<Vec<RejectedRow>> {
        let (text, mut counted) = (self.reader.text(), 0);
        let mut place = self.file.place_at(self.piece.block.offset)?;
        let locate = |record: BadRecord| {
            move_place(&mut place, text, counted..record.at);
            counted = record.at;
            let raw = String::from_utf8_lossy(text[record.span].trim_ascii_end());
            RejectedRow::new(record.error.at(place.clone()), raw)
        };
        Ok(records.into_iter().map(locate).collect())
    }
}

impl SplitReader for BlockReader {
    fn next(&mut self) -> Result<Step> {
        if let Some(step) = self.ready.pop_front() {
            return Ok(step);
        }
        let Some(parsed) = self.reader.next_batch(!self.is_final)? else {
            return Ok(Step::End(to_json(&self.report)?));
        };
        if parsed.has_misfit && !self.is_final {
            return Ok(Step::Misfit);
        }
        self.report.assumed_zone.extend(parsed.assumed_zone);
        if !parsed.bad.is_empty() {
            self.ready.push_back(Step::Rejected(self.locate(parsed.bad)?));
        }
        let (files, id) = (&self.options.files, &self.piece.file);
        let mut columns = parsed.columns;
        let of_folder = files.partition_values(id);
        for (field, values) in self.schema.fields().iter().zip(&columns) {
            if values.logical_null_count() > 0 && of_folder(field.name()).is_some() {
                self.report.unfilled.insert(field.name().clone());
            }
        }
        for field in &self.schema.fields()[columns.len()..] {
            columns.push(files.fill(id, field, parsed.rows)?);
        }
        self.ready.push_back(Step::Batch(RecordBatch::try_new(self.schema.clone(), columns)?));
        self.next()
    }
}
