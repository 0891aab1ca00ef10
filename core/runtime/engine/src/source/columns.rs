//! Checks a source's columns against what a load asks of them.

use std::collections::HashMap;

use arrow_schema::Schema;
use loadline_model::{Column, ColumnType, Error, Result, ScanPlan, same_name};
use loadline_plan::{Load, Shape, SourceSpec};

use super::restart::{Restart, Stop};

const RESERVED_PREFIX: &str = "_loadline_";

/// The columns that a scan delivers.
#[derive(Debug, Default)]
pub(crate) struct SourceColumns {
    /// Those that the column rules leave.
    pub(crate) all: Vec<Column>,
    pub(crate) cursor: Vec<Column>,
    /// The source's own, before the rules. One that it has left unread has no type.
    pub(crate) given: Vec<Column>,
}

impl SourceColumns {
    pub(crate) fn check(load: &Load, plan: &ScanPlan, given: &Schema) -> Result<Self> {
        let SourceSpec { settings, origin, .. } = &load.source;
        let [mut all, mut given] = [&plan.schema, given]
            .map(|schema| Vec::from_iter(schema.fields().iter().map(|field| Column::of(field))));
        given.extend(plan.left_out.iter().map(|name| Column::new(name, ColumnType::Null)));
        if let Some(label) = &settings.source_column {
            if Column::find(&all, label).is_some() {
                let error =
                    Error::configuration(format!("the source has a column `{label}` of its own"));
                return Err(error
                    .at(origin.of("source_column"))
                    .hint("give `source_column` another name"));
            }
            all.push(Column::new(label, ColumnType::Text));
        }
        require_usable_names(&all)?;

        let find = |role: &str, parameter: &str, name: &String| {
            Column::find(&all, name)
                .cloned()
                .ok_or_else(|| missing(load, role, name, &all).at(origin.of(parameter)))
        };
        // Shaping may yet make the key's columns.
        for name in load.mode.key().iter().filter(|_| load.shape == Shape::NONE) {
            find("key", "primary_key", name)?;
        }
        for name in settings.history_ignore.iter().filter(|_| load.shape == Shape::NONE) {
            find("`history_ignore`", "history_ignore", name)?;
        }
        let cursor = settings.cursor.iter().map(|name| {
            find(
                "cursor",
                if settings.watermark.is_some() { "watermark" } else { "cursor_field" },
                name,
            )
        });
        let cursor: Vec<_> = cursor.collect::<Result<_>>()?;
        if let Some(Column { name, column_type }) =
            cursor.iter().find(|column| matches!(column.column_type, ColumnType::Other(_)))
        {
            return Err(Error::configuration(format!(
                "`{name}` is a {column_type}, which cannot be a cursor"
            ))
            .at(origin.of("cursor_field"))
            .hint("use a timestamp, a date, a number or text"));
        }
        let columns = Self { all, cursor, given };
        if let Some((lookback, first)) =
            settings.lookback.zip(columns.typed_cursor().and_then(<[_]>::first))
        {
            lookback.check(first).map_err(|error| error.at(origin.of("lookback")))?;
        }
        Ok(columns)
    }

    /// The cursor, unless a member has held only NULLs and so has no type to compare by.
    pub(crate) fn typed_cursor(&self) -> Option<&[Column]> {
        self.cursor
            .iter()
            .all(|column| column.column_type != ColumnType::Null)
            .then_some(&self.cursor)
    }

    /// Restarts the load if a `later` scan has other types, since the hash of a value follows its type.
    pub(crate) fn require_types(&self, later: &[Column]) -> Result<(), Stop> {
        let Some(other) = later.iter().find(|column| !self.given.contains(column)) else {
            return Ok(());
        };
        let reason = format!("`{}` has changed its type during the first load", other.name);
        Err(Restart::Misfit { columns: later.to_vec(), reason }.into())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.all.iter().map(|column| &column.name)
    }
}

/// The error for a change that `schema_change: fail` forbids.
pub fn schema_changed(change: &str) -> Error {
    Error::data(format!("{change}, and `schema_change` is `fail`"))
        .hint("set `schema_change` to `evolve`, or rebuild the table with --full-refresh")
}

fn require_usable_names(columns: &[Column]) -> Result<()> {
    let mut seen = HashMap::new();
    for Column { name, .. } in columns {
        let lower = name.to_ascii_lowercase();
        let fault = if name.is_empty() || name.contains('\0') || lower.starts_with(RESERVED_PREFIX)
        {
            format!("a column cannot be named `{}`", name.escape_default())
        } else if let Some(earlier) = seen.insert(lower, name) {
            format!(
                "the columns `{earlier}` and `{name}` clash, since a table's names must differ in \
                 more than case"
            )
        } else {
            continue;
        };
        return Err(Error::data(fault).hint("give it another name with `rename`, or `exclude` it"));
    }
    Ok(())
}

fn missing(load: &Load, role: &str, name: &str, columns: &[Column]) -> Error {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let is_list = name.contains(',')
        && name.split(',').all(|part| names.iter().any(|it| same_name(it, part.trim())));
    let hint = match is_list {
        true => r#"write several columns as a list, like ["a", "b"]"#.to_owned(),
        false => format!("its columns are: {}", names.join(", ")),
    };
    Error::configuration(format!(
        "the source `{}` has no column `{name}` to be its {role}",
        load.source.name
    ))
    .hint(hint)
}
