//! A step that writes a query's rows to a table.

use loadline_model::{Place, TableName};
use serde::Serialize;

use crate::load::as_text;
use crate::{Lookback, WriteMode};

/// Writes a query's rows to a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Transform {
    /// Where they go.
    #[serde(serialize_with = "as_text")]
    pub target: TableName,
    /// How they are written.
    #[serde(flatten)]
    pub mode: WriteMode,
    /// With an append: write only the rows in this window, in place of the target's.
    #[serde(rename = "incremental_by")]
    pub window: Option<Window>,
    /// SQL, as DuckDB speaks it.
    pub query: String,
    /// Where it was written.
    #[serde(skip)]
    pub place: Option<Place>,
}

impl Transform {
    /// A transform with no window.
    pub fn new(target: TableName, mode: WriteMode, query: String) -> Self {
        Self { target, mode, window: None, query, place: None }
    }
}

/// The rows from the target's greatest value of a column on, and those with none.
#[derive(Debug, Clone, Serialize)]
pub struct Window {
    /// The column.
    pub column: String,
    /// How far below that value the window starts.
    pub lookback: Option<Lookback>,
}

/// What a query can know of its window, by `getvariable`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeVariable {
    /// The day before the window's first.
    StartDate,
    /// A microsecond before the window.
    StartTime,
    /// Now.
    End,
}

impl TimeVariable {
    /// Its name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::StartDate => "loadline_start_date",
            Self::StartTime => "loadline_start_dt",
            Self::End => "loadline_end_dt",
        }
    }
}
