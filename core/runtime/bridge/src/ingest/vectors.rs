//! Copies Arrow arrays into DuckDB's vectors.
//!
//! The `duckdb` crate does it for most types. It takes text and decimals value by value, which
//! costs a tenth of a load, so they are copied here.

#![allow(unsafe_code)]

use std::error::Error;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Decimal128Array, StringArray};
use arrow_schema::DataType;
use loadline_db::duckdb::core::DataChunkHandle;
use loadline_db::duckdb::ffi;
use loadline_db::duckdb::vtab::arrow::write_arrow_array_to_vector;

/// DuckDB's `duckdb_string_t`: a length, and then the text if it fits, or else its first four
/// bytes and its address.
#[repr(C)]
struct Text {
    length: u32,
    rest: [u8; INLINE],
}

const INLINE: usize = 12;
const _: () = assert!(size_of::<Text>() == size_of::<ffi::duckdb_string_t>());

/// Fills one column of `output`.
///
/// # Safety
/// The column must be flat, and have the DuckDB type of the array's Arrow type. Values are written
/// at that type's width, and DuckDB's C API cannot compare two types.
pub(super) unsafe fn fill(
    output: &DataChunkHandle,
    column: usize,
    array: &ArrayRef,
) -> Result<(), Box<dyn Error>> {
    if array.data_type().is_primitive() {
        // SAFETY: the caller vouches for the column.
        return unsafe { copy(output, column, array) };
    }
    // Memory for `output` counts towards DuckDB's limit. When there is none left, or no room to
    // spill, DuckDB throws a C++ exception, which would abort here. A chunk of our own has no limit.
    let own = DataChunkHandle::new(&[output.flat_vector(column).logical_type()]);
    // SAFETY: a new chunk is flat, and this one has the column's type.
    unsafe { copy(&own, 0, array) }?;
    own.set_len(array.len());
    // SAFETY: both chunks have those columns, of one type. The reference keeps the data alive.
    unsafe {
        ffi::duckdb_vector_reference_vector(
            ffi::duckdb_data_chunk_get_vector(output.get_ptr(), column as u64),
            ffi::duckdb_data_chunk_get_vector(own.get_ptr(), 0),
        );
    }
    Ok(())
}

/// # Safety
/// As for [`fill`].
unsafe fn copy(
    output: &DataChunkHandle,
    column: usize,
    array: &ArrayRef,
) -> Result<(), Box<dyn Error>> {
    assert!(column < output.num_columns());
    assert!((1..=output.flat_vector(column).capacity()).contains(&array.len()));
    // SAFETY: the chunk has that column.
    let mut vector = unsafe { ffi::duckdb_data_chunk_get_vector(output.get_ptr(), column as u64) };
    match array.data_type() {
        // SAFETY: the vector is a VARCHAR, with room for the array.
        DataType::Utf8 => unsafe { copy_texts(array.as_string(), vector) },
        DataType::Decimal128(10..=18, _) => {
            let mut flat = output.flat_vector(column);
            // SAFETY: DuckDB keeps such a decimal as an `i64`.
            narrow(array.as_primitive(), unsafe { flat.as_mut_slice_with_len(array.len()) })?
        }
        // The crate copies a NULL interval as zero.
        DataType::Interval(_) | DataType::Duration(_) => {
            write_arrow_array_to_vector(array, &mut vector)?
        }
        _ => return write_arrow_array_to_vector(array, &mut vector),
    }
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        // SAFETY: once it is writable, the mask has a bit for each row, set if that is not NULL, as
        // Arrow's has.
        let mask = unsafe {
            ffi::duckdb_vector_ensure_validity_writable(vector);
            std::slice::from_raw_parts_mut(
                ffi::duckdb_vector_get_validity(vector),
                array.len().div_ceil(64),
            )
        };
        let words = nulls.inner().bit_chunks();
        let past_the_end = u64::MAX << words.remainder_len();
        let words = words.iter().chain([words.remainder_bits() | past_the_end]);
        mask.iter_mut().zip(words).for_each(|(slot, word)| *slot = word);
    }
    Ok(())
}

/// Hands DuckDB all the texts as one, so that it owns a copy, and points each row into that.
///
/// # Safety
/// `vector` must be a flat VARCHAR with room for the array, which must not be empty.
unsafe fn copy_texts(array: &StringArray, vector: ffi::duckdb_vector) {
    let offsets = array.value_offsets();
    let first = offsets[0] as usize;
    let all = &array.value_data()[first..offsets[array.len()] as usize];
    // SAFETY: a `StringArray` holds UTF-8. The copy's address is used only for texts too long to be
    // inline, and then the whole is not inline either.
    let (rows, copy) = unsafe {
        ffi::duckdb_unsafe_vector_assign_string_element_len(
            vector,
            0,
            all.as_ptr().cast(),
            all.len() as u64,
        );
        let rows = ffi::duckdb_vector_get_data(vector);
        let copy = ffi::duckdb_string_t_data(rows.cast()).expose_provenance();
        (std::slice::from_raw_parts_mut(rows.cast::<Text>(), array.len()), copy)
    };
    for (row, ends) in rows.iter_mut().zip(offsets.windows(2)) {
        let start = ends[0] as usize - first;
        let (text, mut rest) = (&all[start..ends[1] as usize - first], [0; INLINE]);
        if text.len() > INLINE {
            rest[..4].copy_from_slice(&text[..4]);
            rest[4..].copy_from_slice(&(copy + start).to_ne_bytes());
        } else if let Some(ahead) = all[start..].first_chunk() {
            // A copy of a fixed length needs no call, so this takes too much and clears the excess.
            let kept = u128::from_le_bytes(*ahead) & !(u128::MAX << (8 * text.len()));
            rest.copy_from_slice(&kept.to_le_bytes()[..INLINE]);
        } else {
            rest[..text.len()].copy_from_slice(text);
        }
        *row = Text { length: text.len() as u32, rest };
    }
}

fn narrow(array: &Decimal128Array, slots: &mut [i64]) -> Result<(), Box<dyn Error>> {
    array.validate_decimal_precision(array.precision())?;
    slots.iter_mut().zip(array.values()).for_each(|(slot, units)| *slot = *units as i64);
    Ok(())
}
