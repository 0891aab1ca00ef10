//! Schema change: gives the stage and the target one type for each column.

pub(crate) mod evolve;
pub(crate) mod widen;
