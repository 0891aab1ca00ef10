//! One value of a query's result, as text and as JSON. No digit of a number is lost.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, StringArray};
use arrow_cast::display::{
    ArrayFormatter, ArrayFormatterFactory, DisplayIndex, FormatOptions, FormatResult,
};
use loadline_api::arrow_schema::{ArrowError, DataType, Field};
use loadline_api::model::{Json, Result};

use super::times;

pub(super) const NULL: &str = "NULL";
const FORMAT: FormatOptions<'static> = FormatOptions::new()
    .with_null(NULL)
    .with_formatter_factory(Some(&Members))
    .with_timestamp_format(Some("%F %T%.f"))
    .with_timestamp_tz_format(Some("%F %T%.f%:z"));

/// The values of one column.
pub(super) struct Cells<'a> {
    array: &'a dyn Array,
    /// A union, or an array of the type NULL, does not mark its own NULLs.
    is_valid: Option<BooleanArray>,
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
        let formatter = match times::formatter(array, &FORMAT)? {
            Some(formatter) => formatter,
            None => ArrayFormatter::try_new(array, &FORMAT)?,
        };
        let is_valid = array.logical_nulls().map(|nulls| nulls.into_inner().into());
        Ok(Self { array, is_valid, formatter, children })
    }

    fn is_null(&self, row: usize) -> bool {
        self.is_valid.as_ref().is_some_and(|is_valid| !is_valid.value(row))
    }

    pub(super) fn text(&self, row: usize) -> Option<String> {
        (!self.is_null(row)).then(|| self.formatter.value(row).to_string())
    }

    pub(super) fn json(&self, row: usize) -> String {
        match self.array.data_type() {
            _ if self.is_null(row) => "null".to_owned(),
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

/// Formats the members of lists, structs, maps and unions.
#[derive(Debug)]
struct Members;

impl ArrayFormatterFactory for Members {
    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        options: &FormatOptions<'a>,
        _: Option<&'a Field>,
    ) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
        match array.as_string_opt() {
            Some(texts) => Ok(Some(ArrayFormatter::new(Box::new(TextMembers(texts)), true))),
            None => times::formatter(array, options),
        }
    }
}

/// Quotes a text that would look like NULL, or like no member at all.
struct TextMembers<'a>(&'a StringArray);

impl DisplayIndex for TextMembers<'_> {
    fn write(&self, row: usize, out: &mut dyn Write) -> FormatResult {
        Ok(match self.0.value(row) {
            _ if self.0.is_null(row) => out.write_str(NULL),
            text @ ("" | NULL) => write!(out, "'{text}'"),
            text => out.write_str(text),
        }?)
    }
}

/// An object of names and their values' JSON.
pub(super) fn object<'a>(members: impl Iterator<Item = (&'a String, String)>) -> String {
    let members: Vec<_> =
        members.map(|(name, value)| format!("{}: {value}", Json::from(name.as_str()))).collect();
    format!("{{{}}}", members.join(", "))
}
