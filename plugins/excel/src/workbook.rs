//! Opens a workbook of whichever format its content is in, and reads a sheet's cells.

use std::fmt::Display;
use std::sync::Arc;

use calamine::{Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use loadline_sdk::files::{self, OpenFile, Seekable};
use loadline_sdk::{Error, Result};

use crate::area::Area;
use crate::cells::content;
use crate::grid::Grid;

const ZIP_MARK: &[u8] = b"PK\x03\x04";
const COMPOUND_FILE_MARK: &[u8] = b"\xD0\xCF\x11\xE0";

pub(crate) struct Workbook {
    pub(crate) path: String,
    sheets: Sheets<Seekable>,
}

impl Workbook {
    /// A file's ending often lies about its format.
    pub(crate) fn open(file: OpenFile) -> Result<Self> {
        let (path, file) = (file.path.clone(), Arc::new(file));
        let mut start = vec![0; file.length.min(4) as usize];
        file.read_exact_at(&mut start, 0)?;
        let bytes = || Seekable::new(file.clone());
        let as_xlsx = || Xlsx::new(bytes()).map(Sheets::Xlsx).map_err(calamine::Error::from);
        let sheets = if start == ZIP_MARK {
            files::require_bounded(&file)?;
            let as_xlsx = as_xlsx().and_then(require_sheets);
            let as_ods = || Ods::new(bytes()).map(Sheets::Ods).ok();
            let as_xlsb = || Xlsb::new(bytes()).map(Sheets::Xlsb).ok();
            as_xlsx.or_else(|error| as_ods().or_else(as_xlsb).ok_or(error))
        } else if start == COMPOUND_FILE_MARK {
            match (Xls::new(bytes()), as_xlsx()) {
                (Ok(old), _) => Ok(Sheets::Xls(old)),
                // A newer workbook is kept in such a file if it has a password.
                (_, Err(locked @ calamine::Error::Xlsx(calamine::XlsxError::Password))) => {
                    Err(locked)
                }
                (Err(error), _) => Err(error.into()),
            }
        } else {
            let (kind, hint) = match start.trim_ascii_start() {
                [] => ("empty", "check that the export finished"),
                [b'<', ..] => ("HTML or XML", "open it in a spreadsheet, and save it as .xlsx"),
                _ => ("something else", "if it is delimited text, use the csv connector"),
            };
            return Err(Error::data(format!("`{path}` is no workbook, but {kind}")).hint(hint));
        };
        Ok(Self { sheets: sheets.map_err(|error| unreadable(&path, error))?, path })
    }

    /// The name of each sheet of cells, and whether it is visible.
    pub(crate) fn sheets(&self) -> Vec<(String, bool)> {
        let of_cells =
            self.sheets.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        of_cells.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
    }

    pub(crate) fn list_of_sheets(&self) -> String {
        let names: Vec<_> = self.sheets().into_iter().map(|(name, _)| name).collect();
        format!("its sheets are: {}", names.join(", "))
    }

    /// The name of the sheet that the user means: by its name, that in any case, or its number.
    pub(crate) fn choose(&self, wanted: Option<&str>) -> Result<String> {
        let sheets = self.sheets();
        let folded = |name: &str| name.trim().to_lowercase();
        let chosen = match wanted {
            None => sheets.iter().find(|(_, is_visible)| *is_visible).or(sheets.first()),
            Some(wanted) => (sheets.iter().find(|(name, _)| name == wanted))
                .or_else(|| sheets.iter().find(|(name, _)| folded(name) == folded(wanted)))
                .or_else(|| sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?)),
        };
        chosen.map(|(name, _)| name.clone()).ok_or_else(|| {
            let message =
                format!("`{}` has no sheet `{}`", self.path, wanted.unwrap_or("of cells"));
            Error::configuration(message).hint(self.list_of_sheets())
        })
    }

    pub(crate) fn grid(&mut self, sheet: &str, area: Area) -> Result<Grid> {
        let (path, mut grid) = (&self.path, Grid::of(area));
        let blame = |error: Error| error.context(format!("the sheet `{sheet}` of `{path}`"));
        // This format is read cell by cell, so that one stray cell far away takes no memory.
        if let Sheets::Xlsx(workbook) = &mut self.sheets {
            let mut cells =
                workbook.worksheet_cells_reader(sheet).map_err(|it| unreadable(path, it))?;
            while let Some(cell) =
                cells.next_cell_with_formula().map_err(|it| unreadable(path, it))?
            {
                if cell.formula.is_some() && area.contains(cell.pos) {
                    grid.doubts.note_formula(cell.pos, &cell.value);
                }
                grid.add(cell.pos, content(cell.value.into())).map_err(blame)?;
            }
            return Ok(grid);
        }
        let range = self.sheets.worksheet_range(sheet).map_err(|error| unreadable(path, error))?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, data) in range.used_cells() {
            grid.add((top + row as u32, left + column as u32), content(data.clone()))
                .map_err(blame)?;
        }
        Ok(grid)
    }
}

/// The library takes any archive for a workbook with no sheets.
fn require_sheets(sheets: Sheets<Seekable>) -> Result<Sheets<Seekable>, calamine::Error> {
    match sheets.sheets_metadata() {
        [] => Err("it is an archive that holds no sheets".into()),
        _ => Ok(sheets),
    }
}

fn unreadable(path: &str, error: impl Display) -> Error {
    Error::data(format!("cannot read `{path}`: {error}")).hint("save it again, with no password")
}
