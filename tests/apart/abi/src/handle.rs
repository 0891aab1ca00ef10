//! An object on the other side of the boundary, and the messages that it takes and gives.

use abi_stable::StableAbi;
use abi_stable::std_types::{ROption, RResult, RStr, RString, RVec};

use crate::Batch;

/// The arguments of a call, or its result.
#[repr(C)]
#[derive(StableAbi, Default)]
pub struct Message {
    /// A JSON document.
    pub json: RString,
    /// Rows, or with no rows a schema.
    pub batches: RVec<Batch>,
    /// An object that the receiver now owns.
    pub handle: ROption<Handle>,
}

/// The result of a call, or an error as JSON.
pub type Reply = RResult<Message, RString>;

/// What stands behind a [`Handle`]. A panic in `call` or in its drop aborts the process.
pub trait Callee: Send + Sync + 'static {
    /// Runs the method of that name.
    fn call(&self, method: &str, request: Message) -> Reply;
}

/// Owns an object that either side made. Whoever allocated it frees it, through `release`.
#[repr(C)]
#[derive(StableAbi)]
pub struct Handle {
    object: *mut (),
    call: unsafe extern "C" fn(*const (), RStr<'_>, Message) -> Reply,
    release: unsafe extern "C" fn(*mut ()),
}

// SAFETY: the only constructor takes a `Callee`, which is `Send`.
unsafe impl Send for Handle {}
// SAFETY: the only constructor takes a `Callee`, which is `Sync`.
unsafe impl Sync for Handle {}

impl Handle {
    /// Hands an object over.
    pub fn new<T: Callee>(object: T) -> Self {
        unsafe extern "C" fn call<T: Callee>(
            object: *const (),
            method: RStr<'_>,
            request: Message,
        ) -> Reply {
            // SAFETY: this function is only ever stored beside a pointer to a live `T`.
            unsafe { &*object.cast::<T>() }.call(method.as_str(), request)
        }
        unsafe extern "C" fn release<T>(object: *mut ()) {
            // SAFETY: the pointer came from `Box::into_raw` below, and is released once.
            drop(unsafe { Box::from_raw(object.cast::<T>()) });
        }
        Self {
            object: Box::into_raw(Box::new(object)).cast(),
            call: call::<T>,
            release: release::<T>,
        }
    }

    /// Runs the method of that name.
    pub fn call(&self, method: &str, request: Message) -> Reply {
        // SAFETY: the function and the object were paired by `new`, and libraries stay loaded.
        unsafe { (self.call)(self.object, method.into(), request) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: as in `call`, and the object is not used again.
        unsafe { (self.release)(self.object) }
    }
}
