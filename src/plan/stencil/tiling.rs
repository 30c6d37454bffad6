//! Picks a tile's shape and the steps in a launch, by a model of what they cost. More steps save
//! passes over memory, but spoil more of each tile.

use smallvec::smallvec;

use super::body::{Body, Field};
use crate::op::{Operation, Shape, shape};
use crate::plan::{Node, Target, knob};

/// The registers of a thread that its cells may fill, and the most cells.
const REGISTERS: usize = 96;
const MOST_CELLS: usize = 32;

/// The most weight in the cells of a thread. It bounds the time to compile.
const BUDGET: usize = 768;

/// A thread has this many neighbours along the last axis, and moves them as a pack.
pub const RUN: usize = 4;

/// The instructions that a GPU can run in the time that it moves a byte, and those that it needs to
/// load or store an element.
const BYTE: f64 = 10.0;
const ACCESS: f64 = 3.0;

pub struct Tiling {
    pub steps: usize,
    /// The cells of one thread, and the threads of a tile.
    pub patch: Shape,
    pub threads: Shape,
    /// The cells at the start of a tile that are not stored, and those after them that are.
    pub skipped: Shape,
    pub inner: Shape,
}

impl Tiling {
    /// Gives `None` if a launch for each step would do as well.
    pub fn choose(body: &Body, target: &Target, most_steps: usize) -> Option<Tiling> {
        let words = |node: &Node| node.dtype.size().div_ceil(4);
        let registers =
            streams(body).map(words).sum::<usize>() + body.carried().map(words).max()?;
        let most = if body.grid.len() == 1 { 2 * RUN } else { knob("CELLS", MOST_CELLS) };
        let cells = most.min(REGISTERS / registers).min(BUDGET / weight(body));
        if cells < RUN || body.carried().any(|node| node.bytes() > target.room / 2) {
            return None;
        }
        let (cells, lanes) = (cells.ilog2(), target.lanes[1].ilog2());
        let oldest = body.carries.iter().map(|carry| carry.age).max()?;
        let shapes = shapes(body.grid.len(), cells + lanes);
        let forced = knob("STEPS", 0);
        let tilings = shapes.iter().flat_map(|tile| {
            // Launches share the steps evenly, and none may have fewer than the oldest carry's age.
            (2.max(2 * oldest - 1)..=most_steps)
                .filter(move |&steps| forced == 0 || steps == forced)
                .filter_map(|steps| Tiling::new(body, tile, cells, steps))
        });
        let (cost, best) =
            tilings.map(|tiling| (tiling.cost(body), tiling)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let written = body.carries.iter().zip(body.carried()).filter(|(carry, _)| carry.age == 1);
        let alone = BYTE * bytes(streams(body).chain(written.map(|carried| carried.1)));
        (forced > 0 || cost < 1.5 * alone + weight(body) as f64).then_some(best)
    }

    fn new(body: &Body, tile: &[usize], cells: u32, steps: usize) -> Option<Tiling> {
        let (last, grid) = (tile.len() - 1, &body.grid);
        // Neighbouring threads must load neighbours.
        if tile[last] < grid[last].next_power_of_two().clamp(RUN, 8 * RUN) {
            return None;
        }
        let mut patch: Shape = smallvec![1; tile.len()];
        patch[last] = RUN;
        for _ in RUN.ilog2()..cells {
            let open = (0..tile.len()).filter(|&axis| patch[axis] < tile[axis]);
            let axis =
                open.min_by_key(|&axis| (axis == last, body.margins[axis] == [0, 0], patch[axis]))?;
            patch[axis] *= 2;
        }
        let (mut skipped, mut inner) = (Shape::new(), Shape::new());
        for (axis, margins) in body.margins.iter().enumerate() {
            let grain = if axis == last { alignment(body) } else { 1 };
            let [start, end] = margins
                .map(|margin| margin.min(tile[axis]) * steps)
                .map(|spoilt| spoilt.next_multiple_of(grain));
            skipped.push(start);
            inner.push(tile[axis].checked_sub(start + end).filter(|&inner| inner > 0)?);
        }
        let threads = tile.iter().zip(&patch).map(|(tile, patch)| tile / patch).collect();
        Some(Tiling { steps, patch, threads, skipped, inner })
    }

    pub fn tiles(&self, grid: &[usize]) -> Shape {
        grid.iter().zip(&self.inner).map(|(extent, &inner)| extent.div_ceil(inner)).collect()
    }

    /// The time of one step of one cell, in instructions.
    fn cost(&self, body: &Body) -> f64 {
        let cells = shape::size(&self.patch) * shape::size(&self.threads);
        let excess = shape::size(&self.tiles(&body.grid)) as f64 * cells as f64
            / shape::size(&body.grid) as f64;
        let (steps, accesses) = (self.steps as f64, streams(body).count() + body.carries.len());
        // The cache serves the overlap, but not for nothing.
        let read = bytes(streams(body)) * (1.0 + (excess - 1.0) / 2.0);
        let memory = BYTE * (read + bytes(body.carried())) / steps;
        let edges = body.operands().flat_map(|operand| operand.shift.iter().zip(&self.patch));
        let passed: f64 = edges.map(|(shift, &side)| 2.0 * shift.abs() as f64 / side as f64).sum();
        let work = excess * (weight(body) as f64 + passed + ACCESS * accesses as f64 / steps);
        // The two overlap only in part.
        memory.max(work) + memory.min(work) / 2.0
    }
}

/// What the rows of the grid are aligned to.
pub fn alignment(body: &Body) -> usize {
    1 << (body.grid[body.grid.len() - 1] | RUN).trailing_zeros()
}

/// The nodes that a launch loads and that differ from cell to cell.
fn streams<'a>(body: &'a Body) -> impl Iterator<Item = &'a Node> {
    let constants = body.constants.iter().map(|&node| &body.nodes[node]);
    body.carried().chain(constants.filter(|node| node.size() >= shape::size(&body.grid) / 2))
}

fn bytes<'a>(nodes: impl Iterator<Item = &'a Node>) -> f64 {
    nodes.map(|node| node.dtype.size()).sum::<usize>() as f64
}

/// The rough instructions for one step of one cell.
pub fn weight(body: &Body) -> usize {
    let weight = |(node, operands): &(&Node, Vec<super::body::Operand>)| match node.operation() {
        _ if operands.iter().all(|operand| matches!(operand.field, Field::Scalar(..))) => 0,
        // A GPU has half as many units for these.
        Some(Operation::Map(function)) if node.dtype != crate::op::DType::F32 => {
            2 * function.cost() as usize
        }
        Some(Operation::Map(function)) => function.cost() as usize,
        _ => 2,
    };
    body.operations.iter().map(weight).sum::<usize>().max(1)
}

/// Every shape whose extents are powers of two, with `bits` in all.
fn shapes(axes: usize, bits: u32) -> Vec<Shape> {
    if axes == 1 {
        return vec![smallvec![1 << bits]];
    }
    let with_last = |last: u32| {
        shapes(axes - 1, bits - last).into_iter().map(move |mut shape| {
            shape.push(1 << last);
            shape
        })
    };
    (0..=bits).rev().flat_map(with_last).collect()
}
