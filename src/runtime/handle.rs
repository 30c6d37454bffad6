//! The counted reference through which an array holds its node.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Weak};

use super::awaited::awaiting;
use super::node::{Content, Fate, Input, Inputs, Node};
use super::{Runtime, count};
use crate::backend::Readable;
use crate::error::Result;
use crate::op::{DType, Operation, View, Window, is_patch};

/// A node is *live* while it has a handle. References from other nodes do not count.
pub struct Handle {
    pub(super) node: Arc<Node>,
    /// Whether the host holds it, and not a script.
    pub(super) is_kept: bool,
}

/// A handle that was let go, but can be taken back while pending work still reads its node.
pub struct Released(Weak<Node>);

impl Released {
    pub fn reclaim(self) -> Option<Handle> {
        let node = self.0.upgrade()?;
        node.handles.fetch_add(1, Relaxed);
        node.runtime.dropped.remove(node.serial);
        Some(Handle { node, is_kept: false })
    }
}

impl Handle {
    pub fn release(self) -> Released {
        Released(Arc::downgrade(&self.node))
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.node.runtime
    }

    pub fn input(&self) -> Input {
        Input::Node(self.node.clone())
    }

    /// A view of a view of the same kind becomes one.
    pub fn view(&self, view: View, shape: &[usize]) -> Handle {
        let (view, input) = match (self.node.as_view(), view) {
            (Some((View::Window(inner), input)), View::Window(outer)) => {
                (View::Window(Arc::new(inner.then(&outer))), input)
            }
            (Some((View::Reshape, input)), View::Reshape) => (View::Reshape, input),
            (_, view) => (view, self.node.clone()),
        };
        self.record(Operation::View(view), self.node.dtype, shape, input)
    }

    /// Records an operation with this value as its only input.
    pub fn derive(&self, operation: Operation, dtype: DType, shape: &[usize]) -> Handle {
        self.record(operation, dtype, shape, self.node.clone())
    }

    fn record(
        &self,
        operation: Operation,
        dtype: DType,
        shape: &[usize],
        input: Arc<Node>,
    ) -> Handle {
        let inputs = Inputs::new([Input::Node(input)], dtype);
        self.runtime().record_as(self.is_kept, operation, dtype, shape, inputs)
    }

    /// If this is pending work on other arrays, how many small assignments have followed that.
    pub fn patches(&self) -> Option<usize> {
        let (mut node, mut count) = (self.node.clone(), 0);
        loop {
            let base = match &node.state.lock().content {
                Content::Pending(Operation::Update(region), inputs)
                    if is_patch(region.iter().map(|span| span.count).product(), node.size()) =>
                {
                    inputs.first()?.clone()
                }
                Content::Pending(Operation::Map(_) | Operation::Update(_), inputs) => {
                    return inputs.iter().find_map(Input::node).map(|_| count);
                }
                _ => return None,
            };
            (node, count) = (base, count + 1);
        }
    }

    /// If this is a pending window on `whole`, that window.
    pub fn window_on(&self, whole: &Handle) -> Option<Arc<Window>> {
        match self.node.as_view()? {
            (View::Window(window), input) if Arc::ptr_eq(&input, &whole.node) => Some(window),
            _ => None,
        }
    }

    pub fn is_same_view(&self, other: &Handle) -> bool {
        let views = self.node.origin().zip(other.node.origin());
        self.node.shape == other.node.shape
            && views.is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1.ptr_eq(&theirs.1))
    }

    /// Has `copy` take the elements to the host, from the byte at which they start in row-major
    /// order. Contiguous ones need no kernel, and an empty value gives the default.
    pub fn read<T: Default>(
        &self,
        copy: impl FnOnce(&dyn Readable, usize) -> Result<T>,
    ) -> Result<T> {
        let locate = || self.locate_where(|_, layout| layout.is_row_major());
        let (location, prefetched) = awaiting(&self.node, locate);
        let Some((buffer, layout)) = location? else { return Ok(T::default()) };
        self.runtime().catch_up()?;
        let from = prefetched.as_deref().unwrap_or(buffer.memory());
        let copied = copy(from, layout.offset * self.node.dtype.size())?;
        count(&self.runtime().journal.bytes_downloaded, self.node.bytes());
        Ok(copied)
    }

    /// A handle of the same shape whose every use is an error that names the script's line.
    pub fn freed(&self, runtime: &Arc<Runtime>) -> Handle {
        let freed = runtime.hold(self.node.dtype, &self.node.shape, Content::Empty);
        freed.node.empty(Fate::Freed { line: freed.node.line });
        freed
    }

    pub fn is_kept(&self) -> bool {
        self.is_kept
    }

    /// This handle as the host's, whose value outlasts the session, or as a script's.
    #[inline]
    pub fn kept(mut self, is_kept: bool) -> Handle {
        match (std::mem::replace(&mut self.is_kept, is_kept), is_kept) {
            (false, true) => {
                self.node.kept.fetch_add(1, SeqCst);
                self.runtime().kept.fetch_add(1, SeqCst);
            }
            (true, false) => self.runtime().unkeep(&self.node),
            _ => {}
        }
        self
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Handle {
        self.node.handles.fetch_add(1, Relaxed);
        Handle { node: self.node.clone(), is_kept: false }.kept(self.is_kept)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.node.handles.fetch_sub(1, SeqCst) == 1 {
            self.runtime().dropped.insert(self.node.serial);
            self.runtime().settle(&self.node);
        }
        if self.is_kept {
            self.runtime().unkeep(&self.node);
        }
    }
}
