//! Has the server compute what a snapshot would select and the log lacks: a generated column, a cast,
//! or the text of a type that is not decoded here.
//!
//! The changed values go back as parameters, into a relation that stands in for the table. So the
//! very same expressions give the very same values.

use std::error::Error as StdError;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use loadline_sdk::Result;
use loadline_sdk::sql::name;
use tokio_postgres::Row;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::pgoutput::Value;
use super::table::{Attribute, Captured};
use crate::connection::Connection;

/// The protocol counts a statement's parameters in 16 bits.
const MAX_PARAMETERS: usize = 30_000;

pub(super) struct Converter {
    width: usize,
    /// The place in a row and the type of each value that is sent.
    inputs: Vec<(usize, Type)>,
    /// The places of the generated columns that are computed.
    generated: Vec<usize>,
    /// What stands before and after the rows of the relation.
    around: [String; 2],
}

/// A value of any type, in its binary form.
pub(super) struct Raw<'a>(pub(super) &'a [u8]);

impl Converter {
    /// For expressions that read the table's columns at these places.
    pub(super) fn new(connection: &Connection, table: &Captured, places: &[usize]) -> Result<Self> {
        let columns = &table.columns;
        let (generated, stored): (Vec<usize>, Vec<usize>) =
            places.iter().partition(|&&at| columns[at].expression.is_some());
        let is_input = |at: &usize| {
            stored.contains(at)
                || generated.iter().any(|&it| columns[it].inputs.contains(&columns[*at].number))
        };
        // A statement describes a domain as its base type, which has no constraint to fail.
        let statement =
            connection.wait(connection.client.prepare(&format!("SELECT * FROM {}", table.name)))?;
        let types = statement.columns().iter().map(|it| it.type_().clone()).enumerate();
        let inputs: Vec<_> = types.filter(|(at, _)| is_input(at)).collect();

        let each = |spell: &dyn Fn(&Attribute) -> String| -> String {
            inputs.iter().map(|(at, _)| format!(", {}", spell(&columns[*at]))).collect()
        };
        let computed = generated.iter().map(|&at| {
            let Attribute { name: own, declared, expression, .. } = &columns[at];
            let value =
                format!("CAST({} AS {declared})", expression.as_deref().unwrap_or_default());
            format!(", CASE WHEN {at} = ANY (_loadline_due) THEN {value} END AS {}", name(own))
        });
        let collated = each(&|it| match &it.collation {
            Some(collation) => format!("{0} COLLATE {collation} AS {0}", name(&it.name)),
            None => name(&it.name),
        });
        // The first row gives each column its type, even if all the others have NULL.
        let before = format!(
            "(SELECT *{} FROM (SELECT _loadline_row, _loadline_due{collated} FROM (VALUES (-1, '{{}}'::int[]{})",
            computed.collect::<String>(),
            each(&|it| format!("(NULL::{}).{}", table.name, name(&it.name)))
        );
        let after = format!(
            ") v (_loadline_row, _loadline_due{}) WHERE _loadline_row >= 0) v) t",
            each(&|it| name(&it.name))
        );
        Ok(Self { width: columns.len(), inputs, generated, around: [before, after] })
    }

    /// Selects from these rows of the table, a part at a time. Unless the list is of aggregates,
    /// `is_ordered` gives a row for each, in order.
    pub(super) fn select(
        &self,
        connection: &Connection,
        list: &str,
        is_ordered: bool,
        values: &[Value<'_>],
    ) -> Result<Vec<Row>> {
        let [before, after] = &self.around;
        let order = if is_ordered { "ORDER BY _loadline_row" } else { "" };
        let mut selected = Vec::new();
        for part in values.chunks(MAX_PARAMETERS / self.inputs.len().max(1) * self.width) {
            let (mut rows, mut parameters, mut types) = (String::new(), Vec::new(), Vec::new());
            for (number, row) in part.chunks(self.width).enumerate() {
                let due = self.generated.iter().filter(|&&at| row[at] == Value::Generated);
                rows += &format!(
                    ", ({number}, '{{{}}}'",
                    Vec::from_iter(due.map(usize::to_string)).join(",")
                );
                for (at, own_type) in &self.inputs {
                    if matches!(row[*at], Value::Binary(_) | Value::Text(_)) {
                        parameters.push(row[*at]);
                        types.push(own_type.clone());
                        rows += &format!(", ${}", parameters.len());
                    } else {
                        rows += ", NULL";
                    }
                }
                rows += ")";
            }
            let sql = format!("SELECT {list} FROM {before}{rows}{after} {order}");
            let client = &connection.client;
            selected.extend(connection.wait(async {
                let statement = client.prepare_typed(&sql, &types).await?;
                client.query_raw(&statement, parameters).await?.try_collect::<Vec<_>>().await
            })?);
        }
        Ok(selected)
    }
}

impl ToSql for Value<'_> {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn StdError + Sync + Send>> {
        let (Self::Binary(bytes) | Self::Text(bytes)) = self else { return Ok(IsNull::Yes) };
        out.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        if matches!(self, Self::Text(_)) { Format::Text } else { Format::Binary }
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn StdError + Sync + Send>> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
