//! CUDA's buffers, ours and the host's.

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdeviceptr, CUpointer_attribute::*};
use cudarc::driver::{DriverError, result};
use parking_lot::Mutex;

use super::Stream;
use super::staging::{LEAST_BYTES, Staging};
use crate::backend::{Memory, Ownership};
use crate::error::{Result, fail};

/// The widest access that a kernel may make.
const ALIGNMENT: u64 = 16;

pub struct Allocation {
    address: CUdeviceptr,
    ownership: Ownership,
    link: Arc<Link>,
}

/// What a device's buffers share.
pub struct Link {
    stream: Stream,
    /// Made on first use. If pinned memory cannot be had, the driver does the copying.
    staging: OnceLock<Option<Mutex<Staging>>>,
}

impl Link {
    pub fn new(stream: Stream) -> Arc<Link> {
        Arc::new(Link { stream, staging: OnceLock::new() })
    }

    fn staging(&self, bytes: usize) -> Option<&Mutex<Staging>> {
        let make = || Staging::new(self.stream).ok().map(Mutex::new);
        (bytes >= LEAST_BYTES).then(|| self.staging.get_or_init(make))?.as_ref()
    }
}

impl Allocation {
    pub fn new(link: &Arc<Link>, bytes: usize) -> Result<Allocation, DriverError> {
        // SAFETY: the memory is written before it is read.
        let address = link.stream.run(|_| unsafe { result::malloc_sync(bytes) })?;
        Ok(Allocation { address, ownership: Ownership::Owned, link: link.clone() })
    }

    /// # Safety
    /// The memory must stay allocated while this lives.
    pub unsafe fn import(
        link: &Arc<Link>,
        address: CUdeviceptr,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Allocation> {
        let stream = link.stream;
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
        if !address.is_multiple_of(ALIGNMENT) {
            fail!(Argument, "the address must be a multiple of {ALIGNMENT}");
        }
        if address != start && ownership == Ownership::Owned {
            fail!(Argument, "part of an allocation can only be borrowed");
        }
        Ok(Allocation { address, ownership, link: link.clone() })
    }
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.address
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        if let Some(staging) = self.link.staging(bytes.len()) {
            return staging.lock().upload(self.address, bytes);
        }
        // SAFETY: the driver checks the range. It has staged pageable memory when the call returns,
        // but reads pinned memory later, so that is waited for.
        Ok(self.link.stream.run(|stream| unsafe {
            result::memcpy_htod_async(self.address, bytes, stream)?;
            match sys::cuMemHostGetFlags(&mut 0, bytes.as_ptr().cast_mut().cast()).result() {
                Ok(()) => result::stream::synchronize(stream),
                Err(_) => Ok(()),
            }
        })?)
    }

    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let from = self.address + offset as u64;
        if let Some(staging) = self.link.staging(bytes.len()) {
            return staging.lock().download(from, bytes);
        }
        // SAFETY: the driver checks the range, and `bytes` stays borrowed until the copy ends.
        Ok(self.link.stream.run(|stream| unsafe {
            result::memcpy_dtoh_async(bytes, from, stream)?;
            result::stream::synchronize(stream)
        })?)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // These fail only if the context is lost, and the memory with it.
        if self.link.stream.wait().is_ok() && self.ownership == Ownership::Owned {
            // SAFETY: no work uses the memory, and it is freed once.
            let _ = self.link.stream.run(|_| unsafe { result::free_sync(self.address) });
        }
    }
}
