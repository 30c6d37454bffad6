//! What can go wrong in an array operation.

use std::path::PathBuf;

/// The failure of an operation on arrays, files or devices. Its text names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Shapes or axes that do not fit the operation or each other.
    #[error("{0}")]
    Shape(String),
    /// A dtype that the operation does not take, or a number that its dtype cannot hold.
    #[error("{0}")]
    DType(String),
    /// An index that is malformed or out of range.
    #[error("{0}")]
    Index(String),
    /// Any other bad argument or option.
    #[error("{0}")]
    Argument(String),
    /// A file that could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The path as it was given.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A device that is missing, or a call to its driver that failed.
    #[error("{0}")]
    Device(String),
    /// An allocation that does not fit, even with the pool emptied.
    #[error("out of memory on {device}: {bytes} bytes asked for, with {live} of {limit} in use")]
    OutOfMemory {
        /// The device's name, such as `cuda:0`.
        device: String,
        /// The size of the allocation.
        bytes: usize,
        /// The bytes that arrays held at the time.
        live: usize,
        /// The most that they may hold.
        limit: usize,
    },
}

/// The result of an operation on arrays, files or devices.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with the named kind of [`Error`] and a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Error::$kind(format!($($message)+)))
    };
}
pub(crate) use fail;
