//! Tells names from values, by which a header, a title or a stray line is told from a row.

mod names;

pub use self::names::{MAX_COLUMNS, column_names, made_up_names};
use crate::values::{Evidence, Family, field, is_other_spelling};

/// How many of a table's first lines its header is judged by.
pub const LINES_TO_JUDGE_BY: usize = 30;

/// What a cell holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// Nothing but spaces.
    Empty,
    /// What may be a name.
    Text,
    /// A whole number, which may be a year.
    Integer(i64),
    /// Any other number, a date or the like. Its family is text if it is not spelled plainly.
    Value(Family),
}

/// A record as its kinds of cell.
pub struct Line {
    /// Where it starts, as its format counts.
    pub start: usize,
    /// Where the next may start.
    pub end: usize,
    /// From left to right.
    pub cells: Vec<Cell>,
}

impl Cell {
    /// The kind of a cell with this text.
    pub fn of(field: &[u8]) -> Self {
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

    /// Whether it is a number, a date or the like.
    pub fn is_value(self) -> bool {
        self.family().is_some()
    }

    /// Whether it could be a year.
    pub fn is_year(self) -> bool {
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
    /// How many of its cells are not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| **cell != Cell::Empty).count()
    }

    /// Its numbers, dates and the like.
    pub fn values(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().copied().filter(|cell| cell.is_value())
    }

    /// Whether this header seems to be one more of the rows below it.
    pub fn looks_like_data(&self, below: &[Self]) -> bool {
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

    /// Whether this line is a header, and all `above` it a title. Without `knows_wide_titles`, a
    /// title of several cells must be above typed columns, and years are not taken for names.
    pub fn is_below_title(&self, above: &[Self], below: &[Self], knows_wide_titles: bool) -> bool {
        let names = self.filled();
        let is_title = |line: &Self| {
            line.filled() < names
                && (line.cells.len() < self.cells.len()
                    || line.filled() * 2 <= names
                    || line.values().next().is_some())
        };
        // Names over values are a header beyond doubt. Over text, the title must be beyond doubt.
        let tops_values = (0..self.cells.len()).any(|column| {
            self.cells[column] == Cell::Text
                && filled_cells(below, column).next().is_some_and(Cell::is_value)
        });
        let is_plain_title = above.iter().all(|line| {
            let is_one_heading = line.filled() == 1
                && line.cells[0] != Cell::Empty
                && (line.cells.len() > 1 || names > 2);
            is_one_heading || (knows_wide_titles && line.filled() * 3 <= names)
        });
        let names_years = knows_wide_titles
            && is_plain_title
            && self.values().count() > 1
            && self.values().all(Cell::is_year)
            && !self.looks_like_data(below);
        names > 1
            && (self.values().next().is_none() || names_years)
            && above.iter().all(is_title)
            && (tops_values || is_plain_title)
    }

    /// Whether what stands `above` this header could be more than a title. A line of one cell above
    /// typed columns is plainly one.
    pub fn may_skip_cells(&self, above: &[Self], below: &[Self]) -> bool {
        let is_plainly_header =
            self.values().next().is_none() && below.iter().any(|row| row.values().next().is_some());
        above.iter().any(|line| line.filled() > 1 || !is_plainly_header)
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
pub fn filled_cells(lines: &[Line], column: usize) -> impl Iterator<Item = Cell> {
    let cells = lines.iter().filter_map(move |line| line.cells.get(column).copied());
    cells.filter(|cell| *cell != Cell::Empty)
}

/// Whether a row is a word for a sum, followed by numbers.
pub fn is_total<'a>(fields: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut filled = fields.map(<[u8]>::trim_ascii).filter(|field| !field.is_empty());
    let label = filled.next().map(|label| label.strip_suffix(b":").unwrap_or(label));
    let is_label = |word: &&str| label.is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    let cells: Vec<_> = filled.map(Cell::of).collect();
    ["total", "totals", "grand total"].iter().any(is_label)
        && !cells.is_empty()
        && cells.iter().all(|cell| cell.is_value())
}
