//! Reads a target's rows, by a filter or by their keys.

use std::cell::Cell;
use std::pin::pin;

use futures_util::StreamExt;
use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::{DataType, Field, SchemaRef};
use loadline_sdk::chrono::{Datelike, NaiveDateTime, Timelike};
use loadline_sdk::destination::{Deliver, ROW_ID, Read};
use loadline_sdk::sql::{Dialect, name};
use loadline_sdk::{Comparison, Error, ErrorKind, Filter, Result, TableName, Value, tracing};
use tokio_postgres::types::Type;

use super::alter::has_index;
use super::intake::Intake;
use super::tables::{self, Found};
use crate::columns::TableColumn;
use crate::connection::Connection;
use crate::decode::RowDecoder;
use crate::encode;
use crate::types::as_text;

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;

/// A `ctid` is unique only within a partition, and is used again once its row is gone.
const ID: &str = "concat_ws(' ', t.tableoid, t.ctid, t.xmin)";

/// Whether `t` is still the row that the id of `s` was made of.
pub(super) fn has_id() -> String {
    let part = |place| format!("split_part(s.{ROW_ID}, ' ', {place})");
    format!(
        "t.tableoid = {}::oid AND t.ctid = {}::tid AND t.xmin = {}::xid",
        part(1),
        part(2),
        part(3)
    )
}

/// If it `locks`, other writers must wait for the rows whose ids it gives.
pub(super) fn rows(
    connection: &Connection,
    read: &Read,
    locks: bool,
    deliver: &mut Deliver<'_>,
) -> Result<()> {
    let table = tables::get(connection, &read.table)?;
    let value = |field: &Field| match field.name().as_str() {
        ROW_ID => Ok(ID.to_owned()),
        own => {
            value_as(&format!("t.{}", name(&table.require(own)?.name)), table.require(own)?, field)
        }
    };
    let values = read.schema.fields().iter().map(|it| value(it)).collect::<Result<Vec<_>>>()?;
    let condition = condition(&table, &read.filter);
    let query = format!("SELECT {} FROM {} t WHERE ({condition})", values.join(", "), table.name);
    let has_ids = values.iter().any(|it| it == ID);
    let lock = if locks && has_ids { "FOR NO KEY UPDATE OF t" } else { "" };
    let Some(keys) = &read.keys else {
        return copy_out(connection, &format!("{query} {lock}"), &read.schema, deliver);
    };

    let intake = Intake::fill(connection, &keys.schema(), &mut [Ok(keys.clone())].into_iter())?;
    let (mut indexed, mut matches) = (Vec::new(), Vec::new());
    for field in keys.schema_ref().fields() {
        let (column, given) = (table.require(field.name())?, format!("s.{}", name(field.name())));
        let stored = format!("t.{}", name(&column.name));
        if column.has_equality() {
            column.require_fit(connection, field, &intake.table)?;
            indexed.push(column.name.as_str());
            matches.push(format!("{stored} = {}", column.cast(&given)));
        } else {
            matches.push(format!("{} = {given}", value_as(&stored, column, field)?));
        }
    }
    let (keys, matches) = (&intake.table, matches.join(" AND "));
    // Left to itself, the planner would scan the whole table for as few as a hundredth of its keys.
    let query = match !indexed.is_empty() && has_index(connection, &table, &indexed)? {
        true => {
            format!("SELECT t.* FROM {keys} s, LATERAL ({query} AND {matches} OFFSET 0 {lock}) t")
        }
        false => format!("{query} AND EXISTS (SELECT FROM {keys} s WHERE {matches}) {lock}"),
    };
    copy_out(connection, &query, &read.schema, deliver)?;
    intake.remove(connection)
}

/// The texts of one column, as they would be stored and read again.
pub(super) fn respell(
    connection: &Connection,
    table: &TableName,
    values: RecordBatch,
) -> Result<RecordBatch> {
    let (table, schema) = (tables::get(connection, table)?, values.schema());
    let field = schema.field(0);
    let column = table.require(field.name())?;
    let intake = Intake::fill(connection, &schema, &mut [Ok(values.clone())].into_iter())?;
    column.require_fit(connection, field, &intake.table)?;
    let stored = format!("CAST({} AS {})", name(field.name()), column.declared);
    let query =
        format!("SELECT {} FROM {} ORDER BY ctid", value_as(&stored, column, field)?, intake.table);
    let mut decoder = RowDecoder::new(schema.clone())?;
    decode(connection, &query, &mut decoder, |_| Ok(()))?;
    intake.remove(connection)?;
    decoder.take_batch()
}

/// A column's value, in the binary form that is decoded to the field's type.
fn value_as(value: &str, column: &TableColumn, field: &Field) -> Result<String> {
    let base = Type::from_oid(column.base_oid).filter(|_| !column.is_array());
    Ok(match (field.data_type(), base) {
        (DataType::Utf8, Some(Type::TEXT | Type::VARCHAR | Type::JSON | Type::JSONB)) => {
            format!("{value}::text")
        }
        (DataType::Utf8, Some(Type::NUMERIC | Type::MONEY)) => {
            format!("trim_scale({value}::numeric)::text")
        }
        (DataType::Utf8, _) => as_text(value),
        // A cast to a precision would round, where the decoder refuses.
        _ => format!("CAST({value} AS {})", encode::unsized_type_name(field)?),
    })
}

/// A condition that passes at least the filter's rows.
fn condition(table: &Found, filter: &Filter) -> String {
    let can_push = |column: &TableColumn, comparison: Comparison, value: &Value| {
        let base = Type::from_oid(column.base_oid).filter(|_| !column.is_array());
        let is_plain = |at: &NaiveDateTime| at.year() > 0 && at.nanosecond().is_multiple_of(1000);
        match (value, base) {
            (Value::Boolean(_), Some(Type::BOOL)) | (Value::Time(_), Some(Type::TIME)) => true,
            (Value::Number(_), Some(Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC)) => true,
            (Value::Date(date), Some(Type::DATE)) => date.year() > 0,
            (Value::Timestamp(at), Some(Type::TIMESTAMP))
            | (Value::Instant(at), Some(Type::TIMESTAMPTZ)) => is_plain(at),
            // Only ASCII sorts alike in every encoding.
            (Value::Text(text), Some(Type::TEXT | Type::VARCHAR)) => {
                !text.contains('\0') && (comparison == Comparison::Equal || text.is_ascii())
            }
            _ => false,
        }
    };
    let orders_text = Cell::new(false);
    let pushed = filter.map_terms(&|term| match term {
        Filter::IsNull(column) => {
            table.column(column).map_or(Filter::EVERYTHING, |it| Filter::IsNull(it.name.clone()))
        }
        Filter::Compare { column, comparison, value } => {
            let column = table.column(column).filter(|it| can_push(it, *comparison, value));
            let is_ordered = matches!(value, Value::Text(_)) && *comparison != Comparison::Equal;
            orders_text.set(orders_text.get() || is_ordered);
            column.map_or(Filter::EVERYTHING, |it| {
                Filter::compare(&it.name, *comparison, value.clone())
            })
        }
        _ => Filter::EVERYTHING,
    });
    // An equality keeps the column's own collation, and with it the use of an index.
    if !orders_text.get() {
        return Dialect::Postgres.filter(&pushed);
    }
    pushed.spell(&name, &|column, comparison, value| {
        let collation = if matches!(value, Value::Text(_)) { " COLLATE \"C\"" } else { "" };
        format!("{column}{collation} {} {}", comparison.symbol(), Dialect::Postgres.literal(value))
    })
}

fn copy_out(
    connection: &Connection,
    query: &str,
    schema: &SchemaRef,
    deliver: &mut Deliver<'_>,
) -> Result<()> {
    let mut decoder = RowDecoder::new(schema.clone())?;
    decode(connection, query, &mut decoder, |decoder| deliver(decoder.take_batch()?))?;
    deliver(decoder.take_batch()?)
}

/// Decodes a query's rows, and calls `on_batch` after each batch's worth.
fn decode(
    connection: &Connection,
    query: &str,
    decoder: &mut RowDecoder,
    mut on_batch: impl FnMut(&mut RowDecoder) -> Result<()>,
) -> Result<()> {
    tracing::debug!("{query}");
    let copy = format!("COPY ({query}) TO STDOUT (FORMAT binary)");
    let mut rows = pin!(connection.wait(connection.client.copy_out(&copy))?);
    loop {
        let fill = async {
            let mut bytes = 0;
            for _ in 0..BATCH_ROWS {
                let Some(row) = rows.next().await.transpose()? else { return Ok(Ok(true)) };
                if let Err(error) = decoder.push(&row) {
                    return Ok(Err(error));
                }
                bytes += row.len();
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            Ok(Ok(false))
        };
        match connection.wait(fill)?.map_err(|error: Error| match error.kind {
            // The decoder's own remedy is for a source.
            ErrorKind::Data => error.hint("correct that stored value, or use --full-refresh"),
            _ => error,
        })? {
            true if decoder.saw_trailer() => return Ok(()),
            true => return Err(Error::transient("the rows ended early")),
            false => on_batch(decoder)?,
        }
    }
}
