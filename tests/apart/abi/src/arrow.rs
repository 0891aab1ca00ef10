//! The structs of the Arrow C Data Interface, mirrored so that the two sides need not share a
//! version of any Arrow library.

use abi_stable::StableAbi;

/// A record batch, as a struct array and its schema.
#[repr(C)]
#[derive(StableAbi)]
pub struct Batch {
    /// A struct type with one child per column.
    pub schema: ArrowSchema,
    /// The rows.
    pub array: ArrowArray,
}

/// `struct ArrowSchema`. Dropping it releases it.
#[repr(C)]
#[derive(StableAbi)]
pub struct ArrowSchema {
    format: *const u8,
    name: *const u8,
    metadata: *const u8,
    flags: i64,
    n_children: i64,
    children: *mut *mut ArrowSchema,
    dictionary: *mut ArrowSchema,
    release: Option<unsafe extern "C" fn(*mut ArrowSchema)>,
    private_data: *mut (),
}

/// `struct ArrowArray`. Dropping it releases it.
#[repr(C)]
#[derive(StableAbi)]
pub struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const (),
    children: *mut *mut ArrowArray,
    dictionary: *mut ArrowArray,
    release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    private_data: *mut (),
}

impl Drop for ArrowSchema {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the interface has the owner call `release` once, unless it is null.
            unsafe { release(self) }
        }
    }
}

impl Drop for ArrowArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the interface has the owner call `release` once, unless it is null.
            unsafe { release(self) }
        }
    }
}
