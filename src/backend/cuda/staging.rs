//! Large copies between the host and the device. The driver takes pageable memory through a pinned
//! buffer on one thread; this does it on several, while the bus moves the piece before.

use std::mem::MaybeUninit;
use std::slice;

use cudarc::driver::sys::{self, CUdeviceptr, CUevent_flags};
use cudarc::driver::{DriverError, result};
use rayon::prelude::*;

use super::Stream;
use crate::backend::threads::parallel;
use crate::error::Result;

/// A smaller copy is not worth waking threads for.
pub const LEAST_BYTES: usize = 8 << 20;

const PIECE: usize = 8 << 20;

/// What one thread copies at a time.
const SHARE: usize = 512 << 10;

/// Two pinned buffers, used in turn.
pub struct Staging([Pinned; 2]);

struct Pinned {
    start: *mut u8,
    /// The end of the device's last copy to or from it.
    idle: sys::CUevent,
    stream: Stream,
}

// SAFETY: this owns the memory and the event, and the driver's calls work from any thread.
unsafe impl Send for Pinned {}

impl Pinned {
    fn new(stream: Stream) -> Result<Pinned, DriverError> {
        stream.run(|_| {
            let idle = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
            let mut pinned = Pinned { start: std::ptr::null_mut(), idle, stream };
            // SAFETY: the memory is written before it is read.
            pinned.start = unsafe { result::malloc_host(PIECE, 0) }?.cast();
            Ok(pinned)
        })
    }

    /// Waits until the device has finished with the buffer, and gives its first bytes.
    fn bytes(&mut self, count: usize) -> Result<&mut [MaybeUninit<u8>]> {
        assert!(count <= PIECE, "a piece fits its buffer");
        // SAFETY: the event is ours; once it has passed, nothing else uses the buffer.
        unsafe {
            self.stream.run(|_| result::event::synchronize(self.idle))?;
            Ok(slice::from_raw_parts_mut(self.start.cast(), count))
        }
    }

    /// Has the device copy to or from the buffer, without waiting.
    fn transfer(
        &mut self,
        copy: impl FnOnce(*mut u8, sys::CUstream) -> sys::CUresult,
    ) -> Result<()> {
        Ok(self.stream.run(|stream| {
            copy(self.start, stream).result()?;
            // SAFETY: the event and the stream are of one context.
            unsafe { result::event::record(self.idle, stream) }
        })?)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: both are ours and released once, after the device has finished with them.
        let _ = self.stream.run(|_| unsafe {
            result::event::synchronize(self.idle)?;
            result::event::destroy(self.idle)?;
            result::free_host(self.start.cast())
        });
    }
}

impl Staging {
    pub fn new(stream: Stream) -> Result<Staging, DriverError> {
        Ok(Staging([Pinned::new(stream)?, Pinned::new(stream)?]))
    }

    pub fn upload(&mut self, address: CUdeviceptr, bytes: &[u8]) -> Result<()> {
        for (at, piece) in bytes.chunks(PIECE).enumerate() {
            let (pinned, to) = (&mut self.0[at % 2], address + (at * PIECE) as u64);
            let shares =
                pinned.bytes(piece.len())?.par_chunks_mut(SHARE).zip(piece.par_chunks(SHARE));
            parallel(|| shares.for_each(|(to, from)| _ = to.write_copy_of_slice(from)))?;
            // SAFETY: the driver checks the device's range, and the buffer holds the piece.
            pinned.transfer(|from, stream| unsafe {
                sys::cuMemcpyHtoDAsync_v2(to, from.cast(), piece.len(), stream)
            })?;
        }
        Ok(())
    }

    pub fn download(&mut self, address: CUdeviceptr, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let total = bytes.len();
        let fetch = |pinned: &mut Pinned, start: usize| {
            let (from, count) = (address + start as u64, PIECE.min(total - start));
            // SAFETY: the driver checks the device's range, and the buffer has room for a piece.
            pinned.transfer(|to, stream| unsafe {
                sys::cuMemcpyDtoHAsync_v2(to.cast(), from, count, stream)
            })
        };
        fetch(&mut self.0[0], 0)?;
        for (at, piece) in bytes.chunks_mut(PIECE).enumerate() {
            if (at + 1) * PIECE < total {
                fetch(&mut self.0[(at + 1) % 2], (at + 1) * PIECE)?;
            }
            let shares = self.0[at % 2]
                .bytes(piece.len())?
                .par_chunks(SHARE)
                .zip(piece.par_chunks_mut(SHARE));
            parallel(|| shares.for_each(|(from, to)| to.copy_from_slice(from)))?;
        }
        Ok(())
    }
}
