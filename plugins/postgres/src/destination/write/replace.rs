//! Replaces the rows of a table that exists.
//!
//! It is never truncated, dropped or swapped. An older snapshot would see it empty, and its views,
//! grants and indexes would go.

use loadline_sdk::destination::Action;
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result};

use super::Writer;
use crate::destination::changes::{self, Change};
use crate::destination::intake::Intake;
use crate::destination::{alter, tables};

impl Writer<'_> {
    /// Removes every row, and the columns that are to go.
    pub(super) fn clear(&self) -> Result<()> {
        self.connection.run(&format!("DELETE FROM {}", self.table.name))?;
        if self.has(&self.table.name)? {
            return Err(changes::skipped());
        }
        self.drop_columns()
    }

    fn drop_columns(&self) -> Result<()> {
        let dropped = self.write.dropped.iter().filter_map(|column| self.table.column(column));
        alter::run(
            self.connection,
            &self.table.name,
            dropped.map(|it| format!("DROP {}", name(&it.name))),
        )
    }

    pub(super) fn replace(&mut self, intake: &Intake) -> Result<()> {
        let key = self.referenced_columns()?;
        if key.is_empty() {
            self.clear()?
        } else {
            self.drop_columns()?
        }
        let mut retype = Vec::new();
        for (field, column, to) in self.retyped()? {
            // A view forbids the change, which is needless if the values fit all the same.
            let stays = column.is_of_kind(field)
                && alter::is_in_view(self.connection, &self.table, &column.name)?
                && self
                    .connection
                    .succeeds(|| column.require_fit(self.connection, field, &intake.table))?;
            let own = name(&column.name);
            let values =
                if key.is_empty() { "NULL".to_owned() } else { format!("{own}::text::{to}") };
            retype.extend((!stays).then(|| format!("ALTER {own} TYPE {to} USING {values}")));
        }
        alter::run(self.connection, &self.table.name, retype.into_iter())?;
        self.table = tables::get(self.connection, &self.write.table)?;
        if key.is_empty() { self.insert(intake) } else { self.replace_by_key(intake, &key) }
    }

    /// The columns that foreign keys refer to, if any do.
    pub(super) fn referenced_columns(&self) -> Result<Vec<String>> {
        let columns: Vec<[String; 2]> = self.connection.table(&format!(
            "WITH keys AS (SELECT confkey FROM pg_constraint WHERE contype = 'f' AND confrelid = {0})
             SELECT attname, NOT EXISTS (SELECT FROM keys WHERE attnum <> ALL (confkey))
             FROM pg_attribute WHERE attrelid = {0} AND attnum IN (SELECT unnest(confkey) FROM keys)",
            self.table.oid
        ))?;
        // A row that stays by one key could be a new one by the other, and lose its children.
        if columns.iter().any(|[_, is_in_all]| is_in_all != "t") {
            return Err(Error::configuration(
                "foreign keys refer to different columns of it, so it cannot be replaced",
            )
            .hint("merge into it"));
        }
        Ok(columns.into_iter().map(|[column, _]| column).collect())
    }

    /// Leaves the rows that stay in place, so that no foreign key acts on them.
    fn replace_by_key(&self, intake: &Intake, key: &[String]) -> Result<()> {
        let (table, rows) = (&self.table.name, &intake.table);
        let (mut same_key, mut stored, mut given) = (Vec::new(), Vec::new(), Vec::new());
        for (field, column) in self.columns()? {
            let (own, value) = (name(&column.name), self.value(intake, field, column)?);
            if key.contains(&column.name) {
                same_key.push(format!("t.{own} = {value}"));
            } else if !column.is_identity {
                stored.push(own);
                given.push(value);
            }
        }
        if same_key.len() < key.len() {
            let message =
                format!("a foreign key refers to its ({}), which the rows lack", key.join(", "));
            return Err(
                Error::configuration(message).hint("merge into it, or drop the foreign key")
            );
        }
        let same_key = same_key.join(" AND ");
        self.connection.run(&format!("ANALYZE {rows}"))?;
        self.require_same_identity(intake, &same_key)?;

        let change = |action, statement| Change { statement, action, rows: None };
        let is_gone = format!("NOT EXISTS (SELECT FROM {rows} s WHERE {same_key})");
        let mut changes =
            vec![change(Action::Delete, format!("DELETE FROM {table} t WHERE {is_gone}"))];
        if !stored.is_empty() {
            let (old, new) =
                (format!("ROW(t.{})", stored.join(", t.")), format!("ROW({})", given.join(", ")));
            let update = format!(
                "UPDATE {table} t SET ({}) = {new} FROM {rows} s
                 WHERE {same_key} AND {old}::text <> {new}::text",
                stored.join(", ")
            );
            changes.push(change(Action::Update, update));
        }
        let is_new = format!("NOT EXISTS (SELECT FROM {table} t WHERE {same_key})");
        changes.push(change(
            Action::Insert,
            format!("{} WHERE {is_new}", self.insertion(intake)?.statement),
        ));
        changes::run(self.connection, &changes)?;
        if self.count()? != intake.rows {
            let message = format!(
                "several rows have one ({}), which a foreign key refers to",
                key.join(", ")
            );
            return Err(Error::data(message).hint("give the load that key"));
        }
        Ok(())
    }
}
