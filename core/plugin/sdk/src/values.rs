//! Types a column by the text of its values, changing none of them, and collects it as an array.
//!
//! [`Evidence`] says which type holds every value that it has seen, and a [`ColumnBuilder`] takes
//! the values that fit a type. [`Formats`] respell numbers and dates that are not in their plain form.

mod builder;
mod evidence;
pub(crate) mod field;
mod messages;
mod spelling;

pub use self::builder::{ColumnBuilder, arrow_type, readable};
pub use self::evidence::{Evidence, Family};
pub use self::messages::{assumed_zone_warning, missing, shorten, unfit};
pub use self::spelling::{Formats, Spelling, is_other_spelling, strftime};
