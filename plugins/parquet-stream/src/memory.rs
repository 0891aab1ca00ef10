//! Bounds the memory that decoding takes: wide rows come in smaller batches, and huge ones are refused.

use std::fs::File;

use loadline_sdk::{Error, Place, Result};
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;

use crate::footer::ParquetFile;
use crate::pages;

pub(crate) const DEFAULT_MAX_ROW_MIB: u64 = 256;
/// A whole number of DuckDB's vectors.
const BATCH_ROWS: u64 = 8192;
const BATCH_BYTES: u64 = 32 << 20;

/// How many rows to decode at once, of a row group that has these chunks and `rows` in all.
pub(crate) fn batch_rows(
    file: &ParquetFile,
    on_disk: &File,
    chunks: &[&ColumnChunkMetaData],
    rows: u64,
    max_row_mib: u64,
) -> Result<usize> {
    let rows = rows.max(1);
    let max_row_bytes = max_row_mib.saturating_mul(1 << 20);
    let check = |row_bytes: u64, chunk: &ColumnChunkMetaData| {
        if row_bytes <= max_row_bytes {
            return Ok(());
        }
        Err(too_large(chunk, row_bytes, max_row_mib).at(Place::file(&file.path)))
    };

    // The footer alone shows most rows that are too large, before anything is unpacked.
    let mut total = chunks.iter().map(|chunk| stated_bytes(chunk)).fold(0, u64::saturating_add);
    if let Some(largest) = chunks.iter().max_by_key(|chunk| stated_bytes(chunk)) {
        check(total / rows, largest)?;
    }
    for chunk in chunks {
        if file.decode(|| may_hide_long_values(on_disk, chunk, rows, max_row_bytes))? {
            let measured = file.decode(|| pages::measure(on_disk, chunk, max_row_bytes))?;
            check(measured.largest_row, chunk)?;
            total = total.saturating_add(measured.total.saturating_sub(stated_bytes(chunk)));
        }
    }
    let row_bytes = (total / rows).max(1);
    Ok(1 << (BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS).ilog2())
}

/// The size of a chunk's decoded values, as far as the footer tells it.
fn stated_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    let width = match chunk.column_type() {
        Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().into(),
        Physical::INT64 | Physical::INT96 | Physical::DOUBLE => 8,
        _ => 4,
    };
    let texts = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
    let slots = chunk.num_values().saturating_mul(width);
    chunk.uncompressed_size().max(texts).max(slots).unsigned_abs()
}

/// A huge page may hold one huge value among small ones. A dictionary holds a long value once
/// however often it is used, and not every writer states what that comes to.
fn may_hide_long_values(
    file: &File,
    chunk: &ColumnChunkMetaData,
    rows: u64,
    max_row_bytes: u64,
) -> Result<bool, ParquetError> {
    if chunk.column_type() != Physical::BYTE_ARRAY {
        return Ok(false);
    }
    if chunk.uncompressed_size().unsigned_abs() > max_row_bytes
        && pages::largest_page(file, chunk)? > max_row_bytes
    {
        return Ok(true);
    }
    if chunk.unencoded_byte_array_data_bytes().is_some() {
        return Ok(false);
    }
    let batches = rows.div_ceil(BATCH_ROWS);
    let values_per_batch = chunk.num_values().unsigned_abs() / batches;
    let longest = pages::longest_in_dictionary(file, chunk)?;
    Ok(longest.saturating_mul(values_per_batch) > BATCH_BYTES)
}

fn too_large(chunk: &ColumnChunkMetaData, row_bytes: u64, max_row_mib: u64) -> Error {
    let column = chunk.column_path().parts().first().map_or("", String::as_str);
    Error::data(format!(
        "the column `{column}` makes a row of {} MiB, and `max_row_mib` is {max_row_mib}",
        row_bytes.div_ceil(1 << 20)
    ))
    .hint("leave it out with `select`, or raise `max_row_mib` if memory holds the row four times")
}
