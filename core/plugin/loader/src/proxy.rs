//! The host's side of the protocol: the model's traits, implemented by calling into a plugin.

mod changes;
mod destination;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_model::changes::ChangeFeed;
use loadline_model::destination::Destination;
use loadline_model::{
    Cancellation, Connector, Descriptor, Error, ErrorKind, Finish, Footprint, FoundTable, Item,
    ItemPage, Json, Params, Rename, Result, Scan, ScanPlan, ScanRequest, Sink, SinkWriter, Source,
    Split, SplitReader, Step, require_schema, without_secrets,
};
use loadline_wire::protocol::{
    Committed, FindRenames, FindTables, ListItems, Next, OpenFeed, Planned, Reports, method,
};
use loadline_wire::{Message, Remote, is_unknown_method, serve};

/// Any object in a plugin. The trait that it is boxed as says which.
struct Proxy {
    remote: Remote,
    plugin: Arc<str>,
}

impl Proxy {
    /// Calls a method and reads its reply. A fault of the plugin's own gets the plugin's name.
    fn call<T>(
        &self,
        method: &str,
        request: Message,
        read: impl FnOnce(Message) -> Result<T>,
    ) -> Result<T> {
        self.remote.call(method, request).and_then(read).map_err(|error| self.blame(error))
    }

    /// Calls a method that an older plugin lacks, and then gives the default.
    fn call_if_known<T: Default>(
        &self,
        method: &str,
        request: Message,
        read: impl FnOnce(Message) -> Result<T>,
    ) -> Result<T> {
        match self.remote.call(method, request) {
            Err(error) if is_unknown_method(&error, method) => Ok(T::default()),
            reply => reply.and_then(read).map_err(|error| self.blame(error)),
        }
    }

    fn blame(&self, error: Error) -> Error {
        match error.kind {
            ErrorKind::Internal => error.context(format!("the `{}` plugin failed", self.plugin)),
            _ => error,
        }
    }

    fn tell(&self, method: &str, request: Message) -> Result<()> {
        self.call(method, request, |_| Ok(()))
    }

    fn child(&self, mut reply: Message) -> Result<Box<Self>> {
        Ok(Box::new(Self {
            remote: Remote::take_from(&mut reply)?,
            plugin: Arc::clone(&self.plugin),
        }))
    }
}

pub(crate) struct ConnectorProxy {
    proxy: Proxy,
    descriptor: Descriptor,
}

impl ConnectorProxy {
    pub(crate) fn new(remote: Remote) -> Result<Self> {
        let descriptor: Descriptor = remote.call(method::DESCRIBE, Message::default())?.body()?;
        Ok(Self { proxy: Proxy { remote, plugin: descriptor.name.as_str().into() }, descriptor })
    }

    fn configure(&self, method: &str, params: &Params) -> Result<Box<Proxy>> {
        self.proxy.call(method, Message::new(params)?, |reply| self.proxy.child(reply))
    }
}

impl Connector for ConnectorProxy {
    fn describe(&self) -> Descriptor {
        self.descriptor.clone()
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(self.configure(method::SOURCE, params)?)
    }

    fn check(&self, params: &Params) -> Result<()> {
        self.proxy.tell(method::CHECK, Message::new(params)?)
    }

    fn find_tables(&self, params: &Params, pattern: &str) -> Result<Vec<FoundTable>> {
        let request = FindTables { params: params.clone(), pattern: pattern.to_owned() };
        self.proxy.call(method::FIND_TABLES, Message::new(&request)?, |reply| reply.body())
    }

    fn change_feed(&self, params: &Params, name: &str) -> Result<Box<dyn ChangeFeed>> {
        let request = Message::new(&OpenFeed { params: params.clone(), name: name.to_owned() })?;
        Ok(self.proxy.call(method::CHANGE_FEED, request, |reply| self.proxy.child(reply))?)
    }

    fn sink(&self, params: &Params) -> Result<Box<dyn Sink>> {
        Ok(self.configure(method::SINK, params)?)
    }

    fn destination(&self, location: &str) -> Result<Box<dyn Destination>> {
        let request = Message::new(&location)?;
        Ok(self.proxy.call(method::DESTINATION, request, |reply| self.proxy.child(reply))?)
    }
}

impl Source for Proxy {
    fn identity(&self) -> Result<String> {
        self.call(method::IDENTITY, Message::default(), |reply| {
            Ok(without_secrets(&reply.body::<String>()?))
        })
    }

    fn check(&self) -> Result<()> {
        self.tell(method::CHECK, Message::default())
    }

    fn has_items(&self) -> Result<bool> {
        self.call(method::HAS_ITEMS, Message::default(), |reply| reply.body())
    }

    fn list_items(&self, page: Option<&Json>) -> Result<ItemPage> {
        self.call(method::LIST_ITEMS, Message::new(&ListItems { page: page.cloned() })?, |reply| {
            reply.body()
        })
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        let request = FindRenames { departed: departed.to_vec(), arrived: arrived.to_vec() };
        self.call_if_known(method::FIND_RENAMES, Message::new(&request)?, |reply| reply.body())
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        self.call_if_known(method::HAS_MOVED, Message::new(earlier)?, |reply| reply.body())
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let request = Message::new(request)?.with_handle(serve(request.cancellation.clone()));
        self.call(method::PLAN, request, |reply| {
            let planned: Planned = reply.body()?;
            let mut plan = ScanPlan::new(reply.schema()?, planned.splits);
            plan.effective_filter = planned.effective_filter;
            plan.is_current = planned.is_current;
            plan.item_column = planned.item_column;
            plan.replaced_items = planned.replaced_items;
            plan.discontinuity = planned.discontinuity;
            plan.left_out = planned.left_out;
            plan.division = planned.division;
            Ok((plan, self.child(reply)? as Box<dyn Scan>))
        })
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let request = Message::new(split)?.with_schema(schema.clone());
        let proxy = *self.call(method::OPEN_SPLIT, request, |reply| self.child(reply))?;
        Ok(Box::new(ReaderProxy { proxy, schema }))
    }

    fn committed(&self, position: &Json) -> Result<()> {
        self.tell(method::COMMITTED, Message::new(&Committed { position: position.clone() })?)
    }
}

impl Scan for Proxy {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        self.call(method::FINISH, Message::new(&Reports { reports })?, |reply| reply.body())
    }
}

struct ReaderProxy {
    proxy: Proxy,
    schema: SchemaRef,
}

impl SplitReader for ReaderProxy {
    fn next(&mut self) -> Result<Step> {
        self.proxy.call(method::NEXT, Message::default(), |reply| {
            Ok(match reply.body()? {
                Next::Batch => {
                    let batch = reply.batch()?;
                    require_schema(&batch, &self.schema).map(|()| Step::Batch(batch))?
                }
                Next::Rejected { rows } => Step::Rejected(rows),
                Next::Progress { share } => Step::Progress(share),
                Next::Pending => Step::Pending,
                Next::End { report } => Step::End(report),
                Next::Misfit => Step::Misfit,
            })
        })
    }
}

impl Sink for Proxy {
    fn check(&self) -> Result<()> {
        self.tell(method::CHECK, Message::default())
    }

    fn open(&self, schema: SchemaRef, cancellation: Cancellation) -> Result<Box<dyn SinkWriter>> {
        let request = Message::default().with_schema(schema).with_handle(serve(cancellation));
        Ok(self.call(method::OPEN, request, |reply| self.child(reply))?)
    }
}

impl SinkWriter for Proxy {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.tell(method::WRITE, Message::default().with_batch(batch))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.tell(method::COMMIT, Message::default())
    }

    fn abort(self: Box<Self>) -> Result<()> {
        self.tell(method::ABORT, Message::default())
    }
}
