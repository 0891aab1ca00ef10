//! What a scan reads: a table or query, its columns, and filters on them as SQL.

use loadline_sdk::chrono::{Datelike, Timelike};
use loadline_sdk::database::What;
use loadline_sdk::sql::Dialect;
use loadline_sdk::{
    Column, ColumnType, Error, Filter, Result, ScanRequest, Value, is_among, same_name,
};

use crate::catalog::{self, Table};
use crate::connection::Connection;
use crate::options::Reading;
use crate::source_types;
use crate::types::Selected;

pub(crate) struct Relation {
    /// What follows `FROM`. Its alias is `t`.
    pub(crate) from: String,
    pub(crate) table: Option<Table>,
    pub(crate) columns: Vec<Selected>,
    /// Its columns that the host has asked not to get.
    pub(crate) left_out: Vec<String>,
    /// Whether the server's bytes sort as UTF-8's do.
    sorts_like_utf8: bool,
}

impl Relation {
    /// Call it in a transaction, which a pooler keeps on one session.
    pub(crate) fn describe(
        connection: &Connection,
        reading: &Reading,
        request: &ScanRequest,
    ) -> Result<Self> {
        let (from, table) = match &reading.what {
            // On lines of its own, so that a comment at its end closes nothing.
            What::Query(query) => (format!("(\n{query}\n) t"), None),
            What::Table(option) => {
                let missing = || {
                    connection.blame(
                        Error::configuration("there is no such table")
                            .hint("check `table` and `schema`"),
                    )
                };
                let table = catalog::find(connection, option)?.ok_or_else(missing)?;
                // A partitioned table has no rows of its own.
                let only = if reading.only && table.has_children { "ONLY " } else { "" };
                (format!("{only}{} t", table.name), Some(table))
            }
        };
        let statement =
            connection.wait(connection.client.prepare(&format!("SELECT * FROM {from}")))?;
        let labels = source_types::labels(connection, statement.columns())?;
        let all = statement.columns().iter().zip(labels).map(|(it, label)| Selected::of(it, label));
        let mut columns =
            choose(all.collect(), reading, request).map_err(|error| connection.blame(error))?;
        let is_excluded = |name: &str| is_among(name, &request.excluded);
        let names = statement.columns().iter().map(|column| column.name().to_owned());
        let left_out = names.filter(|name| is_excluded(name)).collect();
        columns.retain(|column| !is_excluded(column.field.name()));
        if columns.is_empty() {
            return Err(connection.blame(Error::configuration("it has no columns to load")));
        }
        let [encoding] = connection.row("SHOW server_encoding")?;
        Ok(Self {
            from,
            table,
            columns,
            left_out,
            sorts_like_utf8: ["UTF8", "SQL_ASCII", "LATIN1"].contains(&encoding.as_str()),
        })
    }

    /// One of its columns, as another `from` gives it under the same name.
    pub(crate) fn with_column_from(&self, column: &Selected, from: String) -> Self {
        let columns = vec![column.clone()];
        Self { from, table: None, columns, left_out: Vec::new(), ..*self }
    }

    pub(crate) fn column(&self, name: &str) -> Option<&Selected> {
        self.columns.iter().find(|column| same_name(column.field.name(), name))
    }

    /// A column's value, ordered as the host orders it.
    pub(crate) fn ordered(column: &Selected) -> String {
        match column.column_type() {
            ColumnType::Text => format!("({})::text COLLATE \"C\"", column.expression),
            _ => column.expression.clone(),
        }
    }

    /// A condition that passes at least the filter's rows. The host filters again.
    pub(crate) fn condition(&self, filter: &Filter) -> String {
        let pushed = filter
            .map_terms(&|term| if self.can_push(term) { term.clone() } else { Filter::EVERYTHING });
        let column = |name: &str| self.column(name).map(Self::ordered).unwrap_or_default();
        pushed.spell(&column, &|column, comparison, value| {
            format!("{column} {} {}", comparison.symbol(), Dialect::Postgres.literal(value))
        })
    }

    /// Adds the user's `where` to a condition, unless a row that fails it may supersede one that passes.
    pub(crate) fn narrowed(
        &self,
        connection: &Connection,
        condition: String,
        request: &ScanRequest,
    ) -> Result<String> {
        let is_safe = match (&self.table, request.key.as_slice()) {
            _ if request.condition.is_everything() => false,
            (_, []) => true,
            (Some(table), key) => catalog::is_unique(connection, table, key)?,
            (None, _) => false,
        };
        Ok(match is_safe {
            true => format!("({condition}) AND ({})", self.condition(&request.condition)),
            false => condition,
        })
    }

    pub(crate) fn select(&self, condition: &str) -> String {
        let expressions: Vec<_> =
            self.columns.iter().map(|column| column.expression.as_str()).collect();
        format!("SELECT {} FROM {} WHERE ({condition})", expressions.join(", "), self.from)
    }

    fn can_push(&self, term: &Filter) -> bool {
        let (column, value) = match term {
            Filter::Compare { column, value, .. } => (column, value),
            Filter::IsNull(column) => return self.column(column).is_some(),
            _ => return false,
        };
        let Some(column_type) = self.column(column).map(Selected::column_type) else {
            return false;
        };
        let is_same_kind = column_type.same_kind(&value.kind());
        match value {
            Value::Number(_) => matches!(
                column_type,
                ColumnType::Integer { signed: true, .. } | ColumnType::Decimal { .. }
            ),
            Value::Float(_) => matches!(column_type, ColumnType::Float | ColumnType::Double),
            Value::Text(text) => {
                is_same_kind && !text.contains('\0') && (text.is_ascii() || self.sorts_like_utf8)
            }
            Value::Date(date) => is_same_kind && date.year() > 0,
            Value::Timestamp(at) | Value::Instant(at) => {
                is_same_kind && at.year() > 0 && at.nanosecond().is_multiple_of(1000)
            }
            Value::Boolean(_) | Value::Time(_) => is_same_kind,
        }
    }
}

/// The columns that the user selected, with those that the load needs, and cast as declared.
fn choose(all: Vec<Selected>, reading: &Reading, request: &ScanRequest) -> Result<Vec<Selected>> {
    let names: Vec<_> = all.iter().map(|column| column.field.name().clone()).collect();
    // Of two names that differ in case, the exact one is meant.
    let resolve = |wanted: &String| {
        names
            .iter()
            .find(|name| *name == wanted)
            .or_else(|| names.iter().find(|name| same_name(name, wanted)))
    };
    let mut listed =
        reading.selected.iter().chain(reading.declared.iter().map(|column| &column.name));
    if let Some(unknown) = listed.find(|name| resolve(name).is_none()) {
        return Err(Error::configuration(format!(
            "`columns` names `{unknown}`, which is not there"
        ))
        .hint(format!("the columns are: {}", names.join(", "))));
    }
    let has = |list: &[String], column: &Selected| {
        let mut wanted = list.iter().chain(&request.cursor).chain(&request.key).filter_map(resolve);
        list.is_empty() || wanted.any(|name| name == column.field.name())
    };
    let cast = |column: Selected| match Column::find(&reading.declared, column.field.name()) {
        Some(declared) => column.cast(&declared.column_type),
        None => column,
    };
    let is_wanted = |it: &Selected| {
        has(&reading.selected, it) && has(request.projection.as_deref().unwrap_or_default(), it)
    };
    Ok(all.into_iter().filter(is_wanted).map(cast).collect())
}
