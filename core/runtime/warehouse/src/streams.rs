//! How Loadline's own tables say which stream a row is about.

pub(crate) const STREAM_COLUMNS: &str =
    "pipeline TEXT NOT NULL, source TEXT NOT NULL, target TEXT NOT NULL";
/// Its parameters are the parts of a stream's key.
pub(crate) const IS_STREAM: &str = "pipeline = ? AND source = ? AND target = ?";
