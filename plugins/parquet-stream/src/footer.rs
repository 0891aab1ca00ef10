//! Opens a file and reads its footer, which is the last thing that a writer writes.

use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::arrow_schema::{DataType, Field, Schema, TimeUnit};
use loadline_sdk::files::{os_path, rewritten, unreadable, version};
use loadline_sdk::{Error, Place, Result};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};
use xxhash_rust::xxh3::Xxh3;

const MAGIC: &[u8; 4] = b"PAR1";
/// On a field of twelve bytes that are months, days and milliseconds.
pub(crate) const INTERVAL: &str = "parquet:interval";

pub(crate) struct ParquetFile {
    pub(crate) path: String,
    pub(crate) file: File,
    pub(crate) version: String,
    pub(crate) length: u64,
}

/// The footer last read, which a file's next row group needs again.
#[derive(Default)]
pub(crate) struct Footers(Mutex<Option<((String, String), ArrowReaderMetadata)>>);

impl ParquetFile {
    pub(crate) fn open(path: String) -> Result<Self> {
        let (metadata, file) = File::open(os_path(&path))
            .and_then(|file| Ok((file.metadata()?, file)))
            .map_err(|error| unreadable(&path, &error))?;
        Ok(Self { version: version(&metadata), length: metadata.len(), file, path })
    }

    /// Opens it again, if it is as it was.
    pub(crate) fn reopen(path: String, version: &str) -> Result<Self> {
        Self::open(path).and_then(|file| {
            if file.version == version { Ok(file) } else { Err(rewritten(&file.path)) }
        })
    }

    /// `None` if it is still being written.
    pub(crate) fn footer(&self, cache: &Footers) -> Result<Option<ArrowReaderMetadata>> {
        let (key, last) = ((self.path.clone(), self.version.clone()), || {
            cache.0.lock().unwrap_or_else(PoisonError::into_inner)
        });
        if let Some((_, footer)) = last().as_ref().filter(|(cached, _)| *cached == key) {
            return Ok(Some(footer.clone()));
        }
        let (mut start, mut end) = (*MAGIC, [0; 4]);
        let read = |bytes: &mut [u8], offset| {
            self.file.read_at(bytes, offset).map_err(|error| unreadable(&self.path, &error))
        };
        read(&mut start, 0).and_then(|_| read(&mut end, self.length.saturating_sub(4)))?;
        if start != *MAGIC {
            return Err(Error::data("this is not a Parquet file, or it is encrypted")
                .at(Place::file(&self.path))
                .hint("remove it, or start its name with `_`"));
        }
        if end != *MAGIC || self.length < 12 {
            return Ok(None);
        }
        let footer = self.read_footer().map_err(|error| self.corrupt(error))?;
        *last() = Some((key, footer.clone()));
        Ok(Some(footer))
    }

    /// Goes by Parquet's own types, as DuckDB does, and not by a writer's notes for Arrow.
    fn read_footer(&self) -> Result<ArrowReaderMetadata, ParquetError> {
        let options = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let mut footer = ArrowReaderMetadata::load(&self.file, options())?;
        let leaves = footer.parquet_schema().columns().to_vec();
        if leaves.iter().any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL) {
            let bytes = SchemaDescriptor::new(without_intervals(
                &footer.parquet_schema().root_schema_ptr(),
                0,
            )?);
            footer = ArrowReaderMetadata::load(
                &self.file,
                options().with_parquet_schema(Arc::new(bytes)),
            )?;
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

    /// Of its whole content, so that a file which was only touched is not loaded again.
    pub(crate) fn hash(&self) -> Result<String> {
        let (mut hasher, mut buffer, mut offset) =
            (Xxh3::new(), vec![0; self.length.clamp(1, 1 << 18) as usize], 0);
        while offset < self.length {
            let count = self
                .file
                .read_at(&mut buffer, offset)
                .map_err(|error| unreadable(&self.path, &error))?;
            if count == 0 {
                return Err(rewritten(&self.path));
            }
            hasher.update(&buffer[..count]);
            offset += count as u64;
        }
        Ok(format!("xxh3:{:032x}", hasher.digest128()))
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
        Self::reopen(self.path.clone(), &self.version).err().unwrap_or_else(corrupt)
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
