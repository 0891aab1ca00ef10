//! The errors of reading a file, which say whether another try may help.

use std::io;

use loadline_model::Error;

/// Why a file could not be read. One that has gone since it was listed is worth another try.
pub fn unreadable(path: &str, error: &io::Error) -> Error {
    if let Some(own) = error.get_ref().and_then(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    match error.kind() {
        io::ErrorKind::NotFound if path.contains("://") => {
            Error::configuration(format!("this connector cannot read `{path}`, which is not local"))
                .hint("its author can open files with `FileSet::open`")
        }
        io::ErrorKind::NotFound => vanished(path),
        _ => Error::data(format!("cannot read `{path}`: {error}")),
    }
}

pub(super) fn vanished(path: &str) -> Error {
    Error::transient(format!("`{path}` vanished while it was being read"))
}

/// The error for a file that changed under a read.
pub fn rewritten(path: &str) -> Error {
    Error::transient(format!("`{path}` was rewritten while it was being read"))
        .hint("write a new file and rename it into place")
}
