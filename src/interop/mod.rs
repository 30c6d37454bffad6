//! Buffers, contexts and queues shared with the host's own CUDA or OpenCL code.
//!
//! | To | Call |
//! |---|---|
//! | Read an array's buffer | [`Array::export`], [`Array::export_strided`] |
//! | Write to it | [`Array::export_mut`] |
//! | Give a buffer away, or lend it | [`Workspace::import`], [`Workspace::borrow`] |
//! | Work on arrhai's context and queue | [`Workspace::context`], [`Workspace::queue`] |
//! | Have arrhai work on yours | [`Attached`] |
//!
//! Each takes the driver as a type, [`Cuda`] or [`OpenCl`], and fails on a device of another kind.
//! A device has one queue, which runs in order, so work that the host puts on that queue needs no
//! waiting. Work on any other queue must have ended before an import, and before a guard is dropped.
//!
//! [`Array::export`]: crate::Array::export
//! [`Array::export_strided`]: crate::Array::export_strided
//! [`Array::export_mut`]: crate::Array::export_mut

/// The hidden first line of an example. Without OpenCL it runs only where the tests require that.
macro_rules! needs_opencl {
    () => {
        r#" # if arrhai::Session::new("opencl").is_err() && !std::env::var("ARRHAI_TEST_REQUIRE").is_ok_and(|names| names.contains("opencl")) { return Ok(()); }"#
    };
}

mod export;
mod import;

use std::sync::Arc;

pub use export::{Export, ExportMut};
pub use import::Borrowed;
pub use {cudarc, opencl3};

use crate::backend::{self, Backend, Device, Interop};
use crate::error::{Result, fail};
use crate::runtime::Workspace;
use sealed::{Family, Word};

/// A driver, with the types of its handles.
///
/// ```
/// use arrhai::interop::{Api, Cuda};
/// fn has_buffer<A: Api>(array: &arrhai::Array) -> bool {
///     array.export::<A>().is_ok()
/// }
/// assert!(!has_buffer::<Cuda>(&arrhai::Session::new("cpu")?.eval("ones(3)")?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Api: Family {
    /// `CUdeviceptr` or `cl_mem`.
    type Buffer: Word;
    /// `CUcontext` or `cl_context`.
    type Context: Word;
    /// `CUstream` or `cl_command_queue`.
    type Queue: Word;
}

/// CUDA's driver API. [`Api`] has an example.
#[derive(Debug)]
pub enum Cuda {}

/// OpenCL. [`Export`] has an example.
#[derive(Debug)]
pub enum OpenCl {}

impl Api for Cuda {
    type Buffer = cudarc::driver::sys::CUdeviceptr;
    type Context = cudarc::driver::sys::CUcontext;
    type Queue = cudarc::driver::sys::CUstream;
}

impl Api for OpenCl {
    type Buffer = opencl3::types::cl_mem;
    type Context = opencl3::types::cl_context;
    type Queue = opencl3::types::cl_command_queue;
}

mod sealed {
    use super::{Backend, Cuda, OpenCl, Result, backend};

    pub trait Family {
        const NAME: &str;
        const ATTACH: unsafe fn(u64, u64) -> Result<Box<dyn Backend>>;
    }

    impl Family for Cuda {
        const NAME: &str = backend::CUDA;
        const ATTACH: unsafe fn(u64, u64) -> Result<Box<dyn Backend>> = backend::attach_cuda;
    }

    impl Family for OpenCl {
        const NAME: &str = backend::OPENCL;
        const ATTACH: unsafe fn(u64, u64) -> Result<Box<dyn Backend>> = backend::attach_opencl;
    }

    /// A handle, as the back ends hold it.
    pub trait Word: Copy {
        fn from_word(word: u64) -> Self;
        fn word(self) -> u64;
    }

    impl Word for u64 {
        fn from_word(word: u64) -> u64 {
            word
        }

        fn word(self) -> u64 {
            self
        }
    }

    impl<T> Word for *mut T {
        fn from_word(word: u64) -> *mut T {
            word as *mut T
        }

        fn word(self) -> u64 {
            self as u64
        }
    }
}

fn driver<A: Api>(device: &Device) -> Result<&dyn Interop> {
    match device.backend.interop() {
        Some(driver) if driver.family() == A::NAME => Ok(driver),
        _ => fail!(Device, "the device {} has no {} handles", device.name, A::NAME),
    }
}

/// A device made of a context and a queue that the host already has. Sessions that are built
/// [`on`](crate::Builder::on) clones of one share its compiled kernels.
///
/// ```
#[doc = needs_opencl!()]
/// use arrhai::interop::opencl3::{command_queue::CommandQueue, context::Context, device};
/// use arrhai::interop::{Attached, OpenCl};
///
/// let device = device::Device::new(device::get_all_devices(device::CL_DEVICE_TYPE_ALL)?[0]);
/// let context = Context::from_device(&device)?;
/// let queue = CommandQueue::create_default(&context, 0)?;
/// let attached = unsafe { Attached::new::<OpenCl>(context.get(), queue.get()) }?;
///
/// let session = arrhai::Session::builder().on(attached).build()?;
/// assert_eq!(session.workspace().queue::<OpenCl>()?, queue.get());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Attached(pub(crate) Arc<Device>);

impl Attached {
    /// The queue must belong to the context, and run its work in order. The type has an example.
    ///
    /// # Safety
    /// Both must be live. OpenCL's are retained. CUDA's cannot be, so they must outlive this and
    /// every session, array and guard on it.
    pub unsafe fn new<A: Api>(context: A::Context, queue: A::Queue) -> Result<Attached> {
        // SAFETY: the caller promises the same.
        Device::hosted(A::NAME, || unsafe { A::ATTACH(context.word(), queue.word()) }).map(Attached)
    }
}

impl Workspace {
    /// The current device's context, in which to make buffers for [`import`](Workspace::import).
    /// A named CUDA device uses the primary context.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// use arrhai::interop::{Cuda, OpenCl};
    /// let session = arrhai::Session::new("opencl")?;
    /// assert!(!session.workspace().context::<OpenCl>()?.is_null());
    /// assert!(session.workspace().context::<Cuda>().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn context<A: Api>(&self) -> Result<A::Context> {
        Ok(Word::from_word(driver::<A>(&*self.current().pool.device()?)?.context()))
    }

    /// The queue or stream that all of the current device's work goes through.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// use arrhai::interop::{OpenCl, opencl3};
    /// let session = arrhai::Session::new("opencl")?;
    /// assert_eq!(opencl3::command_queue::finish(session.workspace().queue::<OpenCl>()?), Ok(()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn queue<A: Api>(&self) -> Result<A::Queue> {
        Ok(Word::from_word(driver::<A>(&*self.current().pool.device()?)?.queue()))
    }
}
