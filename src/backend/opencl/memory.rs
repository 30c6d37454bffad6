//! OpenCL's buffers, ours and the host's.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use opencl3::error_codes::ClError;
use opencl3::memory::{
    Buffer, CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_WRITE_ONLY, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_ONLY,
    CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, ClMem, release_mem_object,
};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::Queue;
use crate::backend::{Memory, Ownership, exit};
use crate::error::{Result, fail};

pub struct Allocation {
    handle: u64,
    ownership: Ownership,
    queue: Arc<Queue>,
}

/// A wrapper that holds no reference.
fn lend<T>(handle: cl_mem) -> ManuallyDrop<Buffer<T>> {
    ManuallyDrop::new(Buffer::new(handle))
}

impl Allocation {
    pub(super) fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Allocation, ClError> {
        let _inside = exit::enter();
        // SAFETY: no host pointer is given. The fill is within the buffer; it makes a driver that
        // allocates on first use say now that it is full.
        let buffer = unsafe {
            let mut buffer =
                Buffer::<u8>::create(&queue.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut())?;
            queue.queue.enqueue_fill_buffer(&mut buffer, &[0], 0, 1, &[])?;
            ManuallyDrop::new(buffer)
        };
        Ok(Allocation {
            handle: buffer.get() as u64,
            ownership: Ownership::Owned,
            queue: queue.clone(),
        })
    }

    /// # Safety
    /// The handle must be live.
    pub(super) unsafe fn import(
        queue: &Arc<Queue>,
        handle: cl_mem,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Allocation> {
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
        if flags & CL_MEM_READ_ONLY != 0 && ownership == Ownership::Owned {
            fail!(Argument, "a read-only buffer can only be borrowed");
        }
        Ok(Allocation { handle: handle as u64, ownership, queue: queue.clone() })
    }
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.handle
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        let _inside = exit::enter();
        let (queue, buffer) = (&self.queue.queue, &mut lend(self.handle as _));
        // SAFETY: the driver checks the range, and the call blocks until it has read `bytes`.
        unsafe { queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }

    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let _inside = exit::enter();
        let (queue, buffer) = (&self.queue.queue, &lend(self.handle as _));
        // SAFETY: the driver checks the range, and the call blocks until it has filled `bytes`.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset, bytes, &[]) }?;
        Ok(())
    }
}

impl Drop for Allocation {
    /// The driver frees a buffer only when the work on it ends: without the wait, memory that
    /// counts as freed could pile up behind the queue.
    fn drop(&mut self) {
        let _inside = exit::enter();
        let _ = self.queue.queue.finish();
        if self.ownership == Ownership::Owned {
            // SAFETY: this holds one reference, and gives it up once.
            let _ = unsafe { release_mem_object(self.handle as _) };
        }
    }
}
