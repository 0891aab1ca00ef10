//! The columns of a table that is to be written, and whether their types would change a value.
//!
//! PostgreSQL's casts cut and round in silence. So each value is cast as it would be stored, and then
//! compared with the original in a type that holds both.

use loadline_sdk::arrow_schema::{DataType, Field};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, ErrorKind, NUMBERS_AS_TEXT, Result, same_name};

use crate::connection::Connection;
use crate::{encode, source_types};

#[derive(Clone)]
pub(crate) struct TableColumn {
    pub(crate) name: String,
    /// As it is declared, such as `varchar(3)[]`.
    pub(crate) declared: String,
    /// The same without its length or precision. A domain keeps its own.
    unsized_type: String,
    /// The type beneath all domains and arrays, with no length or precision.
    base: String,
    pub(crate) base_oid: u32,
    /// `pg_type.typcategory` of the base.
    category: String,
    /// `[]` for an array.
    brackets: &'static str,
    /// The length or precision that the column or a domain sets, or else -1.
    pub(crate) modifier: i32,
    pub(crate) is_generated: bool,
    /// Whether it is `GENERATED ALWAYS AS IDENTITY`, so that no update may set it.
    pub(crate) is_identity: bool,
}

/// The column of exactly that name, else one whose name differs in case.
pub(crate) fn find<'a>(columns: &'a [TableColumn], name: &str) -> Option<&'a TableColumn> {
    let exact = columns.iter().find(|column| column.name == name);
    exact.or_else(|| columns.iter().find(|column| same_name(&column.name, name)))
}

/// Whether a column of that type takes the field's values straight from a binary `COPY`, unchanged.
pub(crate) fn takes_copy(declared: &str, field: &Field) -> bool {
    let Ok(own) = encode::type_name(field) else { return false };
    let base = declared.split('(').next().unwrap_or_default();
    let has_same_form = match own.split('(').next().unwrap_or_default() {
        "text" => ["character varying", "character", "json"].contains(&base),
        "numeric" => base == "numeric",
        _ => false,
    };
    let is_sources_type = source_types::of(field).any(|label| label == declared);
    long_name(&own) == declared || (has_same_form && is_sources_type && !declared.ends_with(']'))
}

/// A type as the catalog spells it.
fn long_name(short: &str) -> String {
    let (own, brackets) = short.strip_suffix("[]").map_or((short, ""), |own| (own, "[]"));
    let long = match own {
        "bool" => "boolean",
        "int2" => "smallint",
        "int4" => "integer",
        "int8" => "bigint",
        "float4" => "real",
        "float8" => "double precision",
        "time" => "time without time zone",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        other => other,
    };
    format!("{long}{brackets}")
}

impl TableColumn {
    pub(crate) fn is_array(&self) -> bool {
        !self.brackets.is_empty()
    }

    pub(crate) fn has_type(&self, other: &str) -> bool {
        self.declared == long_name(other)
    }

    pub(crate) fn takes_copy_of(&self, field: &Field) -> bool {
        takes_copy(&self.declared, field)
    }

    /// Whether the field's values would differ from the column's at most in size.
    pub(crate) fn is_of_kind(&self, field: &Field) -> bool {
        let is_number =
            field.data_type().is_numeric() || field.metadata().contains_key(NUMBERS_AS_TEXT);
        match self.category.as_str() {
            _ if self.is_array() => false,
            "N" => is_number,
            "S" => *field.data_type() == DataType::Utf8,
            _ => false,
        }
    }

    /// Whether values can be compared and indexed. JSON, XML and the geometric types cannot.
    pub(crate) fn has_equality(&self) -> bool {
        self.category != "G" && !["json", "jsonpath", "xml"].contains(&self.base.as_str())
    }

    /// A value in the column's type. Storing it may still cut or round it.
    pub(crate) fn cast(&self, value: &str) -> String {
        cast(value, &self.unsized_type)
    }

    /// Fails unless the column can hold every value that a table of `rows` has for that field.
    pub(crate) fn require_fit(
        &self,
        connection: &Connection,
        field: &Field,
        rows: &str,
    ) -> Result<()> {
        let is_sources_type = source_types::of(field).any(|label| label == self.declared);
        // A domain may have the name of the source's, and another precision.
        let is_domain = self.unsized_type != format!("{}{}", self.base, self.brackets);
        if (is_sources_type && !is_domain) || self.takes_copy_of(field) {
            return Ok(());
        }
        let Self { declared, .. } = self;
        let (column, value) = (field.name(), name(field.name()));
        let mut changes = self.changes(field)?;
        // A cast that fails does so here, where the column is known.
        changes.push(format!("num_nulls({}) > num_nulls({value})", self.cast(&value)));
        match connection
            .rows(&format!("SELECT 1 FROM {rows} WHERE {} LIMIT 1", changes.join(" OR ")))
        {
            Ok(changed) if changed.is_empty() => Ok(()),
            Ok(_) => Err(connection.blame(
                Error::data(format!(
                    "a value is too long or too precise for its column `{column}`, of type \
                     {declared}, which would cut or round it"
                ))
                .hint("cut or round it in a query, or widen the column"),
            )),
            Err(error) if matches!(error.kind, ErrorKind::Data | ErrorKind::Configuration) => {
                Err(error.context(format!(
                    "a value does not fit its column `{column}`, of type {declared}"
                )))
            }
            Err(error) => Err(error),
        }
    }

    /// The ways in which storing the field's value could change it, as conditions.
    fn changes(&self, field: &Field) -> Result<Vec<String>> {
        let own_type = encode::type_name(field)?;
        let own_base = own_type.split(['(', '[']).next().unwrap_or_default();
        let value = name(field.name());
        let to = |value: &str, base: &str| cast(value, &format!("{base}{}", self.brackets));
        let converted = to(&value, &self.base);
        let differ_as = |wide: &str| format!("{} <> {}", to(&converted, wide), to(&value, wide));

        let mut changes = Vec::new();
        if self.modifier >= 0 {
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

pub(crate) fn of_table(connection: &Connection, table: u32) -> Result<Vec<TableColumn>> {
    let rows = connection.table(&format!(
        "WITH RECURSIVE layer (number, type, is_array, modifier, depth) AS (
           SELECT attnum, atttypid, false, atttypmod, 0 FROM pg_attribute
           WHERE attrelid = {table} AND attnum > 0 AND NOT attisdropped
           UNION ALL
           SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
                  is_array OR typtype <> 'd', greatest(modifier, typtypmod), depth + 1
           FROM layer JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A')
         SELECT DISTINCT ON (number) attname, format_type(atttypid, atttypmod),
                format_type(atttypid, -1), format_type(type, -1), type, typcategory, is_array,
                modifier, attgenerated, attidentity
         FROM layer JOIN pg_type t ON t.oid = type
           JOIN pg_attribute ON attrelid = {table} AND attnum = number
         ORDER BY number, depth DESC"
    ))?;
    let parse = |row: [String; 10]| {
        let [
            name,
            declared,
            unsized_type,
            base,
            oid,
            category,
            is_array,
            modifier,
            generated,
            identity,
        ] = row;
        Ok(TableColumn {
            name,
            declared,
            unsized_type,
            base,
            base_oid: oid.parse().map_err(Error::internal)?,
            category,
            brackets: if is_array == "t" { "[]" } else { "" },
            modifier: modifier.parse().map_err(Error::internal)?,
            is_generated: !generated.is_empty(),
            is_identity: identity == "a",
        })
    };
    rows.into_iter().map(parse).collect()
}
