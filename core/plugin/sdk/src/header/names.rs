//! The names of a table's columns, from its header or with none.

use std::collections::{HashMap, HashSet};

use loadline_model::{Column, Error, Result};

/// The most columns that a file may give.
pub const MAX_COLUMNS: usize = 4096;

/// A name that is repeated or made up gets a number, if another column has it. Names that differ
/// only in case are refused: their writer tells them apart by that, and a table cannot.
pub fn column_names(cells: Vec<String>) -> Result<Vec<String>> {
    let (mut spellings, mut firsts) = (HashMap::new(), Vec::new());
    for cell in &cells {
        let earlier = spellings.insert(cell.to_ascii_lowercase(), cell);
        if let Some(other) = earlier.filter(|other| *other != cell) {
            let message = format!("the columns `{other}` and `{cell}` have the same name");
            return Err(Error::data(message).hint("rename one of them"));
        }
        firsts.push(earlier.is_none() && !cell.is_empty());
    }
    let mut taken: HashSet<_> = spellings.into_keys().collect();
    let mut last_numbers = HashMap::new();
    let name = |(index, cell): (usize, String)| {
        if firsts[index] {
            return cell;
        }
        let stem = if cell.is_empty() { unnamed(index) } else { cell };
        let number = last_numbers.entry(stem.to_ascii_lowercase()).or_insert(0);
        let mut name = stem.clone();
        while !taken.insert(name.to_ascii_lowercase()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    };
    Ok(cells.into_iter().enumerate().map(name).collect())
}

/// The `declared` columns supply the names if they are so many.
pub fn made_up_names(count: usize, declared: &[Column]) -> Vec<String> {
    if declared.len() == count {
        return declared.iter().map(|column| column.name.clone()).collect();
    }
    (0..count).map(unnamed).collect()
}

/// DuckDB's own name for such a column.
fn unnamed(index: usize) -> String {
    format!("column{index}")
}
