//! Deals a load's rows into shares, each of which one task can write by itself.
//!
//! A write compares a staged row only with the rows that agree with it in some columns, such as its
//! key. The `layout` finds those columns, their `route` is a hash of them, and `dealing` gives each
//! staged and each stored row the share that its hash names. Most of a write then needs nothing of
//! the other shares. The rest asks them through the link.

mod dealing;
mod extremes;
mod layout;
mod route;

use loadline_model::Result;

use crate::DuckDbWorkbench;

pub use dealing::{Dealer, Dealt, Survey};
pub use extremes::{Range, greatest_of, least_of};
pub use layout::{Layout, Reach};
pub use route::Route;

/// The function by which a `where` could pass a row in one task and fail its equal in another.
pub fn unsteady_call(workbench: &DuckDbWorkbench, condition: &str) -> Result<Option<String>> {
    crate::queries::calls::Call::Unsteady.find_in(&workbench.session, condition)
}

/// Loadline's own table that a keyed load of files writes beside its target.
pub const ROW_HASHES: &str = crate::row_hashes::TABLE;
