//! Restates one step of a loop as arithmetic on the cells of a grid, and on their neighbours.
//!
//! Each value lies on the grid at some offset, wrapping around. Slices and rolls only change that
//! offset, and a value is shifted where its reader wants it at another.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::pairs;
use super::period::{Carry, Period, Wire};
use crate::op::{DType, Elementwise, Operation, Shape, View, shape};
use crate::plan::{Node, Target};

const MOST_AXES: usize = 4;

/// The farthest that one step may reach.
const FARTHEST: usize = 16;

/// A distance along each axis.
pub type Offsets = SmallVec<[i64; MOST_AXES]>;

/// A value in every cell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    /// An operation of this step.
    Computed(usize),
    /// Places in [`Body::carries`] and [`Body::constants`].
    Carried(usize),
    Constant(usize),
    /// An input of an operation.
    Scalar(usize, usize),
}

/// A field, as the cell that is `shift` further on has it.
#[derive(Clone)]
pub struct Operand {
    pub field: Field,
    pub shift: Offsets,
}

pub struct Body<'a> {
    pub nodes: &'a [Node],
    pub grid: Shape,
    /// The nodes of the first step, and their operands. Views have none.
    pub operations: Vec<(&'a Node, Vec<Operand>)>,
    pub carries: Vec<Carry>,
    /// What each carry is in the next step.
    pub next: Vec<Operand>,
    pub constants: Vec<usize>,
    /// For each axis, the cells that one step spoils at a tile's start and at its end.
    pub margins: SmallVec<[[usize; 2]; MOST_AXES]>,
    /// How many planes each operation is behind the newest of its step's inputs: as many as its
    /// readers allow, so that few results wait for them.
    delays: Vec<i64>,
    /// How many older planes of a field are still read.
    pub depths: FxHashMap<Field, usize>,
    /// Whether a register holds two cells.
    pub is_paired: bool,
}

/// A smaller grid gains too little to be worth a long compile.
fn fewest_cells(target: &Target) -> usize {
    target.threads / 16
}

pub fn shifts_a_grid(node: &Node, target: &Target) -> bool {
    let shifts = matches!(
        node.operation(),
        Some(Operation::Rotate { .. } | Operation::View(View::Window(_)))
    );
    shifts && node.size() >= fewest_cells(target) / 2
}

/// Whether each element may follow from elements near it.
pub fn is_local(node: &Node) -> bool {
    match node.operation() {
        Some(Operation::Map(_) | Operation::Rotate { .. } | Operation::View(View::Window(_))) => {
            true
        }
        Some(Operation::Update(region)) => region.iter().all(|span| span.step == 1),
        _ => false,
    }
}

/// A node's extents on a grid with this many axes. Along those of 1, every cell has the same value.
pub fn extents(node: &Node, axes: usize) -> Shape {
    std::iter::repeat_n(1, axes - node.shape.len()).chain(node.shape.iter().copied()).collect()
}

/// The axes along which an operation assigns only a part, and the bounds of that.
pub fn assigned(node: &Node, axes: usize) -> Vec<(usize, [i64; 2])> {
    let Some(Operation::Update(region)) = node.operation() else { return Vec::new() };
    let spans = region.iter().zip(&node.shape).zip(axes - region.len()..);
    let partial = spans.filter(|((span, extent), _)| span.count < **extent);
    partial
        .map(|((span, _), axis)| (axis, [span.start, span.start + span.count].map(|at| at as i64)))
        .collect()
}

impl<'a> Body<'a> {
    pub fn new(nodes: &'a [Node], period: &Period, target: &Target) -> Option<Body<'a>> {
        let operations: Vec<_> =
            (0..period.wires.len()).map(|at| &nodes[period.node(0, at)]).collect();
        let mut constants = Vec::new();
        for wire in period.wires.iter().flatten() {
            match wire {
                Wire::Constant(node) if !constants.contains(node) => constants.push(*node),
                _ => {}
            }
        }
        let all = || operations.iter().copied().chain(constants.iter().map(|&node| &nodes[node]));
        let axes = all().map(|node| node.shape.len()).fold(2, usize::max);
        let longest = |axis| all().map(|node| extents(node, axes)[axis]).fold(1, usize::max);
        let grid: Shape = (0..axes).map(longest).collect();
        let cells = grid.iter().copied().fold(1, usize::saturating_mul);
        if cells < fewest_cells(target)
            || axes > MOST_AXES
            || !operations.iter().enumerate().all(|(at, node)| {
                stays_on(&grid, node, nodes, || is_only_assigned(at, &operations, period))
            })
        {
            return None;
        }

        let operations = operations.into_iter().map(|node| (node, Vec::new())).collect();
        let (carries, (next, margins, delays, depths)) = (period.carries(), Default::default());
        let mut body = Body {
            nodes,
            grid,
            operations,
            carries,
            next,
            constants,
            margins,
            delays,
            depths,
            is_paired: false,
        };
        body.connect(period);
        body.margins = (0..axes).map(|axis| [-1, 1].map(|side| body.margin(axis, side))).collect();
        let fills_grid = body.carried().any(|node| node.size() >= cells / 2);
        let reach = body.margins.iter().flatten().copied().fold(0, usize::max);
        if !fills_grid || !(1..=FARTHEST).contains(&reach) {
            return None;
        }
        body.schedule();
        body.is_paired = body.can_be_paired();
        Some(body)
    }

    fn schedule(&mut self) {
        self.delays = vec![self.lag(); self.operations.len()];
        for at in (0..self.operations.len()).rev() {
            let reads = self.reads().filter(|(_, operand)| operand.field == Field::Computed(at));
            self.delays[at] =
                reads.map(|(delay, operand)| delay - operand.shift[0]).min().unwrap_or(0);
        }
        let mut depths = FxHashMap::default();
        for (delay, &Operand { field, ref shift }) in self.reads() {
            if extents(self.node(field), self.grid.len())[0] > 1 {
                let depth = depths.entry(field).or_insert(0);
                *depth = ((delay - shift[0] - self.delay(field)) as usize).max(*depth);
            }
        }
        self.depths = depths;
    }

    fn can_be_paired(&self) -> bool {
        let mut overflows = Vec::new();
        for (node, operands) in &self.operations {
            let below = operands.iter().map(|operand| {
                if let Field::Computed(at) = operand.field { overflows[at] } else { 1 }
            });
            let function = if let Some(&Operation::Map(function)) = node.operation() {
                function
            } else {
                Elementwise::Where
            };
            match pairs::overflow(function, node.dtype, below.chain([0])) {
                Some(overflow @ ..=pairs::ROOM) => overflows.push(overflow),
                _ => return false,
            }
        }
        self.operands()
            .all(|operand| matches!(self.node(operand.field).dtype, DType::U8 | DType::Bool))
    }

    /// The cells in a register.
    pub fn density(&self) -> usize {
        1 + usize::from(self.is_paired)
    }

    /// How many planes each step is behind the one before.
    pub fn lag(&self) -> i64 {
        self.margins[0][1] as i64
    }

    pub fn delay(&self, field: Field) -> i64 {
        if let Field::Computed(at) = field { self.delays[at] } else { 0 }
    }

    /// Each operand, with the delay of its reader.
    pub fn reads(&self) -> impl Iterator<Item = (i64, &Operand)> {
        let operations = self.operations.iter().zip(&self.delays);
        let within = operations.flat_map(|(operation, &delay)| {
            operation.1.iter().map(move |operand| (delay, operand))
        });
        within.chain(self.next.iter().map(|operand| (self.lag(), operand)))
    }

    /// How many planes of each field a thread keeps, to take so many steps.
    pub fn kept(&self, steps: usize) -> impl Iterator<Item = (&Node, usize)> {
        self.depths.iter().map(move |(&field, &depth)| match field {
            Field::Constant(_) => (self.node(field), depth + (steps - 1) * self.lag() as usize),
            _ => (self.node(field), depth * steps),
        })
    }

    /// A node with a field's dtype and shape.
    pub fn node(&self, field: Field) -> &'a Node {
        match field {
            Field::Computed(at) => self.operations[at].0,
            Field::Carried(at) => self.operations[self.carries[at].operation].0,
            Field::Constant(at) => &self.nodes[self.constants[at]],
            Field::Scalar(at, input) => &self.nodes[self.operations[at].0.inputs[input] as usize],
        }
    }

    /// The nodes that a launch loads and that differ from cell to cell.
    pub fn streams(&self) -> impl Iterator<Item = &Node> {
        let constants = self.constants.iter().map(|&node| &self.nodes[node]);
        self.carried().chain(constants.filter(|node| node.size() >= shape::size(&self.grid) / 2))
    }

    /// The rough instructions for one step of one cell.
    pub fn weight(&self) -> usize {
        let weight = |(node, _): &(&Node, _)| match node.operation() {
            Some(Operation::Map(function)) if node.dtype == DType::F32 => function.cost(),
            // A GPU has half as many units for other dtypes.
            Some(Operation::Map(function)) => 2 * function.cost(),
            Some(Operation::Update(_)) => 2,
            _ => 0,
        };
        (self.operations.iter().map(weight).sum::<u32>() as usize).max(1)
    }

    /// Whether anything is rolled along an axis.
    pub fn wraps(&self, along: usize) -> bool {
        self.operations.iter().any(|(node, _)| {
            matches!(node.operation(), Some(Operation::Rotate { axis, .. }) if axis + self.grid.len() - node.shape.len() == along)
        })
    }

    /// A node like each carry.
    pub fn carried(&self) -> impl Iterator<Item = &Node> {
        self.carries.iter().map(|carry| self.operations[carry.operation].0)
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.operations.iter().flat_map(|operation| &operation.1).chain(&self.next)
    }

    /// Goes down the step, so that a value can lie where its last reader wants it.
    fn connect(&mut self, period: &Period) {
        let origin: Offsets = smallvec![0; self.grid.len()];
        let mut homes = vec![None; self.operations.len()];
        for at in 0..self.carries.len() {
            let carry = self.carries[at];
            let wire = match carry.age {
                1 => Wire::Local(carry.operation),
                age => Wire::Earlier(Carry { age: age - 1, ..carry }),
            };
            let next = self.operand(period, &mut homes, wire, origin.clone());
            self.next.extend(next);
        }
        for at in (0..self.operations.len()).rev() {
            let Some(home) = homes[at].clone() else { continue };
            for (input, &wire) in period.wires[at].iter().enumerate() {
                let wanted = match self.operations[at].0.operation() {
                    Some(Operation::Update(region)) if input == 1 => origin[region.len()..]
                        .iter()
                        .copied()
                        .chain(region.iter().map(|span| span.start as i64))
                        .collect(),
                    _ => home.clone(),
                };
                let scalar = || Operand { field: Field::Scalar(at, input), shift: origin.clone() };
                let operand = self.operand(period, &mut homes, wire, wanted).unwrap_or_else(scalar);
                self.operations[at].1.push(operand);
            }
        }
    }

    /// An input with its first element at `wanted`, or `None` for a scalar.
    fn operand(
        &self,
        period: &Period,
        homes: &mut [Option<Offsets>],
        wire: Wire,
        mut wanted: Offsets,
    ) -> Option<Operand> {
        let field = match wire {
            Wire::Scalar => return None,
            Wire::Local(at) => Field::Computed(at),
            Wire::Earlier(carry) => Field::Carried(self.carries.binary_search(&carry).ok()?),
            Wire::Constant(node) => {
                Field::Constant(self.constants.iter().position(|&known| known == node)?)
            }
        };
        let node = self.node(field);
        let (axes, extents) = (0..self.grid.len(), extents(node, self.grid.len()));
        let (mut home, lead) = (smallvec![0; axes.len()], axes.len() - node.shape.len());
        if let Field::Computed(at) = field {
            match node.operation() {
                Some(Operation::View(View::Window(window))) => {
                    wanted[lead..]
                        .iter_mut()
                        .zip(&window.origin)
                        .for_each(|(wanted, &start)| *wanted -= start as i64);
                    return self.operand(period, homes, period.wires[at][0], wanted);
                }
                Some(&Operation::Rotate { axis, shift }) => {
                    let back = if 2 * shift > node.shape[axis] { node.shape[axis] } else { 0 };
                    wanted[lead + axis] -= shift as i64 - back as i64;
                    return self.operand(period, homes, period.wires[at][0], wanted);
                }
                operation => {
                    let is_free = |axis: usize| {
                        extents[axis] < self.grid[axis]
                            && matches!(operation, Some(Operation::Map(_)))
                    };
                    let first = || {
                        axes.clone()
                            .map(|axis| if is_free(axis) { wanted[axis] } else { 0 })
                            .collect()
                    };
                    home = homes[at].get_or_insert_with(first).clone();
                }
            }
        }
        let shift = axes.map(|axis| if extents[axis] == 1 { 0 } else { home[axis] - wanted[axis] });
        Some(Operand { field, shift: shift.collect() })
    }

    /// How far one step reaches toward a side of an axis.
    fn margin(&self, axis: usize, side: i64) -> usize {
        let mut reaches: Vec<usize> = Vec::new();
        let reach = |operand: &Operand, reaches: &[usize]| {
            let below = if let Field::Computed(at) = operand.field { reaches[at] } else { 0 };
            below.saturating_add((operand.shift[axis] * side).max(0) as usize)
        };
        for (_, operands) in &self.operations {
            reaches
                .push(operands.iter().map(|operand| reach(operand, &reaches)).fold(0, usize::max));
        }
        self.next.iter().map(|operand| reach(operand, &reaches)).fold(0, usize::max)
    }
}

/// Whether every reader of an operation assigns it, each element to one cell.
fn is_only_assigned(at: usize, operations: &[&Node], period: &Period) -> bool {
    let reads = |wire: &Wire| matches!(*wire, Wire::Local(operation) | Wire::Earlier(Carry { operation, .. }) if operation == at);
    let assigns = |reader: &Node, wires: &[Wire]| match reader.operation() {
        Some(Operation::Update(region)) => {
            wires[1] == Wire::Local(at)
                && !reads(&wires[0])
                && region.iter().map(|span| &span.count).eq(&operations[at].shape)
        }
        _ => false,
    };
    let mut readers = operations.iter().zip(&period.wires);
    readers.all(|(reader, wires)| !wires.iter().any(reads) || assigns(reader, wires))
}

/// Whether an operation keeps each axis where it is on the grid, and wraps around only with it. A
/// slice of one cell does so only if nothing broadcasts it, as when it is copied to an edge.
fn stays_on(grid: &[usize], node: &Node, nodes: &[Node], is_copied: impl Fn() -> bool) -> bool {
    let input = &nodes[node.inputs[0] as usize];
    let (keeps_axes, lead) = (node.shape.len() == input.shape.len(), grid.len() - node.shape.len());
    match node.operation() {
        Some(Operation::Map(_)) => true,
        Some(&Operation::Rotate { axis, .. }) => node.shape[axis] == grid[lead + axis],
        Some(Operation::View(View::Window(window))) => {
            let stays = |(axis, movement): (usize, &Option<(usize, i64)>)| match input.shape[axis] {
                1 => movement.is_none_or(|(from, _)| input.shape[from] == 1),
                _ if node.shape[axis] == 1 => is_copied(),
                _ => *movement == Some((axis, 1)),
            };
            keeps_axes && window.moves.iter().enumerate().all(stays)
        }
        _ => is_local(node),
    }
}
