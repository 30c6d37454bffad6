//! The end of a session. Rhai never drops a value that is caught in a cycle of closures, so the
//! runtime empties every node that the host's own handles do not need.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashSet;

use super::node::Node;
use super::{Fate, Runtime};

impl Runtime {
    pub(super) fn end(&self) {
        self.has_ended.store(true, SeqCst);
        self.pool.close();
        self.sweep();
    }

    /// Called when the host drops a handle. Only after the end can that take the runtime's lock.
    pub(super) fn unkeep(&self, node: &Node) {
        let may_bare_a_cycle =
            node.kept.fetch_sub(1, SeqCst) == 1 && self.spares_cycles.load(SeqCst);
        let is_last = self.kept.fetch_sub(1, SeqCst) == 1;
        if (is_last || may_bare_a_cycle) && self.has_ended.load(SeqCst) {
            self.sweep();
        }
    }

    fn sweep(&self) {
        let state = &mut *self.state.lock();
        let known = [state.fresh.nodes(), &state.older, &state.stored].into_iter().flatten();
        let nodes: Vec<_> = known.filter_map(Weak::upgrade).collect();
        let kept = nodes.iter().filter(|node| node.kept.load(SeqCst) > 0);
        let needed = Node::recipes(kept.cloned());
        let is_in_cycle = |node: &Arc<Node>| node.handles.load(SeqCst) > node.kept.load(SeqCst);
        self.spares_cycles.store(needed.iter().any(is_in_cycle), SeqCst);
        let needed: FxHashSet<_> = needed.iter().map(Arc::as_ptr).collect();
        for node in nodes.iter().filter(|node| !needed.contains(&Arc::as_ptr(node))) {
            node.empty(Fate::SessionEnded);
        }
        state.plans.clear();
        if self.kept.load(SeqCst) == 0 {
            (state.fresh, state.older, state.stored, state.stuck) = Default::default();
            self.backlog.lock().clear();
            self.pool.retire();
        }
    }
}
