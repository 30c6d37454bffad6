//! Writes the kernel for a small matrix product, which a library would take longer to start than
//! to compute.
//!
//! An item is a tile of the result. A lane computes 4 × 4 elements of it over one *slice* of the
//! inner axis, so that even a few tiles keep many threads busy.

use super::access::{Load, Put, Reader, Writer};
use super::address::{Addresser, Place, SHARED};
use super::index::{Affine, Atom, Loop, Space};
use super::order::Order;
use super::{Launch, Node, Target};
use crate::kernel::{BufferUse, Matmul, Pace, Scope, Values, WARP};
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
    /// The thread's matrix, its slice, and its first row and column.
    matrix: Affine,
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
    let mut sides = [16, 8, 4, 2, 1].into_iter().filter(|side| side * side <= lanes);
    let side = sides.find(|side| fills(side) || *side <= SIDE).unwrap_or(1);
    let (tiles, slices) = (tiles(side), lanes / (side * side));
    let items = tiles.iter().product();

    let turns = Loop { around: None, order: Order { length: k, lanes: 1, width: 1, chunk: k } };
    let mut space = Space::over(&[turns; 2]);
    let (item, lane) = (space.variable(Atom::Item, items), space.variable(Atom::Lane, lanes));
    let (tile, thread) =
        (space.unflatten(&item, &tiles), space.unflatten(&lane, &[slices, side, side]));
    let corner = [1, 2].map(|axis| {
        let mut first = tile[axis].times((side * SIDE) as i64);
        first.add(&thread[axis], SIDE as i64);
        first
    });
    let (matrix, slice) = (tile[0].clone(), thread[0].clone());
    let overhangs = [m, n].map(|extent| extent % (side * SIDE) != 0);
    let (mut code, reader) = (Addresser::new(space), Reader::default());
    code.builder.buffer(BufferUse { dtype, written: true });
    let mut lowering =
        Lowering { product, operands, code, reader, slices, matrix, slice, corner, overhangs };

    let sums = lowering.sums(side * side);
    lowering.store(&sums);
    let (kernel, parameters) = lowering.code.finish(items, lanes);
    let (cost, traffic) = (batch * m * n * k, batch * (m * k + k * n + m * n) * dtype.size());
    (Launch { kernel, parameters, items, cost, traffic }, lowering.reader.inputs)
}

impl Lowering<'_> {
    /// The sums, which are whole in the first slice. Slices are `apart` lanes from each other.
    fn sums(&mut self, apart: usize) -> Values {
        let &Matmul { dtype, k, .. } = self.product;
        let mut sums =
            Values::from_elem(self.code.builder.constant(dtype, Scalar::Int(0)), SIDE * SIDE);
        let (turn, together) =
            (self.slices * SIDE, super::knob("MM", UNDER_WAY) * 4 / dtype.size());
        let whole = k / (turn * together) * together;
        if whole > 0 {
            sums = self.pass(0, [0, whole], together, &sums);
        }
        if whole * turn < k {
            sums = self.pass(1, [whole, k.div_ceil(turn)], 1, &sums);
        }
        let builder = &mut self.code.builder;
        for distance in (0..self.slices.ilog2()).map(|bit| apart << bit) {
            let theirs: Values = sums
                .iter()
                .map(|&sum| builder.neighbour(sum, distance as i32, distance < WARP))
                .collect();
            sums = sums
                .iter()
                .zip(theirs)
                .map(|(&ours, theirs)| builder.apply(Primitive::Add, &[ours, theirs]))
                .collect();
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
        let advance = |builder: &mut crate::kernel::Builder, sums: &[Value]| {
            let mut sums = Values::from_slice(sums);
            for (left, right) in left.chunks(SIDE).zip(right.chunks(SIDE)) {
                for (at, sum) in sums.iter_mut().enumerate() {
                    *sum = builder.multiply_add(left[at / SIDE], right[at % SIDE], *sum);
                }
            }
            sums
        };
        self.code.builder.fold(inside, initial, advance, |_, _, _| unreachable!("it is serial"))
    }

    /// For each depth, the thread's rows of the left operand or its columns of the right one.
    fn load(&mut self, operand: usize, depths: &[Place], may_overhang: bool) -> Vec<Value> {
        let (layout, (slot, node)) = (self.product.operands[operand], self.operands[operand]);
        let [across, down] = [operand, 1 - operand].map(|axis| layout.strides()[axis] as i64);
        let (guarded, is_settled) = (may_overhang || self.overhangs[operand], layout.offset == 0);
        let load = |depth: &Place, step: i64| {
            let mut place = Place {
                base: self.matrix.times(layout.batch_stride as i64).shifted(layout.offset as i64),
                step: 0,
            };
            place.add(&Place { base: self.corner[operand].clone(), step }, across);
            place.add(depth, down);
            Load { slot, place, guarded, is_settled }
        };
        let loads: Vec<Vec<_>> = depths
            .iter()
            .map(|depth| (0..SIDE as i64).map(|step| load(depth, step)).collect())
            .collect();
        loads.iter().flatten().for_each(|load| self.reader.expect(load.clone()));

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

    fn store(&mut self, sums: &[Value]) {
        let &Matmul { dtype, m, n, .. } = self.product;
        let put = |(at, &value): (usize, &Value)| {
            let [row, column] = [(0, at / SIDE), (1, at % SIDE)]
                .map(|(axis, step)| Place { base: self.corner[axis].clone(), step: step as i64 });
            let mut place = column.clone();
            place.add(&row, n as i64);
            place.base.add(&self.matrix, (m * n) as i64);
            let in_first_slice = Place { base: self.slice.clone(), step: 0 }.room(1);
            Put {
                place,
                value,
                rooms: [in_first_slice, row.room(m), column.room(n)].into_iter().collect(),
            }
        };
        let puts: Vec<_> = sums.iter().enumerate().map(put).collect();
        let writer = Writer {
            buffer: 0,
            slot: SHARED,
            dtype,
            scope: Scope::ITEM,
            spread: true,
            may_pack: true,
        };
        writer.store(&mut self.code, &puts);
    }
}
