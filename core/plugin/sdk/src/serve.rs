//! The plugin's side of the protocol: each method, answered from the author's traits.

mod destination;

use std::sync::{Mutex, MutexGuard};

use loadline_model::{
    Connector, Error, Result, Scan, ScanRequest, Sink, SinkWriter, Source, SplitReader, Step,
};
use loadline_wire::protocol::{
    Committed, FindRenames, FindTables, ListItems, Next, Planned, Reports, method,
};
use loadline_wire::{Message, Object, Remote, serve, unknown_method};

use self::destination::ServedDestination;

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
            method::DESTINATION => {
                let location: String = request.body()?;
                Ok(handing_over(ServedDestination(self.0.destination(&location)?)))
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedSource(Box<dyn Source>);

impl Object for ServedSource {
    fn call(&self, method: &str, mut request: Message) -> Result<Message> {
        match method {
            method::IDENTITY => Message::new(&self.0.identity()?),
            method::CHECK => Message::new(&self.0.check()?),
            method::HAS_ITEMS => Message::new(&self.0.has_items()?),
            method::LIST_ITEMS => {
                let ListItems { page } = request.body()?;
                Message::new(&self.0.list_items(page.as_ref())?)
            }
            method::FIND_RENAMES => {
                let FindRenames { departed, arrived } = request.body()?;
                Message::new(&self.0.find_renames(&departed, &arrived)?)
            }
            method::HAS_MOVED => Message::new(&self.0.has_moved(&request.body()?)?),
            method::PLAN => {
                let mut wanted: ScanRequest = request.body()?;
                wanted.cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let (plan, scan) = self.0.plan(&wanted)?;
                let planned = Planned {
                    splits: plan.splits,
                    effective_filter: plan.effective_filter,
                    is_current: plan.is_current,
                    item_column: plan.item_column,
                    replaced_items: plan.replaced_items,
                    discontinuity: plan.discontinuity,
                    left_out: plan.left_out,
                };
                let scan = serve(ServedScan(Mutex::new(scan)));
                Ok(Message::new(&planned)?.with_schema(plan.schema).with_handle(scan))
            }
            method::OPEN_SPLIT => {
                let reader = self.0.open_split(&request.body()?, request.schema()?)?;
                Ok(handing_over(ServedReader(Mutex::new(reader))))
            }
            method::COMMITTED => {
                let Committed { position } = request.body()?;
                Message::new(&self.0.committed(&position)?)
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedScan(Mutex<Box<dyn Scan>>);

impl Object for ServedScan {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        match method {
            method::FINISH => {
                let Reports { reports } = request.body()?;
                Message::new(&lock(&self.0)?.finish(reports)?)
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedReader(Mutex<Box<dyn SplitReader>>);

impl Object for ServedReader {
    fn call(&self, method: &str, _request: Message) -> Result<Message> {
        if method != method::NEXT {
            return Err(unknown_method(method));
        }
        match lock(&self.0)?.next()? {
            Step::Batch(batch) => Ok(Message::new(&Next::Batch)?.with_batch(batch)),
            Step::Rejected(rows) => Message::new(&Next::Rejected { rows }),
            Step::Progress(share) => Message::new(&Next::Progress { share }),
            Step::Pending => Message::new(&Next::Pending),
            Step::End(report) => Message::new(&Next::End { report }),
            Step::Misfit => Message::new(&Next::Misfit),
            other => Err(Error::internal(format!("the SDK cannot send {other:?}"))),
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

fn handing_over(object: impl Object) -> Message {
    Message::default().with_handle(serve(object))
}

/// After a panic the object's state is unknown, so it must not go on as if it were sound.
fn lock<T>(object: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    object.lock().map_err(|_| Error::internal("called again after a panic"))
}
