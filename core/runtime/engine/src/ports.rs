//! What the engine needs of the world, and the values that pass between them.
//!
//! A workbench does the work on rows, and a destination stores the result.

pub(crate) mod alteration;
pub(crate) mod comparison;
pub(crate) mod destination;
pub(crate) mod feed;
pub(crate) mod staging;
pub(crate) mod survey;
pub(crate) mod workbench;
pub(crate) mod write;
