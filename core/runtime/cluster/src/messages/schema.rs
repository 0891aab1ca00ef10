//! An Arrow schema within JSON.

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// It is spelled as the bytes of an IPC stream with no rows, which keeps its metadata.
#[derive(Clone, PartialEq)]
pub(crate) struct PortableSchema(pub(crate) SchemaRef);

impl Serialize for PortableSchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = StreamWriter::try_new(Vec::new(), &self.0).and_then(StreamWriter::into_inner);
        bytes.map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'a> Deserialize<'a> for PortableSchema {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Vec::<u8>::deserialize(deserializer)?;
        let reader = StreamReader::try_new(bytes.as_slice(), None).map_err(de::Error::custom)?;
        Ok(Self(reader.schema()))
    }
}
