//! Learns which values are a loop's state before their turn comes.
//!
//! A test of convergence reads the new state while the old one still has its name. So one plan
//! computes the new state only to reduce it, and the next computes it again to store it. Once that
//! has happened to a line's value, its later ones are stored by the first plan.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::node::Node;

/// A smaller value is not worth the kernel that must then be compiled.
const FEWEST_BYTES: usize = 4 << 20;

/// The line and the bytes of each value that was computed twice.
#[derive(Default)]
pub struct Foresight(FxHashSet<(u32, usize)>);

impl Foresight {
    /// Those of some live values that are likely to be stored in the end. A line may make other
    /// values too, so these must be needed for `asked`, and that must follow from an earlier state.
    pub fn due(&self, values: &[Arc<Node>], asked: &[Arc<Node>]) -> Vec<Arc<Node>> {
        let is_state = |node: &&Arc<Node>| self.0.contains(&(node.line, node.bytes()));
        let mut due: Vec<_> = values.iter().filter(is_state).cloned().collect();
        if !due.is_empty() {
            let mut needed = Node::recipes(asked.iter().cloned());
            needed.retain(|node| is_state(&node));
            let follows = needed.iter().any(|node| !node.is_pending());
            due.retain(|node| follows && needed.iter().any(|other| Arc::ptr_eq(node, other)));
        }
        due
    }

    /// Looks at the values that a flush has considered.
    pub fn learn(&mut self, values: &[Arc<Node>]) {
        let was_wasted = |node: &&Arc<Node>| {
            node.bytes() >= FEWEST_BYTES
                && node.line > 0
                && node.recomputed.load(Relaxed) > 0
                && !node.is_pending()
        };
        self.0.extend(values.iter().filter(was_wasted).map(|node| (node.line, node.bytes())));
    }
}
