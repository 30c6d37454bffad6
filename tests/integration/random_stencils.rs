//! Seeded random stencil loops. A GPU takes several of their steps in a launch, and must give the
//! bits that the CPU gives.

use std::iter::zip;

use arrhai::{DType, rhai};
use fastrand::Rng;

use crate::harness::{Contents, DEVICES, attempt, contents, info, is_simulated, run, session};

/// Overrides the seeds for each device: a count, or a range such as `100..200`.
const SEEDS_VARIABLE: &str = "ARRHAI_TEST_STENCILS";

#[test]
fn stencil_loops_agree_with_the_cpu() {
    // Other devices do not tile, but the CPU shows that the scripts run.
    for device in DEVICES.iter().filter(|device| *device == "cpu" || info(device).is_gpu) {
        let (cells, usual) = match is_simulated(device) || device == "cpu" {
            true => (150..600, 6),
            false => (20_000..400_000, 40),
        };
        let (seeds, mut tiled) = (seeds(usual), 0);
        for seed in seeds.clone() {
            let mut rng = Rng::with_seed(seed);
            let script = Writer::new(rng.usize(cells.clone()), rng).script(seed);
            let [(got, launches), (expected, untiled)] =
                [device, "cpu"].map(|device| outcome(device, &script));
            for (result, (got, expected)) in zip(&got, &expected).enumerate() {
                let first = zip(&got.numbers, &expected.numbers).position(|(a, b)| a != b);
                assert!(got == expected, "on {device}, {result} differs at {first:?}:\n{script}");
            }
            tiled += usize::from(launches < untiled);
        }
        assert!(device == "cpu" || tiled >= seeds.count() / 8, "{device} tiled only {tiled}");
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var(SEEDS_VARIABLE) else { return 0..usual };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    start.parse().unwrap()..end.parse().unwrap()
}

/// The script's arrays, and its count of launches.
fn outcome(device: &str, script: &str) -> (Vec<Contents>, i64) {
    let mut session = session(device);
    let values = attempt(&mut session, script).unwrap_or_else(|error| panic!("{script}\n{error}"));
    let results = values.cast::<rhai::Array>().into_iter().map(|v| contents(v).unwrap()).collect();
    let mut number = |script| run(&mut session, script).as_int().unwrap();
    assert_eq!(number("mem_stats().live_bytes"), 0, "leaked:\n{script}");
    (results, number("kernel_stats().launches"))
}

#[derive(Clone)]
struct Variable {
    name: String,
    dtype: DType,
    /// It has an extent for each axis of the grid.
    shape: Vec<usize>,
}

struct Writer {
    rng: Rng,
    grid: Vec<usize>,
    dtypes: &'static [DType],
    /// All that an expression may read.
    variables: Vec<Variable>,
    lines: Vec<String>,
}

impl Writer {
    fn new(cells: usize, mut rng: Rng) -> Writer {
        use DType::*;
        let mixes: [&[DType]; 9] = [
            &[F32],
            &[F32],
            &[F64],
            &[I32],
            &[I16],
            &[U8],
            &[U8, Bool],
            &[U8, Bool],
            &[F32, F64, I32, I16, U8, Bool],
        ];
        let dtypes = mixes[rng.usize(..mixes.len())];
        let (mut grid, mut rest) = (Vec::new(), cells);
        for axes in (2..=[1, 2, 2, 2, 3, 3, 4][rng.usize(..7)]).rev() {
            let even = (rest as f64).powf(1.0 / f64::from(axes)) as usize;
            let is_thin = rng.usize(..4) == 0;
            grid.push(if is_thin {
                rng.usize(1..4)
            } else {
                rng.usize(even / 2..even * 3 / 2) + 1
            });
            rest = rest.div_ceil(grid[grid.len() - 1]);
        }
        grid.push(rest.next_multiple_of(1 << rng.usize(..5)));
        if rng.usize(..4) == 0 {
            rng.shuffle(&mut grid);
        }
        Writer { rng, grid, dtypes, variables: Vec::new(), lines: Vec::new() }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.rng.usize(..count) == 0
    }

    fn script(mut self, seed: u64) -> String {
        self.lines.push(format!("seed({seed}); let kept = [];"));
        let fields: Vec<_> = (0..self.pick(&[1, 1, 2, 2, 3])).map(|at| self.field(at)).collect();
        let older = self.variables.len();
        for age in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            self.declare(Variable { name: format!("old{age}"), ..fields[0].clone() });
        }
        let mut history = [&fields[..1], &self.variables[older..]].concat();
        (0..self.rng.usize(..3)).for_each(|at| self.constant(at));
        let lasting = self.variables.len();

        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            let most = self.pick(&[6, 12, 24, 70]);
            let steps = self.rng.usize(2..=most);
            self.lines.push(format!("for step in 0..{steps} {{"));
            self.lines.push(format!("let before = {};", fields[0].name));
            for field in &fields {
                self.temporary();
                self.advance(field);
                self.edges(field);
            }
            history[0].name = "before".into();
            for pair in history.windows(2).rev() {
                self.lines.push(format!("{} = {};", pair[1].name, pair[0].name));
            }
            self.interruption(steps);
            self.lines.push("}".into());
            self.variables.truncate(lasting);
        }
        let mut names: Vec<_> = self.variables.iter().map(|known| known.name.clone()).collect();
        names.truncate(self.pick(&[1, lasting, lasting]));
        let finish = self.pick(&["", "", "mem_stats();"]);
        format!("{}\n{finish} compute(kept + [{}])", self.lines.join("\n"), names.join(", "))
    }

    fn declare(&mut self, variable: Variable) {
        let Variable { name, dtype, shape } = &variable;
        // Leading extents of 1 may be left out.
        let lead = shape.iter().take_while(|&&extent| extent == 1).count();
        let most = if *dtype == DType::Bool { 2 } else { 250 };
        let mut values = format!("randint(0, {most}, {shape:?}).astype({dtype})");
        if !self.one_in(5) {
            values = format!("compute({values})");
        }
        self.lines.push(format!("let {name} = {values};"));
        if name.starts_with('c') && lead > 0 && self.rng.bool() {
            self.lines.push(format!("{name} = compute({name}.reshape({:?}));", &shape[lead..]));
        }
        self.variables.push(variable);
    }

    /// The first fills the grid, and others may be staggered.
    fn field(&mut self, at: usize) -> Variable {
        let is_whole = at == 0 || self.rng.bool();
        let shape = if is_whole { self.grid.clone() } else { self.inside(&self.grid.clone()) };
        let field = Variable { name: format!("f{at}"), dtype: self.pick(self.dtypes), shape };
        self.declare(field.clone());
        field
    }

    fn constant(&mut self, at: usize) {
        let shape = self.grid.clone().into_iter().map(|extent| self.pick(&[extent, 1])).collect();
        let dtype = self.pick(self.dtypes);
        self.declare(Variable { name: format!("c{at}"), dtype, shape });
    }

    fn temporary(&mut self) {
        if self.one_in(3) {
            let grid = self.grid.clone();
            let shape = if self.rng.bool() { self.inside(&grid) } else { grid };
            let (name, dtype) = (format!("t{}", self.variables.len()), self.pick(self.dtypes));
            let value = self.whole(&shape, dtype);
            self.lines.push(format!("let {name} = {value};"));
            self.variables.push(Variable { name, dtype, shape });
        }
    }

    fn advance(&mut self, Variable { name, dtype, shape }: &Variable) {
        if self.rng.bool() {
            let value = self.whole(shape, *dtype);
            self.lines.push(format!("{name} = {value};"));
            return;
        }
        for _ in 0..self.pick(&[1, 1, 2]) {
            let part = self.inside(shape);
            let index = self.window(shape, &part);
            let value =
                if self.one_in(8) { self.leaf(&part, *dtype) } else { self.whole(&part, *dtype) };
            let operator = if *dtype == DType::Bool { "=" } else { self.pick(&["=", "=", "+="]) };
            self.lines.push(format!("{name}{index} {operator} {value};"));
        }
    }

    /// Sets some faces of a field to numbers, or to the cells beside them.
    fn edges(&mut self, Variable { name, shape, .. }: &Variable) {
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 3]) {
            let axis = self.rng.usize(..shape.len());
            let part = |index| format!("{name}[{}{index}]", ":, ".repeat(axis));
            let [face, beside] =
                self.pick(&[["0", "1"], ["-1", "-3"], [":2", "1:3"], [":1", "2:3"]]);
            let value = match shape[axis] > 2 && self.rng.bool() {
                true => part(beside),
                false => self.pick(&["0", "1", "step % 2"]).into(),
            };
            self.lines.push(format!("{} = {value};", part(face)));
        }
    }

    /// Something that a script does now and then, at the end of a step.
    fn interruption(&mut self, steps: usize) {
        let name = self.pick(&self.variables.clone()).name;
        let action = match self.rng.usize(..10) {
            0 | 1 => format!("kept.push({name});"),
            2 => format!("kept.push(amax({name} + 0, #{{ keepdims: true }}));"),
            3 => format!("amax({name}).item();"),
            4 => "mem_stats();".into(),
            _ => return,
        };
        let period = self.rng.usize(2..=steps);
        let phase = self.rng.usize(..period);
        self.lines.push(format!("if step % {period} == {phase} {{ {action} }}"));
    }

    /// A shape that is a little smaller.
    fn inside(&mut self, shape: &[usize]) -> Vec<usize> {
        shape
            .iter()
            .map(|extent| extent.saturating_sub(self.pick(&[0, 0, 1, 2, 2, 3])).max(1))
            .collect()
    }

    /// An index that takes a part of this shape. Extents of 1 are left to broadcast.
    fn window(&mut self, whole: &[usize], part: &[usize]) -> String {
        let span = |(&whole, &part): (&usize, &usize)| {
            let start = self.rng.usize(..=whole.saturating_sub(part));
            if whole > part { format!("{start}:{}", start + part) } else { ":".into() }
        };
        let spans: Vec<_> = zip(whole, part).map(span).skip_while(|span| span == ":").collect();
        if spans.is_empty() { String::new() } else { format!("[..., {}]", spans.join(", ")) }
    }

    /// An expression with exactly this shape.
    fn whole(&mut self, shape: &[usize], dtype: DType) -> String {
        let full = self.read(shape, dtype, false);
        if self.one_in(10) {
            return full;
        }
        let depth = self.pick(&[0, 1, 1, 2]);
        let rest = self.expression(shape, dtype, depth);
        match dtype {
            DType::Bool => format!("{full} ^ {rest}"),
            DType::F32 | DType::F64 => format!("({full} + {rest}) * 0.4"),
            _ => format!("{full} {} {rest}", self.pick(&["+", "-", "^"])),
        }
    }

    /// An expression that broadcasts to this shape.
    fn expression(&mut self, shape: &[usize], dtype: DType, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(shape, dtype);
        }
        let other = self.pick(self.dtypes);
        let of = if dtype == DType::Bool { other } else { dtype };
        let [a, b] = [depth - 1, 0].map(|depth| self.expression(shape, of, depth));
        let comparison = self.pick(&["<", "<=", "==", "!=", ">", ">="]);
        let number = self.pick(&["3", "100", "step", "(step % 3)"]);
        let is_float = matches!(dtype, DType::F32 | DType::F64);
        match self.rng.usize(..10) {
            8 if dtype == DType::Bool => {
                format!("logical_{}({a}, {b})", self.pick(&["and", "or", "xor"]))
            }
            9 if of == DType::Bool => {
                format!("where({a}, {b} {} {a}, maximum({a}, !{b}))", self.pick(&["+", "*"]))
            }
            8 if !is_float => format!("where({a}, !{b}, {number})"),
            9 if dtype != DType::Bool => format!("({a} {})", self.pick(&["** 2 % 7", "% 5"])),
            0..4 if of == DType::Bool => format!("({a} {} !{b})", self.pick(&["&", "|", "^"])),
            _ if dtype == DType::Bool => format!("({a} {comparison} {b})"),
            0 => format!("{}({a}, {b})", self.pick(&["minimum", "maximum"])),
            1 => format!("where({} {comparison} {number}, {a}, {b})", self.leaf(shape, dtype)),
            2 => format!("({a} {} {number})", self.pick(&["+", "-", "+", "-", "*"])),
            3 if is_float => format!("(sqrt(abs({a})) - {b} / 3)"),
            3 => format!("({a} {} {b})", self.pick(&["&", "|", "^", "*"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-"])),
        }
    }

    fn leaf(&mut self, shape: &[usize], dtype: DType) -> String {
        self.read(shape, dtype, true)
    }

    /// A variable, rolled and sliced.
    fn read(&mut self, shape: &[usize], dtype: DType, may_broadcast: bool) -> String {
        let covers = |known: &&Variable| {
            let is_constant = known.name.starts_with('c');
            zip(&known.shape, shape).all(|(&has, &needs)| has >= needs || has == 1 && may_broadcast)
                && (may_broadcast || !is_constant)
        };
        let options: Vec<_> = self.variables.iter().filter(covers).cloned().collect();
        let Variable { name: mut text, dtype: own, shape: whole } = self.pick(&options);
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            let axis = self.rng.usize(..whole.len());
            if whole[axis] == self.grid[axis] && whole[axis] > 1 {
                let by = self.pick(&[-1, 1, -1, 1, -2, 2, 3, -5]);
                text = format!("roll({text}, {by}, -{})", whole.len() - axis);
            }
        }
        text += &self.window(&whole, shape);
        if own == dtype { text } else { format!("{text}.astype({dtype})") }
    }
}
