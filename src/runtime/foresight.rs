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
    /// Those of some live values that are likely to be stored in the end.
    pub fn due(&self, values: &[Arc<Node>]) -> impl Iterator<Item = Arc<Node>> {
        values.iter().filter(|node| self.0.contains(&(node.line, node.bytes()))).cloned()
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
