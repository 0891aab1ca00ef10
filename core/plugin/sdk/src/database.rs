//! What connectors of databases have in common.

mod late;
mod options;

pub use self::late::{CursorValues, from_safe_values, is_past, over_repeated_hour};
pub use self::options::{TableOption, What, columns};
