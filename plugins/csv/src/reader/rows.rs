//! Gathers a block's records as columns, and judges those that do not fit.

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::values::{self, ColumnBuilder, Evidence, Spelling};
use loadline_sdk::{Bounds, Column, ColumnType, Error, Result, Value, same_name};

use crate::options::Options;
use crate::rules::Rules;
use crate::syntax::records::{Fields, Record, Run};
use crate::task::{Report, Task};

pub(super) enum Fault {
    /// A wider type would take the value.
    Misfit,
    Bad(Error),
}

/// The rows of a block so far.
pub(super) struct Rows<'a> {
    options: &'a Options,
    task: &'a Task,
    /// One for each of the file's columns, unless it is not wanted.
    columns: Vec<Option<FileColumn>>,
    count: usize,
    /// How many of them were in the file at the last run.
    old: usize,
    /// A space and a quote, if the block has such a pair.
    spaced_quote: Option<[u8; 2]>,
    pub(super) report: Report,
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
    pub(super) fn new(
        options: &'a Options,
        task: &'a Task,
        schema: &SchemaRef,
        bytes: &[u8],
    ) -> Self {
        let newlines = memchr::memchr_iter(b'\n', bytes).count();
        // A full row has a byte for each column, however many newlines its fields hold.
        let expected = newlines.min(bytes.len() / task.slots.len().max(1)) + 1;
        let spaced_quote = task.dialect.quoting.quote.map(|quote| [b' ', quote]);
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
            spaced_quote: spaced_quote.filter(|pair| memchr::memmem::find(bytes, pair).is_some()),
            report: Report::default(),
        }
    }

    /// Stores a whole run the fast way, or else none of it, if some record needs a closer look.
    pub(super) fn store_by_column(&mut self, run: &Run<'_>) -> bool {
        let (width, task, options) = (self.columns.len(), self.task, self.options);
        let is_plain = |record: Record<'_>| {
            record.fields.len() == width && task.block.offset + record.start as u64 >= task.from
        };
        let store = |(index, column): (usize, &mut Option<FileColumn>)| {
            column.as_mut().is_none_or(|it| it.push_all(run.column(index, width), options))
        };
        let is_stored =
            run.records().all(is_plain) && self.columns.iter_mut().enumerate().all(store);
        if !is_stored {
            self.take_back();
        }
        is_stored
    }

    pub(super) fn store(&mut self, fields: Fields<'_>) -> Result<(), Fault> {
        let (given, width) = (fields.len(), self.columns.len());
        let is_filled = |field: &[u8]| !field.trim_ascii().is_empty();
        let is_long = given > self.task.most_fields;
        if given > width && (is_long || fields.iter().skip(width).any(is_filled)) {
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
        for index in 0..width {
            let field = fields.get(index).unwrap_or_default();
            if self.columns[index].as_mut().is_some_and(|column| !column.push(field, self.options))
            {
                self.take_back();
                return Err(self.judge(index, field));
            }
        }
        Ok(())
    }

    /// Removes the values of rows that have not been counted.
    fn take_back(&mut self) {
        self.columns.iter_mut().flatten().for_each(|column| column.builder.truncate(self.count));
    }

    /// They are counted in a bad row too, since they may be why it is bad.
    #[inline]
    pub(super) fn count_spaced_quotes(&mut self, fields: Fields<'_>) {
        if let Some(pair) = &self.spaced_quote {
            self.report.spaced_quotes +=
                fields.iter().filter(|field| field.starts_with(pair)).count() as u64;
        }
    }

    /// Counts a row that has been stored, and notes what is odd about it.
    #[inline]
    pub(super) fn count_in(&mut self, fields: Fields<'_>, offset: u64) {
        self.report.short_rows += u64::from(fields.len() < self.task.least_fields);
        self.report.total_rows += u64::from(
            fields[0].eq_ignore_ascii_case(b"total") && fields.iter().any(<[u8]>::is_empty),
        );
        if let Some([first, second]) = &self.task.header_start {
            // Files that are joined end to end each keep their byte order mark.
            self.report.repeated_headers += u64::from(
                fields.get(1) == Some(second.as_bytes())
                    && fields[0].ends_with(first.as_bytes())
                    && offset >= self.task.new_from,
            );
        }
        self.count += 1;
        self.old +=
            usize::from(self.task.growth.as_ref().is_none_or(|growth| offset < growth.offset));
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
        let is_name =
            same_name(String::from_utf8_lossy(field).trim_matches(['\u{feff}', ' ']), name);
        Fault::Bad(values::unfit(field, name, column_type).hint(match is_name {
            true => "this line repeats the header; remove it, or load the joined files as a folder",
            false => {
                "correct the value, or see `null_values`, `date_format`, `decimal_separator` and \
                 `on_bad_row`"
            }
        }))
    }

    pub(super) fn finish(self, schema: SchemaRef) -> Result<(RecordBatch, Report)> {
        let Self { options, task, columns, count, old, mut report, .. } = self;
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
    fn push_all<'a>(
        &mut self,
        mut fields: impl Iterator<Item = &'a [u8]>,
        options: &Options,
    ) -> bool {
        if self.is_required || self.spelling.is_some() {
            return fields.all(|field| self.push(field, options));
        }
        self.builder.push_all(fields.map(|field| (!options.is_null(field)).then_some(field)))
    }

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
