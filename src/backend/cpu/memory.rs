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

const SPARE: usize = 2 * MARGIN + CACHE_LINE;

pub struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this owns plain bytes. The runtime's lock keeps writes apart from other accesses.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Its bytes start as zeros, so that they can be lent as a slice. The system gives those for
    /// nothing only if no alignment is asked for, so the buffer is aligned by hand.
    pub fn new(bytes: usize) -> Option<Allocation> {
        let layout = Layout::array::<u8>(bytes.checked_add(SPARE)?).ok()?;
        // SAFETY: the size is not zero.
        Some(Allocation { start: NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout })
    }

    fn range(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset + length + SPARE <= self.layout.size(), "a copy past a buffer's end");
        let skipped = self.start.addr().get().wrapping_neg() % CACHE_LINE;
        self.start.as_ptr().wrapping_add(skipped + MARGIN + offset)
    }
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.range(0, 0) as u64
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: `range` checks the bounds, and only a buffer that no one reads is written.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), self.range(0, bytes.len()), bytes.len())
        };
        Ok(())
    }

    #[cfg(feature = "files")]
    fn fill(&mut self, bytes: usize, mut feed: crate::backend::Feed) -> Result<()> {
        // SAFETY: `range` checks the bounds, and nothing else can reach a buffer that is borrowed so.
        let room = unsafe { std::slice::from_raw_parts_mut(self.range(0, bytes), bytes) };
        crate::backend::ram::prefer_huge_pages(room);
        feed.fill(0, room)
    }
}

impl Readable for Allocation {
    #[cfg(feature = "files")]
    fn lend(&self, offset: usize, bytes: usize) -> Option<&[u8]> {
        // SAFETY: as for `upload`, and every byte has a value.
        Some(unsafe { std::slice::from_raw_parts(self.range(offset, bytes), bytes) })
    }

    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let from = self.range(offset, bytes.len());
        // SAFETY: as for `upload`.
        unsafe { ptr::copy_nonoverlapping(from, bytes.as_mut_ptr().cast(), bytes.len()) };
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this is what `alloc_zeroed` gave for this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}
