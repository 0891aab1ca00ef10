//! Moves an export's staged rows into a table that exists, unless its types would change a value.

use loadline_sdk::arrow_schema::{FieldRef, SchemaRef};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result};

use crate::catalog::Table;
use crate::columns::{self, TableColumn};
use crate::connection::Connection;

pub(crate) const STAGE: &str = "pg_temp.loadline_export";

pub(crate) struct Append {
    table: String,
    /// Each staged column, and the table's own for it.
    columns: Vec<(FieldRef, TableColumn)>,
}

impl Append {
    /// Columns match by name.
    pub(crate) fn plan(connection: &Connection, table: &Table, schema: &SchemaRef) -> Result<Self> {
        let all = columns::of_table(connection, table.oid)?;
        let pair = |field: &FieldRef| match columns::find(&all, field.name()) {
            Some(column) => Ok((field.clone(), column.clone())),
            None => Err(connection
                .blame(Error::configuration(format!("it has no column `{}`", field.name())))),
        };
        let columns = schema.fields().iter().map(pair).collect::<Result<_>>()?;
        Ok(Self { table: table.name.clone(), columns })
    }

    pub(crate) fn run(&self, connection: &Connection) -> Result<()> {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for (field, column) in &self.columns {
            column.require_fit(connection, field, STAGE)?;
            names.push(name(&column.name));
            values.push(column.cast(&name(field.name())));
        }
        let (names, values) = (names.join(", "), values.join(", "));
        connection
            .run(&format!("INSERT INTO {} ({names}) SELECT {values} FROM {STAGE}", self.table))
    }
}
