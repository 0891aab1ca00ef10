//! What new column rules do to the rows that a target already holds.

use loadline_model::{ColumnType, TableName};
use loadline_plan::{Mask, MaskKey};
use serde::{Deserialize, Serialize};

use super::destination::Target;
use super::staging::Label;

/// Changes to a table's columns, made all at once.
#[derive(Debug)]
pub struct Alteration<'a> {
    /// The table's name.
    pub table: &'a TableName,
    /// The table as it is.
    pub target: &'a Target,
    /// One for each column that changes.
    pub columns: Vec<AlteredColumn>,
    /// Set if only one source's rows are to be masked.
    pub label: Option<Label<'a>>,
    /// The secret of [`Mask::Hash`].
    pub mask_key: &'a MaskKey,
}

/// What becomes of a stored column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlteredColumn {
    /// Its name now.
    pub name: String,
    /// `None` drops it.
    pub new_name: Option<String>,
    /// What its values become.
    pub mask: Option<Mask>,
    /// Its type in the source, which says how a value is spelled before it is hashed.
    pub source_type: ColumnType,
}
