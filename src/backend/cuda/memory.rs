//! CUDA's buffers, ours and the host's, and its pinned memory.

use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUdeviceptr, CUevent_flags, CUpointer_attribute::*};

use super::Stream;
use super::event::Event;
use super::mailbox::Courier;
use super::queue::Queue;
use crate::backend::Ownership;
use crate::backend::gpu::{Mailbox, Pinned, Port, Span};
use crate::error::{Result, fail};
use crate::kernel::PACK_BYTES;

/// Checks that a host's buffer can serve for this many bytes.
pub fn check_import(
    stream: Stream,
    address: CUdeviceptr,
    bytes: usize,
    ownership: Ownership,
) -> Result<()> {
    let attribute = |which| {
        let mut value = 0_u64;
        let into = (&raw mut value).cast();
        // SAFETY: the driver looks the address up, and none of these attributes is wider.
        let read = |_| unsafe { sys::cuPointerGetAttribute(into, which, address) }.result();
        stream.run(read).map(|()| value)
    };
    let Ok(start) = attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) else {
        fail!(Argument, "{address:#x} is not in memory that CUDA has allocated");
    };
    // Memory from a stream's pool has a device, but no context.
    let context = attribute(CU_POINTER_ATTRIBUTE_CONTEXT).unwrap_or(0);
    if attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)? != stream.device()? as u64
        || ![0, stream.context as u64].contains(&context)
    {
        fail!(Argument, "the buffer belongs to another context");
    }
    let size = start + attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE)? - address;
    if size < bytes as u64 {
        fail!(Shape, "the array needs {bytes} bytes, but the buffer has {size}");
    }
    if !address.is_multiple_of(PACK_BYTES as u64) {
        fail!(Argument, "the address must be a multiple of {PACK_BYTES}");
    }
    if address != start && ownership == Ownership::Owned {
        fail!(Argument, "part of an allocation can only be borrowed");
    }
    Ok(())
}

pub struct Copies {
    pub queue: Arc<Queue>,
    pub courier: Courier,
}

impl Port for Copies {
    fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver checks the range. It has staged pageable memory when the call returns,
        // but reads later any memory of a kind that it knows, so that is waited for.
        self.queue.run(|stream| unsafe {
            result::memcpy_htod_async(address, bytes, stream)?;
            let (mut which, mut kind) = (CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0_u32);
            let mut into = (&raw mut kind).cast();
            sys::cuPointerGetAttributes(1, &mut which, &mut into, bytes.as_ptr() as _).result()?;
            if kind == 0 { Ok(()) } else { result::stream::synchronize(stream) }
        })
    }

    fn download(&self, address: u64, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the driver checks the range, and `bytes` stays borrowed until the copy ends.
        self.queue.run(|stream| unsafe {
            result::memcpy_dtoh_async(bytes, address + offset as u64, stream)?;
            result::stream::synchronize(stream)
        })
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>> {
        let idle = Event::new(self.queue.stream, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Box::new(Stage { pages: Pages::new(&self.queue, bytes)?, idle }))
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox>> {
        self.courier.mailbox(&self.queue)
    }

    fn release(&self, address: u64, ownership: Ownership) {
        // These fail only if the context is lost, and the memory with it.
        if self.queue.wait().is_ok() && ownership == Ownership::Owned {
            // SAFETY: no work uses the memory, and it is freed once.
            let _ = self.queue.stream.run(|_| unsafe { result::free_sync(address) });
        }
    }
}

/// Pinned host memory, which kernels can address too.
pub struct Pages {
    pub start: *mut u8,
    bytes: usize,
    pub queue: Arc<Queue>,
}

// SAFETY: this owns the memory, and the driver's calls work from any thread.
unsafe impl Send for Pages {}

impl Pages {
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Pages> {
        // SAFETY: the memory is written before it is read.
        let allocate = |_| unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) };
        Ok(Pages { start: queue.stream.run(allocate)?.cast(), bytes, queue: queue.clone() })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.queue.wait().is_ok() {
            // SAFETY: no work uses the memory, and it is freed once.
            let _ = self.queue.stream.run(|_| unsafe { result::free_host(self.start.cast()) });
        }
    }
}

struct Stage {
    pages: Pages,
    /// The end of the device's last copy to or from them.
    idle: Event,
}

impl Stage {
    fn start(
        &self,
        span: Span,
        copy: impl FnOnce(CUdeviceptr, *mut u8, sys::CUstream) -> sys::CUresult,
    ) -> Result<()> {
        assert!(span.bytes <= self.pages.bytes, "a piece fits its buffer");
        let address = span.handle + span.offset as u64;
        self.pages.queue.run(|stream| copy(address, self.pages.start, stream).result())?;
        self.idle.record()
    }
}

impl Pinned for Stage {
    fn bytes(&mut self) -> Result<&mut [MaybeUninit<u8>]> {
        self.idle.wait()?;
        // SAFETY: the memory is ours, and the device has finished with it.
        Ok(unsafe { slice::from_raw_parts_mut(self.pages.start.cast(), self.pages.bytes) })
    }

    fn start_upload(&mut self, to: Span) -> Result<()> {
        // SAFETY: the driver checks the device's range, and `start` ours.
        self.start(to, |device, host, stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(device, host.cast(), to.bytes, stream)
        })
    }

    fn start_download(&mut self, from: Span) -> Result<()> {
        // SAFETY: as above.
        self.start(from, |device, host, stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(host.cast(), device, from.bytes, stream)
        })
    }
}
