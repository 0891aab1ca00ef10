//! The methods of each object, and the payloads that are not types of the model.
//!
//! Every name and JSON shape here is a promise to compiled plugins: add, but never change.

use loadline_model::destination::{Action, Fragment, Maintenance};
use loadline_model::parts::Division;
use loadline_model::storage::Object;
use loadline_model::{Discontinuity, Filter, Item, Json, Params, RejectedRow, Split, TableName};
use serde::{Deserialize, Serialize};

/// Method names. Each says what it takes and, after the arrow, what it gives.
pub mod method {
    /// Host: [`Log`](super::Log) → nothing.
    pub const LOG: &str = "log";
    /// Host: [`OpenStore`](super::OpenStore) → a store. A host may lack it.
    pub const STORE: &str = "store";
    /// Store: `Listing` → `ObjectPage`.
    pub const LIST: &str = "list";
    /// Store: a key → an `Object`, or null.
    pub const FIND: &str = "find";
    /// Store: a key, and a batch of one `LargeBinary` value → nothing.
    pub const PUT: &str = "put";
    /// Store: the same → a boolean.
    pub const PUT_NEW: &str = "put_new";
    /// Store: a key → nothing. Transaction: `TableName` → nothing.
    pub const REMOVE: &str = "remove";
    /// Cancellation: nothing → a boolean.
    pub(crate) const IS_CANCELLED: &str = "is_cancelled";

    /// Connector: nothing → `Descriptor`.
    /// Transaction: `TableName` → [`Described`](super::Described) and a schema, or nothing.
    pub const DESCRIBE: &str = "describe";
    /// Connector: `Params` → a source.
    pub const SOURCE: &str = "source";
    /// Connector: `Params` → a sink.
    pub const SINK: &str = "sink";

    /// Connector: [`FindTables`](super::FindTables) → a list of `FoundTable`.
    pub const FIND_TABLES: &str = "find_tables";

    /// Connector: `Params` → nothing. Source or sink: nothing → nothing.
    pub const CHECK: &str = "check";
    /// Source or destination: nothing → a string.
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
    /// Supplier: nothing → whether there is a batch, and that batch.
    pub const NEXT: &str = "next";
    /// Scan: [`Reports`](super::Reports) → `Finish`. Stage: nothing → a string.
    pub const FINISH: &str = "finish";

    /// Sink: a schema and a cancellation → a writer.
    pub const OPEN: &str = "open";
    /// Writer, stage or consumer: a batch → nothing.
    /// Transaction: [`WriteRequest`](super::WriteRequest), a schema and a supplier → nothing.
    pub const WRITE: &str = "write";
    /// Writer: nothing → nothing. Transaction: nothing → `CommitOutcome`.
    pub const COMMIT: &str = "commit";
    /// Writer: nothing → nothing.
    pub const ABORT: &str = "abort";

    /// Connector: a string → a destination.
    pub const DESTINATION: &str = "destination";
    /// Destination: nothing → a list of `Kind`.
    pub const HOLDS: &str = "holds";
    /// Destination: nothing → a list of `Feature`. A plugin may lack it.
    pub const FEATURES: &str = "features";
    /// Destination: [`Maintain`](super::Maintain) and a cancellation → `Maintained`.
    pub const MAINTAIN: &str = "maintain";
    /// Destination: a list of `TableName`, and a cancellation → a transaction.
    pub const BEGIN: &str = "begin";
    /// Destination: `TableName`, a schema and a cancellation → whether it has a stage, and that.
    pub const STAGE: &str = "stage";
    /// Transaction: nothing → a list of `TableName`.
    pub const TABLES: &str = "tables";
    /// Transaction: [`ReadRequest`](super::ReadRequest), a schema, any keys and a consumer → nothing.
    /// Store: [`ReadRange`](super::ReadRange) → a batch of one `LargeBinary` value.
    pub const READ: &str = "read";
    /// Transaction: [`Annotate`](super::Annotate) → nothing.
    pub const ANNOTATE: &str = "annotate";
    /// Transaction: `TableName` and a batch → a batch.
    pub const RESPELL: &str = "respell";
    /// Transaction: a list of the old and the new `TableName` → nothing.
    pub const RENAME: &str = "rename";
    /// Destination: [`OpenBranch`](super::OpenBranch) and a cancellation → a transaction.
    pub const BRANCH: &str = "branch";
    /// Destination: a list of patches → nothing.
    pub const DISCARD: &str = "discard";
    /// Transaction: `TableName` → an outline.
    pub const OUTLINE: &str = "outline";
    /// Transaction: [`ReadRequest`](super::ReadRequest) → a list of `Fragment`.
    pub const FRAGMENTS: &str = "fragments";
    /// Transaction: nothing → a patch.
    pub const PATCH: &str = "patch";
    /// Transaction: [`Apply`](super::Apply) → nothing.
    pub const APPLY: &str = "apply";

    /// Connector: [`OpenFeed`](super::OpenFeed) → a change feed.
    pub const CHANGE_FEED: &str = "change_feed";
    /// Change feed: `TableList` and a cancellation → a list of `Described`.
    pub const DESCRIBE_TABLES: &str = "describe_tables";
    /// Change feed: `RoundRequest` and a cancellation → `RoundPlan` and a round.
    pub const ROUND: &str = "round";
    /// Change feed: a list of positions → nothing.
    pub const RELEASE: &str = "release";
    /// Change feed: nothing → a boolean.
    pub const HAS_NEWS: &str = "has_news";
    /// Change feed: `Removal` → a list of strings.
    pub const TEAR_DOWN: &str = "tear_down";
    /// Round: a table's number → a source.
    pub const CHANGES: &str = "changes";
    /// Round: a table's number → a source.
    pub const SNAPSHOT: &str = "snapshot";
}

/// The words of a payload's `requires`.
pub mod feature {
    /// A plan is of changes. A host that took them for rows would load a deleted row as a live one.
    pub const CHANGE_FEED: &str = "change_feed";
    /// Those that this version understands.
    pub(crate) const KNOWN: &[&str] = &[CHANGE_FEED];
}

/// Asks for a change feed.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct OpenFeed {
    pub params: Params,
    pub name: String,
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

/// Asks for the store that a URL lies in.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct OpenStore {
    pub url: String,
    pub params: Params,
}

/// Asks for some bytes of one version of an object.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ReadRange {
    pub object: Object,
    pub start: u64,
    pub end: u64,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub division: Option<Division>,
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

/// A destination's `Table` without its schema.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Described {
    pub note: Option<String>,
    pub has_rows: bool,
    pub is_view: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partition: Vec<String>,
}

/// A `Read` without its schema and keys.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ReadRequest {
    pub table: TableName,
    pub filter: Filter,
}

/// A `Write` without its schema.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct WriteRequest {
    pub table: TableName,
    pub action: Action,
    pub retyped: Vec<String>,
    pub dropped: Vec<String>,
    pub stage: Option<String>,
    pub is_verbatim: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partition: Vec<String>,
}

/// Asks for a table's files to be tidied.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Maintain {
    pub table: TableName,
    pub maintenance: Maintenance,
}

/// Asks for a branch of another process's transaction.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct OpenBranch {
    pub outline: Json,
    pub fragments: Vec<Fragment>,
}

/// Hands a transaction the patches of its branches.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Apply {
    pub table: TableName,
    pub patches: Vec<Json>,
}

/// Gives a table its note.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Annotate {
    pub table: TableName,
    pub note: String,
    pub key: Vec<String>,
}

#[cfg(test)]
mod tests {
    use loadline_model::destination::{CommitOutcome, Feature, Kind, Maintained};
    use loadline_model::storage::{Listing, ObjectPage};
    use loadline_model::{Descriptor, Error, Finish, FoundTable, ItemPage, ScanRequest, changes};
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

    #[test]
    fn the_payloads_of_parts_keep_their_shape() {
        let division = json!({"data": 7, "parts": 2});
        check::<Vec<loadline_model::parts::Portion>>(json!([
            {"whole": null}, {"whole": division}, {"part": [division, 1]}, {"rest": division},
        ]));
    }

    #[test]
    fn the_payloads_of_a_store_keep_their_shape() {
        let object = json!({"key": "k", "size": 1, "tag": "t", "modified": "2024-01-01T00:00:00Z"});
        check::<OpenStore>(json!({"url": "s3://b", "params": {"region": "r"}}));
        check::<Listing>(json!({"prefix": "p", "is_shallow": true, "page": "2", "after": "p1"}));
        check::<ObjectPage>(json!({"objects": [object], "folders": ["f"], "next": "2"}));
        check::<ReadRange>(json!({"object": object, "start": 0, "end": 1}));
    }

    #[test]
    fn the_payloads_of_a_change_feed_keep_their_shape() {
        check::<OpenFeed>(json!({"params": {"a": 1}, "name": "n"}));
        check::<changes::TableList>(json!({"tables": [{"a": 1}], "only_looks": true}));
        check::<changes::Described>(json!({"key": ["id"], "obstacle": "o"}));
        check::<changes::RoundRequest>(json!({
            "tables": [{
                "params": {"a": 1}, "key": ["id"], "position": 7, "detail": "both_rows",
                "selected": ["a", "b"], "excluded": ["a"],
            }],
            "wants_snapshots": true, "only_looks": true,
        }));
        check::<changes::RoundPlan>(json!({
            "tables": [
                {"news": "nothing", "position": 7},
                {"news": "changes", "position": 7},
                {"news": {"snapshot": {"reason": "r"}}, "position": 7},
            ],
            "at": "2024-01-01T00:00:00Z", "commit": 1, "more": true, "label": "l", "retained_bytes": 2,
        }));
        check::<Vec<changes::Removal>>(json!(["unused", "all"]));
    }

    #[test]
    fn the_payloads_of_a_destination_keep_their_shape() {
        let table = json!({"schema": "main", "table": "t"});
        let error = json!({"kind": "transient", "message": "m", "hint": null, "place": null});
        check::<Vec<Kind>>(json!(["boolean", "int64", "nul", "list"]));
        check::<Described>(
            json!({"note": "n", "has_rows": true, "is_view": false, "partition": ["a"]}),
        );
        check::<ReadRequest>(json!({"table": table, "filter": {"is_null": "a"}}));
        check::<WriteRequest>(json!({
            "table": table, "action": "replace", "retyped": ["a"], "dropped": ["b"], "stage": "s",
            "is_verbatim": true, "partition": ["a"],
        }));
        check::<Vec<Feature>>(json!(["partitions", "commit_per_table", "versions", "maintenance"]));
        check::<Maintain>(json!({"table": table, "maintenance": "compact"}));
        check::<Maintain>(json!({"table": table, "maintenance": {"vacuum": {"keep_seconds": 1}}}));
        check::<Maintained>(json!({"files_removed": 2, "files_added": 1, "bytes_removed": 3}));
        check::<Annotate>(json!({"table": table, "note": "n", "key": ["a"]}));
        check::<Vec<CommitOutcome>>(json!(["done", "conflict", {"unknown": error}]));
    }
}
