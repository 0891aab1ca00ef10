//! Opens a file and reads its footer, which is the last thing that a writer writes.

use std::fmt::Display;
use std::fs::File;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::arrow_schema::{DataType, Field, Schema, TimeUnit};
use loadline_sdk::files::{FileSet, OpenFile, rewritten};
use loadline_sdk::{Error, Place, Result};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

const MAGIC: &[u8; 4] = b"PAR1";
/// So much of an object's end is fetched at first. It holds most footers, and all of a small file.
pub(crate) const TAIL_BYTES: u64 = 64 << 10;
/// On a field of twelve bytes that are months, days and milliseconds.
pub(crate) const INTERVAL: &str = "parquet:interval";

pub(crate) struct ParquetFile {
    file: OpenFile,
    files: Arc<FileSet>,
}

impl Deref for ParquetFile {
    type Target = OpenFile;

    fn deref(&self) -> &OpenFile {
        &self.file
    }
}

/// The footer last read, which a file's next row group needs again.
#[derive(Default)]
pub(crate) struct Footers(Mutex<Option<((String, String), ArrowReaderMetadata)>>);

impl ParquetFile {
    pub(crate) fn open(files: &Arc<FileSet>, path: &str) -> Result<Self> {
        Ok(Self { file: files.open(path)?, files: files.clone() })
    }

    /// Opens it again, if it is as it was.
    pub(crate) fn reopen(files: &Arc<FileSet>, path: &str, version: &str) -> Result<Self> {
        let file = Self::open(files, path)?;
        if file.version == version { Ok(file) } else { Err(rewritten(path)) }
    }

    /// `None` if it is still being written.
    pub(crate) fn footer(&self, cache: &Footers) -> Result<Option<ArrowReaderMetadata>> {
        let (key, last) = ((self.path.clone(), self.version.clone()), || {
            cache.0.lock().unwrap_or_else(PoisonError::into_inner)
        });
        if let Some((_, footer)) = last().as_ref().filter(|(cached, _)| *cached == key) {
            return Ok(Some(footer.clone()));
        }
        let footer_start = self.footer_start()?;
        // An object's beginning costs a request, which only one with no footer is worth.
        let mut start = *MAGIC;
        if footer_start.is_none() || !self.is_object() {
            self.read_exact_at(&mut start[..self.length.min(4) as usize], 0)?;
        }
        if start != *MAGIC {
            return Err(Error::data("this is not a Parquet file, or it is encrypted")
                .at(Place::file(&self.path))
                .hint("remove it, or start its name with `_`"));
        }
        let Some(footer_start) = footer_start else { return Ok(None) };
        let on_disk = self.on_disk(Some(footer_start..self.length))?;
        let footer = Self::read_footer(&on_disk).map_err(|error| self.corrupt(error))?;
        *last() = Some((key, footer.clone()));
        Ok(Some(footer))
    }

    /// A file ends with its footer, that footer's length, and the magic.
    pub(crate) fn footer_start(&self) -> Result<Option<u64>> {
        if self.length < 12 {
            return Ok(None);
        }
        let mut end = [0; 8];
        self.read_exact_at(&mut end, self.length - 8)?;
        let [a, b, c, d, magic @ ..] = end;
        let length = u64::from(u32::from_le_bytes([a, b, c, d]));
        Ok((magic == *MAGIC).then(|| self.length.saturating_sub(length + 8)))
    }

    /// Goes by Parquet's own types, as DuckDB does, and not by a writer's notes for Arrow.
    fn read_footer(file: &File) -> Result<ArrowReaderMetadata, ParquetError> {
        let options = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let mut footer = ArrowReaderMetadata::load(file, options())?;
        let leaves = footer.parquet_schema().columns().to_vec();
        if leaves.iter().any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL) {
            let bytes = SchemaDescriptor::new(without_intervals(
                &footer.parquet_schema().root_schema_ptr(),
                0,
            )?);
            footer =
                ArrowReaderMetadata::load(file, options().with_parquet_schema(Arc::new(bytes)))?;
        }
        let mut leaves = leaves.iter();
        let fields: Vec<_> =
            footer.schema().fields().iter().map(|field| refine(field, &mut leaves)).collect();
        if footer.schema().fields().iter().map(AsRef::as_ref).eq(&fields) {
            return Ok(footer);
        }
        ArrowReaderMetadata::try_new(
            footer.metadata().clone(),
            options().with_schema(Arc::new(Schema::new(fields))),
        )
    }

    /// Runs a decoder of its pages. That panics on some damaged ones, which is the file's fault.
    pub(crate) fn decode<T, E: Display>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(read))
            .map_err(|_| self.corrupt("a page cannot be decoded"))?
            .map_err(|error| self.corrupt(error))
    }

    /// A file that cannot be decoded is corrupt, unless it changed under the read.
    pub(crate) fn corrupt(&self, cause: impl Display) -> Error {
        let corrupt = || {
            Error::data(format!("the Parquet file is corrupt: {cause}"))
                .at(Place::file(&self.path))
                .hint("write it again, or remove it")
        };
        Self::reopen(&self.files, &self.path, &self.version).err().unwrap_or_else(corrupt)
    }
}

/// Arrow's reader would give a variant's encoded bytes in place of its value.
pub(crate) fn holds_variant(node: &TypePtr) -> bool {
    matches!(node.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)))
        || (node.is_group() && node.get_fields().iter().any(holds_variant))
}

/// Arrow's reader drops an interval's months, so its bytes are read instead.
fn without_intervals(node: &TypePtr, depth: usize) -> Result<TypePtr, ParquetError> {
    let info = node.get_basic_info();
    match node.as_ref() {
        Type::GroupType { fields, .. } => {
            let fields = fields
                .iter()
                .map(|field| without_intervals(field, depth + 1))
                .collect::<Result<_, _>>()?;
            Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }))
        }
        _ if info.converted_type() != ConvertedType::INTERVAL => Ok(node.clone()),
        _ if depth > 1 => Err(ParquetError::NYI("an interval within a nested column".to_owned())),
        _ => Type::primitive_type_builder(info.name(), Physical::FIXED_LEN_BYTE_ARRAY)
            .with_length(12)
            .with_repetition(info.repetition())
            .build()
            .map(Arc::new),
    }
}

/// Marks UUIDs and intervals, and reads INT96 in microseconds, since nanoseconds end in 2262.
fn refine(field: &Field, leaves: &mut std::slice::Iter<'_, ColumnDescPtr>) -> Field {
    let mut nested = |field: &Field| Arc::new(refine(field, leaves));
    let marked = |key: &str, value: &str| {
        let mut marked = field.clone();
        marked.metadata_mut().insert(key.to_owned(), value.to_owned());
        marked
    };
    field.clone().with_data_type(match field.data_type() {
        DataType::List(member) => DataType::List(nested(member)),
        DataType::Map(entries, sorted) => DataType::Map(nested(entries), *sorted),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| nested(member)).collect())
        }
        plain => match leaves.next() {
            Some(leaf) if leaf.physical_type() == Physical::INT96 => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            Some(leaf) if leaf.converted_type() == ConvertedType::INTERVAL => {
                return marked(INTERVAL, "true");
            }
            Some(leaf) if leaf.logical_type_ref() == Some(&LogicalType::Uuid) => {
                return marked("ARROW:extension:name", "arrow.uuid");
            }
            Some(leaf) if leaf.converted_type() == ConvertedType::ENUM => DataType::Utf8,
            _ => plain.clone(),
        },
    })
}
