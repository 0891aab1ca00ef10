//! The cells whose loaded value may not be the one that the user sees in a spreadsheet.

use crate::area::address;

/// A spreadsheet keeps no more of a number.
const KEPT_DIGITS: usize = 15;

type Place = (u32, u32);

#[derive(Default)]
pub(crate) struct Doubts {
    /// Each with what it shows.
    errors: Vec<(Place, String)>,
    long_numbers: Vec<Place>,
    bare_formulas: Vec<Place>,
    zero_formulas: Vec<Place>,
    /// A library that works out no formula stores 0 for each.
    has_worked_formula: bool,
}

impl Doubts {
    pub(crate) fn note_error(&mut self, place: Place, shown: String) {
        self.errors.push((place, shown));
    }

    pub(crate) fn note_value(&mut self, place: Place, text: &str) {
        let digits = text.trim_start_matches('-');
        if digits.len() > KEPT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            self.long_numbers.push(place);
        }
    }

    pub(crate) fn note_formula(&mut self, place: Place, stored: &calamine::DataRef<'_>) {
        match stored {
            calamine::DataRef::Empty => self.bare_formulas.push(place),
            calamine::DataRef::Float(0.0) => self.zero_formulas.push(place),
            _ => self.has_worked_formula = true,
        }
    }

    /// Those of the rows with these numbers, in the sheet that has that title.
    pub(crate) fn warnings(&self, first: u32, last: u32, title: &str) -> Vec<String> {
        const SAVE: &str = "open the workbook in a spreadsheet, and save it";
        let mut warnings = Vec::new();
        let mut errors = self.errors.iter().filter(|(at, _)| (first..=last).contains(&at.0));
        if let Some((at, shown)) = errors.next() {
            warnings.push(format!(
                "error cells in {title} that were loaded as NULL, such as {shown} in {}: {}",
                address(*at),
                errors.count() + 1
            ));
        }
        let zeros = if self.has_worked_formula { &[][..] } else { &self.zero_formulas };
        for (places, kind, fault, remedy) in [
            (
                &*self.bare_formulas,
                "formulas",
                "have no stored value and were loaded as NULL",
                SAVE,
            ),
            (zeros, "formulas", "all have 0 stored, so may never have been worked out", SAVE),
            (
                &*self.long_numbers,
                "numbers",
                "have more than 15 digits, of which the last may be lost",
                "keep such ids as text",
            ),
        ] {
            // A row that has only bare formulas lies beyond the last filled one.
            let mut places = places.iter().filter(|at| first <= at.0);
            if let Some(at) = places.next() {
                warnings.push(format!(
                    "{kind} in {title} that {fault}, such as {}: {}; {remedy}",
                    address(*at),
                    places.count() + 1
                ));
            }
        }
        warnings
    }
}
