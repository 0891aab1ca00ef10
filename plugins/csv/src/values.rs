//! What the text of one field means: its type, its spelling, and its place in an Arrow array.

pub(crate) mod builder;
pub(crate) mod evidence;
pub(crate) mod field;
pub(crate) mod spelling;
pub(crate) mod types;
