//! Rows of a log file, in the form in which the kernel looks at them.

use std::ops::Range;

use delta_kernel::engine_data::{ListItem, MapItem, StringArrayAccessor};
use delta_kernel::expressions::{ArrayData, ColumnName};
use delta_kernel::schema::SchemaRef;
use delta_kernel::{EngineData, GetData, KernelError, KernelResult, RowVisitor};
use loadline_sdk::Json;

/// Each is one action.
pub(super) struct Rows(pub(super) Vec<Json>);

impl Rows {
    fn cells(&self, column: &ColumnName) -> impl Iterator<Item = &Json> {
        self.0.iter().map(|row| column.path().iter().fold(row, |outer, name| &outer[name]))
    }
}

impl EngineData for Rows {
    fn visit_rows(&self, names: &[ColumnName], visitor: &mut dyn RowVisitor) -> KernelResult<()> {
        let columns: Vec<_> = names.iter().map(|name| Column::of(self.cells(name))).collect();
        let getters: Vec<_> = columns.iter().map(|it| it as &dyn GetData<'_>).collect();
        visitor.visit(self.0.len(), &getters)
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn has_field(&self, name: &ColumnName) -> bool {
        self.cells(name).any(|cell| !cell.is_null())
    }

    fn append_columns(&self, _: SchemaRef, _: Vec<ArrayData>) -> KernelResult<Box<dyn EngineData>> {
        Err(only_for_reading())
    }

    fn apply_selection_vector(self: Box<Self>, _: Vec<bool>) -> KernelResult<Box<dyn EngineData>> {
        Err(only_for_reading())
    }
}

/// The kernel's traits also cover its scans and commits, which are not used.
pub(super) fn only_for_reading() -> KernelError {
    KernelError::unsupported("this engine only reads a table's log")
}

/// The kernel takes the members of all a column's lists and maps from one array.
#[derive(Default)]
struct Column<'a> {
    cells: Vec<(&'a Json, Range<usize>)>,
    keys: Members<'a>,
    values: Members<'a>,
}

#[derive(Default)]
struct Members<'a>(Vec<Option<&'a str>>);

impl<'a> Column<'a> {
    fn of(cells: impl Iterator<Item = &'a Json>) -> Self {
        let mut column = Self::default();
        for cell in cells {
            let start = column.values.0.len();
            let listed = cell.as_array().into_iter().flatten().map(|value| (None, value));
            let entries = cell.as_object().into_iter().flatten();
            for (key, value) in listed.chain(entries.map(|(key, it)| (Some(key.as_str()), it))) {
                column.keys.0.push(key);
                column.values.0.push(value.as_str());
            }
            column.cells.push((cell, start..column.values.0.len()));
        }
        column
    }

    fn get<T>(
        &self,
        row: usize,
        name: &str,
        read: impl FnOnce(&'a Json, Range<usize>) -> Option<T>,
    ) -> KernelResult<Option<T>> {
        match &self.cells[row] {
            (Json::Null, _) => Ok(None),
            (cell, members) => read(cell, members.clone())
                .map(Some)
                .ok_or_else(|| KernelError::unexpected_column_type(name)),
        }
    }
}

impl<'a, 'rows: 'a> GetData<'a> for Column<'rows> {
    fn get_bool(&'a self, row: usize, name: &str) -> KernelResult<Option<bool>> {
        self.get(row, name, |cell, _| cell.as_bool())
    }

    fn get_int(&'a self, row: usize, name: &str) -> KernelResult<Option<i32>> {
        self.get(row, name, |cell, _| cell.as_i64()?.try_into().ok())
    }

    fn get_long(&'a self, row: usize, name: &str) -> KernelResult<Option<i64>> {
        self.get(row, name, |cell, _| cell.as_i64())
    }

    fn get_str(&'a self, row: usize, name: &str) -> KernelResult<Option<&'a str>> {
        self.get(row, name, |cell, _| cell.as_str())
    }

    fn get_list(&'a self, row: usize, name: &str) -> KernelResult<Option<ListItem<'a>>> {
        self.get(row, name, |cell, members| {
            cell.is_array().then(|| ListItem::new(&self.values, members))
        })
    }

    fn get_map(&'a self, row: usize, name: &str) -> KernelResult<Option<MapItem<'a>>> {
        self.get(row, name, |cell, members| {
            cell.is_object().then(|| MapItem::new(&self.keys, &self.values, members))
        })
    }
}

impl StringArrayAccessor for Members<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn value(&self, index: usize) -> &str {
        self.0[index].unwrap_or_default()
    }

    fn is_valid(&self, index: usize) -> bool {
        self.0[index].is_some()
    }
}
