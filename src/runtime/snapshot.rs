//! Flattens the recipes of some values into the planner's form. Pending nodes come in the order in
//! which they were recorded, so that a loop's iterations are periodic; a stored node or a scalar
//! comes just before its first reader.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::node::{Content, Input, Inputs, Node};
use crate::error::Result;
use crate::op::{Operation, Shape};
use crate::plan::{self, Demand, Source};

pub struct Snapshot {
    pub key: Vec<plan::Node>,
    /// The node or scalar in each slot.
    pub slots: Vec<Input>,
}

/// The recipes that a snapshot will hold.
#[derive(Default)]
pub struct Recipes {
    pending: Vec<Pending>,
    demands: FxHashMap<*const Node, Demand>,
}

struct Pending {
    node: Arc<Node>,
    operation: Operation,
    inputs: Inputs,
    /// Whether this is an update, and holds the only reference to what it updates.
    owns_base: bool,
}

impl Recipes {
    /// Adds a pending value, and gives the number of operations and numbers that came with it.
    pub fn add(&mut self, root: &Arc<Node>, demand: Demand) -> Result<usize> {
        let (mut open, mut added) = (vec![root.clone()], 0);
        while let Some(node) = open.pop() {
            let Entry::Vacant(entry) = self.demands.entry(Arc::as_ptr(&node)) else { continue };
            entry.insert(Demand::Input);
            node.check()?;
            added += 1;
            if let Content::Pending(operation, inputs) = &node.state.lock().content {
                let owns_base = matches!((operation, &inputs[..]),
                    (Operation::Update(_), [Input::Node(base), _]) if Arc::strong_count(base) == 1);
                let (node, operation) = (node.clone(), operation.clone());
                self.pending.push(Pending { node, operation, inputs: inputs.clone(), owns_base });
                for input in inputs {
                    match input {
                        Input::Node(input) => open.push(input.clone()),
                        Input::Scalar(..) => added += 1,
                    }
                }
            }
        }
        self.demands.insert(Arc::as_ptr(root), demand);
        Ok(added)
    }

    pub fn snapshot(mut self) -> Snapshot {
        self.pending.sort_unstable_by_key(|pending| pending.node.serial);
        let mut snapshot = Snapshot { key: Vec::new(), slots: Vec::new() };
        let mut places = FxHashMap::default();
        for Pending { node, operation, inputs, owns_base } in self.pending {
            let mut placed = SmallVec::new();
            for input in inputs {
                placed.push(match input {
                    Input::Scalar(dtype, _) => {
                        snapshot.place(plan::Node::new(Source::Scalar, dtype, smallvec![]), input)
                    }
                    Input::Node(input) => *places.entry(Arc::as_ptr(&input)).or_insert_with(|| {
                        let exclusive = owns_base && placed.is_empty() && input.is_writable();
                        snapshot
                            .place(flat(&input, Source::Stored { exclusive }), Input::Node(input))
                    }),
                });
            }
            let flat = plan::Node {
                inputs: placed,
                demand: self.demands[&Arc::as_ptr(&node)],
                recomputed: node.recomputed.load(Relaxed),
                ..flat(&node, Source::Pending(operation))
            };
            places.insert(Arc::as_ptr(&node), snapshot.place(flat, Input::Node(node)));
        }
        snapshot
    }
}

impl Snapshot {
    fn place(&mut self, flat: plan::Node, slot: Input) -> u32 {
        self.key.push(flat);
        self.slots.push(slot);
        self.key.len() as u32 - 1
    }
}

fn flat(node: &Node, source: Source) -> plan::Node {
    let shape = Shape::from_slice(&node.shape);
    plan::Node { named: node.is_named(), ..plan::Node::new(source, node.dtype, shape) }
}
