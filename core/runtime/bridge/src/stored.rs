//! A destination's table as the workbench knows it: what the destination says, read with its note.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use loadline_db::catalog::storage_type;
use loadline_engine::Target;
use loadline_model::destination::{ROW_ID, Read, Table, metadata};
use loadline_model::{Column, ColumnType, Decimal, Error, Filter, Result, TableName, same_name};
use loadline_sql::name;

use crate::form::Form;
use crate::ingest::ORDINAL;
use crate::link::Link;
use crate::note::{Note, NotedColumn, Role};

const SIZES: &str = "temp.main._loadline_sizes";

/// A table that exists.
pub struct StoredTable<'a> {
    link: &'a Link,
    pub(crate) name: TableName,
    pub(crate) note: Note,
    pub(crate) columns: Vec<StoredColumn>,
    pub(crate) has_rows: bool,
    is_view: bool,
    pub(crate) partition: Vec<String>,
}

pub(crate) struct StoredColumn {
    pub(crate) noted: NotedColumn,
    /// The form that the destination itself describes it in.
    pub(crate) described: Form,
    pub(crate) respells: bool,
    pub(crate) is_generated: bool,
    /// Whether it holds numbers of any length, and no load has chosen a type for them.
    is_open: bool,
}

impl<'a> StoredTable<'a> {
    /// The table of that name, with the types that a load goes by.
    pub fn find(link: &'a Link, table: &TableName) -> Result<Option<Self>> {
        Self::describe(link, table)?.map(|it| it.settle_numbers(|it| it.is_open)).transpose()
    }

    /// The table of that name, with types that hold whatever others have written there.
    pub fn find_for_query(link: &'a Link, table: &TableName) -> Result<Option<Self>> {
        let is_users =
            |it: &StoredColumn| it.described == Form::Number && it.noted.role != Role::Made;
        Self::describe(link, table)?.map(|it| it.settle_numbers(is_users)).transpose()
    }

    /// Reads no rows, so a column of numbers may still be taken for text.
    pub fn describe(link: &'a Link, table: &TableName) -> Result<Option<Self>> {
        let Some(found) = link.ask(|it| it.describe(table))? else { return Ok(None) };
        let note = found.note.as_deref().map(Note::from_json).transpose();
        let note = note.map_err(|error| error.context(format!("`{table}`")))?.unwrap_or_default();
        let columns = found.schema.fields().iter().map(|field| StoredColumn::of(field, &note));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        for NotedColumn { column_type, form, role, .. } in
            columns.iter_mut().map(|it| &mut it.noted)
        {
            // Only DuckDB knows which names it puts in quotes, and types are compared by their spelling.
            if *role != Role::Made && matches!(form, Form::Nested(_)) {
                let spelled =
                    link.session.text(&format!("SELECT typeof(CAST(NULL AS {column_type}))"))?;
                *column_type = ColumnType::Other(spelled.unwrap_or_default());
                *form = Form::Nested(column_type.clone());
            }
        }
        let mut names = HashSet::new();
        if let Some(twin) =
            columns.iter().find(|it| !names.insert(it.noted.name.to_ascii_lowercase()))
        {
            let twin = &twin.noted.name;
            return Err(Error::configuration(format!(
                "`{table}` has the column `{twin}` in two cases"
            ))
            .hint("rename one of them"));
        }
        // A destination can add a column only at the end, wherever a replacement has it.
        columns.sort_by_cached_key(|column| {
            let place = note.columns.iter().position(|it| it.name == column.noted.name);
            place.unwrap_or(usize::MAX)
        });
        let Table { has_rows, is_view, partition, .. } = found;
        Ok(Some(Self { link, name: table.clone(), note, columns, has_rows, is_view, partition }))
    }

    /// Gives columns of numbers the decimal type that their values need, if there is one.
    fn settle_numbers(mut self, is_chosen: impl Fn(&StoredColumn) -> bool) -> Result<Self> {
        for column in self.columns.iter_mut().filter(|column| is_chosen(column)) {
            let schema = Schema::new(vec![Form::Number.field(&column.noted.name)]);
            let value = name(&column.noted.name);
            let session = &self.link.session;
            session.run(&format!(
                "CREATE OR REPLACE TEMP TABLE {SIZES} (scale INT, whole INT, is_plain BOOL)"
            ))?;
            self.link.fetch(&Read::new(self.name.clone(), Arc::new(schema)), |rows| {
                format!(
                    "INSERT INTO {SIZES} SELECT DISTINCT length(split_part({value}, '.', 2)),
                       length(split_part({value}, '.', 1)), regexp_full_match({value}, '-?[0-9.]+')
                     FROM {rows} WHERE {value} IS NOT NULL"
                )
            })?;
            let found = session.text(&format!(
                "SELECT CASE WHEN count(*) = 0 THEN 'NULL'
                   WHEN bool_and(is_plain) AND max(whole) + max(scale) <= {digits}
                   THEN 'DECIMAL({digits},' || max(scale) || ')' END FROM {SIZES}",
                digits = Decimal::MAX_DIGITS
            ))?;
            session.run(&format!("DROP TABLE {SIZES}"))?;
            column.noted.column_type = found.map_or(ColumnType::Text, ColumnType::from);
            column.noted.form = match &column.noted.column_type {
                decimal @ ColumnType::Decimal { .. } => Form::Plain(decimal.clone()),
                _ => Form::Number,
            };
        }
        Ok(self)
    }

    /// The table as a load finds it.
    pub fn target(&self) -> Result<Target> {
        if self.is_view {
            let view = Error::configuration(format!("`{}` is a view", self.name));
            return Err(view.hint("load into a table"));
        }
        let written = self.columns.iter().filter(|column| !column.is_generated);
        Ok(Target {
            columns: written.map(|column| column.noted.column()).collect(),
            mark: self.note.mark.clone(),
            version: self.note.commits.first().cloned(),
            has_rows: self.has_rows,
        })
    }

    /// Fails if a load that adds to the table would have it divided otherwise than it is.
    pub(crate) fn require_partition(&self, wanted: &[String]) -> Result<()> {
        let [own, wanted] = [&self.partition[..], wanted].map(|columns| columns.join(", "));
        if wanted.is_empty() || same_name(&own, &wanted) {
            return Ok(());
        }
        let own = if own.is_empty() { "nothing".to_owned() } else { format!("`{own}`") };
        Err(Error::configuration(format!(
            "`{}` is partitioned by {own}, and the load asks for `{wanted}`",
            self.name
        ))
        .hint("restore the setting, or rebuild the table with --full-refresh"))
    }

    /// Whether the user made that column, so that it keeps its type.
    pub fn is_users(&self, column: &str) -> bool {
        self.column(column).is_some_and(|it| it.noted.role != Role::Made)
    }

    /// A field named `new_name` that has the column's type in its source's own database, if that is known.
    pub fn source_field(&self, column: &str, new_name: &str) -> Option<Field> {
        let noted = &self.column(column)?.noted;
        let label = (metadata::SOURCE_TYPE.to_owned(), noted.source_type.clone()?);
        Some(noted.form.field(new_name).with_metadata(HashMap::from([label])))
    }

    /// Whether it is a view, which may read any other table.
    pub fn is_view(&self) -> bool {
        self.is_view
    }

    /// Whether a commit that was to follow `previous` took effect, if that is still known.
    pub fn has_commit(&self, id: &str, previous: Option<&str>) -> Option<bool> {
        self.note.has_commit(id, previous)
    }

    /// Notes the id of the commit that is about to be made, and any new mark.
    pub fn add_commit(mut self, id: &str, mark: Option<&str>) -> Result<()> {
        self.note.add_commit(id);
        self.note.mark = mark.map(str::to_owned).or(self.note.mark);
        self.link.tell(|it| it.annotate(&self.name, &self.note.to_json()?, &[]))
    }

    /// Treats no column as an extra one, as in Loadline's own tables, even if their notes are lost.
    pub(crate) fn claim_columns(&mut self) {
        for column in self.columns.iter_mut().filter(|it| it.noted.role == Role::Extra) {
            column.noted.role = Role::Filled;
        }
    }

    pub(crate) fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.iter().find(|column| same_name(&column.noted.name, name))
    }

    /// Makes the local table `into` of the columns that are chosen, and of at least the rows that
    /// pass a filter.
    pub fn copy_to(
        &self,
        into: &str,
        is_chosen: impl Fn(&str) -> bool,
        rows: &Filter,
    ) -> Result<()> {
        let all = self.columns.iter().map(|column| &column.noted);
        let mut columns: Vec<_> = all.clone().filter(|it| is_chosen(&it.name)).collect();
        if columns.is_empty() {
            columns.extend(all.take(1));
        }
        self.create_empty(into, &columns, false)?;
        let read = self.read(&columns, false, rows);
        if self.has_rows && !passes_nothing(&read.filter) {
            self.link.fetch(&read, |rows| {
                format!("INSERT INTO {into} {}", restored(&columns, "", rows))
            })?;
        }
        Ok(())
    }

    /// Asks for the ids and all the columns of the rows that pass a filter, as a working copy would.
    pub fn read_whole_rows(&self, filter: &Filter) -> Read {
        self.read(&Vec::from_iter(self.columns.iter().map(|it| &it.noted)), true, filter)
    }

    /// Gives `statement` a query of these columns of batches that were read, in their own types,
    /// and of an [`ORDINAL`] that counts from 0.
    pub fn with_batches<T>(
        &self,
        batches: &[RecordBatch],
        columns: &[String],
        statement: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let schema = batches.first().map_or(Arc::new(Schema::empty()), RecordBatch::schema);
        let noted = columns.iter().filter_map(|column| Some(&self.column(column)?.noted));
        let (mut places, mut select) = (Vec::new(), String::new());
        for NotedColumn { name: column, column_type, form, .. } in noted {
            places.push(schema.index_of(column)?);
            select +=
                &format!("{} AS {}, ", form.restore(&name(column), column_type), name(column));
        }
        let narrow = batches.iter().map(|it| it.project(&places)).collect::<Result<_, _>>()?;
        self.link.with_batches(&Arc::new(schema.project(&places)?), narrow, |rows| {
            statement(&format!("SELECT {select}{ORDINAL} FROM {rows}"))
        })
    }

    pub(crate) fn create_empty(
        &self,
        table: &str,
        columns: &[&NotedColumn],
        with_ids: bool,
    ) -> Result<()> {
        let define =
            |it: &&NotedColumn| format!("{} {}", name(&it.name), storage_type(&it.column_type));
        let id = with_ids.then(|| format!("{ROW_ID} VARCHAR"));
        let columns: Vec<_> = columns.iter().map(define).chain(id).collect();
        // DuckDB wants to be told that a table in its catalog `temp` is temporary.
        let kind = if table.starts_with("temp.") { "TEMP TABLE" } else { "TABLE" };
        let sql = format!("CREATE OR REPLACE {kind} {table} ({})", columns.join(", "));
        self.link.session.run(&sql).map(drop)
    }

    /// The filter loses the terms that the destination would judge otherwise than DuckDB.
    pub(crate) fn read(&self, columns: &[&NotedColumn], with_ids: bool, filter: &Filter) -> Read {
        let id = with_ids.then(|| Form::TEXT.field(ROW_ID));
        let fields = id.into_iter().chain(columns.iter().map(|it| it.form.field(&it.name)));
        let mut read = Read::new(self.name.clone(), Arc::new(Schema::new(Vec::from_iter(fields))));
        read.filter = filter.map_terms(&|term| {
            let pushed = match term {
                Filter::IsNull(column) => {
                    self.column(column).map(|it| Filter::IsNull(it.noted.name.clone()))
                }
                Filter::Compare { column, comparison, value } => {
                    let noted = self.column(column).map(|it| &it.noted);
                    let noted = noted.filter(|it| it.form.compares_with(&it.column_type, value));
                    noted.map(|it| Filter::compare(&it.name, *comparison, value.clone()))
                }
                _ => None,
            };
            pushed.unwrap_or(Filter::EVERYTHING)
        });
        read
    }
}

impl StoredColumn {
    fn of(field: &Field, note: &Note) -> Result<Self> {
        let described = Form::of(field)?;
        let declared = declared(field);
        let earlier = note.columns.iter().find(|it| same_name(&it.name, field.name()));
        // The user's own column has the type that the destination gives it, unless that is open.
        let valid = earlier.filter(|it| {
            it.declared == declared && (it.role == Role::Made || described == Form::Number)
        });
        let noted = match valid {
            Some(noted) => NotedColumn { name: field.name().clone(), ..noted.clone() },
            None => NotedColumn {
                name: field.name().clone(),
                column_type: described.column_type(),
                form: described.clone(),
                declared,
                source_type: None,
                role: match earlier.map(|it| it.role) {
                    Some(Role::Made | Role::Filled) => Role::Filled,
                    Some(Role::Extra) | None => Role::Extra,
                },
            },
        };
        Ok(Self {
            is_open: valid.is_none() && described == Form::Number,
            noted,
            described,
            respells: field.metadata().contains_key(metadata::RESPELLS),
            is_generated: field.metadata().contains_key(metadata::GENERATED),
        })
    }
}

impl NotedColumn {
    pub(crate) fn column(&self) -> Column {
        Column::new(&self.name, self.column_type.clone())
    }
}

pub(crate) fn declared(field: &Field) -> String {
    let own_words = field.metadata().get(metadata::DECLARED).cloned();
    own_words.unwrap_or_else(|| ColumnType::of(field.data_type()).to_string())
}

pub(crate) fn passes_nothing(filter: &Filter) -> bool {
    matches!(filter, Filter::Any(members) if members.is_empty())
}

/// A query that gives fetched `rows` their own types, with `more` after those columns.
pub(crate) fn restored(columns: &[&NotedColumn], more: &str, rows: &str) -> String {
    let restore = |it: &&NotedColumn| it.form.restore(&name(&it.name), &it.column_type);
    let values: Vec<_> = columns.iter().map(restore).collect();
    format!("SELECT {}{more} FROM {rows}", values.join(", "))
}
