//! How a Java exception is passed on.

/// An `Err` is the message of what Java would throw.
pub(crate) type Thrown<T> = Result<T, String>;
