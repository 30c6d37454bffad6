//! Finds a loop in the graph: a stretch of operations that repeats, and is wired the same way each
//! time.

use rustc_hash::FxHashMap;

use crate::plan::{Demand, Node, Source};

/// A step may read the results of this many steps before it.
const OLDEST: usize = 3;

/// So many steps show how a loop is wired.
pub const TELLING: usize = OLDEST + 1;

/// A step is looked for that repeats the same operations at most this often, as it may for each of
/// several fields. Without a bound, a long loop that is no stencil would take cubic time.
const MOST_ALIKE: usize = 8;

/// The result of an operation in an earlier step.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Carry {
    pub operation: usize,
    /// 1 for the step just before.
    pub age: usize,
}

/// Where an operation gets an input, in every step.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// An operation of the same step.
    Local(usize),
    Earlier(Carry),
    /// A node from before the loop.
    Constant(usize),
    /// A number, which may change from step to step.
    Scalar,
}

pub struct Period<'a> {
    /// The operations of all steps.
    operations: &'a [usize],
    /// For each operation of a step, its inputs.
    pub wires: Vec<Vec<Wire>>,
    /// The nodes that stand for steps before the first.
    initial: FxHashMap<Carry, usize>,
    pub count: usize,
    /// Where the loop ends among the graph's operations.
    pub end: usize,
}

pub struct Finder<'a> {
    nodes: &'a [Node],
    /// The pending nodes, which a snapshot lists in the order that they were recorded.
    operations: Vec<usize>,
    /// For each node, its place among those, and that of the last one to need it.
    places: Vec<Option<usize>>,
    needed_until: Vec<usize>,
}

impl Period<'_> {
    pub fn node(&self, step: usize, operation: usize) -> usize {
        self.operations[step * self.wires.len() + operation]
    }

    /// The node that a carry is during a step.
    pub fn earlier(&self, step: usize, carry: Carry) -> usize {
        match step.checked_sub(carry.age) {
            Some(step) => self.node(step, carry.operation),
            None => self.initial[&Carry { age: carry.age - step, ..carry }],
        }
    }

    /// All that passes from one step to the next, in order.
    pub fn carries(&self) -> Vec<Carry> {
        let mut carries = Vec::new();
        for wire in self.wires.iter().flatten() {
            if let Wire::Earlier(carry) = *wire {
                carries.extend((1..=carry.age).map(|age| Carry { age, ..carry }));
            }
        }
        carries.sort_unstable();
        carries.dedup();
        carries
    }
}

impl<'a> Finder<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let operations: Vec<_> =
            (0..nodes.len()).filter(|&at| nodes[at].operation().is_some()).collect();
        let (mut places, mut needed_until) = (vec![None; nodes.len()], vec![0; nodes.len()]);
        for (place, &node) in operations.iter().enumerate() {
            places[node] = Some(place);
            needed_until[node] = if nodes[node].demand == Demand::Input { 0 } else { usize::MAX };
            nodes[node]
                .inputs()
                .for_each(|input| needed_until[input] = needed_until[input].max(place));
        }
        Finder { nodes, operations, places, needed_until }
    }

    pub fn len(&self) -> usize {
        self.operations.len()
    }

    /// The lengths that a step may have, if it begins at `start` and all its operations pass a test.
    pub fn lengths(&self, start: usize, test: fn(&Node) -> bool) -> impl Iterator<Item = usize> {
        let following = self.operations[start..].iter().take(2 * super::LONGEST_STEP);
        let span = following.take_while(|&&node| test(&self.nodes[node])).count();
        let mut barred = 0..0;
        (1..=span / 2).filter(move |&length| {
            if barred.contains(&length) {
                return false;
            }
            let half = self.stretch(start, length, span) / 2;
            if length >= barred.end && half > MOST_ALIKE * length {
                barred = MOST_ALIKE * length + 1..half + 1;
            }
            half >= length
        })
    }

    /// For how many operations, up to `most`, the first `length` of them keep coming back.
    fn stretch(&self, start: usize, length: usize, most: usize) -> usize {
        let operations = &self.operations[start..];
        let end = most.min(operations.len());
        (length..end)
            .find(|&at| !self.is_alike(operations[at], operations[at - length]))
            .unwrap_or(end)
    }

    /// Up to `most` steps of the loop that begins at `start`, if it has two or more of this length.
    pub fn period(&self, start: usize, length: usize, most: usize) -> Option<Period<'_>> {
        let operations = &self.operations[start..];
        let count = self.stretch(start, length, length.saturating_mul(most)) / length;
        // Only a later step shows which inputs are those of earlier steps.
        (1..count.min(TELLING)).rev().find_map(|model| {
            let wire = |input| self.wire(input, start + model * length, start, length);
            let wires = |&node: &usize| self.nodes[node].inputs().map(wire).collect();
            let wires = operations[model * length..][..length].iter().map(wires).collect();
            let mut period =
                Period { operations, wires, initial: FxHashMap::default(), count, end: 0 };
            let followed = (0..count).take_while(|&step| self.follows(&mut period, step)).count();
            period.count = (model + 1..=followed)
                .rev()
                .find(|&count| self.is_closed(&period, start, count))?;
            period.end = start + period.count * length;
            Some(period)
        })
    }

    fn is_alike(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        a.dtype == b.dtype && a.source == b.source && a.shape == b.shape
    }

    /// How the step that begins at `step_start` is wired to an input.
    fn wire(&self, input: usize, step_start: usize, start: usize, length: usize) -> Wire {
        match self.places[input].filter(|&place| place >= start) {
            Some(place) if place >= step_start => Wire::Local(place - step_start),
            Some(place) => {
                let age = (step_start - place).div_ceil(length);
                Wire::Earlier(Carry { operation: (place - start) % length, age })
            }
            None if self.nodes[input].source == Source::Scalar => Wire::Scalar,
            None => Wire::Constant(input),
        }
    }

    /// Whether a step is wired as the others are. The first ones show what the loop starts from.
    fn follows(&self, period: &mut Period, step: usize) -> bool {
        (0..period.wires.len()).all(|operation| {
            let inputs = self.nodes[period.node(step, operation)].inputs();
            inputs.enumerate().all(|(at, input)| match period.wires[operation][at] {
                Wire::Local(operation) => input == period.node(step, operation),
                Wire::Constant(node) => input == node,
                Wire::Scalar => self.nodes[input].source == Source::Scalar,
                Wire::Earlier(carry) if carry.age <= step => input == period.earlier(step, carry),
                Wire::Earlier(carry) => {
                    let (first, later) =
                        (&self.nodes[input], &self.nodes[period.node(0, carry.operation)]);
                    let is_before = self.places[input].is_none() || input < period.node(0, 0);
                    let known = period.initial.entry(Carry { age: carry.age - step, ..carry });
                    *known.or_insert(input) == input
                        && is_before
                        && first.source != Source::Scalar
                        && (first.dtype, &first.shape) == (later.dtype, &later.shape)
                }
            })
        })
    }

    /// Whether, of all that so many steps compute, only their last carries are needed afterwards.
    fn is_closed(&self, period: &Period, start: usize, count: usize) -> bool {
        let (length, carries) = (period.wires.len(), period.carries());
        (0..count * length).all(|at| {
            self.needed_until[period.operations[at]] < start + count * length
                || carries.contains(&Carry { operation: at % length, age: count - at / length })
        })
    }
}
