//! Describes, reads and writes tables. SQLite has no schemas, so `raw.t` is one name.

use std::sync::Arc;

use loadline_sdk::arrow_schema::{DataType, Field, FieldRef, Schema};
use loadline_sdk::destination::{
    Action, CommitOutcome, Deliver, ROW_ID, Read, Rows, Table, Transaction, Write,
};
use loadline_sdk::sql::{Dialect, name};
use loadline_sdk::{Error, Result, TableName, same_name};
use rusqlite::{Connection, params_from_iter};

use crate::values::{batch_of, field, rows_of, type_name};

const BATCH_ROWS: usize = 2048;

/// Dropping the connection rolls back.
pub(crate) struct Open(pub(crate) Connection);

impl Open {
    fn run(&self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(Error::data)
    }

    fn pairs(&self, sql: &str, params: &[&str]) -> Result<Vec<(String, String)>> {
        let mut statement = self.0.prepare(sql).map_err(Error::configuration)?;
        let rows = statement.query_map(params_from_iter(params), |row| row.try_into());
        rows.and_then(Iterator::collect).map_err(Error::configuration)
    }

    fn columns(&self, table: &str) -> Result<Vec<Field>> {
        let columns = self.pairs("SELECT name, type FROM pragma_table_info(?)", &[table])?;
        Ok(columns.iter().map(|(name, declared)| field(name, declared)).collect())
    }

    /// Creates, adds, retypes and drops what a write asks for.
    fn prepare_columns(&self, write: &Write, fields: &[&FieldRef]) -> Result<()> {
        let (table, stored) = (quoted(&write.table, ""), self.columns(&write.table.to_string())?);
        let define = |field: &&FieldRef| format!("{} {}", name(field.name()), type_name(field));
        if fields.iter().any(|field| same_name(field.name(), "_rowid_")) {
            return Err(Error::configuration("a column named `_rowid_` would hide the rows' ids"));
        }
        // SQLite stores `007` as 7 in a column of any other type.
        let sql =
            "SELECT name, type FROM pragma_table_info(?) WHERE NOT (type = '' OR type LIKE '%INT%'
            OR type LIKE '%CHAR%' OR type LIKE '%TEXT%' OR type LIKE '%LOB%')";
        let inexact = self.pairs(sql, &[&write.table.to_string()])?;
        let is_written = |column: &str| fields.iter().any(|field| same_name(field.name(), column));
        if let Some((column, own)) = inexact.iter().find(|(column, _)| is_written(column)) {
            return Err(Error::configuration(format!(
                "`{column}` is {own}, which may change values"
            ))
            .hint("declare it as TEXT, INTEGER or BLOB"));
        }
        if stored.is_empty() {
            let columns: Vec<_> = fields.iter().map(define).collect();
            return self.run(&format!("CREATE TABLE {table} ({})", columns.join(", ")));
        }
        if !write.retyped.is_empty() || !write.dropped.is_empty() {
            self.run(&format!("DROP INDEX IF EXISTS {}", quoted(&write.table, " key")))?;
        }
        let alter = |action: &str| self.run(&format!("ALTER TABLE {table} {action}"));
        for field in fields {
            if write.retyped.iter().any(|it| same_name(it, field.name())) {
                // The write gives every row a new value, so the old ones need not be kept.
                alter(&format!("RENAME {} TO {ROW_ID}", name(field.name())))?;
                alter(&format!("ADD {}", define(field)))?;
                alter(&format!("DROP {ROW_ID}"))?;
            } else if !stored.iter().any(|it| same_name(it.name(), field.name())) {
                alter(&format!("ADD {}", define(field)))?;
            }
        }
        write.dropped.iter().try_for_each(|column| alter(&format!("DROP {}", name(column))))
    }
}

/// The name of a table, or with a suffix that of something which belongs to it.
fn quoted(table: &TableName, suffix: &str) -> String {
    name(&format!("{table}{suffix}"))
}

impl Transaction for Open {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        let found = self.pairs("SELECT name, type FROM sqlite_schema WHERE type = 'table'", &[])?;
        let parse = |(table, _): &(String, String)| match table.split_once('.') {
            Some((TableName::RESERVED_SCHEMA, own)) => Some(TableName::reserved(own)),
            _ => table.parse().ok(),
        };
        Ok(found.iter().filter_map(parse).collect())
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        let own = table.to_string();
        let sql = "SELECT type, sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE";
        let (columns, parts) = (self.columns(&own)?, self.pairs(sql, &[&own])?);
        if columns.is_empty() {
            return Ok(None);
        }
        let note = parts.iter().find_map(|(_, sql)| sql.split_once(NOTE)?.1.strip_suffix("'; END"));
        let first =
            self.pairs(&format!("SELECT '', '' FROM {} LIMIT 1", quoted(table, "")), &[])?;
        let note = note.map(|note| note.replace("''", "'"));
        let mut table = Table::new(Arc::new(Schema::new(columns)), note, !first.is_empty());
        table.is_view = parts.iter().any(|(kind, _)| kind == "view");
        Ok(Some(table))
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        let value = |field: &FieldRef| match field.data_type() {
            _ if field.name() == ROW_ID => "CAST(_rowid_ AS TEXT)".to_owned(),
            DataType::Utf8 => format!("CAST({} AS TEXT)", name(field.name())),
            _ => name(field.name()),
        };
        let values: Vec<_> = read.schema.fields().iter().map(value).collect();
        let key = read.keys.iter().flat_map(|keys| keys.schema_ref().fields());
        let key: String = key.map(|field| format!(" AND {} = ?", name(field.name()))).collect();
        let (table, filter) = (quoted(&read.table, ""), Dialect::DuckDb.filter(&read.filter));
        let sql = format!("SELECT {} FROM {table} WHERE ({filter}){key}", values.join(", "));
        let mut statement = self.0.prepare(&sql).map_err(Error::configuration)?;

        let mut rows = Vec::new();
        for key in read.keys.as_ref().map_or(vec![Vec::new()], |keys| rows_of(keys).collect()) {
            let cells = |row: &rusqlite::Row<'_>| (0..values.len()).map(|it| row.get(it)).collect();
            for row in statement.query_map(params_from_iter(key), cells).map_err(Error::data)? {
                rows.push(row.map_err(Error::data)?);
                if rows.len() == BATCH_ROWS {
                    deliver(batch_of(&std::mem::take(&mut rows), &read.schema)?)?;
                }
            }
        }
        deliver(batch_of(&rows, &read.schema)?)
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let fields: Vec<_> =
            write.schema.fields().iter().filter(|it| it.name() != ROW_ID).collect();
        self.prepare_columns(write, &fields)?;
        let table = quoted(&write.table, "");
        let columns = fields.iter().map(|it| name(it.name())).collect::<Vec<_>>().join(", ");
        let values = vec!["?"; fields.len()].join(", ");
        if write.action == Action::Replace {
            self.run(&format!("DELETE FROM {table}"))?;
        }
        let sql = match write.action {
            Action::Update => {
                format!("UPDATE {table} SET ({columns}) = ({values}) WHERE _rowid_ = ?")
            }
            Action::Delete => format!("DELETE FROM {table} WHERE _rowid_ = ?"),
            Action::Insert | Action::Replace => {
                format!("INSERT INTO {table} ({columns}) VALUES ({values})")
            }
        };
        let mut statement = self.0.prepare(&sql).map_err(Error::configuration)?;
        for batch in rows {
            for mut row in rows_of(&batch?) {
                // The id comes first in a row, and last in the statement.
                row.rotate_left(write.schema.fields().len() - fields.len());
                statement.execute(params_from_iter(row)).map_err(Error::data)?;
            }
        }
        Ok(())
    }

    fn annotate(&mut self, table: &TableName, note: &str, key: &[String]) -> Result<()> {
        let [own, trigger, index] = ["", " note", " key"].map(|suffix| quoted(table, suffix));
        if !key.is_empty() {
            let key: Vec<_> = key.iter().map(|column| name(column)).collect();
            self.run(&format!("CREATE INDEX IF NOT EXISTS {index} ON {own} ({})", key.join(", ")))?;
        }
        self.run(&format!(
            "DROP TRIGGER IF EXISTS {trigger};
             CREATE TRIGGER {trigger} BEFORE DELETE ON {own}{NOTE}{}'; END",
            note.replace('\'', "''")
        ))
    }

    fn commit(self: Box<Self>) -> Result<CommitOutcome> {
        Ok(self.run("COMMIT").map_or_else(CommitOutcome::Unknown, |()| CommitOutcome::Done))
    }
}

/// The note is the text of a trigger that never fires, since that is dropped with its table.
const NOTE: &str = " WHEN 0 BEGIN SELECT 'loadline', '";
