//! The vocabulary that the engine and every connector share. Nothing here does I/O.
//!
//! ```
//! use loadline_model::{ColumnType, Comparison, Filter, Value};
//!
//! let watermark = Value::parse("2024-01-15 12:00", &ColumnType::TIMESTAMP)?;
//! let filter = Filter::compare("updated_at", Comparison::GreaterOrEqual, watermark);
//! assert_eq!(filter.to_string(), "updated_at >= 2024-01-15 12:00:00");
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod bounds;
mod cancel;
pub mod changes;
mod column;
mod connector;
mod decimal;
pub mod destination;
mod error;
mod filter;
pub mod iso;
mod item;
mod params;
pub mod parts;
mod secrets;
mod sink;
mod source;
pub mod storage;
mod table;
mod value;

pub use bounds::Bounds;
pub use cancel::Cancellation;
pub use chrono_tz::Tz as TimeZone;
pub use column::{
    Column, ColumnType, JSON_AS_TEXT, NUMBERS_AS_TEXT, Precision, is_among, matches_pattern,
    same_name,
};
pub use connector::{Connector, Descriptor, FoundTable, Parameter, capability};
pub use decimal::Decimal;
pub use error::{Error, ErrorKind, Place, Result};
pub use filter::{Comparison, Filter};
pub use item::{Footprint, Item, ItemPage, Rename};
pub use params::Params;
pub use secrets::{holds_login, holds_secret, redact, without_secrets};
pub use serde_json::Value as Json;
pub use sink::{Sink, SinkWriter};
pub use source::{
    Discontinuity, Finish, Outcome, RejectedRow, Scan, ScanPlan, ScanRequest, Source, Split,
    SplitReader, Step, require_schema,
};
pub use table::TableName;
pub use value::Value;
