//! Answers a read from the stored rows that a share was dealt.
//!
//! The driver gathers only the rows that it expects the write to ask for. Each read is checked
//! against that scope, so a wrong expectation costs a second try, and never a row.

use std::collections::HashSet;

use arrow_array::{Array, BooleanArray, RecordBatch};
use arrow_row::{RowConverter, SortField};
use arrow_schema::SchemaRef;
use arrow_select::filter::filter_record_batch;
use loadline_bridge::conform;
use loadline_model::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
use loadline_model::destination::Read;
use loadline_model::{Error, Filter, Result, Value, same_name};

/// Whether every row that is asked for is certain to pass `scope`.
pub(super) fn is_within(read: &Read, scope: &Filter) -> bool {
    let has_keys_within = |keys: &RecordBatch| {
        let columns = scope.columns();
        let column = columns.first().and_then(|name| Some((name, place_of(keys, name)?)));
        column.is_some_and(|(name, place)| {
            let is_within = |key| implies(&Filter::compare(name, Equal, key), scope);
            (0..keys.num_rows())
                .all(|row| Value::at(keys.column(place), row).is_some_and(is_within))
        })
    };
    implies(&read.filter, scope) || read.keys.as_ref().is_some_and(has_keys_within)
}

/// Whether every row that passes `filter` passes `scope`. Where that is hard to tell, it says no.
fn implies(filter: &Filter, scope: &Filter) -> bool {
    match (filter, scope) {
        (Filter::Any(members), _) => members.iter().all(|member| implies(member, scope)),
        (_, Filter::All(members)) => members.iter().all(|member| implies(filter, member)),
        (Filter::All(members), _) if members.iter().any(|member| implies(member, scope)) => true,
        (_, Filter::Any(members)) => members.iter().any(|member| implies(filter, member)),
        (Filter::IsNull(own), Filter::IsNull(column)) => same_name(own, column),
        (
            Filter::Compare { column: own, comparison: own_comparison, value: own_value },
            Filter::Compare { column, comparison, value },
        ) if same_name(own, column) => match (own_comparison, comparison) {
            (Equal | Greater | GreaterOrEqual, GreaterOrEqual) => own_value >= value,
            (Equal | Less | LessOrEqual, LessOrEqual) => own_value <= value,
            _ => false,
        },
        _ => false,
    }
}

/// Picks the rows and the columns of a read. A row that was not asked for would only cost time.
pub(super) struct Selection<'a> {
    read: &'a Read,
    keys: Option<Keys>,
}

struct Keys {
    schema: SchemaRef,
    converter: RowConverter,
    wanted: HashSet<Box<[u8]>>,
}

impl<'a> Selection<'a> {
    pub(super) fn of(read: &'a Read) -> Result<Self> {
        Ok(Self { read, keys: read.keys.as_ref().map(Keys::of).transpose()? })
    }

    pub(super) fn apply(&self, stored: &RecordBatch) -> Result<RecordBatch> {
        let mut chosen = match &self.keys {
            Some(keys) => keys.find(stored)?,
            None => vec![true; stored.num_rows()],
        };
        let tested = self.read.filter.columns();
        let tested = tested.iter().map(|name| Some((name, stored.column(place_of(stored, name)?))));
        let tested: Vec<_> = tested.collect::<Option<_>>().ok_or_else(lacks_column)?;
        for (row, is_chosen) in
            chosen.iter_mut().enumerate().filter(|(_, it)| **it && !tested.is_empty())
        {
            let value = |name: &str| Value::at(tested.iter().find(|it| it.0 == name)?.1, row);
            // A value such as `infinity` is no NULL, though it cannot be compared here.
            let is_odd = |(name, array): &(&String, &_)| {
                Array::is_valid(array, row) && value(name).is_none()
            };
            *is_chosen = self.read.filter.matches(&value) || tested.iter().any(is_odd);
        }
        let wanted = project(stored, &self.read.schema)?;
        Ok(filter_record_batch(&wanted, &BooleanArray::from(chosen))?)
    }
}

impl Keys {
    fn of(keys: &RecordBatch) -> Result<Self> {
        let types = keys.columns().iter().map(|it| SortField::new(it.data_type().clone()));
        let converter = RowConverter::new(types.collect())?;
        let rows = converter.convert_columns(keys.columns())?;
        let wanted = rows.iter().map(|row| row.data().into()).collect();
        Ok(Self { schema: keys.schema(), converter, wanted })
    }

    fn find(&self, stored: &RecordBatch) -> Result<Vec<bool>> {
        let rows = self.converter.convert_columns(project(stored, &self.schema)?.columns())?;
        Ok(rows.iter().map(|row| self.wanted.contains(row.data())).collect())
    }
}

fn project(stored: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let places = schema.fields().iter().map(|field| place_of(stored, field.name()));
    conform(&stored.project(&places.collect::<Option<Vec<_>>>().ok_or_else(lacks_column)?)?, schema)
}

fn place_of(batch: &RecordBatch, column: &str) -> Option<usize> {
    batch.schema_ref().fields().iter().position(|field| same_name(field.name(), column))
}

fn lacks_column() -> Error {
    Error::internal("the gathered rows lack a column")
}

#[cfg(test)]
mod tests {
    use loadline_model::{ColumnType, Comparison};

    use super::*;

    fn term(column: &str, comparison: Comparison, number: &str) -> Filter {
        let integer = ColumnType::Integer { bits: 64, signed: true };
        Filter::compare(column, comparison, Value::parse(number, &integer).unwrap())
    }

    fn between(least: &str, greatest: &str) -> Filter {
        Filter::all([term("id", GreaterOrEqual, least), term("id", LessOrEqual, greatest)])
    }

    #[test]
    fn only_a_read_that_cannot_leave_the_scope_is_within_it() {
        let is_null = |column: &str| Filter::IsNull(column.to_owned());
        let scope = Filter::any([between("10", "20"), is_null("id")]);
        let text = Filter::compare("id", Equal, Value::Text("15".to_owned()));
        for (filter, expected) in [
            (between("10", "20"), true),
            (Filter::any([between("12", "13"), is_null("ID")]), true),
            (Filter::all([term("id", Equal, "20"), term("other", Less, "0")]), true),
            (Filter::any([]), true),
            (between("9", "20"), false),
            (between("10", "21"), false),
            (term("id", GreaterOrEqual, "10"), false),
            (term("other", Equal, "15"), false),
            (Filter::any([is_null("id"), is_null("other")]), false),
            (text, false),
            (Filter::EVERYTHING, false),
        ] {
            assert_eq!(implies(&filter, &scope), expected, "{filter}");
            assert!(implies(&filter, &Filter::EVERYTHING));
        }
    }
}
