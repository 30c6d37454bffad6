//! A value that is computed in order to be read sets off for the host right after its own kernel.
//! The rest of its plan then runs while the script goes on.

use std::cell::Cell;
use std::ptr;

use super::node::Node;
use crate::backend::Readable;
use crate::memory::Buffer;

struct Awaited {
    node: *const Node,
    copy: Cell<Option<Box<dyn Readable>>>,
}

scoped_tls::scoped_thread_local!(static AWAITED: Awaited);

/// Also gives a copy of the node's buffer, if `compute` stored it and the device makes such copies.
pub fn awaiting<T>(node: &Node, compute: impl FnOnce() -> T) -> (T, Option<Box<dyn Readable>>) {
    let awaited = Awaited { node, copy: Cell::new(None) };
    (AWAITED.set(&awaited, compute), awaited.copy.take())
}

/// Called when the kernel that stores a node has been launched.
pub fn offer(node: &Node, buffer: &Buffer) {
    if AWAITED.is_set() {
        AWAITED.with(|awaited| {
            if ptr::eq(awaited.node, node) {
                awaited.copy.set(buffer.memory().prefetch(node.bytes()));
            }
        });
    }
}
