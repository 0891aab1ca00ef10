//! Decides the form and the type of each column that a write sends, and notes them on the table.

use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};
use loadline_model::destination::metadata;
use loadline_model::{Column, ColumnType, Error, Result, TableName, same_name};
use loadline_sql::name;

use crate::form::Form;
use crate::link::Link;
use crate::note::{Note, NotedColumn, Role};
use crate::stored::{StoredTable, declared};

/// The columns that a load has staged.
#[derive(Default)]
pub struct Incoming<'a> {
    /// With the types that they are to have.
    pub columns: &'a [Column],
    /// The source's own fields, for those columns that still have its type and values.
    pub fields: Vec<&'a Field>,
    /// The columns that rows are looked up by.
    pub key: &'a [String],
    /// The columns that are to divide the table. With none, it stays as it is divided.
    pub partition: &'a [String],
    /// The destination's stage, if new rows have gone there and not to the workbench.
    pub stage: Option<String>,
    /// Whether a later load will know the rows by their values alone.
    pub is_verbatim: bool,
    /// Whether the stored rows are all this source's.
    pub owns_stored_rows: bool,
    /// Whether every stored row gets new values in the columns, so that their earlier types are void.
    pub redefines: bool,
}

impl Incoming<'_> {
    pub(crate) fn source_type(&self, column: &str) -> Option<&String> {
        let field = self.fields.iter().find(|field| same_name(field.name(), column))?;
        field.metadata().get(metadata::SOURCE_TYPE)
    }
}

/// The columns of a write.
pub(crate) struct Layout {
    pub(crate) columns: Vec<NotedColumn>,
    /// Those whose type the destination must change.
    pub(crate) retyped: Vec<String>,
    /// Those whose values have come from a column of their source type, and so are known to fit it.
    labelled: Vec<String>,
}

/// The rows whose values the forms must hold.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    /// Their local table. Rows that go straight to the destination have none, and each best form.
    pub(crate) table: Option<&'a str>,
    /// Whether the stored rows stay beside them.
    pub(crate) joins: bool,
}

impl Layout {
    pub(crate) fn choose(
        link: &Link,
        stored: Option<&StoredTable<'_>>,
        incoming: &Incoming<'_>,
        values: Values<'_>,
    ) -> Result<Self> {
        let mut layout = Self { columns: Vec::new(), retyped: Vec::new(), labelled: Vec::new() };
        for column in incoming.columns {
            let earlier = stored.and_then(|table| table.column(&column.name)).map(|it| &it.noted);
            let made = earlier.filter(|it| it.role == Role::Made);
            let staying = made.filter(|it| values.joins && it.column_type == column.column_type);
            let source_type = incoming.source_type(&column.name);
            let next = NotedColumn {
                name: earlier.map_or(&column.name, |it| &it.name).clone(),
                column_type: column.column_type.clone(),
                form: choose_form(link, values.table, column, staying.map(|it| &it.form))?,
                declared: String::new(),
                source_type: match (staying.map(|it| it.source_type.as_ref()), source_type) {
                    (None, given) => given,
                    // Two sources that differ get the plain type, which holds the values of both.
                    (Some(Some(old)), Some(new)) if old != new => {
                        Some(new).filter(|_| incoming.owns_stored_rows)
                    }
                    (Some(old), _) => old,
                }
                .cloned(),
                role: if earlier.is_some() && made.is_none() { Role::Filled } else { Role::Made },
            };
            // As text, `0.0` must become `0.00` when its column gains a decimal place.
            let is_respelled = |it: &NotedColumn| {
                it.column_type != next.column_type && next.form.column_type() == ColumnType::Text
            };
            let is_retyped =
                |it: &NotedColumn| it.form != next.form || it.source_type != next.source_type;
            if made.is_some_and(|it| {
                is_retyped(it) || (is_respelled(it) && it.column_type != ColumnType::Null)
            }) {
                layout.retyped.push(next.name.clone());
            }
            if source_type == next.source_type.as_ref() {
                layout.labelled.push(next.name.clone());
            }
            layout.columns.push(next);
        }
        Ok(layout)
    }

    /// The schema in which some of its columns are sent, after any `first` field.
    pub(crate) fn schema<'a>(
        &self,
        first: Option<Field>,
        columns: impl IntoIterator<Item = &'a NotedColumn>,
    ) -> SchemaRef {
        let field = |column: &NotedColumn| {
            let mut field = column.form.field(&column.name);
            let label = column.source_type.clone().filter(|_| self.labelled.contains(&column.name));
            field.metadata_mut().extend(label.map(|it| (metadata::SOURCE_TYPE.to_owned(), it)));
            field
        };
        Arc::new(Schema::new(Vec::from_iter(
            first.into_iter().chain(columns.into_iter().map(field)),
        )))
    }

    /// Keeps a note of the table as it is after the writes. Says whether it has rows.
    pub(crate) fn annotate(
        &self,
        link: &Link,
        table: &TableName,
        mut note: Note,
        key: &[String],
    ) -> Result<bool> {
        let found = link.tell(|it| it.describe(table))?;
        let found = found.ok_or_else(|| Error::internal(format!("`{table}` was not written")))?;
        for column in &self.columns {
            match note.columns.iter_mut().find(|it| same_name(&it.name, &column.name)) {
                Some(earlier) => earlier.clone_from(column),
                None => note.columns.push(column.clone()),
            }
        }
        note.columns.retain_mut(|column| {
            let field = found.schema.fields().iter().find(|it| same_name(it.name(), &column.name));
            field.map(|field| column.declared = declared(field)).is_some()
        });
        let text = note.to_json()?;
        if found.note.as_ref() != Some(&text) || !(key.is_empty() || table.is_reserved()) {
            link.tell(|it| it.annotate(table, &text, key))?;
        }
        Ok(found.has_rows)
    }
}

/// The form that the column has had if that holds the values, and else the best that does.
fn choose_form(
    link: &Link,
    table: Option<&str>,
    column: &Column,
    earlier: Option<&Form>,
) -> Result<Form> {
    let candidates = Form::candidates(&column.column_type, &link.held);
    let later = candidates.into_iter().skip_while(|form| earlier.is_some_and(|it| it != form));
    for form in earlier.cloned().into_iter().chain(later.skip(earlier.iter().len())) {
        let Some((table, loses)) = table.zip(form.loses(&name(&column.name), &column.column_type))
        else {
            return Ok(form);
        };
        if !link.exists_anywhere(&format!("SELECT 1 FROM {table} WHERE {loses}"))? {
            return Ok(form);
        }
    }
    Err(Error::data(format!(
        "the destination cannot hold every value of the column `{}`, a {}",
        column.name, column.column_type
    ))
    .hint("cast it to another type"))
}

/// The select list that gives these columns in their forms.
pub(crate) fn select_list<'a>(columns: impl IntoIterator<Item = &'a NotedColumn>) -> String {
    let value = |it: &NotedColumn| it.form.outgoing(&name(&it.name), &it.column_type);
    columns.into_iter().map(value).collect::<Vec<_>>().join(", ")
}
