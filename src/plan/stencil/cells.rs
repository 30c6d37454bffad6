//! Where a thread's cells lie on the grid, and how it loads and stores a plane of them.

use super::body::{Body, assigned, extents};
use super::tiling::Tiling;
use crate::kernel::{Pace, Scope};
use crate::op::{DType, Emit, Scalar, Shape, Value, shape};
use crate::plan::Node;
use crate::plan::access::{Load, Put, Reader, Writer};
use crate::plan::address::{Addresser, Place, SHARED};
use crate::plan::index::{Affine, Atom, Index, Space};
use crate::plan::order::Order;
use crate::plan::unroll::Rooms;

pub struct Cells<'a> {
    body: &'a Body<'a>,
    tiling: &'a Tiling,
    pub code: Addresser,
    pub reader: Reader,
    /// The index of each cell in the patch.
    indices: Vec<Shape>,
    lane: Affine,
    /// This tile's place among the tiles, and this thread's in the tile.
    tile: Index,
    thread: Index,
    /// The planes that the loop had loaded before this turn.
    passed: Affine,
}

/// A position along each axis, counted from the first cell of the tile.
type Spot = Vec<Place>;

impl<'a> Cells<'a> {
    pub fn new(body: &'a Body, tiling: &'a Tiling) -> Self {
        let mut space = Space::default();
        space.add_loop(Order::SERIAL);
        let tiles = tiling.tiles(&body.grid);
        let item = space.variable(Atom::Item, shape::size(&tiles));
        let lane = space.variable(Atom::Lane, shape::size(&tiling.threads));
        let (tile, thread) =
            (space.unflatten(&item, &tiles), space.unflatten(&lane, &tiling.threads));
        let indices = (0..shape::size(&tiling.patch))
            .map(|cell| shape::unravel(cell, &tiling.patch))
            .collect();
        let passed = space.variable(Atom::Counter(0), tiling.length(body));
        let (code, reader) = (Addresser::new(space), Reader::default());
        Cells { body, tiling, code, reader, indices, lane, tile, thread, passed }
    }

    /// The loop over the tile's planes.
    pub fn open_loop(&mut self) -> Scope {
        let (code, pace) = (&mut self.code, Pace { spread: false, step: self.tiling.planes });
        let range = [code.builder.fixed_index(0), code.known(self.tiling.length(self.body) as i64)];
        let inside = code.builder.open_loop(Scope::ITEM, range, pace);
        code.counters.insert(0, code.builder.range(inside).counter);
        inside
    }

    /// A cell of this thread, in a plane counted from the first of this turn.
    fn spot(&self, plane: i64, cell: usize) -> Spot {
        let along = |axis: usize| match axis {
            0 => Place { base: self.passed.clone(), step: plane },
            _ => Place {
                base: self.thread[axis].times(self.tiling.patch[axis] as i64),
                step: self.indices[cell][axis] as i64,
            },
        };
        (0..self.body.grid.len()).map(along).collect()
    }

    /// It may be outside the grid.
    fn on_grid(&self, axis: usize, within: &Place) -> Place {
        let mut base = within.base.shifted(-(self.tiling.skipped[axis] as i64));
        base.add(&self.tile[axis], self.tiling.inner[axis] as i64);
        Place { base, step: within.step }
    }

    /// A cell's position on an axis of the grid. It is exact where the grid wraps around, and for
    /// cells that are on the grid.
    fn coordinate(&mut self, plane: i64, cell: usize, axis: usize) -> Place {
        let Place { base, step } = self.on_grid(axis, &self.spot(plane, cell)[axis]);
        if !self.body.wraps(axis) {
            return Place { base, step };
        }
        let (extent, grain) = (self.body.grid[axis], self.tiling.grain(&self.body.grid, axis));
        let first = Place {
            base: base.shifted(self.tiling.skipped[axis].next_multiple_of(extent) as i64),
            step: 0,
        };
        let (space, extent) = (&mut self.code.space, extent as i64);
        let first = first.divide(space, extent, grain).1;
        first.rotate(space, step.rem_euclid(extent), extent, grain)
    }

    /// Whether a cell is in the part that an update assigns.
    pub fn is_assigned(&mut self, update: usize, plane: i64, cell: usize) -> Value {
        let mut all = self.code.builder.constant(DType::Bool, Scalar::Bool(true));
        let bounds = assigned(&self.body.nodes[update], self.body.grid.len());
        for (axis, bounds) in bounds.into_iter().rev() {
            let place = self.coordinate(plane, cell, axis);
            let test = self.code.lies_in(&place, bounds, update);
            all = self.code.builder.both(all, test);
        }
        all
    }

    pub fn load(&mut self, slot: usize, plane: i64) -> Vec<Value> {
        let (node, axes) = (&self.body.nodes[slot], self.body.grid.len());
        let extents = extents(node, axes);
        let guarded = (0..axes).any(|axis| {
            extents[axis] > 1 && (extents[axis] < self.body.grid[axis] || !self.body.wraps(axis))
        });
        let cells = 0..self.indices.len();
        let load = |cell| {
            let place = position(&extents, |axis| self.coordinate(plane, cell, axis));
            Load { slot, place, guarded, is_settled: true }
        };
        let loads: Vec<_> = cells.map(load).collect();
        loads.iter().for_each(|load| self.reader.expect(load));
        loads.iter().map(|load| self.reader.load(&mut self.code, node, load)).collect()
    }

    pub fn store(&mut self, writer: &Writer, plane: i64, values: &[Value]) {
        let (node, last) = (&self.body.nodes[writer.slot], self.body.grid.len() - 1);
        let run = self.tiling.patch[last];
        let is_aligned = (self.body.grid[last] | extents(node, last + 1)[last]).is_multiple_of(run);
        let (spots, values) = match is_aligned {
            true => {
                ((0..values.len()).map(|cell| self.spot(plane, cell)).collect(), values.to_vec())
            }
            false => self.deal(plane, values),
        };
        let put = |(spot, value): (Spot, Value)| {
            let place = position(&extents(node, last + 1), |axis| self.on_grid(axis, &spot[axis]));
            Put { place, value, rooms: self.rooms(node, spot, if is_aligned { run } else { 1 }) }
        };
        let puts: Vec<_> = spots.into_iter().zip(values).map(put).collect();
        writer.store(&mut self.code, &puts);
    }

    /// Deals cells out again, so that neighbouring threads have neighbours. Where packs would not
    /// be aligned, each store then still fills its lines of the cache.
    fn deal(&mut self, plane: i64, values: &[Value]) -> (Vec<Spot>, Vec<Value>) {
        let (tiling, last) = (self.tiling, self.body.grid.len() - 1);
        let (run, lanes) = (tiling.patch[last], shape::size(&tiling.threads));
        let (mut spots, mut positions) = (Vec::new(), Vec::new());
        for cell in 0..values.len() {
            let (mut spot, lane) = (self.spot(plane, cell), self.lane.clone());
            positions.push(
                self.code
                    .position(&Place { base: lane.clone(), step: (cell * lanes) as i64 }, SHARED),
            );
            let mut rest = Place { base: lane, step: (cell % run * lanes) as i64 };
            (rest, spot[last]) = rest.divide(&mut self.code.space, tiling.side(last) as i64, 1);
            for axis in (1..last).rev() {
                let thread;
                (rest, thread) = rest.divide(&mut self.code.space, tiling.threads[axis] as i64, 1);
                spot[axis].base = Affine::default();
                spot[axis].add(&thread, tiling.patch[axis] as i64);
            }
            spots.push(spot);
        }
        let builder = &mut self.code.builder;
        let packs: Vec<_> = values.chunks(run).map(|pack| builder.pack(pack)).collect();
        (spots, positions.into_iter().map(|at| builder.pooled(&packs, at)).collect())
    }

    /// A cell is stored if it is inside both the tile and the node, as all of its `run` then are.
    fn rooms(&self, node: &Node, mut spot: Spot, run: usize) -> Rooms {
        let (mut rooms, last) = (Rooms::new(), spot.len() - 1);
        spot[last].step -= spot[last].step % run as i64;
        for (axis, &extent) in extents(node, last + 1).iter().enumerate().rev() {
            let (within, skipped) = (&spot[axis], self.tiling.skipped[axis]);
            rooms.push(Place {
                base: within.base.shifted(-(skipped as i64)),
                step: within.step + 1,
            });
            rooms.extend([
                within.room(skipped + self.tiling.inner[axis]),
                self.on_grid(axis, within).room(extent),
            ]);
        }
        rooms
    }
}

/// A place in a buffer, from one on each axis.
fn position(extents: &[usize], mut along: impl FnMut(usize) -> Place) -> Place {
    let mut position = Place::default();
    for axis in (0..extents.len()).filter(|&axis| extents[axis] > 1) {
        position.add(&along(axis), shape::size(&extents[axis + 1..]) as i64);
    }
    position
}
