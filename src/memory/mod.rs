//! Buffers, and the pool that they come from and return to. The pool answers "full"; the runtime
//! decides what to do about it.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::backend::{Device, Memory};
use crate::error::{Error, Result};

/// The pool may keep this much, however little has been in use.
const LEAST_CACHE: usize = 64 << 20;

const SMALLEST_BLOCK: usize = 256;

/// The state of one device's memory, for one session.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryStats {
    pub live_bytes: usize,
    pub live_buffers: usize,
    pub cached_bytes: usize,
    pub peak_bytes: usize,
    pub limit_bytes: usize,
    pub driver_allocs: usize,
    pub driver_frees: usize,
    pub pool_hits: usize,
}

pub struct Pool {
    device: Arc<Device>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stats: MemoryStats,
    /// Released blocks by size. No shelf is empty.
    shelves: FxHashMap<usize, Shelf>,
    releases: u64,
}

#[derive(Default)]
struct Shelf {
    blocks: Vec<Box<dyn Memory>>,
    last_release: u64,
}

/// Device memory that one array owns. Dropping it never consults a current device.
pub struct Buffer {
    memory: Option<Box<dyn Memory>>,
    bytes: usize,
    pool: Arc<Pool>,
}

/// Sixteen sizes to each doubling, so that arrays of nearly the same size share blocks.
fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(SMALLEST_BLOCK))
}

impl Pool {
    pub fn new(device: Arc<Device>) -> Arc<Pool> {
        let stats = MemoryStats { limit_bytes: device.backend.capacity(), ..Default::default() };
        Arc::new(Pool { device, state: Mutex::new(State { stats, ..Default::default() }) })
    }

    pub fn stats(&self) -> MemoryStats {
        self.state.lock().stats
    }

    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let mut state = self.state.lock();
        let MemoryStats { live_bytes: live, limit_bytes: limit, .. } = state.stats;
        let full = || Error::OutOfMemory { device: self.device.name.clone(), bytes, live, limit };
        let room = (limit - live).checked_sub(bytes).ok_or_else(full)?;

        let size = block_size(bytes);
        let memory = if let Some(memory) = state.take(size) {
            state.stats.pool_hits += 1;
            memory
        } else {
            state.shrink_to(room);
            let mut memory = self.device.backend.allocate(size)?;
            if memory.is_none() {
                state.shrink_to(0);
                memory = self.device.backend.allocate(size)?;
            }
            let memory = memory.ok_or_else(full)?;
            state.stats.driver_allocs += 1;
            memory
        };
        let stats = &mut state.stats;
        stats.live_bytes += bytes;
        stats.live_buffers += 1;
        stats.peak_bytes = stats.peak_bytes.max(stats.live_bytes);
        Ok(Buffer { memory: Some(memory), bytes, pool: self.clone() })
    }

    fn release(&self, memory: Box<dyn Memory>, bytes: usize) {
        let state = &mut *self.state.lock();
        let size = block_size(bytes);
        state.releases += 1;
        let shelf = state.shelves.entry(size).or_default();
        shelf.blocks.push(memory);
        shelf.last_release = state.releases;

        let stats = &mut state.stats;
        stats.live_bytes -= bytes;
        stats.live_buffers -= 1;
        stats.cached_bytes += size;
        // A loop's phases may use different sizes, so together they need more than the peak.
        let bound = (2 * stats.peak_bytes).max(LEAST_CACHE).min(stats.limit_bytes / 2);
        state.shrink_to(bound);
    }
}

impl State {
    fn take(&mut self, size: usize) -> Option<Box<dyn Memory>> {
        let shelf = self.shelves.get_mut(&size)?;
        let memory = shelf.blocks.pop();
        if shelf.blocks.is_empty() {
            self.shelves.remove(&size);
        }
        self.stats.cached_bytes -= size;
        memory
    }

    /// Gives blocks back to the driver, first those of the size that has been idle longest.
    fn shrink_to(&mut self, bytes: usize) {
        while self.stats.cached_bytes > bytes
            && let Some((&size, _)) = self.shelves.iter().min_by_key(|shelf| shelf.1.last_release)
        {
            self.take(size);
            self.stats.driver_frees += 1;
        }
    }
}

impl Buffer {
    pub fn memory(&self) -> &dyn Memory {
        self.memory.as_deref().expect("a buffer has its memory until it is dropped")
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.pool.release(memory, self.bytes);
        }
    }
}
