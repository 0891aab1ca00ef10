//! Finds the table in a sheet: its header below any title, its columns and its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::header::{self, LINES_TO_JUDGE_BY, Line, MAX_COLUMNS};
use loadline_sdk::{Error, Place, Result};

use crate::grid::{Cell, Grid, Row};
use crate::options::Options;
use crate::workbook::Workbook;

pub(crate) struct Table {
    pub(crate) path: String,
    pub(crate) sheet: String,
    /// The names of all the sheets of its workbook.
    pub(crate) sheets: Vec<String>,
    grid: Grid,
    pub(crate) names: Vec<String>,
    /// For each column of the sheet that has a name, the index of that.
    slots: BTreeMap<u32, usize>,
    header: Option<Row>,
    /// Among the grid's.
    rows: Range<usize>,
    /// What was guessed about its header.
    pub(crate) header_warnings: Vec<String>,
}

/// A file's path and version, and its table.
type Held = ((String, String), Option<Arc<Table>>);

/// Reads the table of any file. It keeps the last, which a split is likely to want again.
pub(crate) struct Tables {
    pub(crate) options: Options,
    last: Mutex<Option<Held>>,
}

impl Tables {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, last: Mutex::default() }
    }

    /// `None` if its sheet has no cells.
    pub(crate) fn at(&self, path: &str) -> Result<Option<Arc<Table>>> {
        let file = self.options.files.open(path)?;
        let key = (file.path.clone(), file.version.clone());
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let held = last().take();
        let table = match held.filter(|(held, _)| *held == key) {
            Some((_, table)) => table,
            None => {
                let mut workbook = Workbook::open(file)?;
                let sheet = workbook.choose(self.options.sheet.as_deref())?;
                Table::find(&mut workbook, &sheet, &self.options)?.map(Arc::new)
            }
        };
        *last() = Some((key, table.clone()));
        Ok(table)
    }
}

impl Table {
    pub(crate) fn find(
        workbook: &mut Workbook,
        sheet: &str,
        options: &Options,
    ) -> Result<Option<Self>> {
        let grid = workbook.grid(sheet, options.area)?;
        if grid.rows.is_empty() {
            return Ok(None);
        }
        let mut table = Self {
            path: workbook.path.clone(),
            sheet: sheet.to_owned(),
            sheets: workbook.sheets().into_iter().map(|(name, _)| name).collect(),
            rows: 0..grid.rows.len().saturating_sub(options.skip_footer),
            grid,
            names: Vec::new(),
            slots: BTreeMap::new(),
            header: None,
            header_warnings: Vec::new(),
        };
        if options.has_header != Some(false) {
            table.find_header(options);
        }
        table.name_columns(options).map_err(|error| error.context(table.title()))?;
        let cover = table.cover_warning().filter(|_| options.sheet.is_none());
        table.header_warnings.extend(cover);
        Ok(Some(table))
    }

    /// A first sheet with only a column of text is more likely a title page than the data.
    fn cover_warning(&self) -> Option<String> {
        let mut cells = self.rows().iter().flat_map(|row| self.grid.cells(row));
        let is_cover = self.sheets.len() > 1 && self.names.len() == 1 && cells.all(|it| it.is_text);
        is_cover.then(|| {
            format!(
                "{} looks like a title page; set `sheet` to one of: {}",
                self.title(),
                self.sheets.join(", ")
            )
        })
    }

    fn find_header(&mut self, options: &Options) {
        let first = &self.grid.rows[..self.rows.end.clamp(1, LINES_TO_JUDGE_BY)];
        let lines = lines(&self.grid, first);
        let below = |index: usize| {
            let skipped = u64::from(first[index].number).saturating_add(options.skip_after_header);
            self.grid.rows.partition_point(|row| u64::from(row.number) <= skipped)
        };
        let rows_below = |index| lines.get(below(index)..).unwrap_or_default();
        let is_below_title = |index: &usize| {
            options.area.first_row.is_none()
                && lines[*index].is_below_title(&lines[..*index], rows_below(*index), true)
        };
        let index = (1..lines.len()).find(is_below_title).unwrap_or(0);
        let (number, title) = (first[index].number + 1, self.title());
        if lines[index].may_skip_cells(&lines[..index], rows_below(index)) {
            self.header_warnings.push(format!(
                "row {number} of {title} was taken for the header, and the rows above it for a title; set `range` to confirm or correct that"
            ));
        }
        if options.has_header.is_none() && lines[index].looks_like_data(rows_below(index)) {
            self.header_warnings.push(format!(
                "the header of {title}, row {number}, looks like data; set `has_header` to false if it is a row, or to true if it is not"
            ));
        }
        self.header = Some(first[index].clone());
        self.rows = below(index).min(self.rows.end)..self.rows.end;
    }

    /// A column with no name is called by its place, and one that is wholly empty is left out.
    fn name_columns(&mut self, options: &Options) -> Result<()> {
        let all = self.header.iter().chain(self.rows());
        let mut used: BTreeSet<_> =
            all.flat_map(|row| self.grid.cells(row)).map(|it| it.column).collect();
        let (Some(&first), Some(&last)) = (used.first(), used.last()) else { return Ok(()) };
        if used.len() > MAX_COLUMNS {
            return Err(Error::data(format!(
                "there are {} columns, past the limit of {MAX_COLUMNS}",
                used.len()
            )));
        }
        // With no header, a first or last column that happens to be empty must not move the names.
        let declared = options.declared.len() as u32;
        let is_whole = self.header.is_some() || last - first + 1 == declared;
        let first = options.area.first_column.unwrap_or(if is_whole { first } else { 0 });
        if self.header.is_none() && last < first + declared {
            used.extend(first..first + declared);
        }
        let last = used.last().copied().unwrap_or(last);
        let width = (last - first + 1) as usize;
        let names = match &self.header {
            Some(row) => {
                let mut cells = vec![String::new(); width];
                for cell in self.grid.cells(row) {
                    // A header that wraps has line ends in it.
                    cells[(cell.column - first) as usize] =
                        cell.text.split_whitespace().collect::<Vec<_>>().join(" ");
                }
                header::column_names(cells)?
            }
            None => header::made_up_names(width, &options.declared),
        };
        self.names = used.iter().map(|column| names[(column - first) as usize].clone()).collect();
        self.slots = used.into_iter().zip(0..).collect();
        Ok(())
    }

    pub(crate) fn rows(&self) -> &[Row] {
        &self.grid.rows[self.rows.clone()]
    }

    /// A row's filled cells, each with the index of its column's name.
    pub(crate) fn cells(&self, row: &Row) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.grid.cells(row).filter_map(|cell| Some((*self.slots.get(&cell.column)?, cell)))
    }

    /// How a message names it.
    pub(crate) fn title(&self) -> String {
        format!("the sheet `{}` of `{}`", self.sheet, self.path)
    }

    pub(crate) fn place(&self, row: &Row) -> Place {
        Place::line(&self.path, u64::from(row.number) + 1)
    }

    /// What the user should know of these of its rows.
    pub(crate) fn warnings(&self, rows: &[Row]) -> Vec<String> {
        let (Some(first), Some(last), title) = (rows.first(), rows.last(), self.title()) else {
            return Vec::new();
        };
        let mut warnings = self.grid.doubts.warnings(first.number, last.number, &title);
        if header::is_total(self.grid.cells(last).map(|cell| cell.text.as_bytes())) {
            warnings.push(format!(
                "{title} has what looks like a row of totals, which was loaded like any other; `skip_footer` leaves out a last row, and --full-refresh drops the loaded one"
            ));
        }
        warnings
    }
}

/// The rows as kinds of cell, all as wide as they would be in a CSV file.
fn lines(grid: &Grid, rows: &[Row]) -> Vec<Line> {
    let columns = rows.iter().flat_map(|row| grid.cells(row)).map(|cell| cell.column);
    let (first, last) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
    let line = |row: &Row| {
        let mut cells = vec![header::Cell::Empty; (last - first + 1) as usize];
        for cell in grid.cells(row) {
            cells[(cell.column - first) as usize] = header::Cell::of(cell.text.as_bytes());
        }
        Line { start: row.number as usize, end: row.number as usize + 1, cells }
    };
    rows.iter().map(line).collect()
}
