//! Flattens the recipes of some values into the planner's form.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::node::{Content, Input, Inputs, Node};
use crate::error::Result;
use crate::op::{DType, Operation, Shape};
use crate::plan::{self, Demand, Source};

pub struct Snapshot {
    pub key: Vec<plan::Node>,
    /// The node or scalar in each slot.
    pub slots: Vec<Input>,
    places: FxHashMap<*const Node, u32>,
}

/// A node whose inputs are being placed.
struct Visit {
    node: Arc<Node>,
    source: Source,
    inputs: Inputs,
    placed: SmallVec<[u32; 3]>,
    /// Whether this is an update, and holds the only reference to what it updates.
    owns_base: bool,
}

impl Visit {
    fn new(node: Arc<Node>, exclusive: bool) -> Result<Visit> {
        node.check()?;
        let (source, inputs, owns_base) = match &node.state.lock().content {
            Content::Pending(operation, inputs) => {
                let owns_base = matches!((operation, &inputs[..]),
                    (Operation::Update(_), [Input::Node(base), _]) if Arc::strong_count(base) == 1);
                (Source::Pending(operation.clone()), inputs.clone(), owns_base)
            }
            content => {
                let exclusive =
                    exclusive && matches!(content, Content::Stored(buffer) if buffer.is_writable());
                (Source::Stored { exclusive }, Inputs::new(), false)
            }
        };
        Ok(Visit { node, source, inputs, placed: smallvec![], owns_base })
    }
}

impl Snapshot {
    pub fn with_capacity(nodes: usize) -> Snapshot {
        let places = FxHashMap::with_capacity_and_hasher(nodes, FxBuildHasher);
        Snapshot { key: Vec::with_capacity(nodes), slots: Vec::with_capacity(nodes), places }
    }

    pub fn add(&mut self, root: &Arc<Node>, demand: Demand) -> Result<()> {
        let place =
            self.places.get(&Arc::as_ptr(root)).copied().map_or_else(|| self.walk(root), Ok)?;
        self.key[place as usize].demand = demand;
        Ok(())
    }

    fn walk(&mut self, root: &Arc<Node>) -> Result<u32> {
        let mut open = vec![Visit::new(root.clone(), false)?];
        let mut place = 0;
        while let Some(visit) = open.last_mut() {
            place = match visit.inputs.get(visit.placed.len()) {
                Some(&Input::Scalar(dtype, bits)) => self.place_scalar(dtype, bits),
                Some(Input::Node(input)) => match self.places.get(&Arc::as_ptr(input)) {
                    Some(&place) => place,
                    None => {
                        let next =
                            Visit::new(input.clone(), visit.owns_base && visit.placed.is_empty())?;
                        open.push(next);
                        continue;
                    }
                },
                None => open.pop().map_or(place, |visit| self.place_node(visit)),
            };
            if let Some(reader) = open.last_mut() {
                reader.placed.push(place);
            }
        }
        Ok(place)
    }

    fn place_node(&mut self, Visit { node, source, placed, .. }: Visit) -> u32 {
        self.places.insert(Arc::as_ptr(&node), self.key.len() as u32);
        let is_pending = matches!(source, Source::Pending(_));
        let flat = plan::Node {
            inputs: placed,
            named: node.is_named(),
            recomputed: if is_pending { node.recomputed.load(Relaxed) } else { 0 },
            ..plan::Node::new(source, node.dtype, Shape::from_slice(&node.shape))
        };
        self.place(flat, Input::Node(node))
    }

    fn place_scalar(&mut self, dtype: DType, bits: u64) -> u32 {
        self.place(plan::Node::new(Source::Scalar, dtype, smallvec![]), Input::Scalar(dtype, bits))
    }

    fn place(&mut self, flat: plan::Node, slot: Input) -> u32 {
        self.key.push(flat);
        self.slots.push(slot);
        self.key.len() as u32 - 1
    }
}
