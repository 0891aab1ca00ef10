//! A binary row of any bytes gives values or none, and never panics.

#![no_main]

#[allow(dead_code)]
#[path = "../../../../plugins/mysql/src/protocol/rows.rs"]
mod rows;

use libfuzzer_sys::fuzz_target;
use mysql_common::constants::ColumnFlags;
use mysql_common::packets::Column;

// The input begins with a type and flags for each of four columns.
fuzz_target!(|input: &[u8]| {
    let Some((types, packet)) = input.split_at_checked(8) else { return };
    let column = |pair: &[u8]| {
        let flags = ColumnFlags::from_bits_truncate(pair[1].into());
        Some(Column::new(pair[0].try_into().ok()?).with_flags(flags))
    };
    let columns: Vec<_> = types.chunks(2).filter_map(column).collect();
    let Some(mut row) = rows::Row::new(packet, columns.len()) else { return };
    for value in columns.iter().map_while(|column| row.next(column)) {
        if let rows::Value::Bytes(bytes) = value {
            assert!(bytes.len() < packet.len());
        }
    }
});
