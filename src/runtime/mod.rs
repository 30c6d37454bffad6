//! Records operations as a graph, and decides when they run. The planner decides how.

mod awaited;
mod backlog;
mod ending;
mod execute;
mod flush;
mod foresight;
mod fresh;
mod handle;
mod inspect;
mod journal;
mod node;
mod pace;
mod sharing;
mod snapshot;
mod workspace;

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

pub use handle::Handle;
pub use inspect::{Description, Profile, Summary, Totals};
pub use journal::Journal;
pub use node::{Fate, Input, Inputs};
pub use pace::Site;
pub use workspace::{Quota, Workspace};

use crate::backend::{Device, Memory, Ownership};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Label, MemoryStats, Pool};
use crate::op::{DType, Operation, Shape, shape};

use backlog::Backlog;
use execute::Prepared;
use foresight::Foresight;
use fresh::{Dropped, Fresh};
use journal::count;
use node::{Content, Node, push_weak};
use pace::Pace;
use snapshot::{Arrangement, Key, Snapshot};

const CACHED_PLANS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// An upload flushes first if buffers of this many bytes have lost their names since the last flush.
const MOST_ORPHANED_BYTES: usize = 64 << 20;

/// One session's work on one device.
pub struct Runtime {
    pub pool: Arc<Pool>,
    pub journal: Arc<Journal>,
    /// The most steps that one launch may take.
    most_work: usize,
    state: Mutex<State>,
    backlog: Mutex<Backlog>,
    /// Stored nodes that have lost their names but not their readers. A drop takes only this lock.
    orphans: Mutex<Vec<Weak<Node>>>,
    dropped: Dropped,
    /// The handles that the host keeps.
    kept: AtomicUsize,
    has_ended: AtomicBool,
    /// The session has ended, and a cycle holds something that the host needs too.
    spares_cycles: AtomicBool,
}

struct State {
    fresh: Fresh,
    /// What was still pending after a flush.
    older: Vec<Weak<Node>>,
    stored: Vec<Weak<Node>>,
    /// Orphans whose readers found no room. Only a look or a shortage tries those again.
    stuck: Vec<Weak<Node>>,
    /// The values whose recipes the last flush found too long to leave.
    overgrown: Vec<Weak<Node>>,
    pace: Pace,
    foresight: Foresight,
    /// Empty between flushes, which reuse its room.
    snapshot: Snapshot,
    plans: LruCache<Key, (Prepared, Arrangement), FxBuildHasher>,
}

impl State {
    fn list_fresh(&mut self) {
        self.fresh.list(&mut self.older);
    }
}

impl Runtime {
    fn new(device: Arc<Device>, journal: Arc<Journal>, quota: Quota) -> Arc<Runtime> {
        let state = State {
            fresh: Fresh::default(),
            older: Vec::new(),
            stored: Vec::new(),
            stuck: Vec::new(),
            overgrown: Vec::new(),
            pace: Pace::default(),
            foresight: Foresight::default(),
            snapshot: Snapshot::default(),
            plans: LruCache::with_hasher(CACHED_PLANS, FxBuildHasher),
        };
        Arc::new(Runtime {
            backlog: Mutex::new(Backlog::new(&*device.backend)),
            pool: Pool::new(device, quota.memory),
            journal,
            most_work: quota.work.unwrap_or(usize::MAX),
            state: Mutex::new(state),
            orphans: Mutex::default(),
            dropped: Dropped::new(),
            kept: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
            spares_cycles: AtomicBool::new(false),
        })
    }

    pub fn device_name(&self) -> &str {
        &self.pool.device_name
    }

    /// Adds a pending value to the graph. Nothing runs.
    #[inline(always)]
    pub fn record(
        self: &Arc<Self>,
        operation: Operation,
        dtype: DType,
        shape: &[usize],
        inputs: Inputs,
    ) -> Handle {
        self.record_as(false, operation, dtype, shape, inputs)
    }

    /// What the host derives is kept before the runtime knows of it, so a session that ends on
    /// another thread cannot empty it.
    #[inline(always)]
    fn record_as(
        self: &Arc<Self>,
        is_kept: bool,
        operation: Operation,
        dtype: DType,
        shape: &[usize],
        inputs: Inputs,
    ) -> Handle {
        if shape::size(shape) == 0 {
            return self.hold(dtype, shape, Content::Empty).kept(is_kept);
        }
        let state = &mut *self.state.lock();
        let content = Content::Pending(operation, inputs);
        let node = Node::new(self, dtype, shape, state.fresh.next_serial(), content);
        state.fresh.push(&node);
        self.note_backlog(state);
        Handle { node, is_kept: false }.kept(is_kept)
    }

    fn note_backlog(&self, state: &State) {
        if state.fresh.nodes().len() >= state.pace.threshold() {
            self.journal.has_backlog.store(true, Relaxed);
        }
    }

    pub fn upload(self: &Arc<Self>, dtype: DType, shape: Shape, bytes: &[u8]) -> Result<Handle> {
        self.upload_with(dtype, shape, |memory| memory.upload(bytes))
    }

    /// Has `fill` write all the elements to a new buffer, unless there are none.
    pub fn upload_with(
        self: &Arc<Self>,
        dtype: DType,
        shape: Shape,
        fill: impl FnOnce(&mut dyn Memory) -> Result<()>,
    ) -> Result<Handle> {
        let bytes = shape::size(&shape) * dtype.size();
        if bytes == 0 {
            return Ok(self.hold(dtype, &shape, Content::Empty));
        }
        let orphans: Vec<_> = self.orphans.lock().iter().filter_map(Weak::upgrade).collect();
        if orphans.into_iter().map(|orphan| orphan.bytes()).sum::<usize>() > MOST_ORPHANED_BYTES {
            self.look()?;
        }
        let label = self.label(dtype, &shape);
        let mut buffer = self.making_room(|| self.pool.allocate(bytes, Some(label.clone())))?;
        fill(buffer.memory_mut())?;
        count(&self.journal.bytes_uploaded, bytes);
        Ok(self.stored(dtype, shape, Arc::new(buffer)))
    }

    /// Makes a value of a host's buffer. `import` gets the bytes that it must have.
    pub fn import(
        self: &Arc<Self>,
        dtype: DType,
        shape: Shape,
        ownership: Ownership,
        import: impl Fn(usize) -> Result<Box<dyn Memory>>,
    ) -> Result<Handle> {
        let (bytes, label) = (shape::size(&shape) * dtype.size(), self.label(dtype, &shape));
        let buffer = self
            .making_room(|| self.pool.import(bytes, label.clone(), ownership, || import(bytes)))?;
        Ok(match bytes {
            0 => self.hold(dtype, &shape, Content::Empty),
            _ => self.stored(dtype, shape, Arc::new(buffer)),
        })
    }

    /// If memory is short, tries again after pending work has let go of what it can.
    fn making_room(&self, allocate: impl Fn() -> Result<Buffer>) -> Result<Buffer> {
        match allocate() {
            Err(Error::OutOfMemory(_)) => self.look().and_then(|()| allocate()),
            outcome => outcome,
        }
    }

    fn label(&self, dtype: DType, shape: &Shape) -> Label {
        Label { dtype, shape: shape.clone(), line: self.journal.line.load(Relaxed) }
    }

    fn stored(self: &Arc<Self>, dtype: DType, shape: Shape, buffer: Arc<Buffer>) -> Handle {
        self.enlist_stored(self.hold(dtype, &shape, Content::Stored(buffer)))
    }

    fn enlist_stored(&self, handle: Handle) -> Handle {
        push_weak(&mut self.state.lock().stored, &handle.node);
        handle
    }

    fn hold(self: &Arc<Self>, dtype: DType, shape: &[usize], content: Content) -> Handle {
        Handle { node: Node::new(self, dtype, shape, 0, content), is_kept: false }
    }

    /// Looks first, so that no buffer counts which only pending work holds.
    pub fn memory_stats(&self) -> Result<MemoryStats> {
        self.look()?;
        let older = &mut self.state.lock().older;
        older.retain(|node| node.upgrade().is_some_and(|node| node.is_pending()));
        Ok(MemoryStats { pending_ops: older.len(), ..self.pool.stats() })
    }

    pub fn trim(&self) -> Result<()> {
        self.look().map(|()| self.pool.trim())
    }

    pub fn reset_peak(&self) -> Result<()> {
        self.look().map(|()| self.pool.reset_peak())
    }

    /// Notes what follows when a node loses its last handle, or is stored.
    fn settle(&self, node: &Arc<Node>) {
        let note_if_orphaned = |node: &Arc<Node>| {
            if !node.is_pending() && Arc::strong_count(node) > 1 && !node.is_named() {
                push_weak(&mut self.orphans.lock(), node);
            }
        };
        node.stop_viewing().inspect(note_if_orphaned);
        note_if_orphaned(node);
    }
}
