//! The engine's destinations: a DuckDB database, or any that a plugin provides.
//!
//! This crate is internal, and may change in any release.
//!
//! Both keep receipts, ledgers, rejects and external tables as tables of the schema `_loadline`, by
//! the same statements. For a plugin, those run on copies of the rows concerned.

mod books;
mod commit;
mod feeds;
mod file;
mod history;
mod idle;
mod ledger;
mod linked;
mod receipts;
mod registry;
mod rejects;
mod store;
mod targets;

pub use file::Warehouse;
pub use linked::LinkedWarehouse;
