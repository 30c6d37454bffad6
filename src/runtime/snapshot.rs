//! Flattens the recipes of some values: into a key for the plan cache, and, if that misses, into
//! the planner's form.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::{SmallVec, smallvec};

use super::node::{Content, Input, Node};
use crate::error::{Result, contain};
use crate::op::{Operation, shape};
use crate::plan::{self, Demand, Source};

/// A runtime has one, under its lock, which it fills and clears for each plan.
#[derive(Default)]
pub struct Snapshot {
    pub key: Key,
    /// In the order in which the walk has met them. A node's *place* is its index here.
    nodes: Vec<Arc<Node>>,
    /// Those that come next, and have yet to be described.
    waiting: VecDeque<Arc<Node>>,
    /// The bits of each, in the order of their readers.
    scalars: Vec<u64>,
    /// The last ticket that was given to a node, and the last before this snapshot. Tickets tell
    /// a node's place without a table.
    last_ticket: u64,
    stale_tickets: u64,
}

/// All that a plan depends on. It holds no buffer and no scalar's value.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Key {
    /// Each node's description in turn, with the places of its inputs.
    words: Words,
    demands: Vec<(usize, Demand)>,
    /// The places of stored values that their one reader may overwrite.
    exclusive: Vec<usize>,
}

/// Where a snapshot has the value of each of a plan's slots.
pub struct Arrangement(Vec<Place>);

#[derive(Clone, Copy)]
enum Place {
    Node(u32),
    Scalar(u32),
}

/// A snapshot as a plan sees it. Dropping this clears the snapshot.
pub struct Values<'a>(pub &'a mut Snapshot, pub &'a Arrangement);

/// Stands in a key for an input that is a scalar.
const SCALAR: u64 = u64::MAX;

impl Snapshot {
    /// Adds a pending value, and gives the number of nodes and scalars that came with it.
    pub fn add(&mut self, root: &Arc<Node>, demand: Demand) -> Result<usize> {
        let before = self.nodes.len() + self.scalars.len();
        let place = self.meet(root);
        self.key.demands.push((place, demand));
        while let Some(node) = self.waiting.pop_front() {
            self.describe(&node)?;
            self.nodes.push(node);
        }
        Ok(self.nodes.len() + self.scalars.len() - before)
    }

    /// Gives a node's place.
    #[inline]
    fn meet(&mut self, node: &Arc<Node>) -> usize {
        if node.ticket.load(Relaxed) <= self.stale_tickets {
            self.last_ticket += 1;
            node.ticket.store(self.last_ticket, Relaxed);
            self.waiting.push_back(node.clone());
        }
        self.place(node)
    }

    fn place(&self, node: &Node) -> usize {
        (node.ticket.load(Relaxed) - self.stale_tickets - 1) as usize
    }

    fn describe(&mut self, node: &Node) -> Result<()> {
        node.check()?;
        let content = &node.state.lock().content;
        let (count, scalars, recomputed) = match content {
            Content::Pending(_, inputs) => {
                let count = 1 + inputs.iter().count() as u8;
                (count, inputs.scalar_dtype as u8, node.recomputed.load(Relaxed))
            }
            _ => (0, 0, 0),
        };
        let (dtype, axes, named) = (node.dtype as u8, node.shape.len() as u8, node.is_named());
        let words = &mut self.key.words.0;
        words.push(u64::from_le_bytes([
            dtype,
            axes,
            named.into(),
            count,
            scalars,
            recomputed,
            content.is_tight().into(),
            0,
        ]));
        node.shape.iter().for_each(|&extent| words.push(extent as u64));

        let Content::Pending(operation, inputs) = content else { return Ok(()) };
        operation.hash(&mut self.key.words);
        let base = inputs.first().filter(|_| matches!(operation, Operation::Update(_)));
        let overwritten = base.filter(|base| Arc::strong_count(base) == 1 && base.is_writable());
        for input in inputs.iter() {
            let word = match input {
                Input::Node(input) => self.meet(input) as u64,
                &Input::Scalar(bits) => {
                    self.scalars.push(bits);
                    SCALAR
                }
            };
            self.key.words.0.push(word);
        }
        if let Some(base) = overwritten {
            self.key.exclusive.push(self.place(base));
        }
        Ok(())
    }

    /// The planner's form. Pending nodes come in the order in which they were recorded, so that a
    /// loop's iterations are periodic; a stored node or a scalar comes just before its first reader.
    pub fn flatten(&self) -> (Vec<plan::Node>, Arrangement) {
        let mut scalars = 0;
        let recipe = |(place, node): (usize, &Arc<Node>)| {
            let Content::Pending(operation, inputs) = &node.state.lock().content else {
                return None;
            };
            let first_scalar = scalars;
            scalars += inputs.iter().filter(|input| input.node().is_none()).count();
            Some((place, first_scalar, operation.clone(), inputs.clone()))
        };
        let mut recipes: Vec<_> = self.nodes.iter().enumerate().filter_map(recipe).collect();
        recipes.sort_by_key(|&(place, ..)| self.nodes[place].serial);

        let mut flat = Flat { slots: vec![None; self.nodes.len()], ..Flat::default() };
        for (place, mut next_scalar, operation, inputs) in recipes {
            let mut slots = SmallVec::<[u32; 3]>::new();
            for input in inputs.iter() {
                slots.push(match input {
                    Input::Node(input) => flat.slots[self.place(input)].unwrap_or_else(|| {
                        flat.push_node(
                            self.place(input),
                            input,
                            Source::Stored { exclusive: false },
                        )
                    }),
                    Input::Scalar(_) => {
                        next_scalar += 1;
                        let scalar =
                            plan::Node::new(Source::Scalar, inputs.scalar_dtype, smallvec![]);
                        flat.push(scalar, Place::Scalar(next_scalar as u32 - 1))
                    }
                });
            }
            let node = &self.nodes[place];
            // An update may take over the buffer of its base.
            let is_tight =
                matches!(operation, Operation::Update(_)) && flat.nodes[slots[0] as usize].is_tight;
            flat.push_node(place, node, Source::Pending(operation));
            let entry = flat.at(place);
            (entry.inputs, entry.recomputed) = (slots, node.recomputed.load(Relaxed));
            entry.is_tight = is_tight;
        }
        for &(place, demand) in &self.key.demands {
            flat.at(place).demand = demand;
        }
        for &place in &self.key.exclusive {
            flat.at(place).source = Source::Stored { exclusive: true };
        }
        (flat.nodes, Arrangement(flat.places))
    }

    /// Lends this for some work, and clears it however that ends. A panic becomes an error.
    pub fn clearing<T>(&mut self, work: impl FnOnce(&mut Snapshot) -> Result<T>) -> Result<T> {
        let outcome = contain(|| work(self));
        self.clear();
        outcome
    }

    /// Lets go of every node, but keeps its room.
    fn clear(&mut self) {
        self.stale_tickets = self.last_ticket;
        self.nodes.clear();
        self.waiting.clear();
        self.scalars.clear();
        self.key.words.0.clear();
        self.key.demands.clear();
        self.key.exclusive.clear();
    }
}

#[derive(Default)]
struct Flat {
    nodes: Vec<plan::Node>,
    /// The place of each slot, and the slot of each node's place.
    places: Vec<Place>,
    slots: Vec<Option<u32>>,
}

impl Flat {
    fn push(&mut self, node: plan::Node, place: Place) -> u32 {
        self.nodes.push(node);
        self.places.push(place);
        self.nodes.len() as u32 - 1
    }

    fn push_node(&mut self, place: usize, node: &Node, source: Source) -> u32 {
        let bare = plan::Node::new(source, node.dtype, shape::copy(&node.shape));
        let (named, is_tight) = (node.is_named(), node.state.lock().content.is_tight());
        let slot = self.push(plan::Node { named, is_tight, ..bare }, Place::Node(place as u32));
        *self.slots[place].insert(slot)
    }

    fn at(&mut self, place: usize) -> &mut plan::Node {
        &mut self.nodes[self.slots[place].expect("it has been pushed") as usize]
    }
}

impl Values<'_> {
    pub fn node(&self, slot: usize) -> Option<&Arc<Node>> {
        let Values(snapshot, Arrangement(places)) = self;
        match places.get(slot)? {
            &Place::Node(place) => Some(&snapshot.nodes[place as usize]),
            Place::Scalar(_) => None,
        }
    }

    /// A scalar's bits, or 0.
    pub fn bits(&self, slot: usize) -> u64 {
        let Values(snapshot, Arrangement(places)) = self;
        match places.get(slot) {
            Some(&Place::Scalar(place)) => snapshot.scalars[place as usize],
            _ => 0,
        }
    }
}

impl Drop for Values<'_> {
    fn drop(&mut self) {
        self.0.clear();
    }
}

/// As a hasher, it keeps all that it is given. `Hash` writes different sequences for unequal values,
/// none the start of another, so these words tell operations apart exactly.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Words(Vec<u64>);

impl Hasher for Words {
    fn write(&mut self, bytes: &[u8]) {
        let (whole, rest) = bytes.as_chunks();
        self.0.extend(whole.iter().map(|&word| u64::from_ne_bytes(word)));
        self.0.extend(rest.iter().map(|&byte| u64::from(byte)));
    }

    fn write_usize(&mut self, number: usize) {
        self.0.push(number as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("the words are compared, and hashed as a whole")
    }
}
