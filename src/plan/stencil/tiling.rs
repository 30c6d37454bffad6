//! Picks a tile's shape and the steps in a launch, by a model of what they cost. More steps save
//! passes over memory, but take registers and spoil more of each tile.

use std::ops::RangeInclusive;

use smallvec::smallvec;

use super::body::{Body, Field};
use crate::kernel::{PACK_BYTES, WARP};
use crate::op::{Shape, shape};
use crate::plan::index::common_grain;
use crate::plan::{Node, Target};

/// The registers of a thread that its cells may fill.
const REGISTERS: usize = 88;

/// With those, this fraction of the threads that a device could run do so at once.
pub const SPARSENESS: usize = 4;

/// The most weight in a kernel. It bounds the time to compile.
const BUDGET: usize = 800;

/// What things cost, in the instructions that a GPU could run meanwhile: moving a byte, loading or
/// storing an element and a row of them, passing one between threads, and a launch.
const BYTE: f64 = 10.0;
const ACCESS: f64 = 1.0;
const ROW: f64 = 16.0;
const PASSING: [f64; 2] = [2.0, 4.0];
const LAUNCH: f64 = 1e8;

/// The bytes that each thread must have under way to keep memory busy.
const UNDER_WAY: f64 = 28.0;

/// Along the first axis, a tile is as long as its threads go, one plane at a time.
pub struct Tiling {
    pub steps: usize,
    /// The planes in one turn of the loop. With enough, no value need change its register.
    pub planes: usize,

    /// The cells of one thread in a plane, and the threads of a tile.
    pub patch: Shape,
    pub threads: Shape,
    /// The cells at the start of a tile that are not stored, and those after them that are.
    pub skipped: Shape,
    pub inner: Shape,
}

impl Tiling {
    /// The best with a count of steps in this range, and what a step of a cell then costs.
    pub fn choose(
        body: &Body,
        target: &Target,
        steps: RangeInclusive<usize>,
    ) -> Option<(Tiling, f64)> {
        let (last, widest) =
            (body.grid.len() - 1, body.carried().map(|node| node.dtype.size()).max()?);
        let mut patches = Vec::new();
        for run in (1..=(PACK_BYTES / widest).ilog2()).map(|bits| 1 << bits) {
            for rows in [1, 2, 4].into_iter().filter(|&rows| rows == 1 || last > 1) {
                let mut patch: Shape = smallvec![1; last + 1];
                (patch[last - 1], patch[last]) = (rows, run);
                patches.push(patch);
            }
        }
        let lanes = if last == 1 { WARP.min(target.lanes[1]) } else { target.lanes[1] };
        let unrolled = 1 + body.depths.values().max().map_or(0, |&depth| depth);
        let mut costed = Vec::new();
        for mut threads in shapes(last, lanes.ilog2()) {
            threads.insert(0, 1);
            for (patch, steps) in
                patches.iter().flat_map(|patch| steps.clone().map(move |steps| (patch, steps)))
            {
                for planes in 1..=unrolled {
                    let (patch, threads, [skipped, inner]) =
                        (patch.clone(), threads.clone(), Default::default());
                    let mut tiling = Tiling { steps, planes, patch, threads, skipped, inner };
                    let cost = tiling.place(body, target).map(|excess| tiling.cost(body, excess));
                    costed.extend(cost.map(|cost| (tiling, cost)));
                }
            }
        }
        costed.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Lays the tiles on the grid, if they are within the limits. Gives how many cells the device
    /// then has the time to compute, for each that is stored.
    fn place(&mut self, body: &Body, target: &Target) -> Option<f64> {
        let (last, grid, cells) =
            (self.patch.len() - 1, &body.grid, shape::size(&self.patch) / body.density());

        let words = |node: &Node| node.dtype.size().div_ceil(4);
        let kept = body.kept(self.steps).map(|(node, planes)| planes * words(node)).sum::<usize>();
        let loading = 2 * self.planes * body.streams().map(words).sum::<usize>();
        // Neighbouring threads must load neighbours.
        let is_coalesced = self.side(last) >= grid[last].next_power_of_two().min(WARP);
        if self.planes * self.steps * cells * body.weight() > BUDGET
            || cells * (kept + loading) > REGISTERS
            || !is_coalesced
        {
            return None;
        }

        (self.skipped, self.inner) =
            (smallvec![body.margins[0][0] * self.steps], smallvec![grid[0]]);
        for axis in 1..=last {
            let grain = self.grain(grid, axis);
            let [start, end] =
                body.margins[axis].map(|margin| (margin * self.steps).next_multiple_of(grain));
            self.skipped.push(start);
            self.inner.push(self.side(axis).checked_sub(start + end).filter(|&inner| inner > 0)?);
        }
        Some(self.cut(body, target))
    }

    /// Cuts the first axis so that the tiles fill the device a whole number of times.
    fn cut(&mut self, body: &Body, target: &Target) -> f64 {
        let lanes = shape::size(&self.threads);
        let (across, room) =
            (shape::size(&self.tiles(&body.grid)), (target.threads / SPARSENESS / lanes).max(1));
        let (extent, spoilt) = (body.grid[0], self.spoilt(body));
        let time = |length: usize| {
            let tiles = across.saturating_mul(extent.div_ceil(length));
            let slots =
                if tiles > room { tiles.next_multiple_of(room) } else { tiles.max(room / 2) };
            slots as f64 * (length + spoilt).next_multiple_of(self.planes) as f64
        };
        // Groups that wait at barriers are measured to be slower if all of them start together.
        let lengths = (if lanes > WARP { 2 } else { 1 }..=4)
            .map(|waves| extent.div_ceil((waves * room / across).max(1)));
        let length = lengths.min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(extent);
        self.inner[0] = length;
        time(length) * (lanes * shape::size(&self.patch)) as f64 / shape::size(&body.grid) as f64
    }

    /// The planes that a tile goes through but does not store.
    fn spoilt(&self, body: &Body) -> usize {
        self.steps * (body.margins[0][0] + body.margins[0][1]) + self.planes
    }

    /// All the planes that a tile goes through.
    pub fn length(&self, body: &Body) -> usize {
        self.inner[0] + self.spoilt(body)
    }

    pub fn side(&self, axis: usize) -> usize {
        self.patch[axis] * self.threads[axis]
    }

    /// What the start of a thread's cells is aligned to, on an axis of the grid.
    pub fn grain(&self, grid: &[usize], axis: usize) -> usize {
        if axis == grid.len() - 1 { common_grain(grid[axis], self.patch[axis]) } else { 1 }
    }

    pub fn tiles(&self, grid: &[usize]) -> Shape {
        grid.iter().zip(&self.inner).map(|(extent, &inner)| extent.div_ceil(inner)).collect()
    }

    fn cost(&self, body: &Body, excess: f64) -> f64 {
        let (steps, last) = (self.steps as f64, body.grid.len() - 1);
        // The cache serves the overlap, but not for nothing.
        let read = bytes(body.streams()) * (1.0 + (excess - 1.0) / 3.0);
        let under_way = (self.planes * shape::size(&self.patch)) as f64 * bytes(body.streams());
        let memory =
            BYTE * (read + bytes(body.carried())) / steps * (UNDER_WAY / under_way).max(1.0);

        let edges = body.operands().flat_map(|operand| operand.shift.iter().enumerate().skip(1));
        let passed = |(axis, shift): (usize, &i64)| {
            PASSING[usize::from(axis < last)] * shift.abs() as f64 / self.patch[axis] as f64
        };
        let moved = body.depths.values().filter(|&&depth| depth >= self.planes).sum::<usize>()
            as f64
            / self.planes as f64;

        let each = ACCESS + ROW / self.patch[last] as f64;
        let accessed = each * (body.streams().count() + body.carries.len()) as f64 / steps;
        let work = excess
            * ((body.weight() as f64 + moved) / body.density() as f64
                + edges.map(passed).sum::<f64>()
                + accessed);
        // The two overlap only in part.
        memory.max(work) + memory.min(work) / 4.0 + LAUNCH / steps / shape::size(&body.grid) as f64
    }
}

/// What a step of a cell costs with a launch for each step.
pub fn cost_alone(body: &Body) -> f64 {
    let written = body
        .next
        .iter()
        .zip(body.carried())
        .filter(|(next, _)| matches!(next.field, Field::Computed(_)));
    let memory = BYTE * bytes(body.streams().chain(written.map(|written| written.1)));
    1.25 * memory + body.weight() as f64 + LAUNCH / shape::size(&body.grid) as f64
}

fn bytes<'a>(nodes: impl Iterator<Item = &'a Node>) -> f64 {
    nodes.map(|node| node.dtype.size()).sum::<usize>() as f64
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
    (0..=bits.min(WARP.ilog2())).rev().flat_map(with_last).collect()
}
