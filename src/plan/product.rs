//! Writes the kernel for a small matrix product, which a library would take longer to start than
//! to compute.
//!
//! An item is a tile of the result. A lane computes 4 × 4 elements of it over one *slice* of the
//! inner axis, so that even a few tiles keep many threads busy.

use super::access::{Load, Put, Reader, Writer};
use super::address::{Addresser, Place, SHARED};
use super::index::{Affine, Atom, Index, Loop, Space};
use super::order::Order;
use super::{Launch, Node, Target};
use crate::kernel::{BufferUse, Builder, Kernel, Matmul, PACK_BYTES, Pace, Scope, Values};
use crate::op::{Emit, Primitive, Scalar, Value};

const SIDE: usize = 4;

/// The turns whose loads are under way together, for 4-byte elements.
const UNDER_WAY: usize = 4;

/// The most multiplications, and the longest inner axis.
const LARGEST: [usize; 2] = [1 << 27, 4096];

/// The stored nodes behind the operands, with their slots.
pub type Operands<'a> = [(usize, &'a Node); 2];

pub fn is_small(&Matmul { batch, m, k, n, .. }: &Matmul, target: &Target) -> bool {
    let steps = (batch * m * n).saturating_mul(k);
    target.lanes_are_threads && steps <= LARGEST[0] && k <= LARGEST[1]
}

struct Lowering<'a> {
    product: &'a Matmul,
    operands: Operands<'a>,
    code: Addresser,
    reader: Reader,
    slices: usize,
    /// The item's matrix and its tile there; the thread's slice, and its first row and column.
    tile: Index,
    slice: Affine,
    corner: [Affine; 2],
    /// Whether tiles overhang the result's rows, and its columns.
    overhangs: [bool; 2],
}

/// Gives the slots of the inputs too.
pub fn launch(product: &Matmul, operands: Operands, target: &Target) -> (Launch, Vec<usize>) {
    let &Matmul { dtype, batch, m, k, n, .. } = product;
    let lanes = target.lanes[1];
    let tiles = |side: usize| [batch, m.div_ceil(side * SIDE), n.div_ceil(side * SIDE)];
    // The largest tiles that still give most of the device's units a group.
    let fills =
        |side: &usize| 12 * tiles(*side).iter().product::<usize>() * lanes >= target.threads;
    let mut sides = [8, 4, 2, 1].into_iter().filter(|side| side * side <= lanes);
    let side = sides.find(|side| fills(side) || *side <= SIDE).unwrap_or(1);
    let (tiles, slices) = (tiles(side), lanes / (side * side));
    let items = tiles.iter().product();

    let turns = Loop { around: None, order: Order::SERIAL };
    let mut space = Space::over(&[turns; 2]);
    let (item, lane) = (space.variable(Atom::Item, items), space.variable(Atom::Lane, lanes));
    let (tile, thread) =
        (space.unflatten(&item, &tiles), space.unflatten(&lane, &[slices, side, side]));
    let corner = [1, 2].map(|axis| {
        let mut first = tile[axis].times((side * SIDE) as i64);
        first.add(&thread[axis], SIDE as i64);
        first
    });
    let slice = thread[0].clone();
    let overhangs = [m, n].map(|extent| extent % (side * SIDE) != 0);
    let (mut code, reader) = (Addresser::new(space), Reader::default());
    code.builder.buffer(BufferUse { dtype, written: true });
    let mut lowering =
        Lowering { product, operands, code, reader, slices, tile, slice, corner, overhangs };

    let sums = lowering.sums();
    let totals = lowering.totals(&sums, side);
    let writer = Writer {
        buffer: 0,
        slot: SHARED,
        dtype,
        scope: Scope::ITEM,
        spread: true,
        may_pack: false,
    };
    writer.store(&mut lowering.code, &totals);
    let (kernel, parameters) = lowering.code.finish(items, lanes);
    // There are few groups, so each may have all of its loads under way at once.
    let kernel = Kernel { residents: Some(1), ..kernel };
    let (cost, traffic) = (batch * m * n * k, batch * (m * k + k * n + m * n) * dtype.size());
    (Launch { kernel, parameters, items, cost, traffic }, lowering.reader.inputs)
}

impl Lowering<'_> {
    /// The thread's sums over its slice.
    fn sums(&mut self) -> Values {
        let &Matmul { dtype, k, .. } = self.product;
        let mut sums =
            Values::from_elem(self.code.builder.constant(dtype, Scalar::Int(0)), SIDE * SIDE);
        let turn = self.slices * SIDE;
        let together = (k / turn).clamp(1, super::knob("MM", UNDER_WAY) * 4 / dtype.size());
        let whole = k / (turn * together) * together;
        if whole > 0 {
            sums = self.pass(0, [0, whole], together, &sums);
        }
        if whole * turn < k {
            sums = self.pass(1, [whole, k.div_ceil(turn)], 1, &sums);
        }
        sums
    }

    /// A loop over some turns, `together` at a time. Only one that takes them singly may overhang.
    fn pass(
        &mut self,
        number: usize,
        turns: [usize; 2],
        together: usize,
        initial: &[Value],
    ) -> Values {
        let range = turns.map(|turn| self.code.known(turn as i64));
        let inside =
            self.code.builder.open_loop(Scope::ITEM, range, Pace { spread: false, step: together });
        self.code.counters.insert(number, self.code.builder.range(inside).counter);
        let turn = (self.slices * SIDE) as i64;
        let mut first = self.code.space.variable(Atom::Counter(number), turns[1]).times(turn);
        first.add(&self.slice, SIDE as i64);
        let depths =
            (0..together as i64).flat_map(|at| (0..SIDE as i64).map(move |step| at * turn + step));
        let depths: Vec<_> = depths.map(|step| Place { base: first.clone(), step }).collect();

        let [left, right] = [0, 1].map(|operand| self.load(operand, &depths, number == 1));
        let advance = |builder: &mut Builder, sums: &[Value]| {
            let mut sums = Values::from_slice(sums);
            for (left, right) in left.chunks(SIDE).zip(right.chunks(SIDE)) {
                for (at, sum) in sums.iter_mut().enumerate() {
                    *sum = builder.multiply_add(left[at / SIDE], right[at % SIDE], *sum);
                }
            }
            sums
        };
        self.code.builder.fold(inside, initial, advance, Builder::SERIAL)
    }

    /// For each depth, the thread's rows of the left operand or its columns of the right one.
    fn load(&mut self, operand: usize, depths: &[Place], may_overhang: bool) -> Vec<Value> {
        let (layout, (slot, node)) = (self.product.operands[operand], self.operands[operand]);
        let [across, down] = [operand, 1 - operand].map(|axis| layout.strides()[axis] as i64);
        let (guarded, is_settled) = (may_overhang || self.overhangs[operand], layout.offset == 0);
        let load = |depth: &Place, step: i64| {
            let mut place = Place {
                base: self.tile[0].times(layout.batch_stride as i64).shifted(layout.offset as i64),
                step: 0,
            };
            place.add(&Place { base: self.corner[operand].clone(), step }, across);
            place.add(depth, down);
            Load { slot, place, guarded, is_settled, ahead: 0 }
        };
        let loads: Vec<Vec<_>> = depths
            .iter()
            .map(|depth| (0..SIDE as i64).map(|step| load(depth, step)).collect())
            .collect();
        loads.iter().flatten().for_each(|load| self.reader.expect(load));

        let mut values = Vec::new();
        for (depth, loads) in depths.iter().zip(&loads) {
            let exists = self.code.all_positive(&may_overhang.then(|| depth.room(self.product.k)));
            for load in loads {
                let value = self.reader.load(&mut self.code, node, load);
                let zero = self.code.builder.literal(value, 0);
                values.push(self.code.builder.select_if_all(exists.as_slice(), value, zero));
            }
        }
        values
    }

    /// Adds up the slices. Each thread takes some of the tile's elements, beside its neighbours'.
    fn totals(&mut self, sums: &[Value], side: usize) -> Vec<Put> {
        let &Matmul { dtype, m, n, .. } = self.product;
        let (lanes, width) = (self.slices * side * side, SIDE.min(PACK_BYTES / dtype.size()));
        let packs: Vec<_> = sums.chunks(width).map(|pack| self.code.builder.pack(pack)).collect();
        let lane = self.code.space.variable(Atom::Lane, lanes);
        let (mut positions, mut puts) = (Vec::new(), Vec::new());
        for first in (0..side * side * SIDE * SIDE).step_by(lanes) {
            // A thread's row, and its own row in that; a thread's column, its pack and its element.
            let at = self
                .code
                .space
                .unflatten(&lane.shifted(first as i64), &[side, SIDE, side, SIDE / width, width]);
            let sum = |factors: [usize; 5]| {
                let mut base = Affine::default();
                at.iter().zip(factors).for_each(|(at, factor)| base.add(at, factor as i64));
                base
            };
            let base = sum([side * width, SIDE * lanes, width, width * lanes, 1]);
            for slice in 0..self.slices {
                let place =
                    Place { base: base.clone(), step: (slice * side * side * width) as i64 };
                positions.push(self.code.position(&place, SHARED));
            }
            let [row, column] =
                [(0, [SIDE, 1, 0, 0, 0]), (1, [0, 0, SIDE, width, 1])].map(|(axis, factors)| {
                    let mut base = sum(factors);
                    base.add(&self.tile[axis + 1], (side * SIDE) as i64);
                    Place { base, step: 0 }
                });
            let mut place = column.clone();
            place.add(&row, n as i64);
            place.base.add(&self.tile[0], (m * n) as i64);
            puts.push((place, [row.room(m), column.room(n)].into_iter().collect()));
        }
        let builder = &mut self.code.builder;
        let parts: Vec<_> = positions.iter().map(|&at| builder.pooled(&packs, at)).collect();
        let put = |((place, rooms), parts): (_, &[Value])| {
            let value = parts[1..]
                .iter()
                .fold(parts[0], |sum, &part| builder.apply(Primitive::Add, &[sum, part]));
            Put { place, value, rooms }
        };
        puts.into_iter().zip(parts.chunks(self.slices)).map(put).collect()
    }
}
