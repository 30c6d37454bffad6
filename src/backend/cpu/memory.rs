//! Buffers in the host's memory.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::GANG;
use crate::backend::{Memory, Readable};
use crate::error::Result;

/// Room on both sides of a buffer, so that a gang can load across either end.
const MARGIN: usize = GANG * size_of::<u64>();

const CACHE_LINE: usize = 64;

pub struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this owns plain bytes. The runtime's lock keeps writes apart from other accesses.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub fn new(bytes: usize) -> Option<Allocation> {
        let layout = Layout::from_size_align(bytes.checked_add(2 * MARGIN)?, CACHE_LINE).ok()?;
        // SAFETY: the size is not zero.
        Some(Allocation { start: NonNull::new(unsafe { alloc::alloc(layout) })?, layout })
    }

    fn range(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset + length + 2 * MARGIN <= self.layout.size(), "a copy past a buffer's end");
        self.start.as_ptr().wrapping_add(MARGIN + offset)
    }
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.range(0, 0) as u64
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: `range` checks the bounds, and no slice points into a buffer.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), self.range(0, bytes.len()), bytes.len())
        };
        Ok(())
    }

    #[cfg(feature = "files")]
    fn fill(&mut self, bytes: usize, mut feed: crate::backend::Feed) -> Result<()> {
        // SAFETY: `range` checks the bounds, and nothing else can reach a buffer that is borrowed so.
        let room = unsafe { std::slice::from_raw_parts_mut(self.range(0, bytes).cast(), bytes) };
        crate::backend::ram::prefer_huge_pages(room);
        feed.fill(0, room)
    }
}

impl Readable for Allocation {
    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let from = self.range(offset, bytes.len());
        // SAFETY: as for `upload`.
        unsafe { ptr::copy_nonoverlapping(from, bytes.as_mut_ptr().cast(), bytes.len()) };
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this is what `alloc` gave for this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}
