//! What every served object needs.

use std::sync::{Mutex, MutexGuard};

use loadline_model::{Error, Result};
use loadline_wire::{Message, Object, serve};

pub(super) fn handing_over(object: impl Object) -> Message {
    Message::default().with_handle(serve(object))
}

/// After a panic the object's state is unknown, so it must not go on as if it were sound.
pub(super) fn lock<T>(object: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    object.lock().map_err(|_| Error::internal("called again after a panic"))
}
