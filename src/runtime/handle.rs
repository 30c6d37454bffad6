//! The counted reference through which an array holds its node.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use smallvec::smallvec;

use super::node::{Input, Node};
use super::{Runtime, count};
use crate::error::{Result, fail};
use crate::op::{Elementwise, HostArray, Layout, Operation, Shape, View};

/// A node is *live* while it has a handle. References from other nodes do not count.
pub struct Handle {
    pub(super) node: Arc<Node>,
    pub(super) runtime: Arc<Runtime>,
}

/// A handle that was let go, but can be taken back while pending work still reads its node.
pub struct Released(Weak<Node>, Arc<Runtime>);

impl Released {
    pub fn reclaim(self) -> Option<Handle> {
        let node = self.0.upgrade()?;
        node.handles.fetch_add(1, Relaxed);
        Some(Handle { node, runtime: self.1 })
    }
}

impl Handle {
    pub fn release(self) -> Released {
        Released(Arc::downgrade(&self.node), self.runtime.clone())
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    pub fn input(&self) -> Input {
        Input::Node(self.node.clone())
    }

    /// A view of a view of the same kind becomes one.
    pub fn view(&self, view: View, shape: Shape) -> Handle {
        let (view, input) = match (self.node.as_view(), view) {
            (Some((View::Window(inner), input)), View::Window(outer)) => {
                (View::Window(Arc::new(inner.then(&outer))), input)
            }
            (Some((View::Reshape, input)), View::Reshape) => (View::Reshape, input),
            (_, view) => (view, self.node.clone()),
        };
        let inputs = smallvec![Input::Node(input)];
        self.runtime.record(Operation::View(view), self.node.dtype, shape, inputs)
    }

    pub fn is_same_view(&self, other: &Handle) -> bool {
        let views = self.node.origin().zip(other.node.origin());
        self.node.shape == other.node.shape
            && views.is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1.ptr_eq(&theirs.1))
    }

    /// Tells apart buffers, for a value that is stored or a view of what is.
    pub fn storage_id(&self) -> Option<usize> {
        self.node.location().map(|(buffer, _)| Arc::as_ptr(&buffer) as usize)
    }

    /// Reads contiguous elements as they lie, with no kernel.
    pub fn download(&self) -> Result<HostArray> {
        let Node { dtype, ref shape, .. } = *self.node;
        let mut host = HostArray { dtype, shape: shape.clone(), bytes: Vec::new() };
        if self.node.size() == 0 {
            return Ok(host);
        }
        self.runtime.compute(&[self])?;
        let contiguous = |(_, layout): &(_, Layout)| layout.is_row_major();
        let Some((buffer, layout)) = self.node.location().filter(contiguous) else {
            let copy = Operation::Map(Elementwise::Cast);
            return self
                .runtime
                .record(copy, dtype, host.shape, smallvec![self.input()])
                .download();
        };
        let bytes = self.node.bytes();
        let Ok(zeroed) = bytemuck::try_zeroed_vec(bytes) else {
            fail!(Argument, "the host has no room for the {bytes} bytes of this array");
        };
        host.bytes = zeroed;
        buffer.memory().download(layout.offset * dtype.size(), &mut host.bytes)?;
        count(&self.runtime.journal.bytes_downloaded, bytes);
        Ok(host)
    }
}

impl Clone for Handle {
    fn clone(&self) -> Handle {
        self.node.handles.fetch_add(1, Relaxed);
        Handle { node: self.node.clone(), runtime: self.runtime.clone() }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.node.handles.fetch_sub(1, Relaxed) == 1 {
            self.runtime.settle(&self.node);
        }
    }
}
