//! Computes a small matrix product, which a library would take longer to start than to finish. It
//! does so at the head of a map, so what follows from the product needs no kernel of its own.
//!
//! An item is a tile of the result. A lane computes 4 × 4 elements of it over one *slice* of the
//! inner axis, so that even a few tiles keep many threads busy.

use smallvec::smallvec;

use super::access::{Load, Reader};
use super::address::{Addresser, Place, SHARED};
use super::index::{Affine, Atom, Index, Space};
use super::order::Order;
use super::unroll::Rooms;
use super::{Node, Target};
use crate::kernel::{Builder, Matmul, PACK_BYTES, Pace, Scope, Values};
use crate::op::{Emit, Primitive, Scalar, Value};

const SIDE: usize = 4;

/// The turns whose loads are under way together, for 4-byte elements.
const UNDER_WAY: usize = 2;

/// The most multiplications, and the longest inner axis.
const LARGEST: [usize; 2] = [1 << 27, DEEP];

/// An inner axis above this length may be cut, into parts of a quarter of it or more.
const DEEP: usize = 4096;

/// A tile of a large product stands for this many of the device's threads.
const THREADS_A_TILE: usize = 512;

/// The parts of a long inner axis that would give the device enough tiles, if no library does that.
pub fn parts([batch, m, k, n]: [usize; 4], target: &Target) -> usize {
    let Some(side) = target.product_tile.filter(|_| k > DEEP) else { return 1 };
    let tiles = batch * m.div_ceil(side) * n.div_ceil(side);
    (target.threads / THREADS_A_TILE / tiles).clamp(1, k / (DEEP / 4))
}

/// How a product is cut up.
#[derive(Clone)]
pub struct Tiles {
    pub product: Matmul,
    pub lanes: usize,
    /// The threads along each side of a tile.
    side: usize,
}

impl Tiles {
    /// Gives `None` for a product that a library should have.
    pub fn new(product: &Matmul, target: &Target) -> Option<Tiles> {
        let lanes = target.lanes[1];
        let is_small = product.steps() <= LARGEST[0] && product.k <= LARGEST[1];
        // The larger tiles, if they still give most of the device's units a group.
        let suits =
            |tiles: &Tiles| tiles.side == SIDE || 12 * tiles.count() * lanes >= target.threads;
        let all = [2 * SIDE, SIDE].map(|side| Tiles { product: product.clone(), lanes, side });
        all.into_iter().find(suits).filter(|_| is_small && target.lanes_are_threads && lanes == 256)
    }

    fn extents(&self) -> [usize; 3] {
        let Matmul { batch, m, n, .. } = self.product;
        [batch, m.div_ceil(self.side * SIDE), n.div_ceil(self.side * SIDE)]
    }

    pub fn count(&self) -> usize {
        self.extents().iter().product()
    }

    fn slices(&self) -> usize {
        self.lanes / (self.side * self.side)
    }

    /// How many of the result's elements a thread ends with.
    pub fn share(&self) -> usize {
        SIDE * SIDE / self.slices()
    }

    /// The elements in a pack of sums.
    fn width(&self) -> usize {
        SIDE.min(PACK_BYTES / self.product.dtype.size())
    }

    /// This item's matrix, and its tile there.
    fn tile(&self, space: &mut Space) -> Index {
        let item = space.variable(Atom::Item, self.count());
        space.unflatten(&item, &self.extents())
    }

    /// For an element of a thread's share, a sum of multiples of: the row of the thread that
    /// computed it, and its row within that; the thread's column, its pack, and its place there.
    fn combine(&self, space: &mut Space, element: usize, factors: [usize; 5]) -> Affine {
        let position =
            space.variable(Atom::Lane, self.lanes).shifted((element * self.lanes) as i64);
        let at = space
            .unflatten(&position, &[self.side, SIDE, self.side, SIDE / self.width(), self.width()]);
        let mut sum = Affine::default();
        at.iter().zip(factors).for_each(|(at, factor)| sum.add(at, factor as i64));
        sum
    }

    /// Where an element of a thread's share lies in the result. Neighbouring threads have neighbours.
    pub fn place(&self, space: &mut Space, element: usize) -> (Place, Rooms) {
        let (Matmul { m, n, .. }, tile) = (&self.product, self.tile(space));
        let [row, column] =
            [(1, [SIDE, 1, 0, 0, 0]), (2, [0, 0, SIDE, self.width(), 1])].map(|(axis, factors)| {
                let mut base = self.combine(space, element, factors);
                base.add(&tile[axis], (self.side * SIDE) as i64);
                Place { base, step: 0 }
            });
        let mut place = column.clone();
        place.add(&row, *n as i64);
        place.base.add(&tile[0], (m * n) as i64);
        (place, smallvec![row.room(*m), column.room(*n)])
    }

    /// The thread's share. The operands are the stored nodes behind them, with their slots.
    pub fn compute(
        &self,
        code: &mut Addresser,
        reader: &mut Reader,
        operands: [(usize, &Node); 2],
    ) -> Vec<Value> {
        let (tile, lane) =
            (self.tile(&mut code.space), code.space.variable(Atom::Lane, self.lanes));
        let thread = code.space.unflatten(&lane, &[self.slices(), self.side, self.side]);
        let corner = [1, 2].map(|axis| {
            let mut first = tile[axis].times((self.side * SIDE) as i64);
            first.add(&thread[axis], SIDE as i64);
            first
        });
        let (matrix, slice) = (tile[0].clone(), thread[0].clone());
        let sums = Slice { tiles: self, operands, code, reader, matrix, slice, corner }.sums();
        self.totals(code, &sums)
    }

    /// Adds up the slices.
    fn totals(&self, code: &mut Addresser, sums: &[Value]) -> Vec<Value> {
        let (lanes, side, width) = (self.lanes, self.side, self.width());
        let packs: Vec<_> = sums.chunks(width).map(|pack| code.builder.pack(pack)).collect();
        let mut positions = Vec::new();
        for element in 0..self.share() {
            let base = self.combine(
                &mut code.space,
                element,
                [side * width, SIDE * lanes, width, width * lanes, 1],
            );
            let steps = (0..self.slices()).map(|slice| (slice * side * side * width) as i64);
            positions.extend(
                steps.map(|step| code.position(&Place { base: base.clone(), step }, SHARED)),
            );
        }
        let builder = &mut code.builder;
        let parts: Vec<_> = positions.iter().map(|&at| builder.pooled(&packs, at)).collect();
        let total = |parts: &[Value]| {
            parts[1..]
                .iter()
                .fold(parts[0], |sum, &part| builder.apply(Primitive::Add, &[sum, part]))
        };
        parts.chunks(self.slices()).map(total).collect()
    }
}

/// One thread's part of the work.
struct Slice<'a> {
    tiles: &'a Tiles,
    operands: [(usize, &'a Node); 2],
    code: &'a mut Addresser,
    reader: &'a mut Reader,
    matrix: Affine,
    slice: Affine,
    /// Its first row and column.
    corner: [Affine; 2],
}

impl Slice<'_> {
    /// The thread's sums over its slice.
    fn sums(&mut self) -> Values {
        let &Matmul { dtype, k, .. } = &self.tiles.product;
        let mut sums =
            Values::from_elem(self.code.builder.constant(dtype, Scalar::Int(0)), SIDE * SIDE);
        let turn = self.tiles.slices() * SIDE;
        let together = (k / turn).clamp(1, UNDER_WAY * 4 / dtype.size());
        let whole = k / (turn * together) * together;
        if whole > 0 {
            sums = self.pass([0, whole], together, &sums);
        }
        if whole * turn < k {
            sums = self.pass([whole, k.div_ceil(turn)], 1, &sums);
        }
        sums
    }

    /// A loop over some turns, `together` at a time.
    fn pass(&mut self, turns: [usize; 2], together: usize, initial: &[Value]) -> Values {
        let range = turns.map(|turn| self.code.known(turn as i64));
        let inside =
            self.code.builder.open_loop(Scope::ITEM, range, Pace { spread: false, step: together });
        let number = self.code.space.add_loop(Order::SERIAL);
        self.code.counters.insert(number, self.code.builder.range(inside).counter);
        let turn = (self.tiles.slices() * SIDE) as i64;
        let mut first = self.code.space.variable(Atom::Counter(number), turns[1]).times(turn);
        first.add(&self.slice, SIDE as i64);
        let depths =
            (0..together as i64).flat_map(|at| (0..SIDE as i64).map(move |step| at * turn + step));
        let depths: Vec<_> = depths.map(|step| Place { base: first.clone(), step }).collect();

        let may_overhang = turns[1] * turn as usize > self.tiles.product.k;
        let [left, right] = [0, 1].map(|operand| self.load(operand, &depths, may_overhang));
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
        let (layout, (slot, node)) = (self.tiles.product.operands[operand], self.operands[operand]);
        let [across, down] = [operand, 1 - operand].map(|axis| layout.strides()[axis] as i64);
        let extent = [self.tiles.product.m, self.tiles.product.n][operand];
        let overhangs = !extent.is_multiple_of(self.tiles.side * SIDE);
        let (guarded, is_settled) = (may_overhang || overhangs, layout.offset == 0);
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
        loads.iter().flatten().for_each(|load| self.reader.expect(load));

        let mut values = Vec::new();
        for (depth, loads) in depths.iter().zip(&loads) {
            let exists =
                self.code.all_positive(&may_overhang.then(|| depth.room(self.tiles.product.k)));
            for load in loads {
                let value = self.reader.load(self.code, node, load);
                let zero = self.code.builder.literal(value, 0);
                values.push(self.code.builder.select_if_all(exists.as_slice(), value, zero));
            }
        }
        values
    }
}
