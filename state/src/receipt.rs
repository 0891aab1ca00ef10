//! The proof of a commit. This is a stored format: see `docs/architecture.md` before changing it.

use chrono::{DateTime, Utc};
use loadline_model::{Column, Error, Json, Result, Value};
use serde::{Deserialize, Serialize};

use crate::{Definition, Event, StreamId};

const FORMAT_VERSION: u64 = 1;
/// How many commits may follow one whose outcome is unknown before it can no longer be found.
const REMEMBERED_IDS: usize = 16;

/// What one commit did, and the whole state of its stream afterwards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// Counts the stream's commits from 1.
    pub sequence: u64,
    /// What the commit did.
    pub event: Event,
    /// `None` while the stream has only been backfilled.
    pub state: Option<StreamState>,
    /// What those backfills were loaded under. A state records that for itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backfills: Option<Backfills>,
    /// The ids of the stream's last few commits before this one, from the newest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_ids: Vec<String>,
}

/// How a stream that has no state yet has read its source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backfills {
    /// The load's settings.
    pub definition: Definition,
    /// What the connector remembers of the stream.
    pub notes: Option<Json>,
}

/// What the next load of a stream starts from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StreamState {
    /// What the source called its data.
    pub source_identity: String,
    /// The table that the rows went into.
    pub target: TargetMark,
    /// One for each column of the cursor.
    pub watermarks: Vec<Watermark>,
    /// When they last changed.
    pub updated_at: DateTime<Utc>,
    /// The connector's own data.
    pub position: Option<Json>,
    /// Whether the destination keeps a ledger of the items that the stream has consumed.
    pub has_ledger: bool,
    /// The source's columns at the last load.
    pub columns: Vec<Column>,
    /// The source columns that every load has had, on which an append compares rows.
    pub constant_columns: Vec<String>,
    /// Whether reading the source again from its beginning doubles no row.
    pub is_rereadable: bool,
    /// Whether a load has met several rows with one key, as a log of changes has.
    pub repeats_keys: bool,
    /// What the connector remembers of the stream, besides how far it has got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<Json>,
    /// `None` in a receipt that is older than definitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<Definition>,
    /// How many items the source skipped that look like data. Only more of them get a warning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped_items: Option<usize>,
    /// Where the destination was, so that a source which has moved together with it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The source's columns that a rule hid, with the types that they have there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_columns: Vec<Column>,
    /// Set if the source is one table of a set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<Listing>,
    /// The name of the change feed that `position` is of, if it is of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feed: Option<String>,
}

/// Which table of which set a stream has loaded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// Tells the set's source from others.
    pub set: String,
    /// The table's name there, with its schema.
    pub table: String,
    /// Fingerprints of each `where` that it did not inherit, for want of a column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet_conditions: Vec<String>,
    /// A fingerprint of the table's version and the load's settings, if the target has all of it.
    pub version: Option<String>,
}

impl StreamState {
    /// The columns that the source had, by its own names.
    pub fn source_columns(&self) -> Vec<Column> {
        let rules = self.definition.as_ref().map(|it| it.rules.clone()).unwrap_or_default();
        let unruled =
            |it: &Column| Column::new(rules.source_name(&it.name), it.column_type.clone());
        self.hidden_columns.iter().cloned().chain(self.columns.iter().map(unruled)).collect()
    }

    /// Whether the stored rows obey a rule that hides a column by name, even one that the source lacked.
    pub fn hides(&self, column: &str) -> bool {
        self.definition.as_ref().is_some_and(|it| it.rules.hides_by_name(column))
    }

    /// Whether the stream keeps track of how far it has got.
    pub fn is_incremental(&self) -> bool {
        !self.watermarks.is_empty() || self.position.is_some() || self.has_ledger
    }
}

/// Tells a table from an earlier or later one of the same name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetMark {
    /// Also stored with the table, so it is lost when the table is dropped or replaced.
    pub id: String,
    /// If so, finding it empty means that someone emptied it.
    pub had_rows: bool,
}

/// How far a cursor column has got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watermark {
    /// The column, with the type that the source gave it.
    pub column: Column,
    /// `None` until a row with a cursor has been loaded, and after a reset.
    pub value: Option<Value>,
}

impl Watermark {
    /// The values of a whole cursor, if it has them.
    pub fn tuple(watermarks: &[Self]) -> Option<Vec<Value>> {
        let values: Option<Vec<_>> =
            watermarks.iter().map(|watermark| watermark.value.clone()).collect();
        values.filter(|values| !values.is_empty())
    }

    /// A whole cursor's watermark for people to read: `7`, or `(2024-01-02, 7)`.
    pub fn describe(watermarks: &[Self]) -> Option<String> {
        let values: Vec<_> = Self::tuple(watermarks)?.iter().map(Value::to_string).collect();
        Some(if values.len() == 1 { values.concat() } else { format!("({})", values.join(", ")) })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    pub(crate) format: u64,
    #[serde(flatten)]
    pub(crate) content: T,
}

impl Receipt {
    /// The receipt that follows a stream's `latest` one.
    pub fn after(latest: Option<&Self>, event: Event, state: Option<StreamState>) -> Self {
        Self {
            sequence: latest.map_or(1, |receipt| receipt.sequence + 1),
            event,
            state,
            backfills: None,
            earlier_ids: latest.into_iter().flat_map(Self::ids).take(REMEMBERED_IDS).collect(),
        }
    }

    /// Whether this receipt was committed, given the `latest` one that its stream has stored.
    /// `None` if so many have been committed since that it is no longer known.
    pub fn is_among(&self, latest: Option<&Self>) -> Option<bool> {
        let Some(latest) = latest else { return Some(false) };
        if latest.ids().any(|id| id == self.event.id) {
            return Some(true);
        }
        let oldest_remembered = latest.sequence.saturating_sub(latest.earlier_ids.len() as u64);
        (oldest_remembered <= self.sequence).then_some(false)
    }

    /// Its own id, and then the earlier ones.
    fn ids(&self) -> impl Iterator<Item = String> {
        [&self.event.id].into_iter().chain(&self.earlier_ids).cloned()
    }

    /// The stream that it is for.
    pub fn stream(&self) -> &StreamId {
        &self.event.stream
    }

    /// The stream's watermarks after this commit.
    pub fn watermarks(&self) -> &[Watermark] {
        self.state.as_ref().map_or(&[], |state| &state.watermarks)
    }

    /// The receipt as it is stored.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(&Versioned { format: FORMAT_VERSION, content: self })
            .map_err(Error::internal)
    }

    /// Reads a stored receipt, unless a newer Loadline wrote it.
    pub fn from_json(text: &str) -> Result<Self> {
        let unreadable =
            |error| Error::internal(format!("a stored receipt cannot be read: {error}"));
        let Versioned::<Json> { format, content: receipt } =
            serde_json::from_str(text).map_err(unreadable)?;
        require_known_format("a receipt", format, FORMAT_VERSION)?;
        for part in ["state", "backfills"] {
            let format = receipt[part]["definition"]["format"].as_u64().unwrap_or(0);
            require_known_format("a load's definition", format, Definition::FORMAT_VERSION)?;
        }
        serde_json::from_value(receipt).map_err(unreadable)
    }
}

pub(crate) fn require_known_format(what: &str, found: u64, newest: u64) -> Result<()> {
    if found > newest {
        let message =
            format!("{what} has format {found}, and this Loadline reads up to format {newest}");
        return Err(Error::configuration(message).hint("upgrade Loadline"));
    }
    Ok(())
}
