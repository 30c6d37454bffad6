//! Writes the kernel that sweeps a tile. An item is a tile, and each lane has a patch of each plane.
//!
//! Planes are counted from the first that a turn of the loop loads. A value in a plane that an
//! earlier turn reached is carried from that turn; any other is computed when it is first needed.
//! A turn works on the planes that the one before it loaded, so that it never waits for memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::body::{Body, Field, Operand, assigned, extents};
use super::cells::Cells;
use super::pairs::{self, Paired};
use super::period::Period;
use super::tiling::{SPARSENESS, Tiling};
use crate::kernel::{BufferUse, Kernel, Pace, Scope, Type, WARP};
use crate::op::{DType, Elementwise, Emit, Operation, Scalar, Value, cast, shape};
use crate::plan::access::Writer;
use crate::plan::{Launch, Output, Parameter, Step, UNIT, Work};

/// One cell of a field, in a step of this launch.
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
    /// The loop's steps that this launch takes.
    steps: Range<usize>,
    cells: Cells<'a>,
    /// The cells that have registers. In pairs, each shares its own with the one `run` further on.
    registers: Vec<usize>,
    /// The registers in a row of the patch.
    run: usize,
    /// For pairs, a 1 and a -1 that the compiler cannot see.
    units: Option<[Value; 2]>,
    scalars: FxHashMap<usize, Value>,
}

/// One of the kernel's loops.
struct Sweep<'a, 'b> {
    kernel: &'b mut Lowering<'a>,
    inside: Scope,

    values: FxHashMap<Point, Value>,
    carried: Vec<Point>,
}

pub fn launch(body: &Body, period: &Period, tiling: &Tiling, first: usize) -> Step {
    let (steps, mut cells) = (first..first + tiling.steps, Cells::new(body, tiling));
    let results: Vec<_> =
        body.carries.iter().map(|&carry| period.earlier(steps.end, carry)).collect();
    let run = tiling.patch[body.grid.len() - 1] / body.density();
    let registers = (0..cells.indices.len())
        .filter(|cell| (cell / run).is_multiple_of(body.density()))
        .collect();
    let unit = |bits| cells.code.parameter(Type::Data(DType::U32), Parameter::Known(bits));
    let units = body.is_paired.then(|| [1, u32::MAX.into()].map(unit));
    let mut lowering = Lowering {
        body,
        period,
        tiling,
        steps,
        cells,
        registers,
        run,
        units,
        scalars: FxHashMap::default(),
    };
    for node in body.carried() {
        lowering.cells.code.builder.buffer(BufferUse { dtype: node.dtype, written: true });
    }
    lowering.sweep(&results);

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
    fn sweep(&mut self, results: &[usize]) {
        let (body, planes, code) = (self.body, self.tiling.planes, &mut self.cells.code);
        let range = [code.builder.fixed_index(0), code.known(self.tiling.length(body) as i64)];
        let inside =
            code.builder.open_loop(Scope::ITEM, range, Pace { spread: false, step: planes });
        code.counters.insert(0, code.builder.range(inside).counter);
        let mut sweep =
            Sweep { kernel: self, inside, values: FxHashMap::default(), carried: Vec::new() };
        let loaded = (0..results.len())
            .map(Field::Carried)
            .chain((0..body.constants.len()).map(Field::Constant));
        for (field, plane) in
            loaded.flat_map(|field| (0..planes as i64).map(move |plane| (field, plane)))
        {
            sweep.value(Point { step: 0, field, plane, cell: 0 });
        }
        (-(planes as i64)..0).for_each(|plane| sweep.advance(plane, results));
        sweep.close(planes as i64);
    }
}

impl Lowering<'_> {
    /// The register for a cell, given its value and that of each cell further on.
    fn register(&mut self, value: impl Fn(usize) -> Value) -> Value {
        if self.body.is_paired {
            pairs::join(&mut self.cells.code.builder, [0, self.run].map(value))
        } else {
            value(0)
        }
    }

    /// The cells of the patch, from its registers.
    fn cells_of(&mut self, registers: &[Value], dtype: DType) -> Vec<Value> {
        if !self.body.is_paired {
            return registers.into();
        }
        let pairs: Vec<_> = registers
            .iter()
            .map(|&pair| pairs::split(&mut self.cells.code.builder, pair, dtype))
            .collect();
        pairs
            .chunks(self.run)
            .flat_map(|row| (0..2).flat_map(move |half| row.iter().map(move |pair| pair[half])))
            .collect()
    }

    /// Whether a cell is in the part that an operation assigns.
    fn is_assigned(&mut self, at: usize, plane: i64, cell: usize) -> Value {
        let (cells, owner) = (&mut self.cells, self.period.node(self.steps.start, at));
        let mut all = cells.code.builder.constant(DType::Bool, Scalar::Bool(true));
        for (axis, bounds) in
            assigned(self.body.operations[at].0, self.body.grid.len()).into_iter().rev()
        {
            let place = cells.coordinate(plane, cell, axis);
            let test = cells.code.lies_in(&place, bounds, owner);
            all = cells.code.builder.both(all, test);
        }
        all
    }
}

impl Sweep<'_, '_> {
    /// Takes every step as far as it can go once a plane has been loaded, and stores the last.
    fn advance(&mut self, loaded: i64, results: &[usize]) {
        let Lowering { body, tiling, .. } = *self.kernel;
        let (cells, lag) = (self.kernel.registers.clone().into_iter(), body.lag());
        for step in 0..tiling.steps {
            let plane = loaded - step as i64 * lag;
            self.exchange(step, plane, |field| !matches!(field, Field::Computed(_)));
            for at in 0..body.operations.len() {
                self.exchange(step, plane, |field| field == Field::Computed(at));
            }
            for (cell, at) in
                cells.clone().flat_map(|cell| (0..results.len()).map(move |at| (cell, at)))
            {
                self.value(Point {
                    step: step + 1,
                    field: Field::Carried(at),
                    plane: plane - lag,
                    cell,
                });
            }
        }
        let (step, plane) = (tiling.steps, loaded - tiling.steps as i64 * lag);
        for (buffer, &slot) in results.iter().enumerate() {
            let point = |cell| Point { step, field: Field::Carried(buffer), plane, cell };
            let values: Vec<_> = cells.clone().map(|cell| self.value(point(cell))).collect();
            let (dtype, scope) = (body.nodes[slot].dtype, self.inside);
            let values = self.kernel.cells_of(&values, dtype);
            self.kernel.cells.store(
                &Writer { buffer, slot, dtype, scope, spread: true, may_pack: true },
                plane,
                &values,
            );
        }
    }

    /// Computes some fields, then passes all that other threads need of them at one time.
    fn exchange(&mut self, step: usize, newest: i64, is_due: impl Fn(Field) -> bool) {
        let (body, cells) = (self.kernel.body, &self.kernel.registers.clone());
        let is_shifted = |(_, operand): &(i64, &Operand)| {
            is_due(operand.field) && operand.shift[1..].iter().any(|&by| by != 0)
        };
        let reads: Vec<_> = body.reads().filter(is_shifted).collect();
        let all = || {
            reads.iter().flat_map(|&(delay, operand)| {
                cells.iter().map(move |&cell| (newest - delay, cell, operand))
            })
        };
        for (plane, cell, operand) in all() {
            self.value(Point { step, field: operand.field, plane: plane + operand.shift[0], cell });
        }
        all().for_each(|(plane, cell, operand)| _ = self.operand(operand, step, plane, cell));
    }

    /// Says what each carry is in the next turn, which may need further carries.
    fn close(mut self, planes: i64) {
        let mut next = Vec::new();
        while let Some(&point) = self.carried.get(next.len()) {
            next.push(self.value(Point { plane: point.plane + planes, ..point }));
        }
        let builder = &mut self.kernel.cells.code.builder;
        let current: Vec<_> = self.carried.iter().map(|point| self.values[point]).collect();
        builder.pass_on(self.inside, &current, &next);
    }

    fn operand(&mut self, operand: &Operand, step: usize, plane: i64, cell: usize) -> Value {
        let (mut shift, run) = (operand.shift.clone(), self.kernel.run as i64);
        let (point, last) = (Point { step, field: operand.field, plane, cell }, shift.len() - 1);
        let halves = (self.kernel.cells.indices[cell][last] as i64 + shift[last]).div_euclid(run);
        if !self.kernel.body.is_paired || halves % 2 == 0 {
            return self.shifted(point, &shift);
        }
        let pairs = [-run, run].map(|by| {
            shift[last] = operand.shift[last] + by;
            self.shifted(point, &shift)
        });
        pairs::straddle(&mut self.kernel.cells.code.builder, pairs)
    }

    fn shifted(&mut self, point @ Point { plane, cell, .. }: Point, shift: &[i64]) -> Value {
        let Tiling { patch, threads, .. } = self.kernel.tiling;
        let (mut within, mut distance, mut is_near) = (0, 0, threads[threads.len() - 1] <= WARP);
        for axis in 1..patch.len() {
            let (at, side) =
                (self.kernel.cells.indices[cell][axis] as i64 + shift[axis], patch[axis] as i64);
            // What lies outside the tile only spoils its edge.
            let apart = if threads[axis] > 1 { at.div_euclid(side) } else { 0 };
            within = within * side + at.rem_euclid(side);
            distance = distance * threads[axis] as i64 + apart;
            is_near &= apart == 0 || axis == patch.len() - 1;
        }
        let value = self.value(Point { plane: plane + shift[0], cell: within as usize, ..point });
        self.kernel.cells.code.builder.neighbour(value, distance as i32, is_near)
    }

    fn value(&mut self, mut point: Point) -> Value {
        let Lowering { body, period, ref steps, .. } = *self.kernel;
        let (first, node) = (steps.start, body.node(point.field));
        if let Field::Constant(_) = point.field {
            (point.step, point.plane) =
                (0, if extents(node, body.grid.len())[0] > 1 { point.plane } else { 0 });
        }
        if let Some(&known) = self.values.get(&point) {
            return known;
        }
        let Point { step, field, plane, cell } = point;
        let is_loaded = step == 0 && !matches!(field, Field::Computed(_));
        let behind = if is_loaded { 0 } else { self.kernel.tiling.planes as i64 };
        let value = match field {
            Field::Scalar(at, input) => {
                let slot = body.nodes[period.node(first + step, at)].inputs[input] as usize;
                let Lowering { scalars, cells, .. } = self.kernel;
                let scalar = *scalars.entry(slot).or_insert_with(|| {
                    cells.code.parameter(Type::Data(node.dtype), Parameter::Scalar(slot))
                });
                self.kernel.register(|_| scalar)
            }
            _ if plane + behind + step as i64 * body.lag() + body.delay(field) < 0 => {
                self.carried.push(point);
                let builder = &mut self.kernel.cells.code.builder;
                let like = builder
                    .constant(if body.is_paired { DType::U32 } else { node.dtype }, Scalar::Int(0));
                builder.carry(self.inside, &[like])[0]
            }
            Field::Carried(at) if step > 0 => {
                let value = self.operand(&body.next[at], step - 1, plane, cell);
                if body.is_paired {
                    pairs::settle(&mut self.kernel.cells.code.builder, value, node.dtype)
                } else {
                    value
                }
            }
            Field::Carried(at) => self.load(period.earlier(first, body.carries[at]), point),
            Field::Constant(at) => self.load(body.constants[at], point),
            Field::Computed(at) => self.compute(at, point),
        };
        self.values.insert(point, value);
        value
    }

    fn load(&mut self, slot: usize, point: Point) -> Value {
        let values = self.kernel.cells.load(slot, point.plane);
        for cell in self.kernel.registers.clone() {
            self.values.insert(
                Point { cell, ..point },
                self.kernel.register(|further| values[cell + further]),
            );
        }
        self.values[&point]
    }

    fn compute(&mut self, at: usize, Point { step, plane, cell, .. }: Point) -> Value {
        let (body, mut inputs) = (self.kernel.body, Vec::new());
        let (node, operands) = &body.operations[at];
        for operand in operands {
            inputs.push((self.operand(operand, step, plane, cell), body.node(operand.field).dtype));
        }
        let function = match node.operation() {
            Some(&Operation::Map(function)) => function,

            _ => {
                let run = if body.is_paired { self.kernel.run } else { 0 };
                let tests =
                    [0, run].map(|further| self.kernel.is_assigned(at, plane, cell + further));
                inputs.push((
                    self.kernel.register(|further| tests[usize::from(further > 0)]),
                    DType::Bool,
                ));
                inputs.reverse();
                Elementwise::Where
            }
        };
        let emit = |emit: &mut dyn Emit, inputs: &[Value]| {
            let value = function.emit(emit, inputs);
            cast(emit, value, node.dtype)
        };
        let builder = &mut self.kernel.cells.code.builder;
        match self.kernel.units {
            Some(units) => Paired::run(builder, units, inputs, emit),
            None => emit(builder, &inputs.iter().map(|input| input.0).collect::<Vec<_>>()),
        }
    }
}
