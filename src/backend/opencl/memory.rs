//! OpenCL's buffers, ours and the host's, and its pinned memory.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Arc;
use std::{ptr, slice};

use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_HOST_NO_ACCESS,
    CL_MEM_HOST_WRITE_ONLY, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE,
    CL_MEM_WRITE_ONLY, ClMem, release_mem_object,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_mem};

use super::Queue;
use crate::backend::gpu::{MAILBOX_BYTES, Mailbox, Pinned, Port, Span};
use crate::backend::{Ownership, exit};
use crate::error::{Result, fail};
use crate::kernel::PACK_BYTES;

/// A wrapper that holds no reference.
fn lend<T>(handle: u64) -> ManuallyDrop<Buffer<T>> {
    ManuallyDrop::new(Buffer::new(handle as _))
}

/// The caller owns the buffer.
pub fn allocate(queue: &Queue, bytes: usize) -> Result<u64, ClError> {
    let _inside = exit::enter();
    // SAFETY: no host pointer is given. The fill is within the buffer; it makes a driver that
    // allocates on first use say now that it is full.
    unsafe {
        let mut buffer =
            Buffer::<u8>::create(&queue.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut())?;
        queue.queue.enqueue_fill_buffer(&mut buffer, &[0], 0, 1, &[])?;
        Ok(ManuallyDrop::new(buffer).get() as u64)
    }
}

/// Checks that a host's buffer can serve for this many bytes.
///
/// # Safety
/// The handle must be live.
pub unsafe fn check_import(
    queue: &Queue,
    handle: u64,
    bytes: usize,
    ownership: Ownership,
) -> Result<()> {
    let _inside = exit::enter();
    let buffer = lend::<u8>(handle);
    let (size, flags) = (buffer.size()?, buffer.flags()?);
    if buffer.mem_type()? != CL_MEM_OBJECT_BUFFER {
        fail!(Argument, "this cl_mem is not a buffer");
    }
    if buffer.context()? != queue.context.get() {
        fail!(Argument, "the buffer belongs to another context");
    }
    if size < bytes {
        fail!(Shape, "the array needs {bytes} bytes, but the buffer has {size}");
    }
    if flags & (CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) != 0 {
        fail!(Argument, "the buffer's flags must let both kernels and the host read it");
    }
    if !(buffer.host_ptr()? as usize).is_multiple_of(PACK_BYTES) {
        fail!(Argument, "the buffer's host pointer must be a multiple of {PACK_BYTES}");
    }
    if flags & CL_MEM_READ_ONLY != 0 && ownership == Ownership::Owned {
        fail!(Argument, "a read-only buffer can only be borrowed");
    }
    Ok(())
}

pub struct Copies(pub Arc<Queue>);

impl Port for Copies {
    fn upload(&self, handle: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver checks the range, and the call blocks until it has read `bytes`.
        unsafe {
            self.0.queue.enqueue_write_buffer(&mut lend(handle), CL_BLOCKING, 0, bytes, &[])
        }?;
        Ok(())
    }

    fn download(&self, handle: u64, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the driver checks the range, and the call blocks until it has filled `bytes`.
        unsafe {
            self.0.queue.enqueue_read_buffer(&lend(handle), CL_BLOCKING, offset, bytes, &[])
        }?;
        Ok(())
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>> {
        Ok(Box::new(Mapped::new(&self.0, bytes)?))
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox>> {
        Ok(Box::new(Mapped::new(&self.0, MAILBOX_BYTES)?))
    }

    /// The driver frees a buffer only when the work on it ends: without the wait, memory that
    /// counts as freed could pile up behind the queue.
    fn release(&self, handle: u64, ownership: Ownership) {
        let _ = self.0.queue.finish();
        if ownership == Ownership::Owned {
            // SAFETY: the caller holds one reference, and gives it up once.
            let _ = unsafe { release_mem_object(handle as _) };
        }
    }
}

/// A buffer in the host's memory that stays mapped, which is how OpenCL gives out pinned memory.
struct Mapped {
    handle: u64,
    start: cl_mem,
    bytes: usize,
    /// The device's last copy to or from it.
    busy: Option<Event>,
    queue: Arc<Queue>,
}

// SAFETY: this owns the memory, and the driver's calls work from any thread.
unsafe impl Send for Mapped {}

impl Mapped {
    fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Mapped> {
        let _inside = exit::enter();
        let (mut start, access) = (ptr::null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: no host pointer is given, and the range is the whole buffer.
        let handle = unsafe {
            let buffer = Buffer::<u8>::create(&queue.context, CL_MEM_ALLOC_HOST_PTR, bytes, start)?;
            queue.queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                access,
                0,
                bytes,
                &mut start,
                &[],
            )?;
            ManuallyDrop::new(buffer).get() as u64
        };
        Ok(Mapped { handle, start, bytes, busy: None, queue: queue.clone() })
    }

    fn start(
        &mut self,
        span: Span,
        copy: impl FnOnce(&Queue, &mut [MaybeUninit<u8>]) -> opencl3::Result<Event>,
    ) -> Result<()> {
        let (_inside, queue) = (exit::enter(), self.queue.clone());
        self.busy = Some(copy(&queue, &mut self.bytes()?[..span.bytes])?);
        Ok(queue.queue.flush()?)
    }
}

impl Pinned for Mapped {
    fn bytes(&mut self) -> Result<&mut [MaybeUninit<u8>]> {
        let _inside = exit::enter();
        self.busy.take().map_or(Ok(()), |event| event.wait())?;
        // SAFETY: the memory is ours, and the device has finished with it.
        Ok(unsafe { slice::from_raw_parts_mut(self.start.cast(), self.bytes) })
    }

    fn start_upload(&mut self, to: Span) -> Result<()> {
        // SAFETY: the driver checks the range, and our memory is left alone until the event.
        self.start(to, |Queue { queue, .. }, bytes| unsafe {
            queue.enqueue_write_buffer(&mut lend(to.handle), CL_NON_BLOCKING, to.offset, bytes, &[])
        })
    }

    fn start_download(&mut self, from: Span) -> Result<()> {
        // SAFETY: as above.
        self.start(from, |Queue { queue, .. }, bytes| unsafe {
            queue.enqueue_read_buffer(&lend(from.handle), CL_NON_BLOCKING, from.offset, bytes, &[])
        })
    }
}

impl Mailbox for Mapped {
    fn order(&mut self, from: Span) -> Result<()> {
        self.start_download(from)
    }

    fn collect(&mut self) -> Result<&[MaybeUninit<u8>]> {
        Ok(self.bytes()?)
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let _inside = exit::enter();
        self.busy = None;
        // SAFETY: this is the buffer's one mapping, and the queue unmaps it after any copy.
        let _ =
            unsafe { self.queue.queue.enqueue_unmap_mem_object(self.handle as _, self.start, &[]) };
        Copies(self.queue.clone()).release(self.handle, Ownership::Owned);
    }
}
