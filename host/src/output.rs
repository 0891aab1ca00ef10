//! Everything that is printed. Results go to stdout, and all else to stderr.

mod cell;
mod exit;
mod failure;
pub(crate) mod following;
pub(crate) mod log;
mod overview;
mod print;
pub(crate) mod progress;
pub(crate) mod rows;
mod style;
mod summary;
mod tables;
mod times;

pub(crate) use exit::{INTERRUPTED_EXIT_CODE, report_failure};
pub(crate) use failure::{Failure, Outcome};
pub(crate) use overview::overview;
pub(crate) use print::{error, json, line, note, warning};
pub(crate) use style::Style;
pub(crate) use summary::{counts, verdict};
pub(crate) use tables::{list, records};
