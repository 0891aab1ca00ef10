//! Lends a borrowed iterator or callback to the other side for the length of one call.
//!
//! A handle may outlive its call, so it cannot hold a borrow. It holds a channel instead, whose other
//! end stays on the caller's thread while a second thread makes the call.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use arrow_array::RecordBatch;
use loadline_abi::Handle;
use loadline_model::destination::{Deliver, Rows};
use loadline_model::{Error, Result};

use crate::message::Message;
use crate::object::{Object, Remote, serve, unknown_method};
use crate::protocol::method;

/// The end of the rows is sent too, so that a sender which has died cannot pass for it.
struct Supplier(Mutex<Receiver<Result<Option<RecordBatch>>>>);

impl Object for Supplier {
    fn call(&self, method: &str, _request: Message) -> Result<Message> {
        if method != method::NEXT {
            return Err(unknown_method(method));
        }
        let next = self.0.lock().map_err(|_| ended())?.recv().map_err(|_| ended())??;
        let reply = Message::new(&next.is_some())?;
        Ok(next.into_iter().fold(reply, Message::with_batch))
    }
}

/// `None` says that the call has returned.
struct Consumer(SyncSender<Option<RecordBatch>>);

impl Object for Consumer {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        if method != method::WRITE {
            return Err(unknown_method(method));
        }
        self.0.send(Some(request.batch()?)).map_err(|_| ended())?;
        Ok(Message::default())
    }
}

fn ended() -> Error {
    Error::internal("the rows have ended")
}

/// Makes a call with a handle from which the other side takes `rows`, by [`borrowed_rows`].
pub fn lend_rows(
    rows: &mut Rows<'_>,
    call: impl FnOnce(Handle) -> Result<()> + Send,
) -> Result<()> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::scope(|scope| {
        let caller = scope.spawn(|| call(serve(Supplier(Mutex::new(receiver)))));
        let mut failure = None;
        loop {
            let next = rows.next().transpose();
            let is_batch = matches!(next, Ok(Some(_)));
            failure = next.as_ref().err().cloned().or(failure);
            if sender.send(next).is_err() || !is_batch {
                break;
            }
        }
        drop(sender);
        let outcome = caller.join().unwrap_or_else(|_| Err(ended()));
        failure.map_or(outcome, Err)
    })
}

/// The rows behind a handle of [`lend_rows`].
pub fn borrowed_rows(supplier: Remote) -> impl Iterator<Item = Result<RecordBatch>> {
    let next = move || {
        let reply = supplier.call(method::NEXT, Message::default())?;
        if reply.body()? { reply.batch().map(Some) } else { Ok(None) }
    };
    std::iter::from_fn(move || next().transpose()).fuse()
}

/// Makes a call with a handle to which the other side writes batches for `deliver`.
pub fn lend_callback(
    deliver: &mut Deliver<'_>,
    call: impl FnOnce(Handle) -> Result<()> + Send,
) -> Result<()> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::scope(|scope| {
        let caller = scope.spawn(move || {
            let outcome = call(serve(Consumer(sender.clone())));
            let _ = sender.send(None);
            outcome
        });
        let delivered = receiver.into_iter().map_while(|batch| batch).try_for_each(deliver);
        delivered.and(caller.join().unwrap_or_else(|_| Err(ended())))
    })
}
