//! What the Python package needs of the binary, beyond its commands.

mod parent;
mod rows;
mod scheduler;

pub(crate) use parent::{Parent, Pipes};
pub(crate) use rows::PythonRows;
pub(crate) use scheduler::PythonScheduler;
