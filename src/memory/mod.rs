//! Buffers, the pool that they come from and return to, and the ledger of those in use. The pool
//! answers "full"; the runtime decides what to do about it.

mod pool;
mod shelves;

use std::sync::Arc;

pub use pool::Pool;

use crate::backend::Memory;
use crate::kernel::PACK_BYTES;
use crate::op::{DType, Shape};

/// The state of one device's memory, for one session: `mem_stats()` in scripts.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// session.eval::<()>("let a = compute(ones(1000, f32));")?;
/// let stats = session.workspace().memory_stats()?;
/// assert_eq!((stats.live_bytes, stats.live_buffers), (4000, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes of the arrays that are stored.
    pub live_bytes: usize,
    /// The buffers that hold them.
    pub live_buffers: usize,
    /// Released bytes that wait in the pool.
    pub cached_bytes: usize,
    /// The most bytes that have been live at once.
    pub peak_bytes: usize,
    /// The most that may be.
    pub limit_bytes: usize,
    /// Blocks taken from the driver.
    pub driver_allocs: usize,
    /// Blocks given back to it.
    pub driver_frees: usize,
    /// Allocations that the pool served.
    pub pool_hits: usize,
    /// Operations that are recorded and have not been stored.
    pub pending_ops: usize,
}

/// What the ledger says of a buffer.
#[derive(Clone)]
pub struct Label {
    pub dtype: DType,
    pub shape: Shape,
    /// The line of the script that made it, or 0.
    pub line: u32,
}

/// Device memory that holds one array. Dropping it never consults a current device.
pub struct Buffer {
    /// No other buffer of this process ever has the same.
    pub id: u64,
    pub bytes: usize,
    pub source: Source,
    memory: Option<Box<dyn Memory>>,
    pool: Arc<Pool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Pool,
    /// The host gave it. It is charged like any other, but never pooled.
    Given,
    /// The host still owns it. It is never charged, released or written.
    Borrowed,
}

impl Buffer {
    pub fn memory(&self) -> &dyn Memory {
        self.memory.as_deref().expect("a buffer has its memory until it is dropped")
    }

    pub fn memory_mut(&mut self) -> &mut dyn Memory {
        self.memory.as_deref_mut().expect("a buffer has its memory until it is dropped")
    }

    pub fn is_from(&self, pool: &Arc<Pool>) -> bool {
        Arc::ptr_eq(&self.pool, pool)
    }

    /// Whether it ends within a pack. The pool's blocks have room for all of their last.
    pub fn is_tight(&self) -> bool {
        self.source != Source::Pool && !self.bytes.is_multiple_of(PACK_BYTES)
    }

    /// Whether whoever has this reference may write to the buffer unseen.
    pub fn is_writable(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1 && self.source != Source::Borrowed
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.pool.release(self, memory);
        }
    }
}
