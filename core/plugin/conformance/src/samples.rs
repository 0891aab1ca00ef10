//! Rows for the checks to write.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::IntervalMonthDayNanoType;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, FixedSizeBinaryArray,
    Float32Array, Float64Array, Int16Array, Int32Array, Int64Array, IntervalMonthDayNanoArray,
    RecordBatch, StringArray, StructArray, Time64MicrosecondArray, TimestampMicrosecondArray,
    builder::{ListBuilder, MapBuilder, StringBuilder},
};
use arrow_schema::{Field, Schema};
use loadline_model::destination::{Kind, metadata};
use loadline_model::{NUMBERS_AS_TEXT, Result};

use crate::reading::Row;

/// Rows of two texts, `id` and `v`, which every destination holds.
pub(crate) fn numbered(ids: Range<i64>, value: &str) -> Result<RecordBatch> {
    texts(&[
        ("id", ids.clone().map(|id| format!("k{id}")).collect()),
        ("v", ids.map(|_| value.to_owned()).collect()),
    ])
}

pub(crate) fn texts(columns: &[(&str, Vec<String>)]) -> Result<RecordBatch> {
    let column = |(name, values): &(&str, Vec<String>)| {
        (name.to_string(), Arc::new(StringArray::from(values.clone())) as ArrayRef, true)
    };
    Ok(RecordBatch::try_from_iter_with_nullable(columns.iter().map(column))?)
}

/// The rows as text, sorted.
pub(crate) fn lines(batches: &[RecordBatch]) -> Result<Vec<String>> {
    let rows = batches.iter().map(Row::all_of).collect::<Result<Vec<_>>>()?;
    let mut lines: Vec<_> = rows.into_iter().flatten().map(|row| row.text).collect();
    lines.sort();
    Ok(lines)
}

/// Columns named `v` with the awkward values of a kind, or with `None` of text.
pub(crate) fn of_kind(kind: Option<Kind>) -> Result<Vec<RecordBatch>> {
    let text = |values: &[&str]| -> ArrayRef {
        Arc::new(StringArray::from_iter(values.iter().map(Some).chain([None])))
    };
    // These are the years 1 and 9999, and the instant before 1970.
    let moments = [Some(-62_135_596_800_000_000), Some(253_402_300_799_999_999), Some(-1), None];
    let moments = TimestampMicrosecondArray::from_iter(moments);
    let mut label = None;
    let arrays: Vec<ArrayRef> = match kind {
        None => {
            vec![text(&["", " a ", "007", "1e3", "é\u{1F600}", "'\"\\\n\t", &"x".repeat(100_000)])]
        }
        Some(Kind::Nul) => vec![text(&["a\0b"])],
        Some(Kind::Boolean) => {
            vec![Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))]
        }
        Some(Kind::Int16) => {
            vec![Arc::new(Int16Array::from(vec![Some(i16::MIN), Some(i16::MAX), None]))]
        }
        Some(Kind::Int32) => {
            vec![Arc::new(Int32Array::from(vec![Some(i32::MIN), Some(i32::MAX), None]))]
        }
        Some(Kind::Int64) => {
            vec![Arc::new(Int64Array::from(vec![Some(i64::MIN), Some(i64::MAX), None]))]
        }
        Some(Kind::Float) => vec![
            Arc::new(Float32Array::from(vec![0.1, -0.0, f32::NAN, f32::INFINITY, f32::MAX])),
            Arc::new(Float64Array::from(vec![0.1, -0.0, f64::NAN, f64::NEG_INFINITY, 5e-324])),
        ],
        Some(Kind::Decimal) => {
            let units =
                [Some(10i128.pow(38) - 1), Some(1 - 10i128.pow(38)), Some(1), Some(0), None];
            vec![Arc::new(Decimal128Array::from_iter(units).with_precision_and_scale(38, 9)?)]
        }
        Some(Kind::Number) => {
            label = Some((NUMBERS_AS_TEXT, "true"));
            vec![text(&["0", "-0.000000000000000000000000000000000000000001", &"9".repeat(50)])]
        }
        Some(Kind::Binary) => {
            vec![Arc::new(BinaryArray::from_opt_vec(vec![Some(b""), Some(b"\0\xFF"), None]))]
        }
        Some(Kind::Date) => {
            vec![Arc::new(Date32Array::from(vec![Some(-719_162), Some(2_932_896), None]))]
        }
        Some(Kind::Time) => vec![Arc::new(Time64MicrosecondArray::from(vec![0, 86_399_999_999]))],
        Some(Kind::Timestamp) => {
            vec![Arc::new(moments.clone()), Arc::new(moments.with_timezone("UTC"))]
        }
        Some(Kind::Interval) => {
            let spans = [(1, 0, 0), (0, 30, 0), (-1, 1, -1000)];
            let spans = spans.map(|(a, b, c)| IntervalMonthDayNanoType::make_value(a, b, c));
            vec![Arc::new(IntervalMonthDayNanoArray::from(spans.to_vec()))]
        }
        Some(Kind::Uuid) => {
            label = Some(("ARROW:extension:name", "arrow.uuid"));
            vec![Arc::new(FixedSizeBinaryArray::try_from_iter([[0; 16], [255; 16]].into_iter())?)]
        }
        Some(Kind::Json) => {
            label = Some((metadata::JSON, "text"));
            vec![text(&[r#"{"b": 1.50,"a":[ ]}"#, "null"])]
        }
        Some(Kind::List) => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend([Some(vec![Some("a,b"), None, Some("NULL")]), Some(Vec::new()), None]);
            vec![Arc::new(lists.finish())]
        }
        Some(Kind::Nested) => {
            let mut maps =
                MapBuilder::new(None, StringBuilder::new(), ListBuilder::new(StringBuilder::new()));
            for key in ["z", "a"] {
                maps.keys().append_value(key);
                maps.values().append_value([Some(key), None]);
            }
            [true, true, false, false]
                .into_iter()
                .try_for_each(|is_valid| maps.append(is_valid))?;
            let maps: ArrayRef = Arc::new(maps.finish());
            let fields = vec![Field::new("a b", maps.data_type().clone(), true)];
            let is_valid = vec![true, true, true, false];
            vec![Arc::new(StructArray::try_new(fields.into(), vec![maps], Some(is_valid.into()))?)]
        }
        Some(_) => Vec::new(),
    };
    let batch = |array: ArrayRef| {
        let label: HashMap<_, _> =
            label.iter().map(|(key, it)| (key.to_string(), it.to_string())).collect();
        let field = Field::new("v", array.data_type().clone(), true).with_metadata(label);
        Ok(RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![array])?)
    };
    arrays.into_iter().map(batch).collect()
}
