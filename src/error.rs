//! What can go wrong in an array operation.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The failure of an operation on arrays, files or devices. Its text names the cause.
///
/// ```
/// # use arrhai::{Error, Session};
/// let error = Session::new("cpu")?.array(&[1, 2, 3], &[2, 2]).unwrap_err();
/// assert!(matches!(error, Error::Shape(_)));
/// assert_eq!(error.to_string(), "3 elements do not fill the shape [2, 2]");
/// # Ok::<(), Error>(())
/// ```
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
    /// An allocation that does not fit, even after the pool and pending work have let go.
    #[error("{0}")]
    OutOfMemory(Box<Shortage>),
    /// An array that has no value any more: it was freed, or its session or its borrow has ended.
    #[error("{0}")]
    Gone(String),
    /// Work or data past one of the session's limits.
    #[error("{0}")]
    Limit(String),
    /// Work that an [`Interrupter`](crate::Interrupter) stopped.
    #[error("interrupted")]
    Interrupted,
    /// What a function of the host's failed with.
    #[error("{0}")]
    Host(Arc<dyn std::error::Error + Send + Sync>),
    /// A panic, in arrhai or in a function of the host's, that was stopped here.
    #[error("internal error: {0}")]
    Internal(String),
}

/// Why memory ran out.
///
/// ```
/// # use arrhai::{Error, Session};
/// let mut session = Session::builder().memory_limit(1000).build()?;
/// session.eval::<()>("let a = compute(ones(100));")?;
/// let Err(Error::OutOfMemory(shortage)) = session.array(&[0_u8; 300], &[300]) else { panic!() };
/// assert_eq!((shortage.bytes, shortage.live, shortage.limit), (300, 800, 1000));
/// assert_eq!(shortage.holders[0].contents, "f64 [100]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shortage {
    /// The device's name, such as `cuda:0`.
    pub device: String,
    /// The size of the allocation.
    pub bytes: usize,
    /// The bytes that the session's arrays held.
    pub live: usize,
    /// The most that they may hold. If there was room below it, the device itself was full.
    pub limit: usize,
    /// The largest buffers, largest first.
    pub holders: Vec<Holder>,
}

/// One buffer of a session's. [`Shortage`] has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holder {
    /// As `storage(a).id` gives it.
    pub id: u64,
    /// Its size.
    pub bytes: usize,
    /// The dtype and shape of its array, as in `f32 [2, 3]`.
    pub contents: String,
    /// The line of the script that made it.
    pub line: Option<usize>,
    /// A variable that holds it. Only an error that ends a script knows those.
    pub variable: Option<String>,
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shortage { ref device, bytes, live, limit, ref holders } = *self;
        write!(f, "out of memory on {device}: {} ({bytes} bytes) asked for", size(bytes))?;
        write!(f, ", with {} in use and a limit of {}", size(live), size(limit))?;
        if bytes <= limit - live {
            f.write_str(", but the device itself is full")?;
        }
        for (at, Holder { bytes, contents, line, variable, .. }) in holders.iter().enumerate() {
            f.write_str(if at == 0 { "; the largest holders are " } else { ", " })?;
            variable.iter().try_for_each(|name| write!(f, "`{name}`: "))?;
            write!(f, "{contents} ({}", size(*bytes))?;
            line.iter().try_for_each(|line| write!(f, ", line {line}"))?;
            f.write_str(")")?;
        }
        Ok(())
    }
}

pub(crate) fn size(bytes: usize) -> bytesize::ByteSize {
    bytesize::ByteSize(bytes as u64)
}

/// Fails once a script has been interrupted.
#[inline]
pub(crate) fn check_stop(stop: &AtomicBool) -> Result<()> {
    if stop.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

/// Turns a panic into an error.
#[inline(always)]
pub(crate) fn contain<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic).into()))
}

#[cold]
fn panicked(panic: &(dyn Any + Send)) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    Error::Internal(formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").into())
}

/// The result of an operation on arrays, files or devices.
///
/// ```
/// fn first(array: &arrhai::Array) -> arrhai::Result<f64> {
///     Ok(array.to_vec()?[0])
/// }
/// assert_eq!(first(&arrhai::Session::new("cpu")?.array(&[2.5], &[1])?)?, 2.5);
/// # Ok::<(), arrhai::Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with the named kind of [`Error`] and a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Error::$kind(format!($($message)+)))
    };
}
pub(crate) use fail;
