//! Watermark expressions, and groups of them as a [`Filter`](loadline_model::Filter).
//!
//! An expression is `rewrite`n into rhai and run in a `sandbox`, where method calls go to an
//! imitation of `java.time`. Nothing here does I/O or reads a clock.
//!
//! ```
//! use loadline_expr::Expression;
//!
//! let expression: Expression = "LocalDate.parse('${last_value}').minusMonths(1)".parse()?;
//! let now = "2024-06-15T12:00:00".parse().unwrap();
//! assert_eq!(expression.evaluate("2024-03-31", now)?, "2024-02-29");
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod java;
mod rewrite;
mod sandbox;
mod terms;

pub use sandbox::Expression;
pub use terms::{Nulls, Operation, Term, Terms, last_value_text, readable_sql};
