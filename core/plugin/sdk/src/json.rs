//! A connector's own types, to and from the JSON of splits, reports and positions.

use loadline_model::{Error, Json, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The value as JSON.
pub fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_value(value).map_err(Error::internal)
}

/// Reads back what [`to_json`] wrote.
pub fn from_json<T: DeserializeOwned>(json: &Json) -> Result<T> {
    T::deserialize(json).map_err(Error::internal)
}
