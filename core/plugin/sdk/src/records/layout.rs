//! The columns that records give, and the key that each value comes from.
//!
//! A stream keeps its layout in its notes, so that a column keeps its name and its type, and is there
//! even in a run in which no record has its key.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};
use loadline_model::{ColumnType, Error, JSON_AS_TEXT, Json, Result, ScanRequest};
use serde::{Deserialize, Serialize};

use crate::json::from_json;
use crate::values::arrow_type;

/// The version of a layout as it is stored in a stream's notes.
pub(super) const FORMAT_VERSION: u32 = 1;

/// How records are read as columns. As JSON, it is the [`Outcome::notes`](crate::Outcome::notes).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub(super) version: u32,
    /// Whether a struct outside any list gives a column for each member, under its dotted name.
    pub(super) is_flat: bool,
    pub(super) members: Vec<Member>,
    /// Values inside an object that have a column of their own too, as a cursor or a key must.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) lifted: Vec<Member>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) name: String,
    /// They differ only in case.
    pub(super) keys: Vec<String>,
    pub(super) node: Node,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    Value(ColumnType, Fit),
    /// Any value, as its own text.
    Json,
    Struct(Vec<Member>),
    List(Box<Node>),
    /// No column is wanted of it.
    Unread,
}

/// Which values a type takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fit {
    /// Only those of its own kind, so that `"5"` is no number.
    Kind,
    /// Any whose text it gives back unchanged.
    Text,
    /// Any spelling of one of its values.
    Declared,
}

impl Layout {
    /// The one that the stream's last load left.
    pub(super) fn noted(request: &ScanRequest) -> Result<Option<Self>> {
        let Some(notes) = request.notes.as_ref().filter(|it| it.get("members").is_some()) else {
            return Ok(None);
        };
        match notes.get("version").and_then(Json::as_u64) {
            Some(version) if version <= FORMAT_VERSION.into() => from_json(notes).map(Some),
            _ => Err(Error::configuration("a newer connector has loaded this stream")
                .hint("upgrade Loadline, or rebuild the table with --full-refresh")),
        }
    }

    /// The columns, in the order of a [`Reader`](super::Reader)'s arrays.
    pub fn fields(&self) -> Result<Vec<Field>> {
        self.columns().into_iter().map(|member| member.node.field(&member.name)).collect()
    }

    pub(super) fn columns(&self) -> Vec<&Member> {
        fn gather<'a>(members: &'a [Member], is_flat: bool, columns: &mut Vec<&'a Member>) {
            for member in members {
                match &member.node {
                    Node::Struct(inner) if is_flat => gather(inner, is_flat, columns),
                    Node::Unread => {}
                    _ => columns.push(member),
                }
            }
        }
        let mut columns = Vec::new();
        gather(&self.members, self.is_flat, &mut columns);
        gather(&self.lifted, false, &mut columns);
        columns
    }
}

impl Node {
    pub(super) fn field(&self, name: &str) -> Result<Field> {
        let of_type = |data_type| Field::new(name, data_type, true);
        Ok(match self {
            Self::Value(column_type, _) => of_type(arrow_type(column_type)?),
            Self::Json => of_type(DataType::Utf8)
                .with_metadata(HashMap::from([(JSON_AS_TEXT.to_owned(), "true".to_owned())])),
            Self::Struct(members) => {
                let fields = members.iter().map(|member| member.node.field(&member.name));
                of_type(DataType::Struct(fields.collect::<Result<_>>()?))
            }
            Self::List(element) => Field::new_list(name, element.field("item")?, true),
            Self::Unread => of_type(DataType::Null),
        })
    }

    /// How many arrays of plain values it takes.
    pub(super) fn leaf_count(&self) -> usize {
        match self {
            Self::Value(..) | Self::Json => 1,
            Self::Struct(members) => members.iter().map(|it| it.node.leaf_count()).sum(),
            Self::List(element) => element.leaf_count(),
            Self::Unread => 0,
        }
    }
}
