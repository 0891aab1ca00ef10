//! Reads the pipeline language (`.sf`) into a [`Plan`].
//!
//! Variables are expanded after the text around them is parsed, so a value never becomes syntax.
//!
//! ```
//! use loadline_pipeline::{Variables, parse};
//!
//! let text = r#"
//!     SOURCE orders TYPE CSV PARAMS {"path": "${folder|data}/orders.csv"};
//!     LOAD orders_table FROM orders;
//! "#;
//! let plan = parse("daily.sf", text, &Variables::default())?;
//! assert_eq!((plan.name.as_str(), plan.steps.len()), ("daily", 1));
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod files;
mod json;
mod scanner;
mod statement;
mod variables;

use std::path::Path;

pub use files::{list, locate, read};
use loadline_model::Result;
use loadline_plan::Plan;
pub use variables::Variables;

/// Parses the text of a pipeline. The stem of `file` names the plan.
pub fn parse(file: &str, text: &str, variables: &Variables) -> Result<Plan> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let steps = statement::parse_all(&mut scanner::Scanner::new(file, text, variables))?;
    Ok(Plan::new(Path::new(file).file_stem().unwrap_or_default().to_string_lossy(), steps))
}

#[cfg(test)]
mod tests;
