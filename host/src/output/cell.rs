//! One value of a query's result, as text and as JSON. No digit of a number is lost.

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use loadline_api::arrow_schema::{DataType, TimeUnit};
use loadline_api::model::{Json, Result};

const FORMAT: FormatOptions<'static> = FormatOptions::new()
    .with_timestamp_format(Some("%F %T%.f"))
    .with_timestamp_tz_format(Some("%F %T%.f%:z"));

/// The values of one column.
pub(super) struct Cells<'a> {
    array: &'a dyn Array,
    formatter: ArrayFormatter<'a>,
    /// The members of a list, or the fields of a struct.
    children: Vec<Cells<'a>>,
}

impl<'a> Cells<'a> {
    pub(super) fn of(array: &'a ArrayRef) -> Result<Self> {
        let children = match array.data_type() {
            DataType::List(_) => std::slice::from_ref(array.as_list::<i32>().values()),
            DataType::Struct(_) => array.as_struct().columns(),
            _ => &[],
        };
        let children = children.iter().map(Self::of).collect::<Result<_>>()?;
        Ok(Self { array, formatter: ArrayFormatter::try_new(array, &FORMAT)?, children })
    }

    pub(super) fn text(&self, row: usize) -> Option<String> {
        if self.array.is_null(row) || self.array.data_type().is_null() {
            return None;
        }
        Some(
            self.infinity(row).map_or_else(|| self.formatter.value(row).to_string(), str::to_owned),
        )
    }

    /// DuckDB stores these as the greatest number and its negative, which are no dates to Arrow.
    fn infinity(&self, row: usize) -> Option<&'static str> {
        let (value, greatest) = match self.array.data_type() {
            DataType::Date32 => {
                (self.array.as_primitive::<Date32Type>().value(row).into(), i32::MAX.into())
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                (self.array.as_primitive::<TimestampMicrosecondType>().value(row), i64::MAX)
            }
            _ => return None,
        };
        (value.saturating_abs() == greatest).then_some(if value > 0 {
            "infinity"
        } else {
            "-infinity"
        })
    }

    pub(super) fn json(&self, row: usize) -> String {
        match self.array.data_type() {
            _ if self.array.is_null(row) => "null".to_owned(),
            DataType::List(_) => {
                let offsets = self.array.as_list::<i32>().value_offsets();
                let members = (offsets[row]..offsets[row + 1])
                    .map(|member| self.children[0].json(member as usize));
                format!("[{}]", members.collect::<Vec<_>>().join(", "))
            }
            DataType::Struct(fields) => object(
                fields
                    .iter()
                    .map(|field| field.name())
                    .zip(self.children.iter().map(|cells| cells.json(row))),
            ),
            scalar => match self.text(row) {
                Some(text) if *scalar == DataType::Boolean => text,
                // JSON has no NaN and no infinity, so those are quoted.
                Some(text)
                    if scalar.is_numeric()
                        && text.ends_with(|last: char| last.is_ascii_digit()) =>
                {
                    text
                }
                text => Json::from(text).to_string(),
            },
        }
    }
}

/// An object of names and their values' JSON.
pub(super) fn object<'a>(members: impl Iterator<Item = (&'a String, String)>) -> String {
    let members: Vec<_> =
        members.map(|(name, value)| format!("{}: {value}", Json::from(name.as_str()))).collect();
    format!("{{{}}}", members.join(", "))
}
