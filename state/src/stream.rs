//! What names a stream, and how a command picks some.

use std::fmt;

use loadline_model::{TableName, same_name};
use serde::{Deserialize, Serialize};

/// One source loading into one target, within one pipeline.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct StreamId {
    pub pipeline: String,
    pub source: String,
    pub target: TableName,
}

impl StreamId {
    /// The parts as they are stored and compared: source and target ignore case, a file's stem does not.
    pub fn key(&self) -> [String; 3] {
        [
            self.pipeline.clone(),
            self.source.to_ascii_lowercase(),
            self.target.to_string().to_ascii_lowercase(),
        ]
    }
}

impl PartialEq for StreamId {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target
            && self.pipeline == other.pipeline
            && same_name(&self.source, &other.source)
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} → {}", self.pipeline, self.source, self.target)
    }
}

/// Picks the streams that match every part that is set.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Selector {
    pub pipeline: Option<String>,
    pub source: Option<String>,
    pub target: Option<TableName>,
}

impl Selector {
    /// The parts that are set, each with its column, spelled as in [`StreamId::key`].
    #[doc(hidden)]
    pub fn parts(&self) -> Vec<(&'static str, String)> {
        let source = self.source.as_ref().map(|source| source.to_ascii_lowercase());
        let target = self.target.as_ref().map(|target| target.to_string().to_ascii_lowercase());
        let parts = [("pipeline", self.pipeline.clone()), ("source", source), ("target", target)];
        parts.into_iter().filter_map(|(column, part)| Some((column, part?))).collect()
    }

    /// Whether it picks that stream.
    pub fn matches(&self, stream: &StreamId) -> bool {
        self.pipeline.as_ref().is_none_or(|pipeline| *pipeline == stream.pipeline)
            && self.source.as_ref().is_none_or(|source| same_name(source, &stream.source))
            && self.target.as_ref().is_none_or(|target| *target == stream.target)
    }
}
