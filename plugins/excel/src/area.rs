//! Ranges and addresses of cells, as in `B3:F100`. Rows and columns count from 0 here.

/// A side that is `None` is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Area {
    pub(crate) first_row: Option<u32>,
    pub(crate) first_column: Option<u32>,
    last_row: Option<u32>,
    last_column: Option<u32>,
}

impl Area {
    /// A single cell is the corner from which on all is read.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('$', "").to_ascii_uppercase();
        let (start, end) = text.split_once(':').unwrap_or((&text, ""));
        let ((first_column, first_row), (last_column, last_row)) = (corner(start)?, corner(end)?);
        let is_ordered = |first: Option<u32>, last: Option<u32>| last.is_none() || first <= last;
        let is_valid = !start.is_empty()
            && is_ordered(first_row, last_row)
            && is_ordered(first_column, last_column);
        is_valid.then_some(Self { first_row, first_column, last_row, last_column })
    }

    pub(crate) fn contains(self, (row, column): (u32, u32)) -> bool {
        let is_within = |at, first: Option<u32>, last: Option<u32>| {
            (first.unwrap_or(0)..=last.unwrap_or(u32::MAX)).contains(&at)
        };
        is_within(row, self.first_row, self.last_row)
            && is_within(column, self.first_column, self.last_column)
    }
}

/// Its column and its row, either of which may be left out.
fn corner(text: &str) -> Option<(Option<u32>, Option<u32>)> {
    let digits = text.trim_start_matches(|it: char| it.is_ascii_uppercase());
    let letters = text.as_bytes().get(..text.len() - digits.len()).filter(|it| it.len() <= 3)?;
    let column = letters.iter().fold(0, |sum, letter| sum * 26 + u32::from(letter - b'A') + 1);
    let row = match digits {
        "" => None,
        digits => Some(digits.parse::<u32>().ok()?.checked_sub(1)?),
    };
    Some((column.checked_sub(1), row))
}

pub(crate) fn address((row, column): (u32, u32)) -> String {
    let columns = std::iter::successors(Some(column), |column| (column / 26).checked_sub(1));
    let letters: Vec<_> = columns.map(|column| char::from(b'A' + (column % 26) as u8)).collect();
    format!("{}{}", letters.iter().rev().collect::<String>(), u64::from(row) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_the_cells_that_a_spreadsheet_would_select() {
        for (range, inside, outside) in [
            ("$b$3:$AA$9", (8, 26), (8, 27)),
            ("B3:F", (1 << 20, 5), (1, 1)),
            ("B:F", (0, 1), (0, 0)),
            ("3:9", (2, 99), (9, 0)),
            ("B3", (99, 99), (2, 0)),
        ] {
            let area = Area::parse(range).unwrap();
            assert!(area.contains(inside) && !area.contains(outside), "{range}");
        }
        for wrong in ["", "A0", "F1:B2", "A1:B2:C3", "Sheet1!A1", "é1", "ABCD1"] {
            assert_eq!(Area::parse(wrong), None, "{wrong}");
        }
        assert_eq!([(0, 25), (8, 26), (0, 702)].map(address), ["Z1", "AA9", "AAA1"]);
    }
}
