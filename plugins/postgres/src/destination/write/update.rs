//! Updates rows by their ids, and changes the types of columns on the way.

use std::collections::HashMap;

use loadline_sdk::arrow_schema::{DataType, Field};
use loadline_sdk::destination::Action;
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result};

use super::Writer;
use crate::destination::changes::{self, Change};
use crate::destination::intake::Intake;
use crate::destination::read::has_id;
use crate::destination::{alter, tables};
use crate::types::as_text;
use crate::{encode, source_types};

fn waiting(place: usize) -> String {
    format!("_loadline_new_{place}")
}

impl Writer<'_> {
    /// A retyped column's values wait in a new one, since changing its type gives every row a new id.
    pub(super) fn update(&self, intake: &Intake) -> Result<()> {
        let (table, mut retyped) = (&self.table.name, self.retyped()?);
        for (field, _, to) in &mut retyped {
            if !self.holds_unchanged(intake, field, to)? {
                *to = encode::type_name(field)?;
            }
        }
        retyped.retain(|(_, column, to)| !column.has_type(to));
        let places = || retyped.iter().enumerate();
        let added = places().map(|(place, (.., to))| format!("ADD {} {to}", waiting(place)));
        alter::run(self.connection, table, added)?;

        let fields: Vec<_> = retyped.iter().map(|(field, ..)| *field).collect();
        let statement = self.update_statement(intake, &fields)?;
        let update = Change { statement, action: Action::Update, rows: Some(intake.rows) };
        changes::run(self.connection, &[update])?;
        if retyped.is_empty() {
            return Ok(());
        }

        if self.count()? != intake.rows {
            return Err(Error::transient(
                "rows were added while a column's type was being changed",
            ));
        }
        let retype = places().map(|(place, (_, it, to))| {
            format!("ALTER {} TYPE {to} USING {}", name(&it.name), waiting(place))
        });
        alter::run(self.connection, table, retype)?;
        alter::run(
            self.connection,
            table,
            places().map(|(place, _)| format!("DROP {}", waiting(place))),
        )
    }

    /// The values of the `retyped` fields go to the columns in which they wait.
    pub(super) fn update_statement(&self, intake: &Intake, retyped: &[&Field]) -> Result<String> {
        self.require_same_identity(intake, &has_id())?;
        let table = tables::get(self.connection, &self.write.table)?;
        let mut set = Vec::new();
        for (field, column) in self.columns()?.into_iter().filter(|(_, it)| !it.is_identity) {
            let place = retyped.iter().position(|it| it.name() == field.name());
            let into = place.map_or(Ok(column), |place| table.require(&waiting(place)))?;
            // The stored values were not read from a column of the new type, so they are checked.
            let field =
                place.map_or(field.clone(), |_| field.clone().with_metadata(HashMap::new()));
            set.push(format!("{} = {}", name(&into.name), self.value(intake, &field, into)?));
        }
        Ok(format!(
            "UPDATE {} t SET {} FROM {} s WHERE {}",
            table.name,
            set.join(", "),
            intake.table,
            has_id()
        ))
    }

    /// Whether a type gives every value back as it is. The source's new type may not, for rows that
    /// the source no longer has or that a history keeps.
    fn holds_unchanged(&self, intake: &Intake, field: &Field, to: &str) -> Result<bool> {
        let value = name(field.name());
        let stored = format!("CAST({value} AS {to})");
        let returned = match field.data_type() {
            // The host makes sure of these itself, and does not mind their spelling.
            _ if source_types::of(field).next().is_none() => return Ok(true),
            DataType::Utf8 => as_text(&stored),
            _ => format!("CAST({stored} AS {})", encode::unsized_type_name(field)?),
        };
        let changed = format!("SELECT FROM {} WHERE {returned} <> {value} LIMIT 1", intake.table);
        self.connection.succeeds(|| match self.connection.rows(&changed)?.is_empty() {
            true => Ok(()),
            false => Err(Error::data("a value would change")),
        })
    }
}
