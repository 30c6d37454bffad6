//! Writes the kernel that sweeps a tile. An item is a tile, and each lane has a patch of each plane.
//!
//! Planes are counted from the first that a turn of the loop loads. A value in a plane that an
//! earlier turn reached is carried from that turn; any other is computed when it is first needed.
//! A turn works on the planes that the one before it loaded, so that it never waits for memory.

use rustc_hash::FxHashMap;

use super::body::{Body, Field, Operand, extents};
use super::cells::Cells;
use super::period::Period;
use super::registers::Registers;
use super::tiling::{SPARSENESS, Tiling};
use crate::kernel::{BufferUse, Builder, Kernel, Scope, Type};
use crate::op::{DType, Elementwise, Operation, Value, shape};
use crate::plan::access::Writer;
use crate::plan::{Launch, Output, Parameter, Step, UNIT, Work};

/// One register of a field, in a step of this launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Point {
    step: usize,
    field: Field,
    plane: i64,
    cell: usize,
}

struct Lowering<'a> {
    body: &'a Body<'a>,
    period: &'a Period<'a>,
    tiling: &'a Tiling,
    /// The first of the loop's steps that this launch takes.
    first: usize,
    cells: Cells<'a>,
    registers: &'a Registers<'a>,
    inside: Scope,
    scalars: FxHashMap<usize, Value>,
    values: FxHashMap<Point, Value>,
    carried: Vec<Point>,
}

pub fn launch(body: &Body, period: &Period, tiling: &Tiling, first: usize) -> Step {
    let last = |&carry| period.earlier(first + tiling.steps, carry);
    let results: Vec<_> = body.carries.iter().map(last).collect();
    let mut cells = Cells::new(body, tiling);
    for node in body.carried() {
        cells.code.builder.buffer(BufferUse { dtype: node.dtype, written: true });
    }
    let (registers, inside) = (&Registers::new(body, tiling, &mut cells.code), cells.open_loop());
    let (scalars, values, carried) = Default::default();
    let mut lowering = Lowering {
        body,
        period,
        tiling,
        first,
        cells,
        registers,
        inside,
        scalars,
        values,
        carried,
    };
    lowering.turn(&results);

    let Cells { code, reader, .. } = lowering.cells;
    let (items, lanes) = (shape::size(&tiling.tiles(&body.grid)), shape::size(&tiling.threads));
    let (kernel, parameters) = code.finish(items, lanes);
    let kernel = Kernel { residents: Some(UNIT / SPARSENESS / lanes), ..kernel };
    let traffic = reader.inputs.iter().chain(&results).map(|&slot| body.nodes[slot].bytes()).sum();
    let cost = shape::size(&body.grid).saturating_mul(body.weight() * tiling.steps);
    let output = |slot: usize| Output { slot, bytes: body.nodes[slot].bytes(), overwrites: None };
    let work = Work::Kernel(Launch { kernel, parameters, items, cost, traffic });
    Step { work, outputs: results.into_iter().map(output).collect(), inputs: reader.inputs }
}

impl Lowering<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.cells.code.builder
    }

    fn turn(&mut self, results: &[usize]) {
        let planes = self.tiling.planes as i64;
        let constants = (0..self.body.constants.len()).map(Field::Constant);
        for field in (0..results.len()).map(Field::Carried).chain(constants) {
            (0..planes).for_each(|plane| _ = self.value(Point { step: 0, field, plane, cell: 0 }));
        }
        (-planes..0).for_each(|plane| self.advance(plane, results));

        // What a carry is in the next turn may need further carries.
        let mut next = Vec::new();
        while let Some(&point) = self.carried.get(next.len()) {
            next.push(self.value(Point { plane: point.plane + planes, ..point }));
        }
        let current: Vec<_> = self.carried.iter().map(|point| self.values[point]).collect();
        self.cells.code.builder.pass_on(self.inside, &current, &next);
    }

    /// Takes every step as far as it can go once a plane is at hand, and stores the last.
    fn advance(&mut self, mut plane: i64, results: &[usize]) {
        let Lowering { body, tiling, registers, inside: scope, .. } = *self;
        for step in 1..=tiling.steps {
            self.exchange(step - 1, plane, |field| !matches!(field, Field::Computed(_)));
            for at in 0..body.operations.len() {
                self.exchange(step - 1, plane, |field| field == Field::Computed(at));
            }
            plane -= body.lag();
            // Cell by cell, few values are alive at once.
            for cell in registers.cells() {
                for field in (0..results.len()).map(Field::Carried) {
                    self.value(Point { step, field, plane, cell });
                }
            }
        }
        for (buffer, &slot) in results.iter().enumerate() {
            let (field, dtype) = (Field::Carried(buffer), body.nodes[slot].dtype);
            let point = |cell| Point { step: tiling.steps, field, plane, cell };
            let held: Vec<_> = registers.cells().map(|cell| self.value(point(cell))).collect();
            let values = registers.split(self.builder(), &held, dtype);
            let writer = Writer { buffer, slot, dtype, scope, spread: true, may_pack: true };
            self.cells.store(&writer, plane, &values);
        }
    }

    /// Computes some fields, then passes all that other threads need of them at one time.
    fn exchange(&mut self, step: usize, newest: i64, is_due: impl Fn(Field) -> bool) {
        let mut reads = Vec::new();
        for (delay, operand @ &Operand { field, ref shift }) in self.body.reads() {
            if is_due(field) && shift[1..].iter().any(|&by| by != 0) {
                let read = |cell| (operand, Point { step, field, plane: newest - delay, cell });
                reads.extend(self.registers.cells().map(read));
            }
        }
        for (operand, point) in &reads {
            self.value(Point { plane: point.plane + operand.shift[0], ..*point });
        }
        reads.into_iter().for_each(|(operand, point)| _ = self.operand(operand, point));
    }

    /// An operand, as its reader at a point sees it.
    fn operand(&mut self, &Operand { field, ref shift }: &Operand, reader: Point) -> Value {
        let (registers, plane) = (self.registers, reader.plane + shift[0]);
        let parts = registers.sources(reader.cell, shift).into_iter().map(|source| {
            let value = self.value(Point { field, plane, cell: source.cell, ..reader });
            self.builder().neighbour(value, source.distance, source.is_near)
        });
        let parts: Vec<_> = parts.collect();
        registers.assemble(self.builder(), &parts)
    }

    fn value(&mut self, mut point: Point) -> Value {
        let Lowering { body, period, registers, first, inside, .. } = *self;
        let node = body.node(point.field);
        if let Field::Constant(_) = point.field {
            let has_planes = extents(node, body.grid.len())[0] > 1;
            (point.step, point.plane) = (0, if has_planes { point.plane } else { 0 });
        }
        if let Some(&known) = self.values.get(&point) {
            return known;
        }
        let value = match point.field {
            Field::Scalar(at, input) => self.scalar(period.node(first + point.step, at), input),
            _ if self.is_from_earlier_turn(point) => {
                self.carried.push(point);
                let like = registers.zero(self.builder(), node.dtype);
                self.builder().carry(inside, &[like])[0]
            }
            Field::Carried(at) if point.step > 0 => {
                let value = self.operand(&body.next[at], Point { step: point.step - 1, ..point });
                registers.settle(self.builder(), value, node.dtype)
            }
            Field::Carried(at) => self.load(period.earlier(first, body.carries[at]), point),
            Field::Constant(at) => self.load(body.constants[at], point),
            Field::Computed(at) => self.compute(at, point),
        };
        self.values.insert(point, value);
        value
    }

    fn is_from_earlier_turn(&self, Point { step, field, plane, .. }: Point) -> bool {
        let is_loaded = step == 0 && !matches!(field, Field::Computed(_));
        let behind = if is_loaded { 0 } else { self.tiling.planes as i64 };
        plane + behind + step as i64 * self.body.lag() + self.body.delay(field) < 0
    }

    fn scalar(&mut self, reader: usize, input: usize) -> Value {
        let (nodes, code) = (self.body.nodes, &mut self.cells.code);
        let slot = nodes[reader].inputs[input] as usize;
        let parameter = || code.parameter(Type::Data(nodes[slot].dtype), Parameter::Scalar(slot));
        let scalar = *self.scalars.entry(slot).or_insert_with(parameter);
        let cells: Vec<_> = self.registers.sharing(0).map(|_| scalar).collect();
        self.registers.join(self.builder(), &cells)
    }

    fn load(&mut self, slot: usize, point: Point) -> Value {
        let (registers, values) = (self.registers, self.cells.load(slot, point.plane));
        for cell in registers.cells() {
            let cells: Vec<_> = registers.sharing(cell).map(|cell| values[cell]).collect();
            let register = registers.join(self.builder(), &cells);
            self.values.insert(Point { cell, ..point }, register);
        }
        self.values[&point]
    }

    fn compute(&mut self, at: usize, point: Point) -> Value {
        let Lowering { body, period, registers, first, .. } = *self;
        let (node, operands) = &body.operations[at];
        let input = |operand| (self.operand(operand, point), body.node(operand.field).dtype);
        let mut inputs: Vec<_> = operands.iter().map(input).collect();
        let function = if let Some(&Operation::Map(function)) = node.operation() {
            function
        } else {
            let test = |cell| self.cells.is_assigned(period.node(first, at), point.plane, cell);
            let tests: Vec<_> = registers.sharing(point.cell).map(test).collect();
            inputs.push((registers.join(self.builder(), &tests), DType::Bool));
            inputs.reverse();
            Elementwise::Where
        };
        registers.apply(self.builder(), function, inputs, node.dtype)
    }
}
