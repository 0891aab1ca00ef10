//! The type and the spelling that were chosen for each column.

use std::collections::BTreeMap;

use loadline_sdk::Column;
use loadline_sdk::values::Spelling;

/// By column, in lower case.
pub(crate) type Spellings = BTreeMap<String, Spelling>;

#[derive(Clone, Default)]
pub(crate) struct Types {
    pub(crate) columns: Vec<Column>,
    pub(crate) spellings: Spellings,
    pub(crate) warnings: Vec<String>,
    /// Why columns are text, or spelled anew. A restart takes them to be so, and would not find these again.
    pub(crate) lasting_warnings: Vec<String>,
}

impl Types {
    pub(crate) fn spelling(&self, name: &str) -> Spelling {
        self.spellings.get(&name.to_ascii_lowercase()).copied().unwrap_or_default()
    }
}
