//! Released blocks, by size.

use rustc_hash::FxHashMap;

use crate::backend::Memory;

const SMALLEST_BLOCK: usize = 256;

/// Sixteen sizes to each doubling, so that arrays of nearly the same size share blocks.
pub fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(SMALLEST_BLOCK))
}

#[derive(Default)]
pub struct Shelves {
    /// No shelf is empty.
    by_size: FxHashMap<usize, Shelf>,
    clock: u64,
    pub bytes: usize,
}

#[derive(Default)]
struct Shelf {
    blocks: Vec<Box<dyn Memory>>,
    last_put: u64,
}

impl Shelves {
    pub fn put(&mut self, size: usize, block: Box<dyn Memory>) {
        self.clock += 1;
        self.bytes += size;
        let shelf = self.by_size.entry(size).or_default();
        shelf.blocks.push(block);
        shelf.last_put = self.clock;
    }

    pub fn take(&mut self, size: usize) -> Option<Box<dyn Memory>> {
        let shelf = self.by_size.get_mut(&size)?;
        let block = shelf.blocks.pop();
        if shelf.blocks.is_empty() {
            self.by_size.remove(&size);
        }
        self.bytes -= size;
        block
    }

    /// Gives blocks back to the driver, first those of the size that has been idle longest, and
    /// counts them.
    pub fn shrink_to(&mut self, bytes: usize) -> usize {
        let mut freed = 0;
        while self.bytes > bytes
            && let Some((&size, _)) = self.by_size.iter().min_by_key(|shelf| shelf.1.last_put)
        {
            self.take(size);
            freed += 1;
        }
        freed
    }
}
