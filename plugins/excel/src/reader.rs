//! Reads one table's rows as batches.

use std::collections::BTreeSet;
use std::sync::Arc;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::files::rewritten;
use loadline_sdk::values::{self, ColumnBuilder, Spelling};
use loadline_sdk::{
    Column, ColumnType, RejectedRow, Result, SplitReader, Step, TimeZone, same_name, to_json,
};
use serde::{Deserialize, Serialize};

use crate::area::address;
use crate::grid::{Cell, Row};
use crate::position::Position;
use crate::table::{Table, Tables};

/// A batch has about this many cells, filled or not.
const BATCH_CELLS: usize = 1 << 18;

/// The data of a split.
#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) file: String,
    /// That of the whole table, as it was planned.
    pub(crate) position: Position,
    /// The index of the next row to read.
    pub(crate) from: usize,
    pub(crate) timezone: TimeZone,
}

/// Its report is the zoned columns that took a value with no zone.
pub(crate) struct SheetReader {
    tables: Arc<Tables>,
    table: Arc<Table>,
    task: Task,
    schema: SchemaRef,
    rejected: Vec<RejectedRow>,
    assumed_zone: BTreeSet<String>,
}

/// One of the table's columns that the schema has.
struct Filling {
    /// Among the table's names.
    slot: usize,
    column: Column,
    builder: ColumnBuilder,
}

impl SheetReader {
    pub(crate) fn open(tables: Arc<Tables>, task: Task, schema: SchemaRef) -> Result<Self> {
        let path = tables.options.files.path_of(&task.file);
        let table = tables.at(&path)?.filter(|table| Position::of(table) == task.position);
        let table = table.ok_or_else(|| rewritten(&path))?;
        Ok(Self {
            tables,
            table,
            task,
            schema,
            rejected: Vec::new(),
            assumed_zone: BTreeSet::new(),
        })
    }

    fn batch(&mut self, rows: &[Row]) -> Result<RecordBatch> {
        let options = &self.tables.options;
        let filling = |column: Column| {
            let slot = self.table.names.iter().position(|name| same_name(name, &column.name))?;
            let is_declared = Column::find(&options.declared, &column.name).is_some();
            let builder = ColumnBuilder::new(
                &column.column_type,
                is_declared,
                self.task.timezone,
                rows.len(),
            );
            Some(Filling { slot, column, builder })
        };
        let mut fillings: Vec<_> =
            self.schema.fields().iter().map(|it| filling(Column::of(it))).collect();
        let mut count = 0;
        for row in rows {
            let mut cells = vec![None; self.table.names.len()];
            for (slot, cell) in self.table.cells(row) {
                cells[slot] = Some(cell);
            }
            match fillings
                .iter_mut()
                .flatten()
                .try_for_each(|it| self.push(it, row, cells[it.slot]))
            {
                Ok(()) => count += 1,
                Err(error) => {
                    for filling in fillings.iter_mut().flatten() {
                        filling.builder.truncate(count);
                    }
                    let raw: Vec<_> =
                        cells.iter().map(|cell| cell.map_or("", |it| it.text)).collect();
                    self.rejected
                        .push(RejectedRow::new(error.at(self.table.place(row)), raw.join("\t")));
                }
            }
        }
        let mut arrays = Vec::new();
        for (filling, field) in fillings.into_iter().zip(self.schema.fields()) {
            arrays.push(match filling {
                Some(Filling { column, builder, .. }) => {
                    self.assumed_zone.extend(builder.has_assumed_zone().then_some(column.name));
                    builder.finish()?
                }
                None => options.files.fill(&self.task.file, field, count)?,
            });
        }
        Ok(RecordBatch::try_new(self.schema.clone(), arrays)?)
    }

    fn push(&self, filling: &mut Filling, row: &Row, cell: Option<Cell<'_>>) -> Result<()> {
        let (options, Column { name, column_type }) = (&self.tables.options, &filling.column);
        let Some(cell) = cell.filter(|cell| !options.is_null(cell.text)) else {
            filling.builder.push_null();
            return if options.files.is_required(name) {
                Err(values::missing(name))
            } else {
                Ok(())
            };
        };
        let text = cell.text.as_bytes();
        let is_taken = match cell.is_text && *column_type != ColumnType::Text {
            true => filling.builder.push(&options.formats.plain(text, Spelling::Plain)),
            false => filling.builder.push(text),
        };
        if is_taken {
            return Ok(());
        }
        Err(values::unfit(text, name, column_type).hint(format!(
            "correct the cell {}, or see `null_values`, `date_format`, `skip_footer` and `on_bad_row`",
            address((row.number, cell.column))
        )))
    }
}

impl SplitReader for SheetReader {
    fn next(&mut self) -> Result<Step> {
        if !self.rejected.is_empty() {
            return Ok(Step::Rejected(std::mem::take(&mut self.rejected)));
        }
        let (table, most) = (self.table.clone(), BATCH_CELLS / self.schema.fields().len().max(1));
        let Some(rows) = table.rows()[self.task.from..].chunks(most.max(1)).next() else {
            return Ok(Step::End(to_json(&self.assumed_zone)?));
        };
        self.task.from += rows.len();
        self.batch(rows).map(Step::Batch)
    }
}
