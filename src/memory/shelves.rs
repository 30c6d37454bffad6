//! Released blocks, by size.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::backend::Memory;

/// Every block is a multiple of this, so a kernel may load all of the pack in which an array ends.
const SMALLEST_BLOCK: usize = 256;

const SPARE_SHELVES: usize = 16;

/// Sixteen sizes to each doubling, so that arrays of nearly the same size share blocks.
pub fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(SMALLEST_BLOCK))
}

#[derive(Default)]
pub struct Shelves {
    by_size: FxHashMap<usize, Shelf>,
    clock: u64,
    pub bytes: usize,
}

#[derive(Default)]
struct Shelf {
    /// By handle. Always taking the lowest makes a loop's buffers repeat within a few rounds,
    /// so that its launches can be replayed as they are.
    blocks: BTreeMap<u64, Box<dyn Memory>>,
    last_put: u64,
}

impl Shelves {
    pub fn put(&mut self, size: usize, block: Box<dyn Memory>) {
        self.clock += 1;
        self.bytes += size;
        // Empty shelves stay for the loop that emptied them, until the map would have to grow.
        if self.by_size.len() == self.by_size.capacity() {
            self.by_size.retain(|_, shelf| !shelf.blocks.is_empty());
            self.by_size.reserve(self.by_size.len() + SPARE_SHELVES);
        }
        let shelf = self.by_size.entry(size).or_default();
        shelf.blocks.insert(block.handle(), block);
        shelf.last_put = self.clock;
    }

    pub fn take(&mut self, size: usize) -> Option<Box<dyn Memory>> {
        let (_, block) = self.by_size.get_mut(&size)?.blocks.pop_first()?;
        self.bytes -= size;
        Some(block)
    }

    /// Gives blocks back to the driver, first those of the size that has been idle longest, and
    /// counts them.
    pub fn shrink_to(&mut self, bytes: usize) -> usize {
        let mut freed = 0;
        while self.bytes > bytes
            && let Some((&size, _)) = self
                .by_size
                .iter()
                .filter(|shelf| !shelf.1.blocks.is_empty())
                .min_by_key(|shelf| shelf.1.last_put)
        {
            self.take(size);
            freed += 1;
        }
        freed
    }
}
