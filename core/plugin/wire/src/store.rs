//! Both ends of a [`Store`] that the host serves to a plugin.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeBinaryArray, RecordBatch};
use arrow_buffer::{Buffer, OffsetBuffer};
use loadline_model::storage::{Listing, Object, ObjectPage, Store};
use loadline_model::{Error, Result};

use crate::message::Message;
use crate::object::{self, Remote, unknown_method};
use crate::protocol::{ReadRange, method};

/// The host's end.
pub struct ServedStore(pub Arc<dyn Store>);

impl object::Object for ServedStore {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        let key = || request.body::<String>();
        match method {
            method::LIST => Message::new(&self.0.list(&request.body()?)?),
            method::FIND => Message::new(&self.0.find(&key()?)?),
            method::READ => {
                let ReadRange { object, start, end } = request.body()?;
                if start >= end || end > object.size {
                    return Err(Error::internal("the range is empty, or not within its object"));
                }
                with_bytes(Message::default(), self.0.read(&object, start..end)?)
            }
            method::PUT => Message::new(&self.0.put(&key()?, bytes_of(&request)?)?),
            method::PUT_NEW => Message::new(&self.0.put_new(&key()?, bytes_of(&request)?)?),
            method::REMOVE => Message::new(&self.0.remove(&key()?)?),
            other => Err(unknown_method(other)),
        }
    }
}

/// The plugin's end.
pub struct RemoteStore(pub Remote);

impl Store for RemoteStore {
    fn list(&self, listing: &Listing) -> Result<ObjectPage> {
        self.0.call(method::LIST, Message::new(listing)?)?.body()
    }

    fn find(&self, key: &str) -> Result<Option<Object>> {
        self.0.call(method::FIND, Message::new(&key)?)?.body()
    }

    fn read(&self, object: &Object, range: Range<u64>) -> Result<Buffer> {
        if range.is_empty() {
            return Ok(Buffer::default());
        }
        let request = ReadRange { object: object.clone(), start: range.start, end: range.end };
        bytes_of(&self.0.call(method::READ, Message::new(&request)?)?)
    }

    fn put(&self, key: &str, bytes: Buffer) -> Result<()> {
        self.0.call(method::PUT, with_bytes(Message::new(&key)?, bytes)?).map(drop)
    }

    fn put_new(&self, key: &str, bytes: Buffer) -> Result<bool> {
        self.0.call(method::PUT_NEW, with_bytes(Message::new(&key)?, bytes)?)?.body()
    }

    fn remove(&self, key: &str) -> Result<()> {
        self.0.call(method::REMOVE, Message::new(&key)?).map(drop)
    }
}

/// As the one value of a batch, the bytes cross with no copy.
fn with_bytes(message: Message, bytes: Buffer) -> Result<Message> {
    let offsets = OffsetBuffer::from_lengths([bytes.len()]);
    let bytes: ArrayRef = Arc::new(LargeBinaryArray::try_new(offsets, bytes, None)?);
    Ok(message.with_batch(RecordBatch::try_from_iter([("bytes", bytes)])?))
}

fn bytes_of(message: &Message) -> Result<Buffer> {
    let batch = message.batch()?;
    let bytes = batch.columns().first().and_then(|column| column.as_binary_opt::<i64>());
    bytes.map(|it| it.values().clone()).ok_or_else(|| Error::internal("the message has no bytes"))
}
