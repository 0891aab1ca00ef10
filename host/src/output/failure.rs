//! The ways in which a command fails.

use std::io;

use loadline_api::model::{Error, ErrorKind};

pub(crate) type Outcome = Result<(), Failure>;

pub(crate) enum Failure {
    Unreported(Error),
    /// The command has printed its errors itself.
    Reported(ErrorKind),
    /// Whoever read stdout has had enough, as `head` does. That is no error.
    OutputClosed,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreported(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Error::internal(format!("cannot write the output: {error}")).into(),
        }
    }
}
