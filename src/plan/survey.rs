//! The pass up the graph. It splits long reductions, estimates what each node costs, and decides
//! which live values to store.
//!
//! A name is no reason to store a value. But a value that stays pending keeps its *recipe*, the
//! pending operations below it, and the buffers that those read; so it is stored when either of
//! them outweighs it.

use smallvec::smallvec;

use super::order::{NARROW, Order, SHORT};
use super::rows::{Rows, keeps_rows};
use super::{Demand, Node, Source, Target, product};
use crate::op::{DType, Operation, Reducer, Reduction, View};

/// A recipe above this weight is too costly to compute more than once.
pub const CHEAP: u32 = 6;

/// A value read this many times over is well worth storing.
pub const MANYFOLD: usize = 16;

/// The most operations in the recipe of a live value, and of an expanded one.
const LONGEST_RECIPE: [usize; 2] = [32, 192];

/// Up to this many elements, it matters little whether a value is stored.
pub const SMALL: usize = 1 << 16;

/// A node, with what the planner has found out about it.
pub struct Entry {
    pub node: Node,
    pub slot: usize,
    /// For a reduction. A split one has a last axis of partial results.
    pub order: Option<Order>,
    /// The rough instructions for one element, down to values that are likely to be stored.
    pub weight: u32,
    /// The elements in the largest source of its values.
    footprint: usize,
    /// Whether computing it takes a reduction that is short enough to unroll.
    pub has_short_fold: bool,
    pub rows: Option<Rows>,
    /// For partial sums of columns, the order of a reduction of each row that they follow from.
    pub across: Option<Order>,

    /// Must be stored, if it is computed at all.
    pub barrier: bool,
    /// Must be computed and stored.
    pub kept: bool,
    /// Read through a shifted view, and in some other way.
    pub shifted: bool,
}

struct Recipe {
    operations: Vec<usize>,
    leaves: Vec<usize>,
}

pub struct Survey {
    pub entries: Vec<Entry>,
    pub slots: usize,
}

impl Entry {
    /// Whether broadcasting has made this far larger than what it is made from.
    pub fn is_expanded(&self) -> bool {
        self.node.size() > self.footprint.max(SMALL)
    }

    pub fn apart(&self) -> Option<usize> {
        self.rows?.apart
    }

    pub fn is_likely_stored(&self) -> bool {
        self.kept || self.barrier || (self.shifted && self.weight > CHEAP)
    }
}

pub fn survey(nodes: &[Node], target: &Target) -> Survey {
    let mut survey = Survey { entries: Vec::with_capacity(nodes.len()), slots: nodes.len() };
    let mut places = Vec::with_capacity(nodes.len());
    for (slot, (node, shifted)) in nodes.iter().zip(read_shifted(nodes)).enumerate() {
        let mut node = node.clone();
        node.inputs.iter_mut().for_each(|input| *input = places[*input as usize]);
        let is_product = node.operation() == Some(&Operation::Matmul);
        let is_scatter = matches!(node.operation(), Some(Operation::Scatter(_)));
        if is_product {
            survey.split_product(&mut node, target);
        }
        let order = match node.operation() {
            Some(&Operation::Reduce(reduction)) => Some(survey.order(&mut node, reduction, target)),
            _ => None,
        };
        let place = survey.push(node, slot, order);
        survey.entries[place].shifted = shifted;
        survey.entries[place].barrier = is_product || is_scatter;
        survey.consider(place, target);
        places.push(place as u32);
    }
    survey
}

impl Survey {
    /// The count of matrices, then `m`, `k` and `n`.
    pub fn extents_of_product(&self, node: &Node) -> [usize; 4] {
        let [left, right] = [0, 1].map(|at| &self.entries[node.inputs[at] as usize].node.shape);
        let (batch, &[m, k]) = left.split_last_chunk().expect("operands are matrices");
        [batch.iter().product(), m, k, right[right.len() - 1]]
    }

    /// If a product's inner axis is to be cut, `node` becomes the sum of the partial results.
    fn split_product(&mut self, node: &mut Node, target: &Target) {
        let parts = product::parts(self.extents_of_product(node), target);
        if parts > 1 {
            let mut partial = node.clone();
            partial.shape.insert(0, parts);
            let (reducer, stride) = (Reducer::Sum, node.size());
            let sum = Reduction { reducer, axes: 1, stride, is_outer: false };
            node.source = Source::Pending(Operation::Reduce(sum));
            node.inputs = smallvec![self.push_partial(partial, None) as u32];
        }
    }

    /// Orders a reduction. If it is to be split, `node` becomes the fold of the partial results.
    fn order(&mut self, node: &mut Node, reduction: Reduction, target: &Target) -> Order {
        let input = &self.entries[node.inputs[0] as usize].node;
        let (length, input_dtype) = (input.size() / node.size(), input.dtype);
        let dtypes = [input_dtype, self.widest_source(node.inputs[0] as usize)];
        let order = Order::choose(length, node.size(), &reduction, dtypes, target);
        if order.parts() == 1 {
            return order;
        }
        let results = node.size();
        let across = self.entries[node.inputs[0] as usize].rows.filter(|rows| {
            (rows.count, rows.order.length, reduction.stride, order.lanes)
                == (length, results, results, 1)
                && rows.order.can_be_held()
                && rows.order.lanes <= target.lanes[1]
                && target.lanes_are_threads
        });
        let sought = reduction.reducer.sought().map(|reducer| (reducer, input_dtype));
        let mut partials = smallvec![];
        for (reducer, dtype) in sought.into_iter().chain([(reduction.reducer, node.dtype)]) {
            let source = Source::Pending(Operation::Reduce(Reduction { reducer, ..reduction }));
            let mut partial = Node { source, dtype, ..node.clone() };
            partial.shape.push(order.parts());
            let place = self.push_partial(partial, Some(order));
            self.entries[place].across = across.map(|rows| rows.order);
            partials.push(place as u32);
        }
        let reduction = Reduction { axes: 1 << node.shape.len(), stride: 1, ..reduction };
        node.source = Source::Pending(Operation::Reduce(reduction));
        node.inputs = partials;
        Order::unsplit(order.parts(), target)
    }

    /// Adds partial results, in a slot of their own.
    fn push_partial(&mut self, node: Node, order: Option<Order>) -> usize {
        let node = Node { demand: Demand::Input, named: false, ..node };
        let place = self.push(node, self.slots, order);
        self.entries[place].barrier = true;
        self.slots += 1;
        place
    }

    fn push(&mut self, node: Node, slot: usize, order: Option<Order>) -> usize {
        let inputs = || node.inputs().map(|input| &self.entries[input]);
        let footprints =
            inputs().filter(|input| input.node.source != Source::Scalar).map(|input| {
                if input.is_likely_stored() { input.node.size() } else { input.footprint }
            });
        // What a reduction leaves may be a few times larger than its source, and still be stored.
        let slack = if order.is_some() { NARROW } else { 1 };
        let source = if node.is_join() { Some(footprints.sum()) } else { footprints.max() };
        let footprint =
            source.map_or(node.size(), |largest| largest.saturating_mul(slack).min(node.size()));
        let (weight, rows) = (self.weight(&node, order), self.rows(&node, order));
        let has_short_fold = order.is_some_and(|order| order.lanes == 1 && order.length <= SHORT)
            || inputs().any(|input| input.has_short_fold && !input.is_likely_stored());
        let kept = node.demand == Demand::Asked;
        let entry = Entry {
            node,
            slot,
            order,
            weight,
            footprint,
            has_short_fold,
            rows,
            across: None,
            barrier: false,
            kept,
            shifted: false,
        };
        self.entries.push(entry);
        self.entries.len() - 1
    }

    fn weight(&self, node: &Node, order: Option<Order>) -> u32 {
        let below = node.inputs().map(|input| match &self.entries[input] {
            input if input.is_likely_stored() => 0,
            // If this is costly, it is stored rather than broadcast.
            input if input.node.size() * NARROW <= node.size() && !node.is_join() => {
                input.weight.min(1)
            }
            input => input.weight,
        });
        if node.is_join() {
            return below.fold(0, u32::max);
        }
        let below = below.fold(0, u32::saturating_add);
        match (node.operation(), order) {
            (_, Some(order)) => below.saturating_add(1).saturating_mul(order.length.min(64) as u32),
            (Some(Operation::Map(function)), _) => below.saturating_add(function.cost()),
            (Some(Operation::Rotate { .. }), _) => below.saturating_add(1),
            (Some(Operation::Update(_)), _) => below.saturating_add(2),
            _ => below,
        }
    }

    fn consider(&mut self, place: usize, target: &Target) {
        let entry = &self.entries[place];
        if entry.node.demand != Demand::Considered {
            return;
        }
        let (size, bytes) = (entry.node.size(), entry.node.bytes());
        let longest = LONGEST_RECIPE[usize::from(entry.is_expanded())];
        let may_store = bytes <= target.room;
        let keep = match self.recipe(place, longest, |_| false) {
            Some(Recipe { operations, leaves }) => {
                let unnamed = |places: Vec<usize>| {
                    places.into_iter().map(|at| &self.entries[at].node).filter(|node| !node.named)
                };
                // Loop state follows from a value that has lost its name, and was either stored
                // or computed.
                let follows_state =
                    unnamed(operations).any(|old| old.recomputed > 0 && old.size() >= size);
                bytes <= unnamed(leaves).map(Node::bytes).fold(0, usize::saturating_add)
                    || (follows_state && may_store && !entry.is_expanded())
            }
            // Where the length lies in much smaller values, it is enough to store those.
            None => {
                let is_small = |Entry { node, .. }: &Entry| {
                    node.size() * MANYFOLD <= size && !node.is_transparent() && !node.is_join()
                };
                let shortened = self.recipe(place, longest, is_small);
                for &leaf in shortened.iter().flat_map(|recipe| &recipe.leaves) {
                    let leaf = &mut self.entries[leaf];
                    leaf.kept |=
                        leaf.node.operation().is_some() && leaf.node.bytes() <= target.room;
                }
                shortened.is_none() && may_store
            }
        };
        self.entries[place].kept = keep;
    }

    /// The widest dtype that a value is computed from. A heavy one counts as wide, since many copies
    /// of it would not fit a thread.
    fn widest_source(&self, place: usize) -> DType {
        let is_light = self.entries[place].weight <= 2 * CHEAP;
        let sources = is_light.then(|| self.sources(place)).flatten().unwrap_or_default();
        let dtypes = sources.into_iter().map(|source| source.dtype);
        dtypes.max_by_key(|dtype| dtype.size()).unwrap_or(DType::U64)
    }

    /// The arrays that must be streamed to compute a value, if its recipe is short.
    pub fn sources(&self, place: usize) -> Option<Vec<&Node>> {
        let own = &self.entries[place];
        let is_small = |node: &Node| node.size() * NARROW <= own.node.size();
        let leaves = match own.node.operation().is_none() || own.is_likely_stored() {
            true => vec![place],
            false => {
                let is_loaded = |entry: &Entry| entry.is_likely_stored() || is_small(&entry.node);
                self.recipe(place, LONGEST_RECIPE[0], is_loaded)?.leaves
            }
        };
        Some(
            leaves
                .iter()
                .map(|&leaf| &self.entries[leaf].node)
                .filter(|node| !is_small(node))
                .collect(),
        )
    }

    /// A recipe down to stored values and those that `stop` picks; or `None` if it has more than
    /// `longest` operations.
    fn recipe(
        &self,
        place: usize,
        longest: usize,
        stop: impl Fn(&Entry) -> bool,
    ) -> Option<Recipe> {
        let (mut operations, mut leaves, mut next) = (vec![place], Vec::new(), 0);
        while let Some(&operation) = operations.get(next) {
            for input in self.entries[operation].node.inputs() {
                let entry @ Entry { node, kept, .. } = &self.entries[input];
                let is_leaf = *kept || node.operation().is_none() || stop(entry);
                let list = if is_leaf { &mut leaves } else { &mut operations };
                if node.source != Source::Scalar && !list.contains(&input) {
                    list.push(input);
                }
            }
            if operations.len() > longest {
                return None;
            }
            next += 1;
        }
        Some(Recipe { operations, leaves })
    }
}

/// For each node, whether it has several readers, and one of them moves its elements.
fn read_shifted(nodes: &[Node]) -> impl Iterator<Item = bool> {
    let mut readers = vec![(0, false); nodes.len()];
    for node in nodes {
        for input in node.inputs() {
            readers[input].0 += 1;
            readers[input].1 |= match node.operation() {
                Some(Operation::Rotate { .. }) => true,
                Some(Operation::View(View::Window(window))) => {
                    !keeps_rows(window, &nodes[input], node)
                }
                _ => false,
            };
        }
    }
    readers.into_iter().map(|(count, shifted)| count > 1 && shifted)
}
