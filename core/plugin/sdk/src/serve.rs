//! The plugin's side of the protocol: each method, answered from the author's traits.

mod changes;
mod destination;
mod objects;
mod source;

use std::sync::Mutex;

use loadline_model::{Connector, Error, Result, Sink, SinkWriter};
use loadline_wire::protocol::{FindTables, OpenFeed, method};
use loadline_wire::{Message, Object, Remote, unknown_method};

use self::changes::ServedFeed;
use self::destination::ServedDestination;
use self::objects::{handing_over, lock};
use self::source::ServedSource;

pub(crate) struct ServedConnector(pub(crate) Box<dyn Connector>);

impl Object for ServedConnector {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        match method {
            method::DESCRIBE => Message::new(&self.0.describe()),
            method::SOURCE => Ok(handing_over(ServedSource(self.0.source(&request.body()?)?))),
            method::CHECK => Message::new(&self.0.check(&request.body()?)?),
            method::FIND_TABLES => {
                let FindTables { params, pattern } = request.body()?;
                Message::new(&self.0.find_tables(&params, &pattern)?)
            }
            method::SINK => Ok(handing_over(ServedSink(self.0.sink(&request.body()?)?))),
            method::CHANGE_FEED => {
                let OpenFeed { params, name } = request.body()?;
                Ok(handing_over(ServedFeed(self.0.change_feed(&params, &name)?)))
            }
            method::DESTINATION => {
                let location: String = request.body()?;
                Ok(handing_over(ServedDestination(self.0.destination(&location)?)))
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedSink(Box<dyn Sink>);

impl Object for ServedSink {
    fn call(&self, method: &str, mut request: Message) -> Result<Message> {
        match method {
            method::CHECK => Message::new(&self.0.check()?),
            method::OPEN => {
                let cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let writer = self.0.open(request.schema()?, cancellation)?;
                Ok(handing_over(ServedWriter(Mutex::new(Some(writer)))))
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedWriter(Mutex<Option<Box<dyn SinkWriter>>>);

impl Object for ServedWriter {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        let mut writer = lock(&self.0)?;
        let ended = || Error::internal("the write has already ended");
        match method {
            method::WRITE => writer.as_mut().ok_or_else(ended)?.write(request.batch()?)?,
            method::COMMIT => writer.take().ok_or_else(ended)?.commit()?,
            method::ABORT => writer.take().ok_or_else(ended)?.abort()?,
            other => return Err(unknown_method(other)),
        }
        Ok(Message::default())
    }
}
