//! Chooses each column's type from all of its cells, in all of a scan's tables.

use loadline_sdk::values::{Evidence, Family, Spelling, readable, shorten};
use loadline_sdk::{Column, ColumnType, Place, Result, ScanRequest, is_among, same_name};

use crate::area::address;
use crate::grid::Row;
use crate::options::Options;
use crate::table::Table;

/// The wanted columns so far, matched by name.
#[derive(Default)]
pub(crate) struct Survey(Vec<Seen>);

#[derive(Default)]
struct Seen {
    name: String,
    /// Of the cells that the spreadsheet itself holds as numbers, dates or booleans.
    values: Evidence,
    texts: Evidence,
    /// The first cell that is none of those, and its address and place.
    first_text: Option<(String, String, Place)>,
}

impl Survey {
    pub(crate) fn observe(
        &mut self,
        table: &Table,
        rows: &[Row],
        options: &Options,
        request: &ScanRequest,
    ) {
        let mut slot = |name: &String| {
            self.0.iter().position(|it| same_name(&it.name, name)).unwrap_or_else(|| {
                self.0.push(Seen { name: name.clone(), ..Seen::default() });
                self.0.len() - 1
            })
        };
        let wanted =
            table.names.iter().map(|name| options.files.wants(name, request).then(|| slot(name)));
        let slots: Vec<_> = wanted.collect();
        for row in rows {
            for (own, cell) in table.cells(row).filter(|(_, cell)| !options.is_null(cell.text)) {
                let Some(seen) = slots[own].map(|slot| &mut self.0[slot]) else { continue };
                let family = match cell.is_text {
                    true => seen
                        .texts
                        .observe(&options.formats.plain(cell.text.as_bytes(), Spelling::Plain)),
                    false => seen.values.observe(cell.text.as_bytes()),
                };
                if family == Some(Family::Text) && seen.first_text.is_none() {
                    let at = format!("{} of {}", address((row.number, cell.column)), table.title());
                    seen.first_text = Some((cell.text.to_owned(), at, table.place(row)));
                }
            }
        }
    }

    pub(crate) fn columns(
        &self,
        options: &Options,
        request: &ScanRequest,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Column>> {
        let column =
            |seen: &Seen| Ok(Column::new(&seen.name, seen.resolve(options, request, warnings)?));
        self.0.iter().map(column).collect()
    }
}

impl Seen {
    fn resolve(
        &self,
        options: &Options,
        request: &ScanRequest,
        warnings: &mut Vec<String>,
    ) -> Result<ColumnType> {
        let name = &self.name;
        if let Some(declared) = Column::find(&options.declared, name) {
            return Ok(declared.column_type.clone());
        }
        let known = Column::find(&request.known_columns, name)
            .map_or(ColumnType::Null, |it| readable(&it.column_type));
        let mut all = self.values.clone();
        all.merge(&self.texts);
        if is_among(name, &request.cursor) {
            let first_text = self.first_text.as_ref();
            let resolved = all.resolve_cursor(name, &known, first_text.map(|it| it.0.as_bytes()));
            return resolved.map_err(|error| error.at(first_text.map(|it| it.2.clone())));
        }
        if known != ColumnType::Null {
            return Ok(all.widen(&known));
        }
        let resolved = all.resolve();
        // Whoever has made a whole column of digits text means them as codes.
        let is_meant_as_text = self.values.total() == 0 && options.formats.numbers.is_none();
        let blurs_keys = is_among(name, &request.key) && self.texts.total() > 0 && all.may_blur();
        if (resolved.is_numeric() && is_meant_as_text) || blurs_keys {
            return Ok(ColumnType::Text);
        }
        if let Some((text, at, _)) = &self.first_text {
            let shown = shorten(text.as_bytes());
            let is_spelled =
                |spelling| options.formats.respell(text.as_bytes(), spelling).is_some();
            if is_spelled(Spelling::DayFirst) || is_spelled(Spelling::MonthFirst) {
                warnings.push(format!("`{name}` stays text, since `{shown}` in {at} was typed as text; to read it as a date, set `date_format`"));
            } else if self.values.total() > self.texts.total() {
                warnings.push(format!("`{name}` is text because of cells such as `{shown}` in {at}; see `null_values`, `skip_after_header` and `skip_footer`"));
            } else if text.contains(',')
                && (is_spelled(Spelling::DecimalComma) || is_spelled(Spelling::DecimalPoint))
            {
                warnings.push(format!("`{name}` stays text, since `{shown}` in {at} was typed as text; to read it as a number, set `decimal_separator`"));
            }
        }
        Ok(resolved)
    }
}
