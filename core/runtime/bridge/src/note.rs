//! What Loadline notes on a destination's table, beyond what the destination can say of it.
//!
//! This is a stored format: see `docs/architecture.md` before changing it.

use loadline_model::{ColumnType, Error, Json, Result};
use serde::{Deserialize, Serialize};

use crate::form::Form;

const FORMAT_VERSION: u64 = 1;
/// How many commits may follow one whose outcome is unknown before it can no longer be found.
const REMEMBERED_COMMITS: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    /// Tells the table from an earlier or later one of the same name.
    pub(crate) mark: Option<String>,
    /// The ids of its last few commits, from the newest.
    pub(crate) commits: Vec<String>,
    /// In the order in which queries see them.
    pub(crate) columns: Vec<NotedColumn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct NotedColumn {
    pub(crate) name: String,
    /// The type that it has on the workbench.
    #[serde(rename = "type")]
    pub(crate) column_type: ColumnType,
    pub(crate) form: Form,
    /// What the destination called its type. Under another type, the rest no longer holds.
    pub(crate) declared: String,
    /// The type that it has in the source's own database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source_type: Option<String>,
    pub(crate) role: Role,
}

/// Whose a column is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// A load made it, so a load may retype or drop it.
    Made,
    /// The user made it, and loads fill it.
    Filled,
    /// The user made it, and no load reads or writes it.
    Extra,
}

impl Note {
    pub(crate) fn from_json(text: &str) -> Result<Self> {
        let unreadable = |error| Error::internal(format!("a table's note cannot be read: {error}"));
        let json: Json = serde_json::from_str(text).map_err(unreadable)?;
        if json["format"].as_u64().is_none_or(|format| format > FORMAT_VERSION) {
            return Err(Error::configuration("a newer Loadline has written the table")
                .hint("upgrade Loadline"));
        }
        serde_json::from_value(json).map_err(unreadable)
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        let mut json = serde_json::to_value(self).map_err(Error::internal)?;
        json["format"] = FORMAT_VERSION.into();
        Ok(json.to_string())
    }

    pub(crate) fn add_commit(&mut self, id: &str) {
        self.commits.insert(0, id.to_owned());
        self.commits.truncate(REMEMBERED_COMMITS);
    }

    /// Whether a commit that was to follow `previous` took effect, if that is still known.
    pub(crate) fn has_commit(&self, id: &str, previous: Option<&str>) -> Option<bool> {
        let has = |id: &str| self.commits.iter().any(|it| it == id);
        let reaches_back = self.commits.len() < REMEMBERED_COMMITS || previous.is_some_and(has);
        (has(id) || reaches_back).then(|| has(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_opens_and_a_later_one_is_refused() {
        let text = r#"{"mark":"m","commits":["b","a"],"columns":[{"name":"n","type":"TINYINT[]","form":{"list":"SMALLINT"},"declared":"smallint[]","role":"made"},{"name":"s","type":"STRUCT(a INTEGER)","form":"json_value","declared":"jsonb","source_type":"postgres:jsonb","role":"filled"}],"format":1}"#;
        assert_eq!(Note::from_json(text).unwrap().to_json().unwrap(), text);
        let later = Note::from_json(&text.replace(r#""format":1"#, r#""format":2"#));
        assert!(later.unwrap_err().message.contains("newer Loadline"));
    }

    #[test]
    fn a_commit_is_ruled_out_only_while_its_predecessor_is_remembered() {
        let mut note = Note::default();
        (0..20).for_each(|id| note.add_commit(&id.to_string()));
        assert_eq!(note.has_commit("19", Some("18")), Some(true));
        assert_eq!(note.has_commit("lost", Some("4")), Some(false));
        assert_eq!(note.has_commit("lost", Some("3")), None);
        assert_eq!(Note::default().has_commit("lost", None), Some(false));
    }
}
