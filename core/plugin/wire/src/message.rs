//! The arguments or result of one call, in Rust's own types.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_abi::{self as abi, Handle};
use loadline_model::{Error, Json, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::batch;
use crate::protocol::feature;

/// The JSON of every message.
#[derive(Serialize, Deserialize)]
struct Envelope {
    /// Features that the receiver must know to read the body rightly. Unknown fields are ignored,
    /// so this is how a later version says that one of them changes the meaning of the rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<String>,
    #[serde(default)]
    body: Json,
}

/// A JSON body, with any batches and at most one object.
#[derive(Default)]
pub struct Message {
    requires: Vec<String>,
    body: Json,
    batches: Vec<RecordBatch>,
    handle: Option<Handle>,
}

impl Message {
    /// A message with that body.
    pub fn new(body: &impl Serialize) -> Result<Self> {
        Ok(Self { body: serde_json::to_value(body).map_err(malformed)?, ..Self::default() })
    }

    /// Has a receiver that lacks this [`feature`] refuse the message.
    #[must_use]
    pub fn requiring(mut self, feature: &str) -> Self {
        self.requires.push(feature.to_owned());
        self
    }

    /// Adds rows.
    #[must_use]
    pub fn with_batch(mut self, batch: RecordBatch) -> Self {
        self.batches.push(batch);
        self
    }

    /// Adds a schema, which travels as a batch with no rows.
    #[must_use]
    pub fn with_schema(self, schema: SchemaRef) -> Self {
        self.with_batch(RecordBatch::new_empty(schema))
    }

    /// Hands over an object.
    #[must_use]
    pub fn with_handle(mut self, handle: Handle) -> Self {
        self.handle = Some(handle);
        self
    }

    /// Reads the body.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.body).map_err(malformed)
    }

    /// The first batch.
    pub fn batch(&self) -> Result<RecordBatch> {
        self.batches.first().cloned().ok_or_else(|| malformed("it has no batch"))
    }

    /// The batch that follows the first, if there is one.
    pub fn second_batch(&self) -> Option<RecordBatch> {
        self.batches.get(1).cloned()
    }

    /// The first batch's schema.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.batch()?.schema())
    }

    /// Takes the object.
    pub(crate) fn take_handle(&mut self) -> Result<Handle> {
        self.handle.take().ok_or_else(|| malformed("it has no handle"))
    }

    pub(crate) fn encode(self) -> Result<abi::Message> {
        let envelope = Envelope { requires: self.requires, body: self.body };
        Ok(abi::Message {
            json: serde_json::to_string(&envelope).map_err(malformed)?.into(),
            batches: self.batches.into_iter().map(batch::export).collect::<Result<_, _>>()?,
            handle: self.handle.into(),
        })
    }

    pub(crate) fn decode(message: abi::Message) -> Result<Self> {
        let envelope: Envelope = serde_json::from_str(&message.json).map_err(malformed)?;
        if let Some(feature) =
            envelope.requires.iter().find(|it| !feature::KNOWN.contains(&it.as_str()))
        {
            return Err(Error::configuration(format!(
                "the feature `{feature}` is unknown to this version"
            ))
            .hint("upgrade Loadline or the plugin, whichever is older"));
        }
        let batches = message.batches.into_iter().map(batch::import).collect::<Result<_, _>>();
        Ok(Self {
            requires: envelope.requires,
            body: envelope.body,
            batches: batches.map_err(malformed)?,
            handle: message.handle.into(),
        })
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("malformed message: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, NullArray, StringArray};

    use super::*;

    fn decode(json: &str) -> Result<Message> {
        Message::decode(abi::Message { json: json.into(), ..abi::Message::default() })
    }

    #[test]
    fn a_sliced_batch_arrives_equal() {
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("a"), None, Some("c")]));
        let nulls: ArrayRef = Arc::new(NullArray::new(3));
        let batch =
            RecordBatch::try_from_iter([("text", texts), ("nothing", nulls)]).unwrap().slice(1, 2);
        let sent = Message::default().with_batch(batch.clone()).encode().unwrap();
        assert_eq!(Message::decode(sent).unwrap().batch().unwrap(), batch);
    }

    #[test]
    fn unknown_fields_pass_but_unknown_requirements_do_not() {
        assert_eq!(decode(r#"{"body": 1, "later": true}"#).unwrap().body(), Ok(1));
        let refusal = decode(r#"{"body": 1, "requires": ["change_feed", "later"]}"#).err().unwrap();
        assert!(refusal.message.contains("`later`"));
    }

    #[test]
    fn a_requirement_travels_in_the_envelope() {
        let sent = Message::default().requiring(feature::CHANGE_FEED).encode().unwrap();
        assert_eq!(sent.json.as_str(), r#"{"requires":["change_feed"],"body":null}"#);
    }
}
