//! Gives a column of a file another type, changing no value.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, IntervalMonthDayNanoArray, ListArray, MapArray, StructArray, make_array,
    new_null_array,
};
use arrow_buffer::IntervalMonthDayNano;
use arrow_cast::cast;
use arrow_schema::{DataType, FieldRef};
use loadline_model::same_name;

/// `None` if any value would change. The fields of a struct are matched by name, and one that the
/// array lacks is NULL.
pub fn cast_exactly(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    match (array.data_type(), to) {
        (from, to) if from == to => Some(array.clone()),
        (DataType::Null, _) => Some(new_null_array(to, array.len())),
        (DataType::FixedSizeBinary(12), DataType::Interval(_)) => {
            let intervals = array.as_fixed_size_binary().iter().map(|bytes| bytes.map(interval));
            Some(Arc::new(intervals.collect::<IntervalMonthDayNanoArray>()))
        }
        // Both count from the epoch in UTC, so only the label changes.
        (DataType::Timestamp(unit, zone), DataType::Timestamp(_, new_zone)) if zone != new_zone => {
            let relabelled = array
                .to_data()
                .into_builder()
                .data_type(DataType::Timestamp(*unit, new_zone.clone()))
                .build()
                .ok()?;
            cast_exactly(&make_array(relabelled), to)
        }
        (DataType::List(_), DataType::List(member)) => {
            let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
            let values = cast_exactly(&values, member.data_type())?;
            Some(Arc::new(ListArray::try_new(member.clone(), offsets, values, nulls).ok()?))
        }
        (DataType::Map(..), DataType::Map(entry, sorted)) => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let DataType::Struct(fields) = entry.data_type() else { return None };
            let pairs = entries.columns().iter().zip(fields);
            let columns =
                pairs.map(|(own, to)| cast_exactly(own, to.data_type())).collect::<Option<_>>()?;
            let entries = StructArray::try_new(fields.clone(), columns, None).ok()?;
            Some(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *sorted).ok()?))
        }
        (DataType::Struct(own), DataType::Struct(fields)) => {
            let by_name =
                |to: &FieldRef| match own.iter().position(|it| same_name(it.name(), to.name())) {
                    Some(index) => cast_exactly(array.as_struct().column(index), to.data_type()),
                    None => Some(new_null_array(to.data_type(), array.len())),
                };
            let columns = fields.iter().map(by_name).collect::<Option<_>>()?;
            Some(Arc::new(
                StructArray::try_new(fields.clone(), columns, array.nulls().cloned()).ok()?,
            ))
        }
        (from, to) => {
            let converted = cast(array, to).ok()?;
            let is_whole = cast(&converted, from).is_ok_and(|back| back.as_ref() == array.as_ref());
            is_whole.then_some(converted)
        }
    }
}

/// Reads an interval as Parquet stores it.
fn interval(bytes: &[u8]) -> IntervalMonthDayNano {
    let (words, _) = bytes.as_chunks::<4>();
    let [months, days, millis] = [0, 1, 2].map(|index| u32::from_le_bytes(words[index]));
    IntervalMonthDayNano::new(months as i32, days as i32, i64::from(millis) * 1_000_000)
}
