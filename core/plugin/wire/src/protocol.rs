//! The methods of each object, and the payloads that are not types of the model.
//!
//! Every name and JSON shape here is a promise to compiled plugins: add, but never change.

use loadline_model::{Discontinuity, Filter, Item, Json, Params, RejectedRow, Split};
use serde::{Deserialize, Serialize};

/// Method names. Each says what it takes and, after the arrow, what it gives.
pub mod method {
    /// Host: [`Log`](super::Log) → nothing.
    pub const LOG: &str = "log";
    /// Cancellation: nothing → a boolean.
    pub(crate) const IS_CANCELLED: &str = "is_cancelled";

    /// Connector: nothing → `Descriptor`.
    pub const DESCRIBE: &str = "describe";
    /// Connector: `Params` → a source.
    pub const SOURCE: &str = "source";
    /// Connector: `Params` → a sink.
    pub const SINK: &str = "sink";

    /// Connector: [`FindTables`](super::FindTables) → a list of `FoundTable`.
    pub const FIND_TABLES: &str = "find_tables";

    /// Connector: `Params` → nothing. Source or sink: nothing → nothing.
    pub const CHECK: &str = "check";
    /// Source: nothing → a string.
    pub const IDENTITY: &str = "identity";
    /// Source: nothing → a boolean.
    pub const HAS_ITEMS: &str = "has_items";
    /// Source: [`ListItems`](super::ListItems) → `ItemPage`.
    pub const LIST_ITEMS: &str = "list_items";
    /// Source: [`FindRenames`](super::FindRenames) → a list of `Rename`. A plugin may lack it.
    pub const FIND_RENAMES: &str = "find_renames";
    /// Source: `Footprint` → a boolean. A plugin may lack it.
    pub const HAS_MOVED: &str = "has_moved";
    /// Source: `ScanRequest` and a cancellation → [`Planned`](super::Planned), a schema and a scan.
    pub const PLAN: &str = "plan";
    /// Source: `Split` and a schema → a reader.
    pub const OPEN_SPLIT: &str = "open_split";
    /// Source: [`Committed`](super::Committed) → nothing.
    pub const COMMITTED: &str = "committed";
    /// Reader: nothing → [`Next`](super::Next), and maybe a batch.
    pub const NEXT: &str = "next";
    /// Scan: [`Reports`](super::Reports) → `Finish`.
    pub const FINISH: &str = "finish";

    /// Sink: a schema and a cancellation → a writer.
    pub const OPEN: &str = "open";
    /// Writer: a batch → nothing.
    pub const WRITE: &str = "write";
    /// Writer: nothing → nothing.
    pub const COMMIT: &str = "commit";
    /// Writer: nothing → nothing.
    pub const ABORT: &str = "abort";
}

/// Opens a plugin. It comes with the host's handle, and is answered with the connector's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    /// The most detailed events that the host wants: `off`, or a level as in [`Log`].
    pub log_level: String,
}

/// One of a plugin's `tracing` events.
#[derive(Debug, Serialize, Deserialize)]
pub struct Log {
    /// `ERROR`, `WARN`, `INFO`, `DEBUG` or `TRACE`.
    pub level: String,
    /// The message, followed by the event's other fields.
    pub message: String,
}

/// Asks for the tables that a pattern matches.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct FindTables {
    pub params: Params,
    pub pattern: String,
}

/// Asks for a page of items.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListItems {
    /// The last page's `next`.
    pub page: Option<Json>,
}

/// Asks which items have been renamed.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct FindRenames {
    pub departed: Vec<Item>,
    pub arrived: Vec<Item>,
}

/// A `ScanPlan` without its schema.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Planned {
    pub splits: Vec<Split>,
    pub effective_filter: Option<Filter>,
    #[serde(default)]
    pub is_current: bool,
    pub item_column: Option<String>,
    #[serde(default)]
    pub replaced_items: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discontinuity: Option<Discontinuity>,
}

/// A `Step` without its batch.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Next {
    Batch,
    Rejected { rows: Vec<RejectedRow> },
    Progress { share: f64 },
    Pending,
    End { report: Json },
    Misfit,
}

/// Concludes a scan.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reports {
    /// One for each split.
    pub reports: Vec<Json>,
}

/// Acknowledges a commit.
#[derive(Debug, Serialize, Deserialize)]
pub struct Committed {
    /// The position that was committed.
    pub position: Json,
}

#[cfg(test)]
mod tests {
    use loadline_model::{Descriptor, Error, Finish, FoundTable, ItemPage, ScanRequest};
    use serde::de::DeserializeOwned;
    use serde_json::json;

    use super::*;

    /// Fails if a field of the released payload is renamed, dropped or read differently.
    fn check<T: Serialize + DeserializeOwned>(released: Json) {
        let read: T = serde_json::from_value(released.clone()).unwrap();
        assert_eq!(serde_json::to_value(read).unwrap(), released);
    }

    #[test]
    fn released_payloads_keep_their_shape() {
        let item = json!({"id": "a.csv", "version": "1", "position": 7});
        let columns = json!([{"name": "id", "type": "DECIMAL(18,2)"}]);
        let error = json!({
            "kind": "data", "message": "m", "hint": "h", "place": {"file": "f", "line": 1, "column": 2},
        });
        let filter = json!({"any": [{"is_null": "at"}, {"all": [{"compare": {
            "column": "at", "comparison": "greater_or_equal",
            "value": {"type": "TIMESTAMPTZ", "value": "2024-01-01 00:00:00+00:00"},
        }}]}]});
        check::<Error>(error.clone());
        check::<Hello>(json!({"log_level": "off"}));
        check::<Log>(json!({"level": "WARN", "message": "m"}));
        check::<Descriptor>(json!({
            "name": "n", "version": "1", "summary": "s", "capabilities": ["source"],
            "parameters": [{"name": "path", "summary": "s"}],
        }));
        check::<FindTables>(json!({"params": {"a": 1}, "pattern": "*"}));
        check::<FoundTable>(json!({
            "schema": "s",
            "name": "t",
            "columns": ["id"],
            "primary_key": ["id"],
            "params": {"a": 1},
        }));
        check::<ListItems>(json!({"page": 2}));
        check::<ItemPage>(json!({"items": [item], "next": 2}));
        check::<ScanRequest>(json!({
            "filter": filter, "incremental": true, "cursor": ["at"], "key": ["id"], "projection": ["id"],
            "position": 7, "items": [item], "known_columns": columns, "timezone": "Europe/Berlin",
        }));
        check::<Planned>(json!({
            "splits": [{"data": 1, "bytes": 2}],
            "effective_filter": filter,
            "is_current": true,
            "item_column": "file",
            "replaced_items": ["a.csv"],
        }));
        check::<Vec<Next>>(json!([
            {"step": "batch"}, {"step": "pending"}, {"step": "misfit"}, {"step": "end", "report": 1},
            {"step": "progress", "share": 0.5}, {"step": "rejected", "rows": [{"error": error, "raw": "r"}]},
        ]));
        check::<Reports>(json!({"reports": [1]}));
        check::<Vec<Finish>>(json!([
            {"restart": {"columns": columns, "reason": "r"}},
            {"done": {"position": 7, "items_consumed": [item], "warnings": ["w"], "shrank": true, "new_rows_unread": 1, "more": true}},
        ]));
        check::<Committed>(json!({"position": 7}));
    }
}
