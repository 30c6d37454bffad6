//! A value's buffer, as scripts inspect it and as other sessions and the host come to share it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::node::{Content, Node};
use super::{Fate, Handle, Runtime};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Source};
use crate::op::{Elementwise, Layout, Operation};

impl Handle {
    /// The buffer that holds the elements now, if this is stored or a view of what is.
    pub fn buffer(&self) -> Option<Arc<Buffer>> {
        self.node.location().map(|(buffer, _)| buffer)
    }

    /// The ids of the buffers that hold this value, or that its pending work reads.
    pub fn buffers_read(&self) -> impl Iterator<Item = u64> + use<> {
        Node::recipes([self.node.clone()]).into_iter().filter_map(|node| Some(node.buffer()?.id))
    }

    /// Computes this, and gives its buffer and its place in it. An empty value has neither.
    pub fn locate(&self) -> Result<Option<(Arc<Buffer>, Layout)>> {
        self.runtime().compute(&[self])?;
        let location = self.node.location();
        self.node.check().map(|()| location)
    }

    /// As `locate`, but copies the elements if `suits` turns down where they lie.
    pub fn locate_where(
        &self,
        suits: impl Fn(&Arc<Buffer>, &Layout) -> bool,
    ) -> Result<Option<(Arc<Buffer>, Layout)>> {
        match self.locate()? {
            Some((buffer, layout)) if !suits(&buffer, &layout) => self.copy().locate(),
            location => Ok(location),
        }
    }

    fn copy(&self) -> Handle {
        self.derive(Operation::Map(Elementwise::Cast), self.node.dtype, &self.node.shape)
    }

    /// As `locate`, but a slice of a named value that is still pending shares that value's buffer,
    /// if there is room for it.
    pub fn locate_shared(&self) -> Result<Option<(Arc<Buffer>, Layout)>> {
        let base = self.node.base();
        if base.is_live() && base.is_pending() {
            match self.runtime().flush(&mut self.runtime().state.lock(), &[base]) {
                Err(Error::OutOfMemory(_)) => {}
                outcome => outcome?,
            }
        }
        self.locate()
    }

    /// How many values share this one's buffer. Each other session or export counts as one.
    pub fn sharers(&self) -> usize {
        self.runtime().state.lock().list_fresh();
        let base = self.node.base();
        let outside = base.buffer().map_or(0, |buffer| Arc::strong_count(&buffer) - 2);
        let views = base.live_readers().into_iter().filter(|reader| reader.location().is_some());
        outside + views.chain([base]).map(|node| node.handles.load(Relaxed)).sum::<usize>()
    }

    /// This value in another session's runtime on the same device. The buffer is shared, and stays
    /// charged where it was.
    pub fn enter(&self, runtime: &Arc<Runtime>) -> Result<Handle> {
        // A borrow's end reaches only the session that borrowed, and a slice must not hold a larger
        // buffer where no one can see that its other names have gone.
        let needs_copy =
            |buffer: &Buffer| buffer.source == Source::Borrowed || buffer.bytes > self.node.bytes();
        if self.locate()?.is_some_and(|(buffer, _)| needs_copy(&buffer)) {
            return self.copy().enter(runtime);
        }
        let (base, views) = self.node.views();
        let Some(buffer) = base.buffer() else {
            base.check()?;
            return runtime.upload(self.node.dtype, self.node.shape.clone(), &[]);
        };
        let whole = runtime.stored(base.dtype, base.shape.clone(), buffer);
        Ok(views.into_iter().rev().fold(whole, |seen, (view, shape)| seen.view(view, &shape)))
    }

    /// Gives this handle a row-major buffer that nothing else can see, and returns that.
    pub fn make_writable(&mut self) -> Result<Option<Arc<Buffer>>> {
        self.runtime().compute(&[self])?;
        let is_sole = Arc::strong_count(&self.node) == 1 && self.node.is_writable();
        let Some((buffer, _)) = self.locate_where(|_, _| is_sole)? else { return Ok(None) };
        // A new node, as a node's value never changes.
        let own =
            self.runtime().hold(self.node.dtype, &self.node.shape, Content::Stored(buffer.clone()));
        *self = self.runtime().enlist_stored(own.kept(self.is_kept));
        Ok(Some(buffer))
    }

    /// Ends the borrow of this value's buffer, and waits until the device is done with it. Values
    /// that still need the elements get a copy. If that fails, each is stored if it can be, and else
    /// emptied.
    pub fn end_borrow(self) -> Result<()> {
        let Some(borrowed) = self.node.buffer() else { return Ok(()) };
        let (runtime, released) = (self.runtime().clone(), self.release());
        let looked = runtime.look();
        let outcome = released.reclaim().map_or(Ok(()), |needed| {
            let copied = looked.and_then(|()| needed.copy().locate());
            let state = &mut *runtime.state.lock();
            if let Ok(Some((buffer, _))) = &copied {
                needed.node.store(buffer.clone());
                return Ok(());
            }
            state.list_fresh();
            let mut readers = needed.node.live_readers();
            readers.sort_by_key(|reader| reader.bytes());
            readers.chunks(1).for_each(|reader| _ = runtime.flush(state, reader));
            for node in needed.node.live_readers().iter().chain([&needed.node]) {
                node.empty(Fate::BorrowEnded);
            }
            copied.map(drop)
        });
        // Another thread may be in the middle of a download.
        while Arc::strong_count(&borrowed) > 1 {
            std::thread::yield_now();
        }
        outcome
    }
}
