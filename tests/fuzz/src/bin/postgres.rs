//! No bytes from a server make the decoder of binary rows panic. The first two choose the types.

#![no_main]
#![allow(dead_code)]

#[path = "../../../../plugins/postgres/src/decode.rs"]
mod decode;
#[path = "../../../../plugins/postgres/src/numeric.rs"]
mod numeric;

use std::sync::Arc;

use loadline_sdk::arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit};

const TYPES: [DataType; 16] = [
    DataType::Boolean,
    DataType::Int16,
    DataType::Int32,
    DataType::Int64,
    DataType::UInt32,
    DataType::Float32,
    DataType::Float64,
    DataType::Decimal128(12, 2),
    DataType::Decimal128(38, 38),
    DataType::Utf8,
    DataType::Binary,
    DataType::FixedSizeBinary(16),
    DataType::Date32,
    DataType::Time64(TimeUnit::Microsecond),
    DataType::Timestamp(TimeUnit::Microsecond, None),
    DataType::Interval(IntervalUnit::MonthDayNano),
];

fn field(choice: &u8) -> Field {
    let plain = TYPES[usize::from(choice % 16)].clone();
    Field::new("c", if choice & 16 == 0 { plain } else { DataType::new_list(plain, true) }, true)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choices, row)) = input.split_first_chunk::<2>() else { return };
    let schema = Schema::new(choices.iter().map(field).collect::<Vec<_>>());
    let mut decoder = decode::RowDecoder::new(Arc::new(schema)).unwrap();
    if decoder.push(&[decode::HEADER, b"\0\x02", row].concat()).is_ok()
        && let Ok(batch) = decoder.take_batch()
    {
        assert_eq!(batch.num_rows(), 1);
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
});
