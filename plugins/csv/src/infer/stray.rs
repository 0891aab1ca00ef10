//! Finds the lines at the top or the foot of a table that alone make a column text, such as a row of
//! units or a total.

use std::collections::BTreeMap;

use loadline_sdk::files::{Block, TextFile, line_ends};
use loadline_sdk::header::Cell;
use loadline_sdk::values::Spelling;
use loadline_sdk::{Cancellation, ColumnType, Error, Result};

use super::survey::{Question, survey};
use crate::options::Options;
use crate::part::Part;
use crate::table::head::without_blank_end;

/// More lines of text than this at one end are taken to be rows.
const MAX_STRAY_LINES: usize = 3;
/// Fewer values than this are no sign of what a column should hold.
const MIN_VALUES: u64 = 2;
const SPELLINGS: [Spelling; 5] = [
    Spelling::Plain,
    Spelling::DecimalPoint,
    Spelling::DecimalComma,
    Spelling::DayFirst,
    Spelling::MonthFirst,
];

/// Lines of one file that hold text where the rest hold values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stray {
    part: usize,
    is_footer: bool,
    /// The start of the one nearest to the rows.
    offset: u64,
}

/// The few rows at one end of a table, from the outermost on.
struct Edge(Vec<Row>);

struct Row {
    start: u64,
    end: u64,
    /// By the column's place in the scan.
    cells: Vec<(usize, Cell)>,
}

/// A column that has looked like values so far, but for its strays.
struct Suspect<'a> {
    column: usize,
    strays: Vec<Stray>,
    /// All the blocks, less the strays.
    rest: Vec<(&'a Part, Block)>,
}

/// A warning for each group of lines without which one of these text `columns` would have a type.
pub(crate) fn warnings(
    parts: &[&Part],
    columns: &[usize],
    names: &[String],
    options: &Options,
    cancellation: &Cancellation,
) -> Result<Vec<String>> {
    let suspect = |&column: &usize| Suspect { column, strays: Vec::new(), rest: Vec::new() };
    let mut suspects: Vec<_> = columns.iter().map(suspect).collect();
    for (number, part) in parts.iter().enumerate() {
        if suspects.is_empty() {
            break;
        }
        cancellation.check()?;
        let file = options.texts.open(&part.path)?;
        let top = Edge::top(part, &file, options)?;
        suspects.retain(|it| top.stray_count(it.column).is_some());
        if suspects.is_empty() {
            break;
        }
        let foot = Edge::foot(part, &file, options)?;
        suspects.retain(|it| foot.stray_count(it.column).is_some());
        for suspect in &mut suspects {
            let [first, last] = [&top, &foot].map(|edge| edge.innermost_stray(suspect.column));
            let stray = |row: &Row, is_footer| Stray { part: number, is_footer, offset: row.start };
            suspect.strays.extend(first.map(|row| stray(row, false)));
            suspect.strays.extend(last.map(|row| stray(row, true)));
            let (from, to) = (first.map_or(0, |it| it.end), last.map_or(u64::MAX, |it| it.start));
            for block in &part.blocks {
                let kept = block.offset.max(from)..block.range().end.min(to);
                if kept == block.range() {
                    suspect.rest.push((part, *block));
                } else if !kept.is_empty() {
                    suspect.rest.push((part, Block::of(kept.start, &file.read(kept)?)));
                }
            }
        }
    }

    let mut spoilt = BTreeMap::<Stray, Vec<String>>::new();
    for suspect in suspects.iter().filter(|suspect| !suspect.strays.is_empty()) {
        if suspect.has_a_type(options, cancellation)? {
            for stray in &suspect.strays {
                spoilt.entry(*stray).or_default().push(format!("`{}`", names[suspect.column]));
            }
        }
    }
    let warn = |(stray, names): (&Stray, &Vec<String>)| {
        stray.warning(parts[stray.part], &names.join(", "), options)
    };
    spoilt.iter().map(warn).collect()
}

impl Stray {
    fn warning(self, part: &Part, columns: &str, options: &Options) -> Result<String> {
        let file = options.texts.open(&part.path)?;
        let line = file.line_at(self.offset)?;
        let (option, lines) = if self.is_footer {
            let footer = file.read(self.offset..file.length)?;
            ("skip_footer", line_ends(&footer, 0..without_blank_end(&footer).len()) + 1)
        } else {
            let line_above = file.line_at(part.header.rows.start.saturating_sub(1))?;
            let line_above = if part.header.rows.start == 0 { 0 } else { line_above };
            ("skip_after_header", (line - line_above + options.skip_after_header).max(1))
        };
        let others = match (lines, self.is_footer) {
            (1, _) => "alone",
            (_, true) => "with those below it",
            (_, false) => "with those above it",
        };
        let as_header = match self.is_footer {
            true => String::new(),
            false => format!("; if it is the header, set `skip_rows` to {}", line - 1),
        };
        Ok(format!(
            "line {line} of `{}` {others} makes text of {columns}; if it is not a row, set \
             `{option}` to {lines}, or else see `null_values`{as_header}",
            part.path
        ))
    }
}

impl Suspect<'_> {
    /// The first block rules out most spellings, and most columns, before all are read.
    fn has_a_type(&self, options: &Options, cancellation: &Cancellation) -> Result<bool> {
        for spelling in SPELLINGS {
            let question =
                [Question { column: self.column, spelling, rows: usize::MAX, is_trial: false }];
            let evidence = |blocks| {
                let mut surveys = survey(blocks, &question, options, cancellation)?;
                Ok::<_, Error>(surveys.pop().unwrap_or_default().evidence)
            };
            if evidence(&self.rest[..self.rest.len().min(1)])?.resolve() == ColumnType::Text {
                continue;
            }
            let whole = evidence(&self.rest)?;
            if whole.resolve() != ColumnType::Text {
                return Ok(whole.total() >= MIN_VALUES);
            }
        }
        Ok(false)
    }
}

impl Edge {
    fn top(part: &Part, file: &TextFile, options: &Options) -> Result<Self> {
        let mut rows = Vec::new();
        for block in &part.blocks {
            let bytes = block.read(file)?;
            let wanted = MAX_STRAY_LINES + 1 - rows.len();
            rows.extend(Row::all_in(part, block.offset, &bytes, options).take(wanted));
            if rows.len() > MAX_STRAY_LINES {
                break;
            }
        }
        Ok(Self(rows))
    }

    fn foot(part: &Part, file: &TextFile, options: &Options) -> Result<Self> {
        let mut rows = Vec::new();
        for block in part.blocks.iter().rev() {
            let bytes = block.read(file)?;
            let mut records = part.header.dialect().records(&bytes);
            let starts: Vec<_> = std::iter::from_fn(|| records.next().map(|it| it.start)).collect();
            let wanted = MAX_STRAY_LINES + 1 - rows.len();
            let from = starts.get(starts.len().saturating_sub(wanted)).copied().unwrap_or(0);
            let last: Vec<_> =
                Row::all_in(part, block.offset + from as u64, &bytes[from..], options).collect();
            rows.extend(last.into_iter().rev());
            if rows.len() > MAX_STRAY_LINES {
                break;
            }
        }
        Ok(Self(rows))
    }

    /// How many rows lie outside the column's first value, up to the last one that holds text.
    /// `None` if text goes on further in, so that it is the column's own.
    fn stray_count(&self, column: usize) -> Option<usize> {
        let cells: Vec<_> = self.0.iter().map(|row| row.cell(column)).collect();
        let outer = cells.iter().position(|cell| cell.is_value()).unwrap_or(cells.len());
        let count = cells[..outer].iter().rposition(|it| *it == Cell::Text).map_or(0, |it| it + 1);
        (count <= MAX_STRAY_LINES && (count == 0 || count < cells.len())).then_some(count)
    }

    fn innermost_stray(&self, column: usize) -> Option<&Row> {
        self.0.get(self.stray_count(column)?.checked_sub(1)?)
    }
}

impl Row {
    fn all_in(
        part: &Part,
        offset: u64,
        bytes: &[u8],
        options: &Options,
    ) -> impl Iterator<Item = Self> {
        let mut records = part.header.dialect().records(bytes);
        std::iter::from_fn(move || {
            let record = records.next()?;
            let filled =
                part.slots.iter().zip(record.fields.iter()).filter(|it| !options.is_null(it.1));
            Some(Self {
                start: offset + record.start as u64,
                end: offset + record.end as u64,
                cells: filled.filter_map(|(slot, it)| Some(((*slot)?, Cell::of(it)))).collect(),
            })
        })
    }

    fn cell(&self, column: usize) -> Cell {
        self.cells.iter().find(|(slot, _)| *slot == column).map_or(Cell::Empty, |(_, cell)| *cell)
    }
}
