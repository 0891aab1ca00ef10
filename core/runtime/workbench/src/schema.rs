//! Schema change: gives the stage and the target one type for each column.

pub(crate) mod evolve;
mod nested;
mod widen;
