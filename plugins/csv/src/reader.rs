//! Parses one block into one batch.

use std::collections::VecDeque;
use std::ops::Range;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::{
    Bounds, Column, ColumnType, Error, Filter, Place, RejectedRow, Result, SplitReader, Step,
    TimeZone, Value, same_name, to_json,
};
use serde::{Deserialize, Serialize};

use crate::blocks::Block;
use crate::builder::ColumnBuilder;
use crate::dialect::{Dialect, Record};
use crate::evidence::Evidence;
use crate::file::{CsvFile, line_ends};
use crate::infer::shorten;
use crate::options::Options;

/// The data of a split.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) block: Block,
    pub(crate) dialect: Dialect,
    /// The cursor's columns, by position.
    pub(crate) cursor: Vec<usize>,
    pub(crate) timezone: TimeZone,
    pub(crate) growth: Option<Growth>,
}

/// For a file that has only grown: where its new rows start, and what they must pass to be loaded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Growth {
    pub(crate) offset: u64,
    pub(crate) filter: Filter,
}

/// The report of a split.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) bounds: Vec<Bounds>,
    pub(crate) short_rows: u64,
    /// New rows that the filter turns away.
    pub(crate) late_rows: u64,
    /// Zoned columns that took a value with no zone.
    pub(crate) assumed_zone: Vec<String>,
}

/// A block is small, so it is parsed at once, and its steps are then handed out.
pub(crate) struct Steps(VecDeque<Step>);

impl SplitReader for Steps {
    fn next(&mut self) -> Result<Step> {
        self.0.pop_front().ok_or_else(|| Error::internal("the split has already ended"))
    }
}

pub(crate) fn read(options: &Options, task: &Task, schema: SchemaRef) -> Result<Steps> {
    let file = CsvFile::open(&options.path)?;
    let bytes = task.block.read(&file)?;
    file.require_utf8(task.block.offset, &bytes)?;

    let mut rows = Rows::new(options, task, &schema, &bytes);
    let mut bad_rows = Vec::new();
    let mut records = task.dialect.records(&bytes);
    while let Some(record) = records.next() {
        match rows.push(&record) {
            Ok(()) => {}
            Err(Fault::Misfit) => return Ok(Steps([Step::Misfit].into())),
            Err(Fault::Bad(error)) => bad_rows.push((record.start..record.end, error)),
        }
    }

    let (batch, report) = rows.finish(schema)?;
    let mut steps = VecDeque::from([Step::Batch(batch), Step::End(to_json(&report)?)]);
    if !bad_rows.is_empty() {
        steps.push_front(Step::Rejected(locate(&file, task.block, &bytes, bad_rows)?));
    }
    Ok(Steps(steps))
}

fn locate(
    file: &CsvFile,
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

enum Fault {
    /// A wider type would take the value.
    Misfit,
    Bad(Error),
}

/// The rows of a block so far.
struct Rows<'a> {
    options: &'a Options,
    task: &'a Task,
    columns: Vec<Column>,
    builders: Vec<ColumnBuilder>,
    count: usize,
    /// How many of them were in the file at the last run.
    old: usize,
    short: u64,
}

impl<'a> Rows<'a> {
    fn new(options: &'a Options, task: &'a Task, schema: &SchemaRef, bytes: &[u8]) -> Self {
        let columns: Vec<_> = schema.fields().iter().map(|field| Column::of(field)).collect();
        // A full row has a byte for each column, however many newlines its fields hold.
        let expected =
            memchr::memchr_iter(b'\n', bytes).count().min(bytes.len() / columns.len().max(1)) + 1;
        let builder = |column: &Column| {
            ColumnBuilder::new(
                &column.column_type,
                options.is_declared(&column.name),
                task.timezone,
                expected,
            )
        };
        Self {
            options,
            task,
            builders: columns.iter().map(builder).collect(),
            columns,
            count: 0,
            old: 0,
            short: 0,
        }
    }

    #[inline]
    fn push(&mut self, record: &Record<'_>) -> Result<(), Fault> {
        let (given, width) = (record.fields.len(), self.builders.len());
        if given > width {
            let error = Error::data(format!(
                "this row has {given} fields, but the file has {width} columns"
            ));
            return Err(Fault::Bad(error.hint(
                "put quotes around a value that holds the delimiter, or set `skip_rows` if a title is above the header",
            )));
        }
        for (index, (field, builder)) in record.fields.iter().zip(&mut self.builders).enumerate() {
            if self.options.is_null(field) {
                builder.push_null();
            } else if !builder.push(field) {
                self.builders[..index].iter_mut().for_each(|builder| builder.truncate(self.count));
                return Err(self.judge(index, field));
            }
        }
        self.builders[given..].iter_mut().for_each(ColumnBuilder::push_null);
        self.short += u64::from(given < width);
        self.count += 1;
        let offset = self.task.block.offset + record.start as u64;
        self.old +=
            usize::from(self.task.growth.as_ref().is_none_or(|growth| offset < growth.offset));
        Ok(())
    }

    /// A value that does not fit widens its column, unless the type was declared or a cursor
    /// would become text.
    #[cold]
    fn judge(&self, index: usize, field: &[u8]) -> Fault {
        let Column { name, column_type } = &self.columns[index];
        let mut evidence = Evidence::at_least(column_type);
        evidence.observe(field);
        let spoils_cursor = self.task.cursor.contains(&index)
            && *column_type != ColumnType::Null
            && evidence.resolve() == ColumnType::Text;
        if !spoils_cursor && !self.options.is_declared(name) {
            return Fault::Misfit;
        }
        let error = Error::data(format!(
            "`{}` in the column `{name}` is not a {column_type}",
            shorten(field)
        ));
        Fault::Bad(error.hint(
            "correct the value, list it in `null_values`, or give the column's type in `columns`",
        ))
    }

    fn finish(self, schema: SchemaRef) -> Result<(RecordBatch, Report)> {
        let assumed =
            self.builders.iter().zip(&self.columns).filter(|(builder, _)| builder.assumed_zone);
        let assumed_zone = assumed.map(|(_, column)| column.name.clone()).collect();
        let arrays = self.builders.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        let batch = RecordBatch::try_new(schema, arrays)?;

        let value = |name: &str, row| {
            let index = self
                .task
                .cursor
                .iter()
                .find(|&&index| same_name(&self.columns[index].name, name))?;
            Value::at(batch.column(*index), row)
        };
        let late_rows = self.task.growth.as_ref().map_or(0, |growth| {
            (self.old..self.count)
                .filter(|&row| !growth.filter.matches(&|name| value(name, row)))
                .count() as u64
        });
        let bounds =
            self.task.cursor.iter().map(|&index| Bounds::of(batch.column(index))).collect();
        Ok((batch, Report { bounds, short_rows: self.short, late_rows, assumed_zone }))
    }
}
