//! Writes the kernel that steps a tile. An item is a tile, and each lane has a patch of its cells.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::body::{Body, Field, Operand, extents};
use super::period::Period;
use super::tiling::{Tiling, alignment, weight};
use crate::kernel::{BufferUse, Kernel, Pace, Scope, Type, Values, WARP};
use crate::op::{Operation, Shape, Value, cast, shape};
use crate::plan::access::{Load, Put, Reader, Writer};
use crate::plan::address::{Addresser, Place};
use crate::plan::index::{Atom, Index, Space};
use crate::plan::unroll::Rooms;
use crate::plan::{Launch, Node, Output, Parameter, Step, Work};

struct Lowering<'a> {
    body: &'a Body<'a>,
    tiling: &'a Tiling,
    code: Addresser,
    reader: Reader,
    /// This tile's place among the tiles, and this thread's in the tile.
    tile: Index,
    thread: Index,
    /// The index of each cell in the patch.
    cells: Vec<Shape>,
    values: FxHashMap<(Field, usize), Value>,
    /// The parameters that hold each scalar, step by step.
    lists: Vec<(Field, Range<usize>)>,
    /// Whether the loop being written is for tiles that an assignment covers only in part.
    is_at_edge: bool,
}

pub fn launch(body: &Body, period: &Period, tiling: &Tiling, steps: Range<usize>) -> Step {
    let tiles = tiling.tiles(&body.grid);
    let mut lowering = Lowering::new(body, tiling, &tiles);
    let carried = |step| body.carries.iter().map(move |&carry| period.earlier(step, carry));
    for node in body.carried() {
        lowering.code.builder.buffer(BufferUse { dtype: node.dtype, written: true });
    }

    let initial: Values = carried(steps.start).flat_map(|node| lowering.load(node)).collect();
    for (at, &node) in body.constants.iter().enumerate() {
        let values = lowering.load(node);
        lowering.define(Field::Constant(at), &values);
    }
    lowering.list_scalars(period, &steps);
    let last = lowering.take_steps(steps.len(), initial);
    for (buffer, (node, values)) in
        carried(steps.end).zip(last.chunks(lowering.cells.len())).enumerate()
    {
        lowering.store(buffer, node, values);
    }

    let (items, inputs) = (shape::size(&tiles), lowering.reader.inputs);
    let (kernel, parameters) = lowering.code.finish(items, shape::size(&tiling.threads));
    let output = |slot: usize| Output { slot, bytes: body.nodes[slot].bytes(), overwrites: None };
    let traffic =
        inputs.iter().copied().chain(carried(steps.end)).map(|slot| body.nodes[slot].bytes()).sum();
    let cost = shape::size(&body.grid).saturating_mul(weight(body) * steps.len());
    let kernel = Kernel { residents: Some(crate::plan::knob("RES", 3)), ..kernel };
    let work = Work::Kernel(Launch { kernel, parameters, items, cost, traffic });
    Step { work, outputs: carried(steps.end).map(output).collect(), inputs }
}

/// The axes along which an operation assigns only a part, and the bounds of that.
fn assigned(node: &Node) -> Vec<(usize, [i64; 2])> {
    let Some(Operation::Update(region)) = node.operation() else { return Vec::new() };
    let partial = region.iter().enumerate().filter(|(axis, span)| span.count < node.shape[*axis]);
    partial
        .map(|(axis, span)| (axis, [span.start, span.start + span.count].map(|at| at as i64)))
        .collect()
}

impl<'a> Lowering<'a> {
    fn new(body: &'a Body, tiling: &'a Tiling, tiles: &[usize]) -> Self {
        let mut space = Space::default();
        let [tile, thread] =
            [(Atom::Item, tiles), (Atom::Lane, &tiling.threads)].map(|(atom, shape)| {
                let position = space.variable(atom, shape::size(shape));
                space.unflatten(&position, shape)
            });
        let cells = (0..shape::size(&tiling.patch))
            .map(|cell| shape::unravel(cell, &tiling.patch))
            .collect();
        let (code, reader, values) =
            (Addresser::new(space), Reader::default(), FxHashMap::default());
        Lowering {
            body,
            tiling,
            code,
            reader,
            tile,
            thread,
            cells,
            values,
            lists: Vec::new(),
            is_at_edge: false,
        }
    }

    /// A position in the patch, counted from the first cell that the tile stores.
    fn in_tile(&self, axis: usize, step: usize) -> Place {
        let base = self.thread[axis].times(self.tiling.patch[axis] as i64);
        Place { base: base.shifted(-(self.tiling.skipped[axis] as i64)), step: step as i64 }
    }

    /// The same on the grid, which it may be outside of.
    fn on_grid(&self, axis: usize, step: usize) -> Place {
        let mut place = self.in_tile(axis, step);
        place.base.add(&self.tile[axis], self.tiling.inner[axis] as i64);
        place
    }

    fn wrapped(&mut self, axis: usize, step: usize) -> Place {
        let (extent, grain) = (self.body.grid[axis], self.grain(axis));
        let mut first = self.on_grid(axis, 0);
        first.base.offset += self.tiling.skipped[axis].next_multiple_of(extent) as i64;
        let first = first.divide(&mut self.code.space, extent as i64, grain).1;
        first.rotate(&mut self.code.space, step as i64, extent as i64, grain)
    }

    fn grain(&self, axis: usize) -> usize {
        if axis == self.body.grid.len() - 1 { alignment(self.body) } else { 1 }
    }

    /// A cell's position in a node's buffer.
    fn position(
        &mut self,
        node: &Node,
        cell: usize,
        along: fn(&mut Self, usize, usize) -> Place,
    ) -> Place {
        let (extents, mut position) = (extents(node, self.body.grid.len()), Place::default());
        for axis in (0..extents.len()).filter(|&axis| extents[axis] > 1) {
            position.add(
                &along(self, axis, self.cells[cell][axis]),
                shape::size(&extents[axis + 1..]) as i64,
            );
        }
        position
    }

    fn load(&mut self, slot: usize) -> Vec<Value> {
        let (node, grid) = (&self.body.nodes[slot], &self.body.grid);
        let guarded =
            extents(node, grid.len()).iter().zip(grid).any(|(&own, &all)| own > 1 && own < all);
        let cells = 0..self.cells.len();
        let load = |cell| Load {
            slot,
            place: self.position(node, cell, Self::wrapped),
            guarded,
            is_settled: true,
            ahead: 0,
        };
        let loads: Vec<_> = cells.map(load).collect();
        loads.iter().for_each(|load| self.reader.expect(load.clone()));
        loads.iter().map(|load| self.reader.load(&mut self.code, node, load)).collect()
    }

    fn store(&mut self, buffer: usize, slot: usize, values: &[Value]) {
        let node = &self.body.nodes[slot];
        let put = |(cell, &value)| {
            let place = self.position(node, cell, |this, axis, step| this.on_grid(axis, step));
            Put { place, value, rooms: self.rooms(node, cell) }
        };
        let puts: Vec<_> = values.iter().enumerate().map(put).collect();
        let writer = Writer {
            buffer,
            slot,
            dtype: node.dtype,
            scope: Scope::ITEM,
            spread: true,
            may_pack: true,
        };
        writer.store(&mut self.code, &puts);
    }

    /// A cell is stored if it is inside both the tile and the node.
    fn rooms(&self, node: &Node, cell: usize) -> Rooms {
        let mut rooms = Rooms::new();
        for (axis, &extent) in extents(node, self.body.grid.len()).iter().enumerate().rev() {
            let step = self.cells[cell][axis];
            let first = step - step % self.grain(axis);
            let within = self.in_tile(axis, first);
            rooms.extend([
                within.room(self.tiling.inner[axis]),
                Place { step: within.step + 1, ..within },
            ]);
            rooms.push(
                self.on_grid(axis, if extent % self.grain(axis) == 0 { first } else { step })
                    .room(extent),
            );
        }
        rooms
    }

    fn define(&mut self, field: Field, values: &[Value]) {
        self.values.extend(values.iter().enumerate().map(|(cell, &value)| ((field, cell), value)));
    }

    fn list_scalars(&mut self, period: &Period, steps: &Range<usize>) {
        let nodes = self.body.nodes;
        for field in self.body.operands().map(|operand| operand.field) {
            let Field::Scalar(operation, input) = field else { continue };
            let slot = |step| nodes[period.node(step, operation)].inputs[input] as usize;
            // Every launch has room for as many, so that all are one kernel.
            let slots = steps.clone().cycle().take(self.tiling.steps).map(slot);
            let parameters: Vec<_> = slots.map(Parameter::Scalar).collect();
            let list = self.code.list(Type::Data(nodes[slot(0)].dtype), &parameters);
            self.lists.push((field, list));
        }
    }

    /// Most tiles lie wholly inside what is assigned, and take a loop that need not ask.
    fn take_steps(&mut self, count: usize, mut values: Values) -> Values {
        let mut range = [self.code.builder.fixed_index(0), self.code.known(count as i64)];
        let tests = self.interior_tests();
        if !tests.is_empty() {
            let end = self.code.builder.select_if_all(&tests, range[1], range[0]);
            values = self.repeat([range[0], end], &values);
            range[0] = end;
        }
        self.is_at_edge = true;
        self.repeat(range, &values)
    }

    /// What must hold for the tile to lie inside every region that is assigned.
    fn interior_tests(&mut self) -> Vec<Value> {
        let mut tests = Vec::new();
        for (at, (node, _)) in self.body.operations.iter().enumerate() {
            for (axis, [start, end]) in assigned(node) {
                let Tiling { inner, skipped, patch, threads, .. } = self.tiling;
                let base =
                    self.tile[axis].times(inner[axis] as i64).shifted(-(skipped[axis] as i64));
                let bounds = [start, end + 1 - (patch[axis] * threads[axis]) as i64];
                tests.push(self.code.lies_in(
                    &Place { base, step: 0 },
                    bounds,
                    self.body.nodes.len() + at,
                ));
            }
        }
        tests
    }

    /// Takes a `range` of the launch's steps, and gives the carries after them.
    fn repeat(&mut self, range: [Value; 2], initial: &[Value]) -> Values {
        self.values.retain(|(field, _), _| matches!(field, Field::Constant(_)));
        let (body, cells) = (self.body, self.cells.len());

        let inside = self.code.builder.open_loop(Scope::ITEM, range, Pace::SERIAL);
        let current = self.code.builder.carry(inside, initial);
        for (at, values) in current.chunks(cells).enumerate() {
            self.define(Field::Carried(at), values);
        }
        for (field, list) in self.lists.clone() {
            let value = self.code.builder.listed(list, self.code.builder.range(inside).counter);
            self.define(field, &vec![value; cells]);
        }

        self.exchange(|field| matches!(field, Field::Constant(_)));
        self.exchange(|field| matches!(field, Field::Carried(_)));
        (0..body.operations.len())
            .for_each(|at| self.exchange(|field| field == Field::Computed(at)));
        // Cell by cell, few values are alive at once.
        let mut next = current.clone();
        for (cell, (at, operand)) in
            (0..cells).flat_map(|cell| body.next.iter().enumerate().map(move |next| (cell, next)))
        {
            next[at * cells + cell] = self.operand(operand, cell);
        }
        self.code
            .builder
            .close(inside, [initial, &current, &next], |_, _, _| unreachable!("it is serial"))
    }

    /// Computes some fields, then passes all that other threads need of them at one time.
    fn exchange(&mut self, is_due: impl Fn(Field) -> bool) {
        let is_shifted =
            |operand: &&Operand| is_due(operand.field) && operand.shift.iter().any(|&by| by != 0);
        let (operands, cells): (Vec<_>, _) =
            (self.body.operands().filter(is_shifted).collect(), self.cells.len());
        let all =
            || operands.iter().flat_map(|operand| (0..cells).map(move |cell| (operand, cell)));
        all().for_each(|(operand, cell)| _ = self.value(operand.field, cell));
        all().for_each(|(operand, cell)| _ = self.operand(operand, cell));
    }

    fn operand(&mut self, operand: &Operand, cell: usize) -> Value {
        let Tiling { patch, threads, .. } = self.tiling;
        let (mut within, mut distance, mut is_near) = (0, 0, threads[threads.len() - 1] <= WARP);
        for axis in 0..patch.len() {
            let (at, side) =
                (self.cells[cell][axis] as i64 + operand.shift[axis], patch[axis] as i64);
            // What lies outside the tile only spoils its edge.
            let apart = if threads[axis] > 1 { at.div_euclid(side) } else { 0 };
            within = within * side + at.rem_euclid(side);
            distance = distance * threads[axis] as i64 + apart;
            is_near &= apart == 0 || axis == patch.len() - 1;
        }
        let value = self.value(operand.field, within as usize);
        self.code.builder.neighbour(value, distance as i32, is_near)
    }

    fn value(&mut self, field: Field, cell: usize) -> Value {
        let (Field::Computed(at), None) = (field, self.values.get(&(field, cell))) else {
            return self.values[&(field, cell)];
        };
        let (node, operands) = &self.body.operations[at];
        let inputs: Vec<_> = operands.iter().map(|operand| self.operand(operand, cell)).collect();
        let value = match node.operation() {
            Some(Operation::Map(function)) => function.emit(&mut self.code.builder, &inputs),
            Some(Operation::Update(_)) if !self.is_at_edge => inputs[1],
            Some(Operation::Update(_)) => {
                let test = |(axis, bounds): (usize, _)| {
                    let place = self.wrapped(axis, self.cells[cell][axis]);
                    self.code.lies_in(&place, bounds, self.body.nodes.len() + at)
                };
                let tests: Vec<_> = assigned(node).into_iter().map(test).collect();
                self.code.builder.select_if_all(&tests, inputs[1], inputs[0])
            }
            _ => unreachable!("operands see through views"),
        };
        let value = cast(&mut self.code.builder, value, node.dtype);
        self.values.insert((field, cell), value);
        value
    }
}
