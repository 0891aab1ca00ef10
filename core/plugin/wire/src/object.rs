//! Serving an object to the other side and calling one there. No panic gets past this file.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use loadline_abi::{self as abi, Callee, Handle, Reply};
use loadline_model::{Cancellation, Error, Result};

use crate::Message;
use crate::protocol::method;

const UNKNOWN_METHOD: &str = "unknown method";

/// Something that the other side may call, from any thread.
pub trait Object: Send + Sync + 'static {
    /// Runs a method, or answers [`unknown_method`].
    fn call(&self, method: &str, request: Message) -> Result<Message>;
}

/// The answer to a method that a later version added. Its wording is part of the protocol.
pub fn unknown_method(method: &str) -> Error {
    Error::internal(format!("{UNKNOWN_METHOD} `{method}`"))
}

/// Whether an error is the answer of [`unknown_method`].
pub fn is_unknown_method(error: &Error, method: &str) -> bool {
    *error == unknown_method(method)
}

/// Makes an object callable from the other side.
pub fn serve(object: impl Object) -> Handle {
    Handle::new(Guarded(Some(object)))
}

struct Guarded<T>(Option<T>);

impl<T: Object> Callee for Guarded<T> {
    fn call(&self, method: &str, request: abi::Message) -> Reply {
        answer(request, |request| match &self.0 {
            Some(object) => object.call(method, request),
            None => Err(Error::internal("called after its release")),
        })
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // A drop has nobody to report to, and the load's outcome is already decided.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())));
    }
}

/// The receiving end of a call: decodes, runs `handler`, and encodes its result or its panic.
pub fn answer(request: abi::Message, handler: impl FnOnce(Message) -> Result<Message>) -> Reply {
    without_panic(|| handler(Message::decode(request)?)?.encode())
        .map_err(|error| serde_json::to_string(&error).unwrap_or(error.message).into())
        .into()
}

/// The sending end of a call: encodes, runs `send`, and decodes the reply.
pub fn call(request: Message, send: impl FnOnce(abi::Message) -> Reply) -> Result<Message> {
    let reply = send(request.encode()?).into_result();
    let reply = reply
        .map_err(|json| serde_json::from_str(&json).unwrap_or_else(|_| Error::internal(json)))?;
    // Arrow panics on some malformed batches.
    without_panic(|| Message::decode(reply))
}

fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("panicked: {}", text.unwrap_or("no message"))))
    })
}

/// An object on the other side.
#[derive(Clone)]
pub struct Remote(Arc<Handle>);

impl Remote {
    fn new(handle: Handle) -> Self {
        Self(Arc::new(handle))
    }

    /// Takes the object that a message hands over.
    pub fn take_from(message: &mut Message) -> Result<Self> {
        message.take_handle().map(Self::new)
    }

    /// Runs a method there.
    pub fn call(&self, method: &str, request: Message) -> Result<Message> {
        call(request, |request| self.0.call(method, request))
    }

    /// Treats the object as a served [`Cancellation`].
    pub fn into_cancellation(self) -> Cancellation {
        Cancellation::when(move || {
            self.call(method::IS_CANCELLED, Message::default()).and_then(|reply| reply.body())
                == Ok(true)
        })
    }
}

impl Object for Cancellation {
    fn call(&self, method: &str, _request: Message) -> Result<Message> {
        match method {
            method::IS_CANCELLED => Message::new(&self.is_cancelled()),
            other => Err(unknown_method(other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Fragile;

    impl Object for Fragile {
        fn call(&self, method: &str, _request: Message) -> Result<Message> {
            assert_ne!(method, "explode", "boom");
            Err(Error::transient("later").hint("wait"))
        }
    }

    impl Drop for Fragile {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }

    #[test]
    fn errors_arrive_whole_and_panics_become_errors() {
        let remote = Remote::new(serve(Fragile));
        let error = |method| remote.call(method, Message::default()).err().unwrap();
        assert_eq!(error("read"), Error::transient("later").hint("wait"));
        assert!(error("explode").message.contains("boom"));
    }
}
