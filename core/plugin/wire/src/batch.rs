//! Record batches to and from the Arrow C Data Interface, with no copy.

#![allow(unsafe_code)]

use std::mem::transmute;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{Array, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::{ArrowError, Schema};
use loadline_abi::{ArrowArray, ArrowSchema, Batch};

pub(crate) fn export(batch: RecordBatch) -> Result<Batch, ArrowError> {
    let schema = FFI_ArrowSchema::try_from(batch.schema_ref().as_ref())?;
    let array = FFI_ArrowArray::new(&StructArray::from(batch).into_data());
    // SAFETY: each pair is one C struct, which the interface allows to be moved bitwise. Both were
    // made from one batch.
    Ok(unsafe {
        Batch::from_parts(
            transmute::<FFI_ArrowSchema, ArrowSchema>(schema),
            transmute::<FFI_ArrowArray, ArrowArray>(array),
        )
    })
}

pub(crate) fn import(batch: Batch) -> Result<RecordBatch, ArrowError> {
    let (schema, array) = batch.into_parts();
    // SAFETY: the reverse of the moves in `export`.
    let (schema, array) = unsafe {
        (
            transmute::<ArrowSchema, FFI_ArrowSchema>(schema),
            transmute::<ArrowArray, FFI_ArrowArray>(array),
        )
    };
    let fields = Arc::new(Schema::try_from(&schema)?);
    // SAFETY: a `Batch` holds an array with its own schema. What can be checked is checked next.
    let data = unsafe { from_ffi(array, &schema) }?;
    data.validate_full()?;
    let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
    RecordBatch::try_new_with_options(fields, StructArray::from(data).into_parts().1, &options)
}
