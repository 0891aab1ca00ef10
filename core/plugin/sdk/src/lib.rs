//! All that the author of a Loadline connector needs: the traits, and one macro to export them.
//!
//! A plugin is a crate with `crate-type = ["cdylib"]`. A simple source implements a schema and a
//! read; the host does the filtering, the watermarks and the transaction.
//!
//! ```
//! use std::sync::Arc;
//!
//! use loadline_sdk::arrow_array::{Int64Array, RecordBatch};
//! use loadline_sdk::arrow_schema::{DataType, Field, Schema, SchemaRef};
//! use loadline_sdk::{Batches, Connector, Descriptor, Filter, Params, Result, SimpleSource, Source};
//!
//! struct Counting;
//!
//! impl Connector for Counting {
//!     fn describe(&self) -> Descriptor {
//!         Descriptor::new("counting", "1.0.0", "The numbers from 1")
//!             .capability(loadline_sdk::capability::SOURCE)
//!             .parameter("up_to", "The last number")
//!     }
//!
//!     fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
//!         Ok(Numbers { up_to: params.count("up_to")?.unwrap_or(10) as i64 }.into_source())
//!     }
//! }
//!
//! struct Numbers {
//!     up_to: i64,
//! }
//!
//! impl SimpleSource for Numbers {
//!     fn schema(&self) -> Result<SchemaRef> {
//!         Ok(Arc::new(Schema::new(vec![Field::new("n", DataType::Int64, false)])))
//!     }
//!
//!     fn read(&self, _filter: &Filter) -> Result<Batches> {
//!         let numbers = Arc::new(Int64Array::from_iter_values(1..=self.up_to));
//!         let batch = RecordBatch::try_new(self.schema()?, vec![numbers])?;
//!         Ok(Box::new([Ok(batch)].into_iter()))
//!     }
//! }
//!
//! loadline_sdk::export_connector!(Counting);
//! # fn main() {}
//! ```
//!
//! For parallel splits, positions or items, implement [`Source`] itself.

mod cast;
pub mod database;
mod export;
pub mod files;
pub mod header;
mod host;
mod json;
mod log;
mod parallel;
pub mod records;
mod serve;
mod simple;
pub mod values;

pub use arrow_array;
pub use arrow_buffer;
pub use arrow_cast;
pub use arrow_schema;
pub use cast::cast_exactly;
pub use chrono;
#[doc(hidden)]
pub use export::internals;
pub use host::open_store;
pub use json::{from_json, to_json};
pub use loadline_conformance as conformance;
pub use loadline_model::*;
pub use loadline_sql as sql;
pub use parallel::on_every_core;
pub use serde_json;
pub use simple::{Batches, SimpleSource};
pub use tracing;
