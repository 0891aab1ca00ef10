//! Rows of a binary `COPY`, straight into Arrow.

use std::sync::Arc;

use loadline_sdk::arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, FixedSizeBinaryBuilder, PrimitiveBuilder,
};
use loadline_sdk::arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType, UInt32Type,
};
use loadline_sdk::arrow_array::{
    ArrayRef, ArrowPrimitiveType, ListArray, RecordBatch, StringArray,
};
use loadline_sdk::arrow_buffer::{IntervalMonthDayNano, NullBufferBuilder, OffsetBuffer};
use loadline_sdk::arrow_schema::{DataType, FieldRef, SchemaRef};
use loadline_sdk::{ColumnType, Error, Result};

use crate::numeric;

/// The signature, no flags, and no extension.
pub(crate) const HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
pub(crate) const TRAILER: &[u8] = b"\xFF\xFF";
/// From 1970, where Arrow counts from, to 2000, where PostgreSQL does.
pub(crate) const EPOCH_DAYS: i32 = 10_957;
pub(crate) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

pub(crate) struct RowDecoder {
    schema: SchemaRef,
    columns: Vec<Box<dyn ColumnDecoder>>,
    rows: usize,
    saw_header: bool,
    saw_trailer: bool,
}

impl RowDecoder {
    pub(crate) fn new(schema: SchemaRef) -> Result<Self> {
        let columns = schema
            .fields()
            .iter()
            .map(|field| decoder(field.data_type()))
            .collect::<Result<_>>()?;
        Ok(Self { schema, columns, rows: 0, saw_header: false, saw_trailer: false })
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn saw_trailer(&self) -> bool {
        self.saw_trailer
    }

    /// Takes one message of the `COPY`.
    #[inline]
    pub(crate) fn push(&mut self, mut message: &[u8]) -> Result<()> {
        if !std::mem::replace(&mut self.saw_header, true) {
            message = message.strip_prefix(HEADER).ok_or_else(malformed)?;
        }
        if message == TRAILER {
            self.saw_trailer = true;
            return Ok(());
        }
        if take(&mut message).map(u16::from_be_bytes) != Some(self.columns.len() as u16) {
            return Err(malformed());
        }
        for (index, column) in self.columns.iter_mut().enumerate() {
            if column.push(value(&mut message).ok_or_else(malformed)?).is_none() {
                return Err(misfit(&self.schema.fields()[index]));
            }
        }
        self.rows += 1;
        if message.is_empty() { Ok(()) } else { Err(malformed()) }
    }

    /// Takes one row's values, each in its binary form.
    #[inline]
    pub(crate) fn push_values<'a>(
        &mut self,
        values: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<()> {
        for ((column, field), value) in
            self.columns.iter_mut().zip(self.schema.fields()).zip(values)
        {
            column.push(value).ok_or_else(|| misfit(field))?;
        }
        self.rows += 1;
        Ok(())
    }

    pub(crate) fn take_batch(&mut self) -> Result<RecordBatch> {
        Ok(RecordBatch::try_new(self.schema.clone(), self.take_arrays()?)?)
    }

    pub(crate) fn take_arrays(&mut self) -> Result<Vec<ArrayRef>> {
        self.rows = 0;
        self.columns.iter_mut().map(|column| column.finish()).collect()
    }
}

#[cold]
fn malformed() -> Error {
    Error::internal("the server sent a row that is not in the binary COPY format")
}

#[cold]
fn misfit(field: &FieldRef) -> Error {
    let (name, column_type) = (field.name(), ColumnType::of(field.data_type()));
    Error::data(format!(
        "the column `{name}` holds a value, such as NaN or one out of range, that a {column_type} \
         cannot"
    ))
    .hint(format!(r#"load it as text, with "columns": {{"{name}": "text"}}"#))
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// Takes a length and that many bytes, or a NULL.
#[inline]
fn value<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(i32::from_be_bytes(take(bytes)?)) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

trait ColumnDecoder: Send {
    /// `None` if the column's type cannot hold the value.
    fn push(&mut self, value: Option<&[u8]>) -> Option<()>;
    fn finish(&mut self) -> Result<ArrayRef>;
}

fn decoder(data_type: &DataType) -> Result<Box<dyn ColumnDecoder>> {
    Ok(match *data_type {
        DataType::Boolean => Box::new(BooleanBuilder::new()),
        DataType::Int16 => {
            fixed::<Int16Type, _>(data_type, |bytes| Some(i16::from_be_bytes(bytes)))
        }
        DataType::Int32 => {
            fixed::<Int32Type, _>(data_type, |bytes| Some(i32::from_be_bytes(bytes)))
        }
        DataType::Int64 => {
            fixed::<Int64Type, _>(data_type, |bytes| Some(i64::from_be_bytes(bytes)))
        }
        DataType::UInt32 => {
            fixed::<UInt32Type, _>(data_type, |bytes| Some(u32::from_be_bytes(bytes)))
        }
        DataType::Float32 => {
            fixed::<Float32Type, _>(data_type, |bytes| Some(f32::from_be_bytes(bytes)))
        }
        DataType::Float64 => {
            fixed::<Float64Type, _>(data_type, |bytes| Some(f64::from_be_bytes(bytes)))
        }
        DataType::Time64(_) => {
            fixed::<Time64MicrosecondType, _>(data_type, |bytes| Some(i64::from_be_bytes(bytes)))
        }
        // DuckDB spells the infinities as the greatest number and its negative.
        DataType::Date32 => {
            fixed::<Date32Type, _>(data_type, |bytes| match i32::from_be_bytes(bytes) {
                infinity @ (i32::MAX | i32::MIN) => Some(infinity.max(-i32::MAX)),
                days => days.checked_add(EPOCH_DAYS),
            })
        }
        DataType::Timestamp(..) => fixed::<TimestampMicrosecondType, _>(data_type, |bytes| {
            match i64::from_be_bytes(bytes) {
                infinity @ (i64::MAX | i64::MIN) => Some(infinity.max(-i64::MAX)),
                micros => micros.checked_add(EPOCH_MICROS),
            }
        }),
        DataType::Interval(_) => primitive::<IntervalMonthDayNanoType>(data_type, |mut bytes| {
            let nanoseconds = i64::from_be_bytes(take(&mut bytes)?).checked_mul(1000)?;
            let days = i32::from_be_bytes(take(&mut bytes)?);
            Some(IntervalMonthDayNano {
                months: i32::from_be_bytes(take(&mut bytes)?),
                days,
                nanoseconds,
            })
        }),
        DataType::Decimal128(digits, scale) => {
            let limit = 10i128.pow(digits.into());
            primitive::<Decimal128Type>(data_type, move |bytes| {
                numeric::decode(bytes, scale).filter(|units| units.abs() < limit)
            })
        }
        DataType::Utf8 | DataType::Binary => {
            Box::new(Bytes { builder: BinaryBuilder::new(), is_text: *data_type == DataType::Utf8 })
        }
        DataType::FixedSizeBinary(width) => Box::new(FixedSizeBinaryBuilder::new(width)),
        DataType::List(ref member) => Box::new(List {
            members: decoder(member.data_type())?,
            field: member.clone(),
            lengths: Vec::new(),
            nulls: NullBufferBuilder::new(0),
        }),
        _ => return Err(Error::internal(format!("there is no decoder for {data_type}"))),
    })
}

fn fixed<T: ArrowPrimitiveType, const N: usize>(
    data_type: &DataType,
    read: impl Fn([u8; N]) -> Option<T::Native> + Send + 'static,
) -> Box<dyn ColumnDecoder> {
    primitive::<T>(data_type, move |bytes| read(bytes.try_into().ok()?))
}

fn primitive<T: ArrowPrimitiveType>(
    data_type: &DataType,
    read: impl Fn(&[u8]) -> Option<T::Native> + Send + 'static,
) -> Box<dyn ColumnDecoder> {
    Box::new(Primitive(PrimitiveBuilder::<T>::new().with_data_type(data_type.clone()), read))
}

struct Primitive<T: ArrowPrimitiveType, F>(PrimitiveBuilder<T>, F);

impl<T: ArrowPrimitiveType, F: Fn(&[u8]) -> Option<T::Native> + Send> ColumnDecoder
    for Primitive<T, F>
{
    fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        match value {
            Some(bytes) => self.0.append_value(self.1(bytes)?),
            None => self.0.append_null(),
        }
        Some(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(self.0.finish()))
    }
}

impl ColumnDecoder for BooleanBuilder {
    fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        self.append_option(value.map(|bytes| bytes != [0]));
        Some(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(self.finish()))
    }
}

impl ColumnDecoder for FixedSizeBinaryBuilder {
    fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        match value {
            Some(bytes) => self.append_value(bytes).ok()?,
            None => self.append_null(),
        }
        Some(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(self.finish()))
    }
}

struct Bytes {
    builder: BinaryBuilder,
    is_text: bool,
}

impl ColumnDecoder for Bytes {
    fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        self.builder.append_option(value);
        Some(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let bytes = self.builder.finish();
        Ok(if self.is_text {
            Arc::new(StringArray::try_from_binary(bytes)?)
        } else {
            Arc::new(bytes)
        })
    }
}

struct List {
    field: FieldRef,
    members: Box<dyn ColumnDecoder>,
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

impl ColumnDecoder for List {
    fn push(&mut self, array: Option<&[u8]>) -> Option<()> {
        let mut length = 0;
        if let Some(mut bytes) = array {
            let mut number = || take(&mut bytes).map(u32::from_be_bytes);
            let (dimensions, _has_nulls, _member_type) = (number()?, number()?, number()?);
            if dimensions > 0 {
                length = number()?;
                (dimensions == 1 && number()? == 1).then_some(())?;
            }
            (0..length).try_for_each(|_| self.members.push(value(&mut bytes)?))?;
        }
        self.lengths.push(length as usize);
        self.nulls.append(array.is_some());
        Some(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let offsets = OffsetBuffer::from_lengths(self.lengths.drain(..));
        Ok(Arc::new(ListArray::try_new(
            self.field.clone(),
            offsets,
            self.members.finish()?,
            self.nulls.finish(),
        )?))
    }
}
