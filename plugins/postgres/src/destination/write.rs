//! Inserts, updates, deletes and replaces a target's rows.

mod replace;
mod update;

use loadline_sdk::arrow_schema::Field;
use loadline_sdk::destination::{Action, ROW_ID, Rows, Write};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result, same_name};

use super::alter;
use super::changes::{self, Change};
use super::intake::{self, Intake};
use super::read::has_id;
use super::tables::{self, Found};
use crate::columns::{self, TableColumn};
use crate::connection::Connection;
use crate::literal::literal;

/// Makes a write whose rows come from the host.
///
/// A row may refer to one that the next write adds to the same table. So for such a table, changes
/// by id are left `waiting`, to run together with an insert that follows.
pub(super) fn rows(
    connection: &Connection,
    write: &Write,
    rows: &mut Rows<'_>,
    waiting: &mut Vec<Change>,
) -> Result<()> {
    let writer = Writer::new(connection, write)?;
    if write.action == Action::Insert && !write.dropped.is_empty() {
        changes::run(connection, &std::mem::take(waiting))?;
        let dropped = write.dropped.iter().map(|column| format!("DROP {}", name(column)));
        return alter::run(connection, &writer.table.name, dropped);
    }
    let joins_others = match write.action {
        Action::Insert => !waiting.is_empty() && !write.is_verbatim,
        Action::Update | Action::Delete => write.retyped.is_empty() && writer.refers_to_itself()?,
        Action::Replace => false,
    };
    if joins_others {
        waiting.push(writer.change(&Intake::fill(connection, &write.schema, rows)?)?);
    }
    if !joins_others || write.action == Action::Insert {
        changes::run(connection, &std::mem::take(waiting))?;
    }
    match joins_others {
        true => Ok(()),
        false if writer.takes_copy()? => writer.copy(rows),
        false => writer.apply(Intake::fill(connection, &write.schema, rows)?),
    }
}

/// Makes a write whose rows are in a stage. If there is no table yet, the stage becomes it.
pub(super) fn staged(connection: &Connection, write: &Write, stage: Intake) -> Result<()> {
    if tables::find(connection, &write.table)?.is_some() {
        // The stage has the source's spelling of each name, and the write has the table's.
        let [oid] = connection.row(&format!("SELECT {}::regclass::oid", literal(&stage.table)))?;
        let staged = columns::of_table(connection, oid.parse().map_err(Error::internal)?)?;
        for (own, field) in staged.iter().zip(write.schema.fields()) {
            if own.name != *field.name() {
                let (own, wanted) = (name(&own.name), name(field.name()));
                connection.run(&format!("ALTER TABLE {} RENAME {own} TO {wanted}", stage.table))?;
            }
        }
        return Writer::new(connection, write)?.apply(stage);
    }
    let fields: Vec<&Field> = write.schema.fields().iter().map(AsRef::as_ref).collect();
    let (schema, own) =
        (alter::prepare_schema(connection, &write.table)?, name(write.table.table()));
    connection.run(&format!("ALTER TABLE {} RENAME TO {own}", stage.table))?;
    let table = tables::get(connection, &write.table)?;
    let types = fields.iter().zip(alter::column_types(connection, &fields)?);
    let is_pending = |(field, to): &(&&Field, String)| {
        table.column(field.name()).is_some_and(|it| !it.has_type(to))
    };
    let retype = |(field, to): (&&Field, String)| {
        format!("ALTER {0} TYPE {to} USING CAST({0} AS {to})", name(field.name()))
    };
    alter::run(connection, &format!("{schema}.{own}"), types.filter(is_pending).map(retype))
}

struct Writer<'a> {
    connection: &'a Connection,
    write: &'a Write,
    /// Without the id.
    fields: Vec<&'a Field>,
    table: Found,
}

impl<'a> Writer<'a> {
    fn new(connection: &'a Connection, write: &'a Write) -> Result<Self> {
        let fields = write.schema.fields().iter().map(AsRef::as_ref);
        let fields: Vec<&Field> = fields.filter(|field: &&Field| field.name() != ROW_ID).collect();
        let table = alter::provide(connection, &write.table, &fields)?;
        Ok(Self { connection, write, fields, table })
    }

    /// Whether the rows can be copied straight into the table.
    fn takes_copy(&self) -> Result<bool> {
        let only_adds = match self.write.action {
            Action::Insert => true,
            Action::Replace => {
                self.write.retyped.is_empty() && self.referenced_columns()?.is_empty()
            }
            Action::Update | Action::Delete => false,
        };
        let needs_no_cast = self.columns()?.iter().all(|(field, it)| it.takes_copy_of(field));
        Ok(only_adds && needs_no_cast && !self.has_insert_trigger()?)
    }

    fn copy(&self, rows: &mut Rows<'_>) -> Result<()> {
        if self.write.action == Action::Replace {
            self.clear()?;
        }
        intake::copy(self.connection, &format!("{} ({})", self.table.name, self.names()?), rows)
            .map(drop)
    }

    fn apply(mut self, intake: Intake) -> Result<()> {
        match self.write.action {
            Action::Insert => self.insert(&intake)?,
            Action::Update => self.update(&intake)?,
            Action::Delete => changes::run(self.connection, &[self.change(&intake)?])?,
            Action::Replace => self.replace(&intake)?,
        }
        intake.remove(self.connection)
    }

    /// The statement of an insert, of a delete, or of an update that retypes nothing.
    fn change(&self, intake: &Intake) -> Result<Change> {
        let (table, rows, action) = (&self.table.name, &intake.table, self.write.action);
        let statement = match action {
            Action::Delete => format!("DELETE FROM {table} t USING {rows} s WHERE {}", has_id()),
            Action::Update => self.update_statement(intake, &[])?,
            Action::Insert | Action::Replace => return self.insertion(intake),
        };
        Ok(Change { statement, action, rows: Some(intake.rows) })
    }

    fn refers_to_itself(&self) -> Result<bool> {
        self.has(&format!("pg_constraint WHERE conrelid = {0} AND confrelid = {0}", self.table.oid))
    }

    /// Whether there are any such `rows`, which is what follows `FROM`.
    fn has(&self, rows: &str) -> Result<bool> {
        Ok(!self.connection.rows(&format!("SELECT FROM {rows} LIMIT 1"))?.is_empty())
    }

    /// Each field with its column.
    fn columns(&self) -> Result<Vec<(&'a Field, &TableColumn)>> {
        self.fields.iter().map(|field| Ok((*field, self.table.require(field.name())?))).collect()
    }

    fn names(&self) -> Result<String> {
        Ok(self.columns()?.iter().map(|(_, it)| name(&it.name)).collect::<Vec<_>>().join(", "))
    }

    /// The value of the row `s` for a column, once it is known that no row's would be cut or rounded.
    fn value(&self, intake: &Intake, field: &Field, column: &TableColumn) -> Result<String> {
        column.require_fit(self.connection, field, &intake.table)?;
        Ok(column.cast(&format!("s.{}", name(field.name()))))
    }

    fn insertion(&self, intake: &Intake) -> Result<Change> {
        let values = self.columns()?.into_iter().map(|(field, it)| self.value(intake, field, it));
        let statement = format!(
            "INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {} s",
            self.table.name,
            self.names()?,
            values.collect::<Result<Vec<_>>>()?.join(", "),
            intake.table
        );
        // A trigger may hand a row to a child, where it is not counted and can still be read.
        let has_children = self.has(&format!(
            "pg_inherits JOIN pg_class c ON c.oid = inhparent WHERE c.oid = {} AND relkind = 'r'",
            self.table.oid
        ))?;
        Ok(Change {
            statement,
            action: Action::Insert,
            rows: (!has_children).then_some(intake.rows),
        })
    }

    fn insert(&self, intake: &Intake) -> Result<()> {
        let insertion = self.insertion(intake)?;
        if !self.write.is_verbatim || insertion.rows.is_none() || !self.has_insert_trigger()? {
            return changes::run(self.connection, &[insertion]);
        }
        let stored = |(field, it): &(&Field, &TableColumn)| {
            format!("CAST({} AS {})", name(field.name()), it.declared)
        };
        let changed = self.connection.rows(&format!(
            "WITH added AS ({} RETURNING ROW({})::text)
             SELECT ROW({})::text FROM {} EXCEPT ALL TABLE added LIMIT 1",
            insertion.statement,
            self.names()?,
            self.columns()?.iter().map(stored).collect::<Vec<_>>().join(", "),
            intake.table
        ))?;
        if changed.is_empty() {
            return Ok(());
        }
        Err(Error::configuration(
            "a trigger changes the rows, so the next run would add them again",
        )
        .hint("give the load a key, or make that change in a query"))
    }

    /// Whether a trigger could change or skip a new row.
    fn has_insert_trigger(&self) -> Result<bool> {
        // These bits of a trigger's type are FOR EACH ROW, BEFORE and INSERT.
        self.has(&format!(
            "pg_trigger WHERE tgtype & 7 = 7 AND tgenabled <> 'D'
               AND tgrelid IN (SELECT {0}::regclass UNION SELECT relid FROM pg_partition_tree({0}))",
            self.table.oid
        ))
    }

    /// An update cannot set an identity column, so the rows that are `matched` must agree in it.
    fn require_same_identity(&self, intake: &Intake, matched: &str) -> Result<()> {
        for (field, column) in self.columns()?.into_iter().filter(|(_, it)| it.is_identity) {
            let (table, own, value) =
                (&self.table.name, name(&column.name), self.value(intake, field, column)?);
            if self.has(&format!(
                "{table} t, {} s WHERE {matched} AND t.{own} IS DISTINCT FROM {value}",
                intake.table
            ))? {
                return Err(Error::data(format!(
                    "a row has a new value in its identity column `{}`",
                    column.name
                ))
                .hint("make it GENERATED BY DEFAULT, or leave it out of the source"));
            }
        }
        Ok(())
    }

    /// The columns that are to get another type, each with that type.
    fn retyped(&self) -> Result<Vec<(&'a Field, &TableColumn, String)>> {
        let mut columns = self.columns()?;
        columns
            .retain(|(field, _)| self.write.retyped.iter().any(|it| same_name(it, field.name())));
        let fields: Vec<_> = columns.iter().map(|(field, _)| *field).collect();
        let types = columns.into_iter().zip(alter::column_types(self.connection, &fields)?);
        Ok(types
            .map(|((field, it), to)| (field, it, to))
            .filter(|(_, it, to)| !it.has_type(to))
            .collect())
    }

    fn count(&self) -> Result<u64> {
        let [count] = self.connection.row(&format!("SELECT count(*) FROM {}", self.table.name))?;
        count.parse().map_err(Error::internal)
    }
}
