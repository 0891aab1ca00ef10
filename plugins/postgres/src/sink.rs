//! Writes rows to a table by binary `COPY`, in one transaction.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::SinkExt;
use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::sql::name;
use loadline_sdk::{Cancellation, Error, ErrorKind, Params, Result, Sink, SinkWriter, same_name};
use tokio_postgres::CopyInSink;

use crate::catalog::{self, Table};
use crate::connection::Connection;
use crate::decode::{HEADER, TRAILER};
use crate::encode;
use crate::options::TableOption;
use crate::server::Server;

const STAGE: &str = "pg_temp.loadline_export";

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfExists {
    Fail,
    Replace,
    Append,
}

pub(crate) struct PostgresSink {
    server: Server,
    table: TableOption,
    if_exists: IfExists,
}

impl PostgresSink {
    pub(crate) fn new(params: &Params) -> Result<Self> {
        let mut params = params.clone();
        if let Some(to) = params.text("path")? {
            let (name, other_name) = if to.contains("://") || to.contains('=') {
                ("url", "connection")
            } else {
                ("table", "table_name")
            };
            if params.get(name).or(params.get(other_name)).is_none() {
                params.set(name, to);
            }
        }
        let choices = [
            ("fail", IfExists::Fail),
            ("replace", IfExists::Replace),
            ("append", IfExists::Append),
        ];
        Ok(Self {
            server: Server::read(&params)?,
            table: TableOption::read(&params)?
                .ok_or_else(|| Error::configuration("an export to postgres needs a `table`"))?,
            if_exists: params.choice("if_exists", &choices)?.unwrap_or(IfExists::Fail),
        })
    }

    fn new_name(&self) -> String {
        let TableOption { schema, name: table } = &self.table;
        match schema
            .as_deref()
            .map(|schema| (schema, table.as_str()))
            .or_else(|| table.split_once('.'))
        {
            Some((schema, table)) => format!("{}.{}", name(schema), name(table)),
            None => name(table),
        }
    }
}

impl Sink for PostgresSink {
    fn open(&self, schema: SchemaRef, cancellation: Cancellation) -> Result<Box<dyn SinkWriter>> {
        let columns = schema
            .fields()
            .iter()
            .map(|field| Ok(format!("{} {}", name(field.name()), encode::type_name(field)?)));
        let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
        let connection = Connection::open_to_write(
            &self.server,
            &format!("table {}", self.table),
            &cancellation,
        )?;
        connection.run("BEGIN")?;
        let mut last_step = Insertion::default();
        let (table, prepare) = match (catalog::find(&connection, &self.table)?, self.if_exists) {
            (None, _) => (self.new_name(), format!("CREATE TABLE {} ({columns})", self.new_name())),
            (Some(_), IfExists::Fail) => {
                return Err(connection.blame(
                    Error::configuration("the table exists")
                        .hint("set `if_exists` to `replace` or `append`"),
                ));
            }
            (Some(Table { name, .. }), IfExists::Replace) => {
                (name.clone(), format!("DROP TABLE {name}; CREATE TABLE {name} ({columns})"))
            }
            // Binary values must have exactly their column's type, so the server converts them from
            // a stage.
            (Some(table), IfExists::Append) => {
                last_step = insertion(&connection, &table, &schema)?;
                (STAGE.to_owned(), format!("CREATE TABLE {STAGE} ({columns}) ON COMMIT DROP"))
            }
        };
        connection.run(&prepare)?;
        let rows = Box::pin(connection.wait(
            connection.client.copy_in(&format!("COPY {table} FROM STDIN (FORMAT binary)")),
        )?);
        let mut writer = Writer { rows, connection, last_step };
        writer.send(HEADER)?;
        Ok(Box::new(writer))
    }
}

#[derive(Default)]
struct Insertion {
    /// Each gives a column's name if the server would round one of its values.
    changes: Vec<String>,
    insert: String,
}

/// Moves the stage into a table, matching columns by name.
fn insertion(connection: &Connection, table: &Table, schema: &SchemaRef) -> Result<Insertion> {
    // With no length in the type, a text that is too long fails and is not cut.
    let sql = format!(
        "SELECT attname, format_type(atttypid, -1), format_type(atttypid, atttypmod), typcategory \
         FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = {} AND attnum > 0 \
         AND NOT attisdropped",
        table.oid
    );
    let existing: Vec<[String; 4]> = connection.table(&sql)?;
    let (mut names, mut values, mut changes) = (Vec::new(), Vec::new(), Vec::new());
    for field in schema.fields() {
        let given = field.name();
        let found = existing
            .iter()
            .find(|[name, ..]| name == given)
            .or_else(|| existing.iter().find(|[name, ..]| same_name(name, given)));
        let [column, type_name, exact_type, category] = found.ok_or_else(|| {
            connection.blame(Error::configuration(format!("it has no column `{given}`")))
        })?;
        if ["N", "D"].contains(&category.as_str()) && field.data_type().is_primitive() {
            let (value, own_type) = (name(given), encode::type_name(field)?);
            changes.push(format!(
                "SELECT {} FROM {STAGE} WHERE CAST(CAST({value} AS {exact_type}) AS {own_type}) <> \
                 {value}",
                catalog::literal(given)
            ));
        }
        names.push(name(column));
        values.push(format!("CAST({} AS {type_name})", name(given)));
    }
    let insert = format!(
        "INSERT INTO {} ({}) SELECT {} FROM {STAGE}",
        table.name,
        names.join(", "),
        values.join(", ")
    );
    Ok(Insertion { changes, insert })
}

/// Dropping it closes the connection, which rolls back.
struct Writer {
    rows: Pin<Box<CopyInSink<Bytes>>>,
    connection: Connection,
    last_step: Insertion,
}

impl Writer {
    fn send(&mut self, bytes: impl Into<Bytes>) -> Result<()> {
        self.connection.wait(self.rows.send(bytes.into()))
    }
}

impl SinkWriter for Writer {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.send(encode::rows(&batch)?)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.send(TRAILER)?;
        self.connection.wait(self.rows.as_mut().finish())?;
        for change in &self.last_step.changes {
            if let Some([column]) = self.connection.table(&format!("{change} LIMIT 1"))?.pop() {
                return Err(self.connection.blame(
                    Error::data(format!("its column `{column}` would round a value"))
                        .hint("round it in the query"),
                ));
            }
        }
        self.connection.run(&self.last_step.insert)?;
        // The commit may have happened, so a retry could double the rows.
        self.connection.run("COMMIT").map_err(|error| match error.kind {
            ErrorKind::Transient => Error::internal(error.message)
                .hint("the commit was not confirmed: look at the table before running again"),
            _ => error,
        })
    }

    fn abort(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
