//! What a scan reads: a table or query, its columns, and filters on them as SQL.

use loadline_sdk::arrow_schema::Field;
use loadline_sdk::chrono::{Datelike, NaiveDateTime, Timelike};
use loadline_sdk::database::{TableOption, What};
use loadline_sdk::{
    Column, ColumnType, Comparison, Error, Filter, Result, ScanRequest, Value, is_among, same_name,
};

use crate::connection::Connection;
use crate::options::Reading;
use crate::types::Kind;

pub(crate) struct Relation {
    /// What follows `FROM`. Its alias is `t`.
    pub(crate) from: String,
    pub(crate) table: Option<Table>,
    pub(crate) columns: Vec<Selected>,
    /// The columns that the user keeps out of the target, and that are not read.
    pub(crate) left_out: Vec<String>,
}

pub(crate) struct Table {
    pub(crate) schema: String,
    pub(crate) name: String,
    /// Empty for a view.
    pub(crate) engine: String,
    pub(crate) primary_key: Vec<String>,
}

#[derive(PartialEq)]
pub(crate) struct Selected {
    pub(crate) kind: Kind,
    /// It has another type than its kind's, if the user has declared one.
    pub(crate) field: Field,
}

pub(crate) fn name(text: &str) -> String {
    format!("`{}`", text.replace('`', "``"))
}

/// A text as its bytes, which no setting of the server's reads in another way.
fn bytes(text: &str) -> String {
    format!("X'{}'", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>())
}

/// A name, to compare with those in the catalog.
pub(crate) fn literal(text: &str) -> String {
    format!("_utf8mb4 {}", bytes(text))
}

impl Table {
    /// The exact name is preferred, then any case. With no `schema`, it may be `database.table`.
    fn find(connection: &mut Connection, option: &TableOption) -> Result<Self> {
        let own = option.schema.clone().or(connection.server.database.clone());
        let qualified = option.name.split_once('.').filter(|_| option.schema.is_none());
        for (schema, wanted) in
            own.as_deref().map(|it| (it, &*option.name)).into_iter().chain(qualified)
        {
            let list = format!(
                "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = {}",
                literal(schema)
            );
            // A search by name spares the server a look at every table.
            let mut found =
                connection.rows(&format!("{list} AND TABLE_NAME = {}", literal(wanted)))?;
            found.retain(|[_, name, _]| name == wanted);
            if found.is_empty() {
                found = connection.rows(&list)?;
                found.retain(|[_, name, _]| name.to_lowercase() == wanted.to_lowercase());
            }
            if let [[schema, name, engine]] = found.as_slice() {
                let mut table = Self {
                    schema: schema.clone(),
                    name: name.clone(),
                    engine: engine.clone(),
                    primary_key: Vec::new(),
                };
                let key = format!(
                    "SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE {} AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX",
                    table.in_catalog()
                );
                table.primary_key = connection.rows::<1>(&key)?.concat();
                return Ok(table);
            }
        }
        Err(match own {
            Some(schema) => Error::configuration(format!(
                "there is no table `{}` in the database `{schema}` that the user may read",
                option.name
            ))
            .hint("check its name, and that the user has SELECT on it"),
            None => Error::configuration("no database is named")
                .hint("end the URL in /DATABASE, or set `schema`"),
        })
    }

    /// The condition for its rows in `information_schema`, which may compare names in any case.
    pub(crate) fn in_catalog(&self) -> String {
        format!(
            "TABLE_SCHEMA = {} AND TABLE_NAME = {} AND CAST(TABLE_NAME AS BINARY) = {}",
            literal(&self.schema),
            literal(&self.name),
            bytes(&self.name)
        )
    }

    pub(crate) fn full_name(&self) -> String {
        format!("{}.{}", name(&self.schema), name(&self.name))
    }

    /// Those that the user may read. A `*` would leave out the invisible ones, of which the key may be one.
    fn column_list(&self, connection: &mut Connection) -> Result<String> {
        let names = connection.rows::<1>(&format!(
            "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION",
            self.in_catalog()
        ))?;
        let names: Vec<_> = names.concat().iter().map(|column| name(column)).collect();
        Ok(if names.is_empty() { "*".to_owned() } else { names.join(", ") })
    }
}

impl Relation {
    pub(crate) fn describe(
        connection: &mut Connection,
        reading: &Reading,
        request: &ScanRequest,
    ) -> Result<Self> {
        let (from, list, table) = match &reading.what {
            What::Query(query) => (format!("(\n{query}\n) t"), "*".to_owned(), None),
            What::Table(option) => {
                let table = Table::find(connection, option)?;
                (format!("{} t", table.full_name()), table.column_list(connection)?, Some(table))
            }
        };
        let all = connection.describe(&format!("SELECT {list} FROM {from}"))?;
        let names: Vec<_> = all.iter().map(|column| column.name_str()).collect();
        let mut named = reading.selected.iter().chain(reading.declared.iter().map(|it| &it.name));
        if let Some(lacking) = named.find(|name| !is_among(name, &names)) {
            return Err(Error::configuration(format!(
                "`columns` names `{lacking}`, which {} lacks",
                reading.what
            ))
            .hint(format!("its columns are: {}", names.join(", "))));
        }

        let mut relation = Self { from, table, columns: Vec::new(), left_out: Vec::new() };
        for (column, name) in all.iter().zip(&names) {
            let is_needed = request
                .projection
                .as_ref()
                .is_none_or(|it| is_among(name, it) || is_among(name, &request.cursor));
            if !reading.selected.is_empty() && !is_among(name, &reading.selected) {
                continue;
            }
            if is_among(name, &request.excluded) {
                relation.left_out.push(name.to_string());
            } else if is_needed {
                let known = Column::find(&request.known_columns, name);
                let kind =
                    Kind::of(column, known.is_some_and(|it| it.column_type == ColumnType::Text));
                relation.columns.push(Selected::new(
                    name,
                    kind,
                    Column::find(&reading.declared, name),
                )?);
            }
        }
        if relation.columns.is_empty() {
            return Err(Error::configuration(format!(
                "no column of {} is left to read",
                reading.what
            ))
            .hint(format!("its columns are: {}", names.join(", "))));
        }
        relation.require_order(request).map(|()| relation)
    }

    /// Refuses a cursor that arrives as text although the server orders it in another way.
    fn require_order(&self, request: &ScanRequest) -> Result<()> {
        let is_unordered = |it: &&Selected| {
            matches!(it.kind, Kind::Enum | Kind::DecimalAsText) && !it.is_converted()
        };
        match request.cursor.iter().filter_map(|name| self.column(name)).find(is_unordered) {
            Some(column) if request.incremental || !request.filter.is_everything() => {
                Err(Error::configuration(format!(
                    "`{}` cannot be a cursor, since it arrives as text but has an order of its own",
                    column.field.name()
                ))
                .hint(
                    "set `cursor_field` to a number or a timestamp, or make one of it in a `query`",
                ))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn column(&self, name: &str) -> Option<&Selected> {
        self.columns.iter().find(|column| same_name(column.field.name(), name))
    }

    pub(crate) fn select(&self, condition: &str) -> String {
        let value = |column: &Selected| match (column.kind, name(column.field.name())) {
            // The server sends stored bits as bytes but computed ones as digits, under one type.
            (Kind::Bit | Kind::Bits, own) => format!("CAST({own} AS UNSIGNED)"),
            (_, own) => own,
        };
        let list: Vec<_> = self.columns.iter().map(value).collect();
        format!("SELECT {} FROM {} WHERE {condition}", list.join(", "), self.from)
    }

    /// It passes at least the rows that the filter does. What the server might judge otherwise is true.
    pub(crate) fn condition(&self, filter: &Filter) -> String {
        let (members, joiner, empty) = match filter {
            Filter::All(members) => (members, " AND ", "TRUE"),
            Filter::Any(members) => (members, " OR ", "FALSE"),
            term => return self.term(term).unwrap_or_else(|| "TRUE".to_owned()),
        };
        let terms: Vec<_> = members.iter().map(|member| self.condition(member)).collect();
        if terms.is_empty() { empty.to_owned() } else { format!("({})", terms.join(joiner)) }
    }

    /// A `where`, less its tests for NULL in a date. The server takes `2024-00-00` for a value.
    pub(crate) fn sure_part(&self, condition: &Filter) -> Filter {
        let is_date = |name: &str| {
            self.column(name).is_some_and(|it| matches!(it.kind, Kind::Date | Kind::DateTime))
        };
        condition.map_terms(&|term| match term {
            Filter::IsNull(name) if is_date(name) => Filter::EVERYTHING,
            term => term.clone(),
        })
    }

    fn term(&self, term: &Filter) -> Option<String> {
        let column = self.column(term.columns().first()?).filter(|it| !it.is_converted())?;
        let own = name(column.field.name());
        match term {
            Filter::Compare { comparison, value, .. } => column.compare(*comparison, value),
            // A zero date arrives as NULL.
            _ if column.column_type().is_temporal() => {
                let first =
                    if column.kind == Kind::Timestamp { "1970-01-02" } else { "1000-01-01" };
                Some(format!("({own} IS NULL OR {own} < '{first}')"))
            }
            _ => Some(format!("{own} IS NULL")),
        }
    }

    /// Whether no two rows can have one of the load's keys, so that a row which `where` drops is not
    /// the newer of two.
    pub(crate) fn has_unique(&self, key: &[String]) -> bool {
        let own = self.table.as_ref().map_or(&[][..], |table| &table.primary_key);
        let is_in_key = |name: &String| {
            is_among(name, key) && self.column(name).is_some_and(|it| !it.is_converted())
        };
        key.is_empty() || (!own.is_empty() && own.iter().all(is_in_key))
    }
}

impl Selected {
    fn new(name: &str, kind: Kind, declared: Option<&Column>) -> Result<Self> {
        let Some(Column { column_type, .. }) = declared else {
            return Ok(Self { kind, field: kind.field(name) });
        };
        let unknown = || Error::configuration(format!("`{name}` cannot be read as {column_type}"));
        Ok(Self { kind, field: Field::new(name, column_type.arrow().ok_or_else(unknown)?, true) })
    }

    pub(crate) fn column_type(&self) -> ColumnType {
        ColumnType::of(self.field.data_type())
    }

    pub(crate) fn is_converted(&self) -> bool {
        *self.field.data_type() != self.kind.data_type()
    }

    /// An expression that the server orders as the host orders the column, if there is one. Text
    /// goes by its bytes, since a collation may ignore case, accents and spaces at the end.
    pub(crate) fn ordered(&self) -> Option<String> {
        let own = name(self.field.name());
        Some(match self.kind {
            _ if self.is_converted() => return None,
            Kind::Integer { .. }
            | Kind::Decimal { .. }
            | Kind::WideDecimal { .. }
            | Kind::Double => own,
            Kind::Date | Kind::DateTime | Kind::Timestamp => own,
            Kind::Year | Kind::Bits => format!("({own} + 0)"),
            Kind::Text | Kind::Enum => format!("CAST(CONVERT({own} USING utf8mb4) AS BINARY)"),
            _ => return None,
        })
    }

    fn compare(&self, comparison: Comparison, value: &Value) -> Option<String> {
        let moment = |at: &NaiveDateTime, years: std::ops::RangeInclusive<i32>| {
            let is_exact = years.contains(&at.year()) && at.nanosecond().is_multiple_of(1000);
            is_exact.then(|| format!("TIMESTAMP '{at}'"))
        };
        let literal = match (self.column_type(), value) {
            (ColumnType::Integer { .. } | ColumnType::Decimal { .. }, Value::Number(number))
                if number.scale() <= 30 =>
            {
                number.to_string()
            }
            (ColumnType::Double, Value::Float(number)) if number.is_finite() => {
                format!("{number:e}")
            }
            (ColumnType::Text, Value::Text(text)) => bytes(text),
            (ColumnType::Date, Value::Date(day)) if (1000..=9999).contains(&day.year()) => {
                format!("DATE '{day}'")
            }
            (ColumnType::Timestamp(_), Value::Timestamp(at)) => moment(at, 1000..=9999)?,
            // The server's index may misjudge a time that the type cannot hold.
            (ColumnType::Instant(_), Value::Instant(at)) => moment(at, 1971..=2037)?,
            _ => return None,
        };
        Some(format!("{} {} {literal}", self.ordered()?, comparison.symbol()))
    }
}
