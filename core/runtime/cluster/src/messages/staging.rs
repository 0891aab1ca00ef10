//! The engine's [`Staging`] with nothing borrowed, so that it can be sent.

use loadline_engine::{
    AddedColumns, ColumnRoles, EditTracking, Label, OnTie, Placement, Rereading, Staging, Target,
};
use loadline_model::{TableName, TimeZone};
use loadline_plan::{SchemaChange, Shape, SystemColumns};
use loadline_state::StreamId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OwnedStaging {
    pub(crate) table: TableName,
    placement: OwnedPlacement,
    pub(crate) shape: Shape,
    system: SystemColumns,
    now: chrono::NaiveDateTime,
    label: Option<OwnedLabel>,
    owns_stored_rows: bool,
    earlier_deleted_column: Option<String>,
    valid_from: Option<String>,
    snapshot_commit: i64,
    key: Vec<String>,
    on_tie: OnTie,
    cursor: Vec<String>,
    partition: Vec<String>,
    partition_by: Vec<String>,
    schema_change: SchemaChange,
    timezone: TimeZone,
    edit_tracking: Option<OwnedTracking>,
}

#[derive(Clone, Serialize, Deserialize)]
enum OwnedPlacement {
    NewTable,
    Replaces(Target),
    Joins(Target),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OwnedLabel {
    column: String,
    source: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct OwnedTracking {
    stream: StreamId,
    sequence: u64,
    item_column: Option<String>,
    has_gone_items: bool,
    has_known_items: bool,
    rereading: Option<Rereading>,
}

impl OwnedStaging {
    pub(crate) fn of(staging: Staging<'_>) -> Self {
        let Staging {
            table,
            placement,
            shape,
            added,
            roles: ColumnRoles { key, on_tie, cursor, partition, partition_by },
            schema_change,
            timezone,
            edit_tracking,
            may_pass_through: _,
            forecast: _,
        } = staging;
        Self {
            table: table.clone(),
            placement: match placement {
                Placement::NewTable => OwnedPlacement::NewTable,
                Placement::Replaces(target) => OwnedPlacement::Replaces(target.clone()),
                Placement::Joins(target) => OwnedPlacement::Joins(target.clone()),
            },
            shape: shape.clone(),
            system: added.system.clone(),
            now: added.now,
            label: added.label.map(OwnedLabel::of),
            owns_stored_rows: added.owns_stored_rows,
            earlier_deleted_column: added.earlier_deleted_column.map(str::to_owned),
            valid_from: added.valid_from.map(str::to_owned),
            snapshot_commit: added.snapshot_commit,
            key: key.to_vec(),
            on_tie,
            cursor,
            partition: partition.to_vec(),
            partition_by: partition_by.to_vec(),
            schema_change,
            timezone,
            edit_tracking: edit_tracking.map(|it| OwnedTracking {
                stream: it.stream.clone(),
                sequence: it.sequence,
                item_column: it.item_column,
                has_gone_items: it.has_gone_items,
                has_known_items: it.has_known_items,
                rereading: it.rereading,
            }),
        }
    }

    pub(crate) fn borrow(&self) -> Staging<'_> {
        Staging {
            table: &self.table,
            placement: match &self.placement {
                OwnedPlacement::NewTable => Placement::NewTable,
                OwnedPlacement::Replaces(target) => Placement::Replaces(target),
                OwnedPlacement::Joins(target) => Placement::Joins(target),
            },
            shape: &self.shape,
            added: AddedColumns {
                system: &self.system,
                now: self.now,
                label: self.label.as_ref().map(OwnedLabel::borrow),
                owns_stored_rows: self.owns_stored_rows,
                earlier_deleted_column: self.earlier_deleted_column.as_deref(),
                valid_from: self.valid_from.as_deref(),
                snapshot_commit: self.snapshot_commit,
            },
            roles: ColumnRoles {
                key: &self.key,
                on_tie: self.on_tie,
                cursor: self.cursor.clone(),
                partition: &self.partition,
                partition_by: &self.partition_by,
            },
            schema_change: self.schema_change,
            timezone: self.timezone,
            edit_tracking: self.edit_tracking.as_ref().map(|it| EditTracking {
                stream: &it.stream,
                sequence: it.sequence,
                item_column: it.item_column.clone(),
                has_gone_items: it.has_gone_items,
                has_known_items: it.has_known_items,
                rereading: it.rereading.clone(),
            }),
            may_pass_through: false,
            forecast: None,
        }
    }
}

impl OwnedLabel {
    pub(crate) fn of(Label { column, source }: Label<'_>) -> Self {
        Self { column: column.to_owned(), source: source.to_owned() }
    }

    pub(crate) fn borrow(&self) -> Label<'_> {
        Label { column: &self.column, source: &self.source }
    }
}
