//! How bytes divide into records and fields. Nothing here reads a file.

pub(crate) mod boundary;
pub(crate) mod dialect;
pub(crate) mod lexer;
mod marks;
pub(crate) mod quotes;
pub(crate) mod records;
