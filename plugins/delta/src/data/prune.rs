//! Rules out the files, row groups and rows that cannot pass a filter.

use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::{Array, RecordBatch};
use loadline_sdk::{Bounds, Comparison, Filter, Value, same_name};

use crate::schema::TableSchema;

pub(crate) struct Pruner<'a> {
    filter: &'a Filter,
    /// Those of the table's that the filter names.
    pub(crate) columns: Vec<&'a StructField>,
}

fn names(filter: &Filter, name: &str) -> bool {
    match filter {
        Filter::All(members) | Filter::Any(members) => members.iter().any(|it| names(it, name)),
        Filter::Compare { column, .. } | Filter::IsNull(column) => same_name(column, name),
    }
}

/// The one text that a column has in every row that passes, if there is one.
pub(crate) fn required_text<'a>(filter: &'a Filter, name: &str) -> Option<&'a str> {
    match filter {
        Filter::All(members) => members.iter().find_map(|member| required_text(member, name)),
        Filter::Compare { column, comparison: Comparison::Equal, value: Value::Text(text) } => {
            same_name(column, name).then_some(text)
        }
        _ => None,
    }
}

impl<'a> Pruner<'a> {
    pub(crate) fn new(schema: &'a TableSchema, filter: &'a Filter) -> Self {
        Self {
            filter,
            columns: schema.columns.iter().filter(|it| names(filter, it.name())).collect(),
        }
    }

    /// False only if no row within the columns' bounds can pass.
    pub(crate) fn may_match(&self, bounds: &dyn Fn(&StructField) -> Option<Bounds>) -> bool {
        self.may_match_within(&Vec::from_iter(self.columns.iter().map(|column| bounds(column))))
    }

    fn may_match_within(&self, bounds: &[Option<Bounds>]) -> bool {
        self.filter.may_match(&|name| {
            bounds[self.columns.iter().position(|it| same_name(it.name(), name))?].as_ref()
        })
    }

    /// For each row of a batch of its columns, false only if the row does not pass.
    pub(crate) fn test(&self, batch: &RecordBatch) -> Vec<bool> {
        let mut bounds = Vec::new();
        let test = |row| {
            bounds.clear();
            bounds.extend(batch.columns().iter().map(|array| {
                let value = Value::at(array, row).filter(|it| !matches!(it, Value::Float(_)));
                let has_null = array.is_null(row) || array.data_type().is_null();
                Some(Bounds { least: value.clone(), greatest: value, has_null })
            }));
            self.may_match_within(&bounds)
        };
        (0..batch.num_rows()).map(test).collect()
    }
}
