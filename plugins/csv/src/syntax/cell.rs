//! Tells names from values, by which a header, a title or a stray line is told from a row.

use super::records::Record;
use crate::values::evidence::{Evidence, Family};
use crate::values::field;
use crate::values::spelling::is_other_spelling;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cell {
    Empty,
    Text,
    Integer(i64),
    /// Any other number, a date or the like. Its family is text if it is not spelled plainly.
    Value(Family),
}

/// A record as its kinds of cell.
pub(crate) struct Line {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) cells: Vec<Cell>,
}

impl Cell {
    pub(crate) fn of(field: &[u8]) -> Self {
        if let Some(integer) = field::integer(field.trim_ascii(), false) {
            return Self::Integer(integer);
        }
        match Evidence::default().observe(field) {
            None => Self::Empty,
            Some(Family::Text)
                if !is_other_spelling(field) && !field.iter().all(u8::is_ascii_digit) =>
            {
                Self::Text
            }
            Some(family) => Self::Value(family),
        }
    }

    pub(crate) fn is_value(self) -> bool {
        self.family().is_some()
    }

    pub(crate) fn is_year(self) -> bool {
        matches!(self, Self::Integer(1800..=2100))
    }

    fn family(self) -> Option<Family> {
        match self {
            Self::Empty | Self::Text => None,
            Self::Integer(_) => Some(Family::Number),
            Self::Value(family) => Some(family),
        }
    }
}

impl Line {
    pub(crate) fn of(record: &Record<'_>) -> Self {
        let cells = record.fields.iter().map(Cell::of).collect();
        Self { start: record.start, end: record.end, cells }
    }

    pub(crate) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| **cell != Cell::Empty).count()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().copied().filter(|cell| cell.is_value())
    }

    /// Whether this header seems to be one more of the rows below it.
    pub(crate) fn looks_like_data(&self, below: &[Self]) -> bool {
        let is_like_its_column = |(index, cell): (usize, &Cell)| {
            let column: Vec<_> = filled_cells(below, index).collect();
            match cell {
                Cell::Empty => true,
                _ if column.is_empty() => true,
                Cell::Text => column.contains(&Cell::Text),
                // A year names a column of amounts.
                _ if cell.is_year() => column.iter().any(|other| other.is_year()),
                _ => column.iter().any(|other| other.family() == cell.family()),
            }
        };
        // One value that belongs to its column outweighs a year that does not.
        let mut cells = self.cells.iter().enumerate();
        let has_only_years = self.values().all(Cell::is_year);
        self.values().next().is_some()
            && !self.numbers_its_columns()
            && cells.all(|it| is_like_its_column(it) || (it.1.is_year() && !has_only_years))
    }

    /// Whether its values count up as labels do, as in `country,2019,2020` or `0,1,2`.
    fn numbers_its_columns(&self) -> bool {
        let values: Vec<_> = self.values().collect();
        let counts_up = values.windows(2).all(|pair| match *pair {
            [Cell::Integer(one), Cell::Integer(next)] => one.checked_add(1) == Some(next),
            _ => false,
        });
        counts_up
            && match values[..] {
                [first, _, ..] if first.is_year() => true,
                [first, _, _, ..] => first == Cell::Integer(0) || !self.cells[0].is_value(),
                _ => false,
            }
    }
}

/// The cells of one column that are not empty.
pub(crate) fn filled_cells(lines: &[Line], column: usize) -> impl Iterator<Item = Cell> {
    let cells = lines.iter().filter_map(move |line| line.cells.get(column).copied());
    cells.filter(|cell| *cell != Cell::Empty)
}
