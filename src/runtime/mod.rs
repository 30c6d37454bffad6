//! Records operations as a graph, and decides when they run. The planner decides how.

mod execute;
mod handle;
mod node;
mod pace;
mod snapshot;
mod workspace;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

pub use handle::Handle;
pub use node::{Input, Inputs};
pub use pace::Site;
pub use workspace::Workspace;

use crate::backend::Device;
use crate::error::Result;
use crate::memory::{MemoryStats, Pool};
use crate::op::{DType, Operation, Shape, shape};
use crate::plan::{self, Demand};
use execute::Prepared;
use node::{Content, Node, push_weak};
use pace::{MOST_PENDING, Pace};
use snapshot::Snapshot;

const CACHED_PLANS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// An upload flushes first if buffers of this many bytes have lost their names since the last flush.
const MOST_ORPHANED_BYTES: usize = 64 << 20;

/// What a session's runtimes share: the script's place, and the counters of `kernel_stats`.
#[derive(Default)]
pub struct Journal {
    pub line: AtomicU32,
    pub launches: AtomicUsize,
    pub compiles: AtomicUsize,
    pub bytes_uploaded: AtomicUsize,
    pub bytes_downloaded: AtomicUsize,
}

fn count(counter: &AtomicUsize, more: usize) {
    counter.fetch_add(more, Relaxed);
}

/// One session's work on one device.
pub struct Runtime {
    pub device: Arc<Device>,
    pub journal: Arc<Journal>,
    pool: Arc<Pool>,
    state: Mutex<State>,
    /// Stored nodes that have lost their names but not their readers. A drop takes only this lock.
    orphans: Mutex<Vec<Weak<Node>>>,
}

struct State {
    /// What was recorded since the last flush.
    fresh: Vec<Weak<Node>>,
    /// How many of those are already listed as readers of their inputs.
    listed: usize,
    /// What was still pending after a flush.
    older: Vec<Weak<Node>>,
    pace: Pace,
    plans: LruCache<Vec<plan::Node>, Prepared, FxBuildHasher>,
}

impl State {
    fn list_fresh(&mut self) {
        let unlisted = self.fresh[self.listed..].iter().filter_map(Weak::upgrade);
        for node in unlisted.filter(|node| node.is_pending()) {
            node.list();
            push_weak(&mut self.older, &node);
        }
        self.listed = self.fresh.len();
    }
}

impl Runtime {
    fn new(device: Arc<Device>, journal: Arc<Journal>) -> Arc<Runtime> {
        let plans = LruCache::with_hasher(CACHED_PLANS, FxBuildHasher);
        let state = State { fresh: vec![], listed: 0, older: vec![], pace: Pace::default(), plans };
        let (pool, state) = (Pool::new(device.clone()), Mutex::new(state));
        Arc::new(Runtime { device, journal, pool, state, orphans: Mutex::default() })
    }

    /// Adds a pending value to the graph. Nothing runs.
    pub fn record(
        self: &Arc<Self>,
        operation: Operation,
        dtype: DType,
        shape: Shape,
        inputs: Inputs,
    ) -> Handle {
        if shape::size(&shape) == 0 {
            return self.hold(dtype, shape, Content::Empty);
        }
        let handle = self.hold(dtype, shape, Content::Pending(operation, inputs));
        self.state.lock().fresh.push(Arc::downgrade(&handle.node));
        handle
    }

    pub fn upload(self: &Arc<Self>, dtype: DType, shape: Shape, bytes: &[u8]) -> Result<Handle> {
        if bytes.is_empty() {
            return Ok(self.hold(dtype, shape, Content::Empty));
        }
        let orphans: Vec<_> = self.orphans.lock().iter().filter_map(Weak::upgrade).collect();
        if orphans.into_iter().map(|orphan| orphan.bytes()).sum::<usize>() > MOST_ORPHANED_BYTES {
            self.flush(&mut self.state.lock(), &[])?;
        }
        let buffer = self.pool.allocate(bytes.len())?;
        buffer.memory().upload(bytes)?;
        count(&self.journal.bytes_uploaded, bytes.len());
        Ok(self.hold(dtype, shape, Content::Stored(Arc::new(buffer))))
    }

    fn hold(self: &Arc<Self>, dtype: DType, shape: Shape, content: Content) -> Handle {
        let node = Node::new(dtype, shape, self.journal.line.load(Relaxed), content);
        Handle { node, runtime: self.clone() }
    }

    /// Called after each of a script's operations: flushes, if enough work has piled up.
    pub fn step(&self, site: Site) -> Result<()> {
        let state = &mut *self.state.lock();
        if state.pace.is_due(site, state.fresh.len()) {
            let compiles = self.journal.compiles.load(Relaxed);
            self.flush(state, &[])?;
            state.pace.flushed(site, self.journal.compiles.load(Relaxed) > compiles);
        }
        Ok(())
    }

    /// Forgets the call sites of a script that has ended.
    pub fn forget_sites(&self) {
        self.state.lock().pace = Pace::default();
    }

    /// Stores values, without waiting for the device. A slice of a stored value stays a slice.
    pub fn compute(&self, values: &[&Handle]) -> Result<()> {
        let pending = values.iter().map(|value| &value.node).filter(|node| node.is_pending());
        let asked: Vec<_> = pending.filter(|node| node.location().is_none()).cloned().collect();
        if asked.is_empty() { Ok(()) } else { self.flush(&mut self.state.lock(), &asked) }
    }

    /// Prepares a stored value to be updated in place, by storing all that still reads it, if that
    /// takes less room than a copy.
    pub fn isolate(&self, value: &Handle) -> Result<()> {
        let node = &value.node;
        if node.handles.load(Relaxed) > 1 || Arc::strong_count(node) == 1 || node.is_pending() {
            return Ok(());
        }
        let state = &mut *self.state.lock();
        state.list_fresh();
        let readers = node.live_readers();
        let bytes = readers.iter().map(|reader| reader.bytes()).fold(0, usize::saturating_add);
        if bytes < node.bytes() { self.flush(state, &readers) } else { Ok(()) }
    }

    /// Lets go of every buffer that only pending work holds, where that costs no room.
    pub fn look(&self) -> Result<()> {
        let state = &mut *self.state.lock();
        self.flush(state, &[])?;
        while !self.orphans.lock().is_empty() {
            self.flush(state, &[])?;
        }
        Ok(())
    }

    pub fn memory_stats(&self) -> MemoryStats {
        self.pool.stats()
    }

    /// The number of operations that have been listed and are still pending.
    pub fn pending_operations(&self) -> usize {
        let older = &mut self.state.lock().older;
        older.retain(|node| node.upgrade().is_some_and(|node| node.is_pending()));
        older.len()
    }

    /// Notes what follows when a node loses its last handle, or is stored.
    fn settle(&self, node: &Arc<Node>) {
        for node in node.stop_viewing().iter().chain([node]) {
            if Arc::strong_count(node) > 1 && !node.is_named() && !node.is_pending() {
                push_weak(&mut self.orphans.lock(), node);
            }
        }
    }

    /// Stores `asked`, and lets the planner consider every live value that is new, or that reads a
    /// buffer which has lost its name.
    fn flush(&self, state: &mut State, asked: &[Arc<Node>]) -> Result<()> {
        let orphans = std::mem::take(&mut *self.orphans.lock());
        let readers = orphans.iter().filter_map(Weak::upgrade).flat_map(|node| node.live_readers());
        let fresh = state.fresh.iter().filter_map(Weak::upgrade).filter(|node| node.is_live());
        let considered = readers.chain(fresh).map(|node| (node, Demand::Considered));
        let wanted: Vec<_> =
            considered.chain(asked.iter().map(|node| (node.clone(), Demand::Asked))).collect();

        let outcome = wanted.chunks(2 * MOST_PENDING).try_for_each(|batch| {
            let mut snapshot = Snapshot::with_capacity(2 * state.fresh.len());
            for (node, demand) in batch.iter().filter(|(node, _)| node.is_pending()) {
                snapshot.add(node, *demand);
            }
            let Snapshot { key, slots, .. } = snapshot;
            let prepare = || Prepared::new(plan::plan(&key, &self.device.backend.target()));
            self.execute(state.plans.get_or_insert_ref(&key, prepare), slots)
        });
        state.list_fresh();
        state.fresh.clear();
        state.listed = 0;
        outcome
    }
}
