//! Reads the pipeline language (`.sf`) into a [`Plan`].
//!
//! Variables are expanded after the text around them is parsed, so a value never becomes syntax.
//!
//! ```
//! use loadline_pipeline::Project;
//!
//! let text = r#"
//!     SOURCE orders TYPE CSV PARAMS {"path": "${folder|data}/orders.csv"};
//!     LOAD orders_table FROM orders;
//! "#;
//! let plan = Project::default().parse("daily.sf", text)?;
//! assert_eq!((plan.name.as_str(), plan.steps.len()), ("daily", 1));
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod condition;
mod expansion;
mod external;
mod files;
mod json;
mod parser;
mod profile;
mod project;
mod scanner;
mod sql;
mod statement;
mod variables;

pub use files::{list, locate};
pub use profile::{NamedConnector, Surroundings};
pub use project::Project;
pub use variables::Variables;

#[cfg(test)]
mod tests;
