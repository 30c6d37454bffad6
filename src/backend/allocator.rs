//! The allocator of the `arrhai` program. A host keeps its own.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const LARGEST_SMALL: usize = 4096;

/// Rhai allocates for every value that it passes on, and mimalloc is fastest at that. But it holds on
/// to what is freed, so large blocks, such as the CPU's buffers, come from the system.
#[derive(Debug)]
pub struct Allocator;

fn is_small(bytes: usize) -> bool {
    bytes <= LARGEST_SMALL
}

// SAFETY: a block's size decides which of two allocators has it, and the caller gives that size back.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe {
            if is_small(layout.size()) { MiMalloc.alloc(layout) } else { System.alloc(layout) }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let source: &dyn GlobalAlloc = if is_small(layout.size()) { &MiMalloc } else { &System };
        // SAFETY: as above.
        unsafe { source.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            match is_small(layout.size()) {
                true => MiMalloc.dealloc(block, layout),
                false => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above. The caller vouches for the new layout, and a new block overlaps no other.
        unsafe {
            if !is_small(layout.size()) && !is_small(bytes) {
                return System.realloc(block, layout, bytes);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(bytes));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
