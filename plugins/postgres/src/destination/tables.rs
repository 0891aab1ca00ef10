//! Finds the host's tables in the catalog, and describes them.

use std::collections::HashMap;
use std::sync::Arc;

use loadline_sdk::arrow_schema::{DataType, Field, Schema};
use loadline_sdk::destination::{Table, metadata};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, NUMBERS_AS_TEXT, Result, TableName};
use tokio_postgres::types::Type;

use crate::catalog::{RELATIONS, STAGE_PREFIX};
use crate::columns::{self, TableColumn};
use crate::connection::Connection;
use crate::literal::literal;
use crate::types::native;

pub(super) struct Found {
    pub(super) oid: u32,
    /// Quoted, with its schema.
    pub(super) name: String,
    is_view: bool,
    /// Whether the role may alter it.
    pub(super) is_owned: bool,
    pub(super) columns: Vec<TableColumn>,
}

/// An expression for the name of a table's schema. The default is the first of the search path.
pub(super) fn schema_of(table: &TableName) -> String {
    match table.is_in_default_schema() {
        true => "coalesce(current_schema()::text, 'public')".to_owned(),
        false => literal(table.schema()),
    }
}

/// Names ignore ASCII case only, whatever the database's locale.
pub(super) fn folded(name: &str) -> String {
    format!("lower(({name})::text COLLATE \"C\")")
}

/// An expression for the key of a table's advisory lock.
pub(super) fn lock_key(table: &TableName) -> String {
    key_of(&format!("{} || '.' || {}", schema_of(table), literal(table.table())))
}

pub(super) fn key_of(name: &str) -> String {
    format!("hashtextextended('loadline ' || {}, 0)", folded(name))
}

/// The table of exactly that name, else the only one whose name differs in case.
pub(super) fn find(connection: &Connection, table: &TableName) -> Result<Option<Found>> {
    let (schema, own) = (schema_of(table), literal(table.table()));
    let found: Vec<[String; 6]> = connection.table(&format!(
        "SELECT c.oid, nspname, relname, relkind IN ('r', 'p'), pg_has_role(relowner, 'USAGE'),
                nspname::text = {schema} AND relname::text = {own}
         FROM {RELATIONS}
         WHERE relkind IN ('r', 'p', 'm', 'v', 'f') AND {} = {} AND {} = {} ORDER BY 6 DESC",
        folded("nspname"),
        folded(&schema),
        folded("relname"),
        folded(&own),
    ))?;
    match found.as_slice() {
        [[.., is_exact], _, ..] if is_exact != "t" => {
            Err(Error::configuration("several tables have that name in another case")
                .hint("spell it exactly"))
        }
        [[oid, schema, own, is_table, is_owned, _], ..] => {
            let oid = oid.parse().map_err(Error::internal)?;
            Ok(Some(Found {
                oid,
                name: format!("{}.{}", name(schema), name(own)),
                is_view: is_table != "t",
                is_owned: is_owned == "t",
                columns: columns::of_table(connection, oid)?,
            }))
        }
        [] => Ok(None),
    }
}

pub(super) fn get(connection: &Connection, table: &TableName) -> Result<Found> {
    find(connection, table)?.ok_or_else(|| Error::transient("it has been dropped"))
}

/// Those that the role may read.
pub(super) fn list(connection: &Connection) -> Result<Vec<TableName>> {
    let found: Vec<[String; 2]> = connection.table(&format!(
        "SELECT nullif(nspname, current_schema()), relname FROM {RELATIONS}
         WHERE relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT relispartition
           AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND relname !~ '^{STAGE_PREFIX}'
           AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')"
    ))?;
    let parse = |[schema, table]: &[String; 2]| match schema.as_str() {
        TableName::RESERVED_SCHEMA => Some(TableName::reserved(table)),
        schema => TableName::new(Some(schema).filter(|it| !it.is_empty()), table).ok(),
    };
    Ok(found.iter().filter_map(parse).collect())
}

impl Found {
    pub(super) fn column(&self, name: &str) -> Option<&TableColumn> {
        columns::find(&self.columns, name)
    }

    pub(super) fn require(&self, name: &str) -> Result<&TableColumn> {
        self.column(name).ok_or_else(|| Error::transient(format!("it has no column `{name}`")))
    }

    pub(super) fn describe(&self, connection: &Connection, note: Option<String>) -> Result<Table> {
        // A table that was rewritten after a snapshot began looks empty to it.
        let [has_rows, was_rewritten] = connection.row(&format!(
            "SELECT EXISTS (SELECT FROM {}), relfilenode NOT IN (0, pg_relation_filenode(oid))
             FROM pg_class WHERE oid = {}",
            self.name, self.oid
        ))?;
        if was_rewritten == "t" {
            return Err(Error::transient("it has just been rewritten"));
        }
        let fields: Vec<_> = self.columns.iter().map(field).collect();
        let mut table = Table::new(Arc::new(Schema::new(fields)), note, has_rows == "t");
        table.is_view = self.is_view;
        Ok(table)
    }
}

fn field(column: &TableColumn) -> Field {
    let base = Type::from_oid(column.base_oid);
    let text = Field::new("", DataType::Utf8, true);
    let plain = match base {
        Some(Type::OID) => Some(text.clone().with_data_type(DataType::Int64)),
        Some(Type::INTERVAL) if column.is_array() => None,
        _ => base.as_ref().and_then(|base| native(base, column.modifier)),
    };
    let plain = plain.unwrap_or(text.clone());
    let mut field = match column.is_array() {
        true => text.with_data_type(DataType::List(Arc::new(plain.with_name("item")))),
        false => plain,
    };

    let mut notes = HashMap::from([(metadata::DECLARED, column.declared.as_str())]);
    notes.extend(column.is_generated.then_some((metadata::GENERATED, "true")));
    if *field.data_type() == DataType::Utf8 {
        notes.extend(match base {
            Some(Type::NUMERIC | Type::MONEY) => Some((NUMBERS_AS_TEXT, "true")),
            Some(Type::JSON) => Some((metadata::JSON, "text")),
            Some(Type::JSONB) => Some((metadata::JSON, "value")),
            _ => None,
        });
    }
    let is_literal = matches!(base, Some(Type::TEXT | Type::VARCHAR | Type::JSON));
    notes.extend((!is_literal && !column.is_array()).then_some((metadata::RESPELLS, "true")));
    field.metadata_mut().extend(notes.into_iter().map(|(key, it)| (key.to_owned(), it.to_owned())));
    field.with_name(&column.name)
}
