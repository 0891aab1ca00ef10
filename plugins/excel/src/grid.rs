//! The filled cells of a sheet, in little memory.

use std::ops::Range;

use loadline_sdk::{Error, Result};

use crate::area::Area;
use crate::cells::Content;
use crate::doubts::Doubts;

const MAX_CELLS: usize = 20_000_000;
const MAX_TEXT_BYTES: usize = 1 << 30;

#[derive(Default)]
pub(crate) struct Grid {
    area: Area,
    text: String,
    cells: Vec<Stored>,
    /// The rows that have a filled cell, in order. A cell with only spaces is not filled.
    pub(crate) rows: Vec<Row>,
    pub(crate) doubts: Doubts,
}

struct Stored {
    /// Where its text ends, and the next cell's starts.
    end: u32,
    column: u16,
    is_text: bool,
}

#[derive(Clone)]
pub(crate) struct Row {
    /// From 0.
    pub(crate) number: u32,
    cells: Range<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) column: u32,
    pub(crate) text: &'a str,
    /// Whether it was typed or formatted as text.
    pub(crate) is_text: bool,
}

impl Grid {
    pub(crate) fn of(area: Area) -> Self {
        Self { area, ..Self::default() }
    }

    /// The cells must come in the order in which they are read.
    pub(crate) fn add(&mut self, place: (u32, u32), content: Content) -> Result<()> {
        let (text, is_text) = match content {
            _ if !self.area.contains(place) => return Ok(()),
            Content::Empty => return Ok(()),
            Content::Text(text) if text.trim().is_empty() => return Ok(()),
            Content::Text(text) => (text, true),
            Content::Value(text) => {
                self.doubts.note_value(place, &text);
                (text, false)
            }
            // It is an empty cell that keeps its row from being empty.
            Content::Error(shown) => {
                self.doubts.note_error(place, shown);
                (String::new(), false)
            }
        };
        self.push(place, &text, is_text)
    }

    fn push(&mut self, (number, column): (u32, u32), text: &str, is_text: bool) -> Result<()> {
        if self.cells.len() == MAX_CELLS || self.text.len() + text.len() > MAX_TEXT_BYTES {
            return Err(Error::data(
                "it is past the limit of 20 million filled cells or 1 GiB of text",
            )
            .hint("save it as CSV, or set `range`"));
        }
        let last = self
            .rows
            .last()
            .zip(self.cells.last())
            .map(|(row, cell)| (row.number, cell.column.into()));
        let column = u16::try_from(column).ok().filter(|_| last < Some((number, column)));
        let column = column
            .ok_or_else(|| Error::data("its cells are out of order").hint("save it again"))?;
        self.text.push_str(text);
        self.cells.push(Stored { end: self.text.len() as u32, column, is_text });
        let end = self.cells.len() as u32;
        match self.rows.last_mut().filter(|row| row.number == number) {
            Some(row) => row.cells.end = end,
            None => self.rows.push(Row { number, cells: end - 1..end }),
        }
        Ok(())
    }

    pub(crate) fn cells(&self, row: &Row) -> impl DoubleEndedIterator<Item = Cell<'_>> + Clone {
        (row.cells.start as usize..row.cells.end as usize).map(|index| {
            let start = index.checked_sub(1).map_or(0, |before| self.cells[before].end);
            let Stored { end, column, is_text } = self.cells[index];
            Cell { column: column.into(), text: &self.text[start as usize..end as usize], is_text }
        })
    }
}
