//! The operations that have been recorded since the last flush, and which of them are still live.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::node::{Node, push_weak};
use super::pace::MOST_PENDING;

#[derive(Default)]
pub struct Fresh {
    nodes: Vec<Weak<Node>>,
    /// How many operations came before them.
    earlier: u64,
    /// How many of them are already listed as readers of their inputs.
    listed: usize,
    /// How many of them have been counted, and those that were live then.
    counted: usize,
    counted_live: Vec<Weak<Node>>,
}

/// The serials of recent nodes that have lost their handles, as most have by the next flush. To learn
/// that from a weak reference would cost two locked instructions. A later node may take one's place.
pub struct Dropped([AtomicU64; MOST_PENDING.next_power_of_two()]);

impl Dropped {
    pub fn new() -> Dropped {
        Dropped([const { AtomicU64::new(0) }; _])
    }

    pub fn insert(&self, serial: u64) {
        self.place(serial).store(serial, Relaxed);
    }

    pub fn remove(&self, serial: u64) {
        self.place(serial).store(0, Relaxed);
    }

    fn contains(&self, serial: u64) -> bool {
        self.place(serial).load(Relaxed) == serial
    }

    fn place(&self, serial: u64) -> &AtomicU64 {
        &self.0[serial as usize % self.0.len()]
    }
}

impl Fresh {
    pub fn nodes(&self) -> &[Weak<Node>] {
        &self.nodes
    }

    pub fn next_serial(&self) -> u64 {
        self.serial(self.nodes.len())
    }

    #[inline]
    pub fn push(&mut self, node: &Arc<Node>) {
        self.nodes.push(Arc::downgrade(node));
    }

    fn serial(&self, place: usize) -> u64 {
        self.earlier + place as u64 + 1
    }

    /// Those that are live, from a place on.
    pub fn live(&self, from: usize, dropped: &Dropped) -> impl Iterator<Item = Arc<Node>> {
        let places = (from..self.nodes.len()).filter(|&at| !dropped.contains(self.serial(at)));
        places.filter_map(|at| self.nodes[at].upgrade()).filter(|node| node.is_live())
    }

    pub fn count_live(&mut self, dropped: &Dropped) -> usize {
        let mut live = std::mem::take(&mut self.counted_live);
        live.retain(|node| node.upgrade().is_some_and(|node| node.is_live()));
        live.extend(self.live(self.counted, dropped).map(|node| Arc::downgrade(&node)));
        (self.counted, self.counted_live) = (self.nodes.len(), live);
        self.counted_live.len()
    }

    /// Lists those that are pending among the readers of their inputs, and in `older`.
    pub fn list(&mut self, older: &mut Vec<Weak<Node>>) {
        let unlisted = self.nodes[self.listed..].iter().filter_map(Weak::upgrade);
        for node in unlisted.filter(|node| node.is_pending()) {
            node.list();
            push_weak(older, &node);
        }
        self.listed = self.nodes.len();
    }

    pub fn clear(&mut self) {
        self.earlier += self.nodes.len() as u64;
        (self.listed, self.counted) = (0, 0);
        self.nodes.clear();
        self.counted_live.clear();
    }
}
