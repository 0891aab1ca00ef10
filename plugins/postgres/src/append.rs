//! Moves an export's staged rows into a table that exists, unless its types would change a value.
//!
//! PostgreSQL's casts cut and round in silence. So each value is cast as it would be stored, and then
//! compared with the original in a type that holds both.

use loadline_sdk::arrow_schema::{Field, SchemaRef};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result, same_name};

use crate::catalog::Table;
use crate::connection::Connection;
use crate::encode;

pub(crate) const STAGE: &str = "pg_temp.loadline_export";

pub(crate) struct Append {
    /// Columns, each with a condition that passes the staged rows whose value it would change.
    checks: Vec<(Target, String)>,
    insert: String,
}

/// A column of the table.
#[derive(Clone)]
struct Target {
    name: String,
    /// As it is declared, such as `varchar(3)[]`.
    declared: String,
    /// The same without its length or precision. A domain keeps its own.
    unsized_type: String,
    /// The type beneath all domains and arrays, with no length or precision.
    base: String,
    /// `pg_type.typcategory` of the base.
    category: String,
    /// `[]` for an array.
    brackets: &'static str,
    /// Whether a length or a precision is set, by the column or by a domain.
    is_sized: bool,
}

impl Append {
    /// Columns match by name.
    pub(crate) fn plan(connection: &Connection, table: &Table, schema: &SchemaRef) -> Result<Self> {
        let targets = targets(connection, table)?;
        let (mut names, mut values, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for field in schema.fields() {
            let given = field.name();
            let exact = targets.iter().find(|target| target.name == *given);
            let found = exact.or_else(|| targets.iter().find(|it| same_name(&it.name, given)));
            let target = found.ok_or_else(|| {
                connection.blame(Error::configuration(format!("it has no column `{given}`")))
            })?;
            let changes = target.changes(field)?;
            if !changes.is_empty() {
                checks.push((target.clone(), changes.join(" OR ")));
            }
            names.push(name(&target.name));
            values.push(cast(&name(given), &target.unsized_type));
        }
        let (names, values) = (names.join(", "), values.join(", "));
        let insert = format!("INSERT INTO {} ({names}) SELECT {values} FROM {STAGE}", table.name);
        Ok(Self { checks, insert })
    }

    pub(crate) fn run(&self, connection: &Connection) -> Result<()> {
        for (Target { name, declared, .. }, is_changed) in &self.checks {
            let sql = format!("SELECT 1 FROM {STAGE} WHERE {is_changed} LIMIT 1");
            if !connection.rows(&sql)?.is_empty() {
                let error = Error::data(format!(
                    "a value is too long or too precise for its column `{name}`, of type \
                     {declared}, which would cut or round it"
                ));
                return Err(connection.blame(error.hint("cut or round it in the query")));
            }
        }
        connection.run(&self.insert)
    }
}

impl Target {
    /// The ways in which storing the field's value could change it, as conditions.
    fn changes(&self, field: &Field) -> Result<Vec<String>> {
        let own_type = encode::type_name(field)?;
        let own_base = own_type.split(['(', '[']).next().unwrap_or_default();
        let value = name(field.name());
        let to = |value: &str, base: &str| cast(value, &format!("{base}{}", self.brackets));
        let converted = to(&value, &self.base);
        let differ_as = |wide: &str| format!("{} <> {}", to(&converted, wide), to(&value, wide));

        let mut changes = Vec::new();
        if self.is_sized {
            changes
                .push(format!("{} <> {converted}", to(&cast(&value, &self.declared), &self.base)));
        }
        match (own_base, self.base.as_str()) {
            (_, "name" | "\"char\"") => changes.push(differ_as("text")),
            // A float's text is the shortest that reads back as the same float.
            ("text", "real" | "double precision") => changes.push(format!(
                "{} <> {}",
                to(&to(&converted, "text"), "numeric"),
                to(&value, "numeric")
            )),
            ("text", "money") => changes.push(format!(
                "{value}::text ~ ('[.][0-9]{{' || scale(0::money::numeric) || '}}[0-9]*[1-9]')"
            )),
            (_, "money") => {
                changes.push(format!("{} <> {value}", cast(&to(&converted, "numeric"), &own_type)))
            }
            // Text may hold a date, a time of day or an offset that the type drops.
            ("text", "date" | "timestamp without time zone") => {
                changes.push(differ_as("timestamptz"))
            }
            ("text", "time without time zone" | "time with time zone") => {
                changes.push(differ_as("timetz"));
                changes.push(format!("{value}::text ~ '[0-9]+[-/][0-9]+[-/][0-9]+'"));
            }
            ("text", _) => {}
            _ if ["B", "D", "N"].contains(&self.category.as_str()) => {
                changes.push(format!("{} <> {value}", cast(&converted, &own_type)));
            }
            _ => {}
        }
        // No date, time or interval holds less than a microsecond.
        if own_base == "text" && ["D", "T"].contains(&self.category.as_str()) {
            changes.push(format!("{value}::text ~ ':[0-9]+[.][0-9]{{6}}[0-9]*[1-9]'"));
        }
        Ok(changes)
    }
}

fn cast(value: &str, to: &str) -> String {
    format!("CAST({value} AS {to})")
}

fn targets(connection: &Connection, table: &Table) -> Result<Vec<Target>> {
    let rows = connection.table(&format!(
        "WITH RECURSIVE layer (number, type, is_array, is_sized, depth) AS (
           SELECT attnum, atttypid, false, atttypmod >= 0, 0 FROM pg_attribute
           WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped
           UNION ALL
           SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
                  is_array OR typtype <> 'd', is_sized OR typtypmod >= 0, depth + 1
           FROM layer JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A')
         SELECT DISTINCT ON (number) attname, format_type(atttypid, atttypmod),
                format_type(atttypid, -1), format_type(type, -1), typcategory, is_array, is_sized
         FROM layer JOIN pg_type t ON t.oid = type
           JOIN pg_attribute ON attrelid = {0} AND attnum = number
         ORDER BY number, depth DESC",
        table.oid
    ))?;
    let parse = |[name, declared, unsized_type, base, category, is_array, is_sized]: [String;
                     7]| Target {
        name,
        declared,
        unsized_type,
        base,
        category,
        brackets: if is_array == "t" { "[]" } else { "" },
        is_sized: is_sized == "t",
    };
    Ok(rows.into_iter().map(parse).collect())
}
