//! Reads entity metadata, as Datalake Foundation writes it, into a [`Plan`](loadline_plan::Plan).
//!
//! ```no_run
//! use loadline_entity::Metadata;
//!
//! let metadata = Metadata::read("metadata.json".as_ref()).map_err(|faults| faults[0].clone())?;
//! let plan = metadata.plan(&["orders".to_owned()], None, chrono::Utc::now())?;
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod columns;
mod entity;
mod metadata;
mod node;

pub use metadata::Metadata;

/// The pipeline that entities' state is kept under. A stream's source is its entity's id.
pub const PIPELINE: &str = "entity";
