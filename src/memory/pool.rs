//! One session's memory on one device: its limit, its counters and its ledger.

use std::cmp::Reverse;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shelves::{Shelves, block_size};
use super::{Buffer, Label, MemoryStats, Source};
use crate::backend::{Device, Memory, Ownership};
use crate::error::{Error, Holder, Result, Shortage, fail};

/// The pool may keep this much, however little has been in use.
const LEAST_CACHE: usize = 64 << 20;

/// How many buffers an out-of-memory error names.
const NAMED_HOLDERS: usize = 3;

/// Every pool of the process: what one session has cached must not starve another.
static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

pub struct Pool {
    pub device_name: String,
    pub limit: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Until the pool is retired.
    device: Option<Arc<Device>>,
    is_closed: bool,
    stats: MemoryStats,
    shelves: Shelves,
    /// The bytes and label of each live buffer, by its id.
    ledger: FxHashMap<u64, (usize, Option<Label>)>,
}

impl Pool {
    pub fn new(device: Arc<Device>, limit: Option<usize>) -> Arc<Pool> {
        // No allocation is larger, and sums of sizes cannot overflow.
        let limit = limit.unwrap_or_else(|| device.backend.capacity()).min(isize::MAX as usize);
        let device_name = device.name.clone();
        let state = Mutex::new(State { device: Some(device), ..State::default() });
        let pool = Arc::new(Pool { device_name, limit, state });
        let mut pools = POOLS.lock();
        pools.retain(|known| known.strong_count() > 0);
        pools.push(Arc::downgrade(&pool));
        pool
    }

    pub fn device(&self) -> Result<Arc<Device>> {
        self.state.lock().device().cloned()
    }

    pub fn stats(&self) -> MemoryStats {
        let State { stats, shelves, ledger, .. } = &*self.state.lock();
        let (cached_bytes, live_buffers) = (shelves.bytes, ledger.len());
        MemoryStats { cached_bytes, live_buffers, limit_bytes: self.limit, ..*stats }
    }

    /// The `most` largest of the live buffers that `is_wanted` picks by their ids, largest first.
    pub fn holders(&self, most: usize, is_wanted: impl Fn(u64) -> bool) -> Vec<Holder> {
        let ledger = &self.state.lock().ledger;
        let mut entries: Vec<_> = ledger.iter().filter(|entry| is_wanted(*entry.0)).collect();
        entries.sort_by_key(|&(&id, &(bytes, _))| (Reverse(bytes), id));
        let holder = |(&id, (bytes, label)): (&u64, &(usize, Option<Label>))| Holder {
            id,
            bytes: *bytes,
            contents: label.as_ref().map_or("partial results".into(), |label| {
                format!("{} {:?}", label.dtype, label.shape)
            }),
            line: label.as_ref().map(|label| label.line as usize).filter(|&line| line > 0),
            variable: None,
        };
        entries.into_iter().take(most).map(holder).collect()
    }

    /// A buffer with no label is for partial results.
    pub fn allocate(self: &Arc<Self>, bytes: usize, label: Option<Label>) -> Result<Buffer> {
        let from_driver = |state: &mut State, room| {
            let size = block_size(bytes);
            if let Some(block) = state.shelves.take(size) {
                state.stats.pool_hits += 1;
                return Ok(Some(block));
            }
            state.shrink_to(room);
            let block = state.device()?.backend.allocate(size)?;
            state.stats.driver_allocs += usize::from(block.is_some());
            Ok(block)
        };
        self.charge(bytes, label, Source::Pool, from_driver)
    }

    /// Takes in a buffer of the host's. `import` is called only if it is to succeed.
    pub fn import(
        self: &Arc<Self>,
        bytes: usize,
        label: Label,
        ownership: Ownership,
        import: impl Fn() -> Result<Box<dyn Memory>>,
    ) -> Result<Buffer> {
        match ownership {
            Ownership::Borrowed => Ok(self.buffer(bytes, Source::Borrowed, import()?)),
            Ownership::Owned => self.charge(bytes, Some(label), Source::Given, |state, room| {
                state.shrink_to(room);
                import().map(Some)
            }),
        }
    }

    /// `obtain` learns how many bytes the limit would leave, and gives `None` if the device is full.
    fn charge(
        self: &Arc<Self>,
        bytes: usize,
        label: Option<Label>,
        source: Source,
        obtain: impl Fn(&mut State, usize) -> Result<Option<Box<dyn Memory>>>,
    ) -> Result<Buffer> {
        for is_last_try in [false, true] {
            let mut state = self.state.lock();
            let Some(room) = (self.limit - state.stats.live_bytes).checked_sub(bytes) else {
                state.shrink_to(0);
                break;
            };
            if let Some(memory) = obtain(&mut state, room)? {
                let buffer = self.buffer(bytes, source, memory);
                state.ledger.insert(buffer.id, (bytes, label));
                state.stats.live_bytes += bytes;
                state.stats.peak_bytes = state.stats.peak_bytes.max(state.stats.live_bytes);
                return Ok(buffer);
            }
            drop(state);
            if !is_last_try {
                // All of them, since one GPU can be both a CUDA and an OpenCL device.
                let pools: Vec<_> = POOLS.lock().iter().filter_map(Weak::upgrade).collect();
                pools.iter().for_each(|pool| pool.trim());
            }
        }
        Err(Error::OutOfMemory(Box::new(Shortage {
            device: self.device_name.clone(),
            bytes,
            live: self.stats().live_bytes,
            limit: self.limit,
            holders: self.holders(NAMED_HOLDERS, |_| true),
        })))
    }

    fn buffer(self: &Arc<Self>, bytes: usize, source: Source, memory: Box<dyn Memory>) -> Buffer {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Buffer { id, bytes, source, memory: Some(memory), pool: self.clone() }
    }

    pub(super) fn release(&self, buffer: &Buffer, memory: Box<dyn Memory>) {
        let state = &mut *self.state.lock();
        if let Some((bytes, _)) = state.ledger.remove(&buffer.id) {
            state.stats.live_bytes -= bytes;
        }
        if buffer.source == Source::Pool {
            state.shelves.put(block_size(buffer.bytes), memory);
            // A loop's phases may use different sizes, so together they need more than the peak.
            let bound = (2 * state.stats.peak_bytes).max(LEAST_CACHE).min(self.limit / 2);
            state.shrink_to(if state.is_closed { 0 } else { bound });
        }
    }

    /// Gives all that is cached back to the driver.
    pub fn trim(&self) {
        self.state.lock().shrink_to(0);
        self.device().iter().for_each(|device| device.backend.trim());
    }

    pub fn reset_peak(&self) {
        let stats = &mut self.state.lock().stats;
        stats.peak_bytes = stats.live_bytes;
    }

    /// Caches nothing from now on.
    pub fn close(&self) {
        let state = &mut *self.state.lock();
        state.is_closed = true;
        state.shrink_to(0);
    }

    /// Lets go of the device. Buffers that are still out stay valid.
    pub fn retire(&self) {
        let device = self.state.lock().device.take();
        device.inspect(|device| device.backend.trim());
    }
}

impl State {
    fn device(&self) -> Result<&Arc<Device>> {
        match &self.device {
            Some(device) => Ok(device),
            None => fail!(Gone, "the session has ended"),
        }
    }

    fn shrink_to(&mut self, bytes: usize) {
        self.stats.driver_frees += self.shelves.shrink_to(bytes);
    }
}
