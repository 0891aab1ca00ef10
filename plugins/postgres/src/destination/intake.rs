//! Holds the host's rows on the server, in the types in which they travel, for statements to read.

use std::sync::atomic::{AtomicU64, Ordering};

use loadline_sdk::Result;
use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::destination::Rows;
use loadline_sdk::sql::name;

use super::alter::require_names;
use crate::connection::Connection;
use crate::copy_in::CopyIn;
use crate::encode;

/// Numbers the tables, of which a transaction may have several at once.
static MADE: AtomicU64 = AtomicU64::new(0);

/// A table of rows that have yet to be written.
pub(super) struct Intake {
    pub(super) table: String,
    pub(super) rows: u64,
}

impl Intake {
    pub(super) fn fill(
        connection: &Connection,
        schema: &Schema,
        rows: &mut Rows<'_>,
    ) -> Result<Self> {
        require_names(schema.fields().iter().map(|field| field.name().as_str()))?;
        let define =
            |field: &Field| Ok(format!("{} {}", name(field.name()), encode::type_name(field)?));
        let columns = schema.fields().iter().map(|it| define(it)).collect::<Result<Vec<_>>>()?;
        let table = format!("pg_temp.loadline_intake_{}", MADE.fetch_add(1, Ordering::Relaxed));
        connection.run(&format!("CREATE TABLE {table} ({}) ON COMMIT DROP", columns.join(", ")))?;
        Ok(Self { rows: copy(connection, &table, rows)?, table })
    }

    pub(super) fn remove(self, connection: &Connection) -> Result<()> {
        connection.run(&format!("DROP TABLE {}", self.table))
    }
}

/// Copies rows to a table, and counts those that it takes.
pub(super) fn copy(connection: &Connection, table: &str, rows: &mut Rows<'_>) -> Result<u64> {
    let mut copy = CopyIn::start(connection, table)?;
    for batch in rows {
        copy.send(connection, encode::rows(&batch?)?)?;
    }
    copy.finish(connection)
}
