//! The structs of the Arrow C Data Interface, mirrored so that the two sides need not share a
//! version of any Arrow library.

use abi_stable::StableAbi;

/// A record batch, as a struct array and its schema.
///
/// The fields are private, so that safe code cannot pair one batch's rows with another's type:
///
/// ```compile_fail,E0616
/// fn swap_types(a: &mut loadline_abi::Batch, b: &mut loadline_abi::Batch) {
///     std::mem::swap(&mut a.schema, &mut b.schema);
/// }
/// ```
#[repr(C)]
#[derive(StableAbi)]
pub struct Batch {
    schema: ArrowSchema,
    array: ArrowArray,
}

impl Batch {
    /// Pairs rows with their type.
    ///
    /// # Safety
    /// `schema` must describe `array`. The receiver reads the array's buffers by that type.
    pub unsafe fn from_parts(schema: ArrowSchema, array: ArrowArray) -> Self {
        Self { schema, array }
    }

    /// The type, which is a struct with one child per column, and the rows that it describes.
    pub fn into_parts(self) -> (ArrowSchema, ArrowArray) {
        (self.schema, self.array)
    }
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
