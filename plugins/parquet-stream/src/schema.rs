//! One schema for files whose columns drift.

use loadline_sdk::arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit};
use loadline_sdk::{Column, ColumnType, Error, Place, Precision, Result, ScanRequest, same_name};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;

use crate::footer::{INTERVAL, holds_variant};
use crate::options::Options;
use crate::widen::{unite, wider};

/// The columns of the files so far, matched by name.
#[derive(Default)]
pub(crate) struct Union(Vec<Field>);

impl Union {
    pub(crate) fn add(
        &mut self,
        path: &str,
        footer: &ArrowReaderMetadata,
        options: &Options,
        request: &ScanRequest,
    ) -> Result<()> {
        let file = footer.schema();
        let blame = |message: String| Error::data(message).at(Place::file(path));
        for (index, field) in file
            .fields()
            .iter()
            .enumerate()
            .filter(|(_, field)| options.files.wants(field.name(), request))
        {
            let (name, mut own) = (field.name(), loaded_as(field, request));
            if let Some(twin) =
                file.fields()[..index].iter().find(|earlier| same_name(earlier.name(), name))
            {
                return Err(blame(format!(
                    "the columns `{}` and `{name}` have the same name",
                    twin.name()
                )));
            }
            // A stream that has stored a variant's encoded parts as a struct goes on doing so.
            if holds_variant(&footer.parquet_schema().root_schema().get_fields()[index])
                && !Column::find(&request.known_columns, name)
                    .is_some_and(|known| known.column_type.to_string().contains("metadata BLOB"))
            {
                return Err(blame(format!(
                    "the column `{name}` holds a VARIANT, which cannot be read"
                ))
                .hint("leave it out with `select`, or write it as JSON"));
            }
            let own_type = ColumnType::of(own.data_type());
            if let Some(Column { column_type: declared, .. }) =
                Column::find(&options.declared, name)
            {
                let is_akin = own_type == ColumnType::Null
                    || wider(&own_type, declared).is_some()
                    || (own_type.is_temporal() && declared.is_temporal());
                let data_type = declared.arrow().filter(|_| is_akin);
                own = Field::new(
                    name,
                    data_type.ok_or_else(|| {
                        blame(format!(
                            "the column `{name}` is {own_type}, but is declared as {declared}"
                        ))
                    })?,
                    true,
                );
            }
            match self.0.iter_mut().find(|known| same_name(known.name(), name)) {
                None => self.0.push(own),
                Some(known) => {
                    *known = unite(known, &own).ok_or_else(|| {
                        let earlier = ColumnType::of(known.data_type());
                        blame(format!(
                        "the column `{name}` is {own_type} here, but {earlier} in an earlier file"
                    ))
                    .hint("leave it out with `columns`")
                    })?
                }
            }
        }
        Ok(())
    }

    /// Adds the columns from the files' paths, and those that were asked for and no file has.
    pub(crate) fn finish<'a>(
        mut self,
        ids: impl Iterator<Item = &'a str>,
        options: &Options,
        request: &ScanRequest,
    ) -> Result<Schema> {
        let own: Vec<_> = self.0.iter().map(|field| field.name().as_str()).collect();
        let mut others = options.files.path_columns(ids, &own, &request.known_columns)?;
        for name in options.files.selected().iter().filter(|name| {
            options.files.wants(name, request) && !own.iter().any(|own| same_name(own, name))
        }) {
            let is_known = Column::find(&options.declared, name)
                .or(Column::find(&request.known_columns, name))
                .is_some()
                || options.files.is_required(name);
            match Column::find(&others, name) {
                Some(_) => {}
                None if is_known => others.push(Column::new(name, ColumnType::Null)),
                None => {
                    return Err(Error::data(format!(
                        "`columns` names `{name}`, which no file has"
                    )));
                }
            }
        }
        let field = |column: &Column| {
            Field::new(
                &column.name,
                Column::find(&options.declared, &column.name)
                    .unwrap_or(column)
                    .column_type
                    .arrow()
                    .unwrap_or(DataType::Utf8),
                true,
            )
        };
        self.0.extend(others.iter().map(field));
        let place = |field: &Field| {
            options
                .files
                .selected()
                .iter()
                .position(|name| same_name(name, field.name()))
                .unwrap_or(usize::MAX)
        };
        self.0.sort_by_key(place);
        Ok(Schema::new(self.0))
    }
}

/// Instants in nanoseconds are tried in microseconds first, since only those keep their zone in DuckDB.
fn loaded_as(field: &Field, request: &ScanRequest) -> Field {
    let needs_nanos = Column::find(&request.known_columns, field.name())
        .is_some_and(|known| known.column_type == ColumnType::Instant(Precision::Nanos));
    let data_type = match ColumnType::of(field.data_type()) {
        _ if field.metadata().contains_key(INTERVAL) => {
            Some(DataType::Interval(IntervalUnit::MonthDayNano))
        }
        ColumnType::Instant(_) if !needs_nanos => ColumnType::INSTANT.arrow(),
        plain => plain.arrow(),
    };
    field
        .clone()
        .with_nullable(true)
        .with_data_type(data_type.unwrap_or_else(|| field.data_type().clone()))
}

pub(crate) fn is_zoned_nanos(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, Some(_)))
}
