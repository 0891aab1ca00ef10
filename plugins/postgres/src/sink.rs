//! Writes rows to a table by binary `COPY`, in one transaction.

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::database::TableOption;
use loadline_sdk::sql::name;
use loadline_sdk::{Cancellation, Error, ErrorKind, Params, Result, Sink, SinkWriter, TimeZone};

use crate::append::{Append, STAGE};
use crate::catalog::{self, Table};
use crate::connection::Connection;
use crate::copy_in::CopyIn;
use crate::encode;
use crate::server::Server;
use crate::session::Settings;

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
            let (name, other_name) =
                if to.contains("://") || to.contains('=') || loadline_sdk::holds_login(&to) {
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
            "loadline export",
            &self.server,
            &format!("table {}", self.table),
            &cancellation,
        )?;
        Settings::standard(TimeZone::UTC).begin(&connection, "BEGIN")?;
        let mut append = None;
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
                append = Some(Append::plan(&connection, &table, &schema)?);
                (STAGE.to_owned(), format!("CREATE TABLE {STAGE} ({columns}) ON COMMIT DROP"))
            }
        };
        connection.run(&prepare)?;
        Ok(Box::new(Writer { rows: CopyIn::start(&connection, &table)?, connection, append }))
    }
}

/// Dropping it closes the connection, which rolls back.
struct Writer {
    rows: CopyIn,
    connection: Connection,
    append: Option<Append>,
}

impl SinkWriter for Writer {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows.send(&self.connection, encode::rows(&batch)?)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.rows.finish(&self.connection)?;
        if let Some(append) = &self.append {
            append.run(&self.connection)?;
        }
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
