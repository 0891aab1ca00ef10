//! A CSV file gives the same rows, or is refused, whether it is read whole or in splits.
//! The first byte sets their size.

#![no_main]

use loadline_sdk::serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&split_size, text)) = input.split_first() else { return };
    loadline_fuzz::read_both_ways(&loadline_csv::Csv, &json!({}), text, split_size);
});
