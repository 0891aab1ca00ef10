//! The plugin's side of the protocol for a destination.

use std::sync::Mutex;

use loadline_model::destination::{Destination, Read, Stage, Transaction, Write};
use loadline_model::{Error, Json, Result, TableName};
use loadline_wire::protocol::{
    Annotate, Apply, Described, Maintain, OpenBranch, ReadRequest, WriteRequest, method,
};
use loadline_wire::{Message, Object, Remote, borrowed_rows, serve, unknown_method};

use super::objects::lock;

pub(crate) struct ServedDestination(pub(crate) Box<dyn Destination>);

impl Object for ServedDestination {
    fn call(&self, method: &str, mut request: Message) -> Result<Message> {
        match method {
            method::IDENTITY => Message::new(&self.0.identity()?),
            method::HOLDS => Message::new(&self.0.holds()?),
            method::FEATURES => Message::new(&self.0.features()?),
            method::MAINTAIN => {
                let cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let Maintain { table, maintenance } = request.body()?;
                Message::new(&self.0.maintain(&table, maintenance, cancellation)?)
            }
            method::BEGIN => {
                let cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let tables: Vec<TableName> = request.body()?;
                self.0.begin(&tables, cancellation).map(hand_over)
            }
            method::BRANCH => {
                let cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let OpenBranch { outline, fragments } = request.body()?;
                self.0.branch(&outline, &fragments, cancellation).map(hand_over)
            }
            method::DISCARD => Message::new(&self.0.discard(&request.body::<Vec<Json>>()?)?),
            method::STAGE => {
                let cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let stage = self.0.stage(&request.body()?, request.schema()?, cancellation)?;
                let reply = Message::new(&stage.is_some())?;
                Ok(stage.into_iter().fold(reply, |it, stage| it.with_handle(serve(Served(stage)))))
            }
            other => Err(unknown_method(other)),
        }
    }
}

fn hand_over(transaction: Box<dyn Transaction>) -> Message {
    Message::default().with_handle(serve(ServedTransaction(Mutex::new(Some(transaction)))))
}

struct ServedTransaction(Mutex<Option<Box<dyn Transaction>>>);

impl Object for ServedTransaction {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        let mut open = lock(&self.0)?;
        let ended = || Error::internal("the transaction has already ended");
        match method {
            method::COMMIT => Message::new(&open.take().ok_or_else(ended)?.commit()?),
            _ => answer(open.as_mut().ok_or_else(ended)?.as_mut(), method, request),
        }
    }
}

fn answer(
    transaction: &mut dyn Transaction,
    method: &str,
    mut request: Message,
) -> Result<Message> {
    match method {
        method::TABLES => Message::new(&transaction.tables()?),
        method::DESCRIBE => {
            let Some(table) = transaction.describe(&request.body()?)? else {
                return Ok(Message::default());
            };
            let described = Described {
                note: table.note,
                has_rows: table.has_rows,
                is_view: table.is_view,
                partition: table.partition,
            };
            Ok(Message::new(&described)?.with_schema(table.schema))
        }
        method::READ => {
            let ReadRequest { table, filter } = request.body()?;
            let mut read = Read::new(table, request.schema()?);
            read.filter = filter;
            read.keys = request.second_batch();
            let consumer = Remote::take_from(&mut request)?;
            Message::new(&transaction.read(&read, &mut |batch| {
                consumer.call(method::WRITE, Message::default().with_batch(batch)).map(drop)
            })?)
        }
        method::WRITE => {
            let WriteRequest { table, action, retyped, dropped, stage, is_verbatim, partition } =
                request.body()?;
            let mut write = Write::new(table, action, request.schema()?);
            write.retyped = retyped;
            write.dropped = dropped;
            write.stage = stage;
            write.is_verbatim = is_verbatim;
            write.partition = partition;
            let mut rows = borrowed_rows(Remote::take_from(&mut request)?);
            Message::new(&transaction.write(&write, &mut rows)?)
        }
        method::ANNOTATE => {
            let Annotate { table, note, key } = request.body()?;
            Message::new(&transaction.annotate(&table, &note, &key)?)
        }
        method::RENAME => {
            let [from, to] = request.body()?;
            Message::new(&transaction.rename(&from, &to)?)
        }
        method::REMOVE => Message::new(&transaction.remove(&request.body()?)?),
        method::OUTLINE => Message::new(&transaction.outline(&request.body()?)?),
        method::FRAGMENTS => {
            let ReadRequest { table, filter } = request.body()?;
            Message::new(&transaction.fragments(&table, &filter)?)
        }
        method::PATCH => Message::new(&transaction.patch()?),
        method::APPLY => {
            let Apply { table, patches } = request.body()?;
            Message::new(&transaction.apply(&table, &patches)?)
        }
        method::RESPELL => {
            let values = transaction.respell(&request.body()?, request.batch()?)?;
            Ok(Message::default().with_batch(values))
        }
        other => Err(unknown_method(other)),
    }
}

struct Served(Box<dyn Stage>);

impl Object for Served {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        match method {
            method::WRITE => Message::new(&self.0.write(request.batch()?)?),
            method::FINISH => Message::new(&self.0.finish()?),
            other => Err(unknown_method(other)),
        }
    }
}
