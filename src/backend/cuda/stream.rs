//! The context and the one stream that all of a device's work goes through.

use std::ptr;

use cudarc::driver::sys::{self, CUcontext, CUstream};
use cudarc::driver::{DriverError, result};

use crate::backend::exit;
use crate::error::{Result, fail};

/// It owns neither: ours last as long as the process, and a host answers for its own.
#[derive(Clone, Copy)]
pub struct Stream {
    pub context: CUcontext,
    pub stream: CUstream,
}

// SAFETY: the driver's handles can be used from any thread on which their context is current.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

/// Gives the thread back the context that it had.
struct Pushed;

impl Drop for Pushed {
    fn drop(&mut self) {
        // SAFETY: this undoes one push on this thread.
        let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

impl Stream {
    /// A new stream on a device's primary context, which CUDA's runtime API uses too.
    pub fn open(device: sys::CUdevice) -> Result<Stream> {
        // SAFETY: the driver gave this device.
        let context = unsafe { result::primary_ctx::retain(device) }?;
        let create = |_| result::stream::create(result::stream::StreamKind::NonBlocking);
        Ok(Stream { context, stream: Stream { context, stream: ptr::null_mut() }.run(create)? })
    }

    /// # Safety
    /// Both must be live or null, for as long as this is used.
    pub unsafe fn attach(context: CUcontext, stream: CUstream) -> Result<Stream> {
        /// `CU_STREAM_PER_THREAD`, on which work from different threads has no order.
        const PER_THREAD: usize = 2;

        if context.is_null() {
            fail!(Argument, "the context is null");
        }
        if stream.addr() == PER_THREAD {
            fail!(Argument, "the per-thread stream is not one stream: create one");
        }
        let (attached, mut owner) = (Stream { context, stream }, ptr::null_mut());
        // SAFETY: the stream is live.
        attached.run(|stream| unsafe { sys::cuStreamGetCtx(stream, &mut owner) }.result())?;
        if owner != context {
            fail!(Argument, "the stream belongs to another context");
        }
        Ok(attached)
    }

    /// Calls the driver with this context current, and leaves the thread's own as it was.
    pub fn run<T, E: From<DriverError>>(
        self,
        call: impl FnOnce(CUstream) -> Result<T, E>,
    ) -> Result<T, E> {
        let _inside = exit::enter();
        // SAFETY: the context is live.
        unsafe { sys::cuCtxPushCurrent_v2(self.context) }.result()?;
        let _pushed = Pushed;
        call(self.stream)
    }

    pub fn device(self) -> Result<sys::CUdevice> {
        let mut device = 0;
        // SAFETY: this only writes `device`.
        self.run(|_| unsafe { sys::cuCtxGetDevice(&mut device) }.result())?;
        Ok(device)
    }
}
