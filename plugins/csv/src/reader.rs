//! Parses one block into one batch.

use std::collections::VecDeque;
use std::ops::Range;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::{Block, TextFile, line_ends};
use loadline_sdk::values::{self, ColumnBuilder, Evidence, Spelling};
use loadline_sdk::{
    Bounds, Column, ColumnType, Error, Filter, Place, RejectedRow, Result, SplitReader, Step,
    TimeZone, Value, header, same_name, to_json,
};
use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::rules::Rules;
use crate::syntax::dialect::Dialect;
use crate::syntax::quotes::swallows_rows;
use crate::syntax::records::Record;
use crate::types::Spellings;

/// The data of a split.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) file: String,
    pub(crate) block: Block,
    pub(crate) dialect: Dialect,
    /// For each of the file's columns, its place in the schema, if it has one.
    pub(crate) slots: Vec<Option<usize>>,
    /// The header's first two names, by which it is known if it stands among the rows.
    pub(crate) header_start: Option<[String; 2]>,
    /// A row with fewer fields is short.
    pub(crate) least_fields: usize,
    /// A row with more fields is bad.
    pub(crate) most_fields: usize,
    pub(crate) rules: Rules,
    /// Where in the file its rows lie.
    pub(crate) rows: Range<u64>,
    /// Rows before this offset were in the file at the last run.
    pub(crate) new_from: u64,
    pub(crate) spellings: Spellings,
    /// The cursor's columns, by their place in the schema.
    pub(crate) cursor: Vec<usize>,
    /// Rows before this offset have been loaded.
    pub(crate) from: u64,
    pub(crate) timezone: TimeZone,
    pub(crate) growth: Option<Growth>,
}

/// These allow for a block of its own between a CR and its LF.
impl Task {
    fn starts_table(&self) -> bool {
        self.block.offset <= self.rows.start + 1
    }

    fn ends_table(&self) -> bool {
        self.block.range().end + 1 >= self.rows.end
    }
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
    pub(crate) total_rows: u64,
    pub(crate) repeated_headers: u64,
    /// Fields whose quote follows a space, and so is a part of them.
    pub(crate) spaced_quotes: u64,
    /// Whether the block holds a quote, and so may read otherwise in another way of quoting.
    pub(crate) has_quotes: bool,
    /// Where the first new record starts that may be several rows between stray quotes.
    pub(crate) swallowed_rows: Option<u64>,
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
    let file = options.texts.open(&options.files.path_of(&task.file))?;
    let bytes = task.block.read(&file)?;
    file.require_utf8(task.block.offset, &bytes)?;

    let newlines = memchr::memchr_iter(b'\n', &bytes).count();
    // A full row has a byte for each column, however many newlines its fields hold.
    let expected = newlines.min(bytes.len() / task.slots.len().max(1)) + 1;
    let mut rows = Rows::new(options, task, &schema, expected);
    let has_quotes = task.dialect.quoting.has_quote_in(&bytes);
    let mut doubts_quotes = has_quotes && !options.given.quote;
    let mut bad_rows = Vec::new();
    let mut last_start = 0;
    let mut records = task.dialect.records(&bytes);
    while let Some(record) = records.next() {
        let offset = task.block.offset + record.start as u64;
        last_start = record.start;
        if doubts_quotes
            && offset >= task.new_from
            && swallows_rows(&bytes[record.start..record.end], task.dialect, record.fields.len())
        {
            rows.report.swallowed_rows = Some(offset);
            doubts_quotes = false;
        }
        match rows.push(&record) {
            Ok(()) => {}
            Err(Fault::Misfit) => return Ok(Steps([Step::Misfit].into())),
            Err(Fault::Bad(error)) => {
                let span = record.start..record.end;
                bad_rows.push((span.clone(), with_skip_hint(error, task, &bytes, span)));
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

enum Fault {
    /// A wider type would take the value.
    Misfit,
    Bad(Error),
}

/// The rows of a block so far.
struct Rows<'a> {
    options: &'a Options,
    task: &'a Task,
    /// One for each of the file's columns, unless it is not wanted.
    columns: Vec<Option<FileColumn>>,
    count: usize,
    /// How many of them were in the file at the last run.
    old: usize,
    report: Report,
}

struct FileColumn {
    slot: usize,
    column: Column,
    builder: ColumnBuilder,
    /// `None` if fields are read as they are.
    spelling: Option<Spelling>,
    is_required: bool,
}

impl<'a> Rows<'a> {
    fn new(options: &'a Options, task: &'a Task, schema: &SchemaRef, expected: usize) -> Self {
        let column = |slot: usize| {
            let column = Column::of(schema.field(slot));
            let spelling = task.dialect.admits(
                task.spellings.get(&column.name.to_ascii_lowercase()).copied().unwrap_or_default(),
            );
            FileColumn {
                slot,
                builder: ColumnBuilder::new(
                    &column.column_type,
                    options.is_declared(&column.name),
                    task.timezone,
                    expected,
                ),
                spelling: (column.column_type != ColumnType::Text
                    && !options.formats.is_plain(spelling))
                .then_some(spelling),
                is_required: options.files.is_required(&column.name),
                column,
            }
        };
        Self {
            options,
            task,
            columns: task.slots.iter().map(|slot| slot.map(column)).collect(),
            count: 0,
            old: 0,
            report: Report::default(),
        }
    }

    #[inline]
    fn push(&mut self, record: &Record<'_>) -> Result<(), Fault> {
        let (given, width, offset) =
            (record.fields.len(), self.columns.len(), self.task.block.offset + record.start as u64);
        if offset < self.task.from {
            return Ok(());
        }
        let is_filled = |field: &[u8]| !field.trim_ascii().is_empty();
        let is_long = given > self.task.most_fields;
        if given > width && (is_long || record.fields.iter().skip(width).any(is_filled)) {
            // The header has a field for this value, which must now become a column.
            if !is_long && self.task.rules != Rules::First {
                return Err(Fault::Misfit);
            }
            let error = Error::data(format!(
                "this row has {given} fields, but the file has {width} columns"
            ));
            return Err(Fault::Bad(error.hint(
                "put quotes around a value that holds the delimiter, or set `skip_rows` if a title \
                 is above the header",
            )));
        }
        let mut fields = record.fields.iter();
        // With no quoting, this is a start that no field has.
        let spaced_quote = [b' ', self.task.dialect.quoting.quote.unwrap_or(b'\n')];
        for index in 0..width {
            let field = fields.next().unwrap_or_default();
            self.report.spaced_quotes += u64::from(field.starts_with(&spaced_quote));
            if self.columns[index].as_mut().is_some_and(|column| !column.push(field, self.options))
            {
                self.columns[..index]
                    .iter_mut()
                    .flatten()
                    .for_each(|column| column.builder.truncate(self.count));
                return Err(self.judge(index, field));
            }
        }
        self.report.short_rows += u64::from(given < self.task.least_fields);
        self.report.total_rows += u64::from(
            record.fields[0].eq_ignore_ascii_case(b"total")
                && record.fields.iter().any(<[u8]>::is_empty),
        );
        if let Some([first, second]) = &self.task.header_start {
            // Files that are joined end to end each keep their byte order mark.
            self.report.repeated_headers += u64::from(
                given > 1
                    && &record.fields[1] == second.as_bytes()
                    && record.fields[0].ends_with(first.as_bytes())
                    && offset >= self.task.new_from,
            );
        }
        self.count += 1;
        self.old +=
            usize::from(self.task.growth.as_ref().is_none_or(|growth| offset < growth.offset));
        Ok(())
    }

    /// A value that does not fit widens its column, unless the type was declared or a cursor would
    /// become text.
    #[cold]
    fn judge(&self, index: usize, field: &[u8]) -> Fault {
        let Some(FileColumn { slot, column: Column { name, column_type }, spelling, .. }) =
            &self.columns[index]
        else {
            return Fault::Misfit;
        };
        if self.options.is_null(field) {
            return Fault::Bad(values::missing(name));
        }
        let mut evidence = Evidence::at_least(column_type);
        self.task.rules.apply_to(&mut evidence);
        evidence.observe(
            spelling
                .and_then(|it| self.options.formats.respell(field, it))
                .as_ref()
                .map_or(field, String::as_bytes),
        );
        let spoils_cursor = self.task.cursor.contains(slot)
            && *column_type != ColumnType::Null
            && evidence.resolve() == ColumnType::Text;
        if !spoils_cursor && !self.options.is_declared(name) {
            return Fault::Misfit;
        }
        Fault::Bad(values::unfit(field, name, column_type).hint(
            "correct the value, or see `null_values`, `date_format`, `decimal_separator` and \
             `on_bad_row`",
        ))
    }

    fn finish(self, schema: SchemaRef) -> Result<(RecordBatch, Report)> {
        let Self { options, task, columns, count, old, mut report } = self;
        let mut read = vec![None; schema.fields().len()];
        for FileColumn { slot, column, builder, .. } in columns.into_iter().flatten() {
            report.assumed_zone.extend(builder.has_assumed_zone().then_some(column.name));
            read[slot] = Some(builder.finish()?);
        }
        let arrays = read.into_iter().zip(schema.fields()).map(|(array, field)| {
            array.map_or_else(|| options.files.fill(&task.file, field, count), Ok)
        });
        let batch = RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_>>()?)?;

        let value = |name: &str, row| {
            Value::at(
                batch.column(
                    schema.fields().iter().position(|field| same_name(field.name(), name))?,
                ),
                row,
            )
        };
        if let Some(growth) = &task.growth {
            report.late_rows = (old..count)
                .filter(|&row| !growth.filter.matches(&|name| value(name, row)))
                .count() as u64;
        }
        // Bounds on a part of a block would not hold for all of it.
        report.bounds = task
            .cursor
            .iter()
            .filter(|_| task.from <= task.block.offset)
            .map(|&index| Bounds::of(batch.column(index)))
            .collect();
        Ok((batch, report))
    }
}

impl FileColumn {
    #[inline]
    fn push(&mut self, field: &[u8], options: &Options) -> bool {
        if options.is_null(field) {
            return (!self.is_required).then(|| self.builder.push_null()).is_some();
        }
        match self.spelling.and_then(|spelling| options.formats.respell(field, spelling)) {
            Some(plain) => self.builder.push(plain.as_bytes()),
            None => self.builder.push(field),
        }
    }
}
