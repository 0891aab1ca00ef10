//! Gives a file's column the scan's type, changing no value.

use std::sync::Arc;

use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::arrow_array::{ArrayRef, IntervalMonthDayNanoArray, make_array, new_null_array};
use loadline_sdk::arrow_buffer::IntervalMonthDayNano;
use loadline_sdk::arrow_cast::cast;
use loadline_sdk::arrow_schema::DataType;

/// `None` if any value would change.
pub(crate) fn exactly(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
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
            exactly(&make_array(relabelled), to)
        }
        (from, to) => {
            let converted = cast(array, to).ok()?;
            let is_whole = from.is_nested() && from.equals_datatype(to)
                || cast(&converted, from).is_ok_and(|back| back.as_ref() == array.as_ref());
            is_whole.then_some(converted)
        }
    }
}

fn interval(bytes: &[u8]) -> IntervalMonthDayNano {
    let (words, _) = bytes.as_chunks::<4>();
    let [months, days, millis] = [0, 1, 2].map(|index| u32::from_le_bytes(words[index]));
    IntervalMonthDayNano::new(months as i32, days as i32, i64::from(millis) * 1_000_000)
}
