//! Seeded random programs: fused, each must give the bits that it gives one operation at a time,
//! and the bits that it gives on the CPU.

use arrhai::rhai::{self, Dynamic};
use arrhai::{Array, DType, Session};
use fastrand::Rng;

use crate::harness::{Contents, DEVICES, attempt, contents, run, session};

/// Overrides the number of programs for each device.
const COUNT_VARIABLE: &str = "ARRHAI_TEST_PROGRAMS";

const VARIABLES: usize = 5;
const STATEMENTS: usize = 14;
const LARGEST: usize = 400_000;

/// Around the sizes at which the planner changes its schedule.
const EXTENTS: [usize; 14] = [1, 2, 3, 3, 4, 5, 16, 17, 33, 40, 70, 257, 1100, 40_000];

#[test]
fn fusion_changes_no_bit() {
    for device in &*DEVICES {
        for seed in seeds(device) {
            let program = Writer::program(seed, Portability::OneDevice);
            let stored = |line: &String| match line.find('v').map(|at| &line[at..at + 2]) {
                Some(variable) => format!("{line} compute({variable});"),
                None => line.clone(),
            };
            let stepwise = program.iter().map(stored);
            let expected = results(device, &stepwise.collect::<Vec<_>>());
            compare(
                &results(device, &program),
                &expected,
                &program,
                &format!("seed {seed} on {device}"),
            );
        }
    }
}

#[test]
fn devices_agree_with_the_cpu() {
    for device in &*DEVICES {
        for seed in seeds(device) {
            let program = Writer::program(seed, Portability::AllDevices);
            // A lone CPU is compared with itself, and must repeat its results.
            let expected = results("cpu", &program);
            compare(
                &results(device, &program),
                &expected,
                &program,
                &format!("seed {seed} on {device}"),
            );
        }
    }
}

/// Other devices take far longer to compile.
fn seeds(device: &str) -> std::ops::Range<u64> {
    let usual = if device == "cpu" { 150 } else { 15 };
    0..std::env::var(COUNT_VARIABLE).map_or(usual, |count| count.parse().unwrap())
}

fn all_variables() -> String {
    format!("[{}]", (0..VARIABLES).map(|at| format!("v{at}")).collect::<Vec<_>>().join(", "))
}

fn results(device: &str, program: &[String]) -> Vec<Contents> {
    let script = format!("{}\ncompute({})", program.join("\n"), all_variables());
    let mut session = session(device);
    let values = attempt(&mut session, &script).unwrap_or_else(|error| panic!("{script}\n{error}"));
    let results = values.cast::<rhai::Array>().into_iter().map(|v| contents(v).unwrap()).collect();
    assert_eq!(run(&mut session, "mem_stats().live_bytes").as_int(), Ok(0), "leaked:\n{script}");
    results
}

fn compare(got: &[Contents], expected: &[Contents], program: &[String], context: &str) {
    for (variable, (got, expected)) in got.iter().zip(expected).enumerate() {
        let mut pairs = got.numbers.iter().zip(&expected.numbers).enumerate();
        let first = pairs.find(|(_, (got, expected))| got != expected);
        assert!(
            got == expected,
            "{context}: v{variable} differs at {first:?}\n{}",
            program.join("\n")
        );
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Portability {
    /// Anything, including functions and sums whose last bits differ between devices.
    OneDevice,
    AllDevices,
}

/// Proposes statements at random, and keeps those that a trial session accepts.
struct Writer {
    rng: Rng,
    portability: Portability,
    trial: Session,
    extents: [usize; 3],
}

impl Writer {
    fn program(seed: u64, portability: Portability) -> Vec<String> {
        let mut rng = Rng::with_seed(seed);
        let mut extents = [LARGEST; 3];
        while extents.iter().product::<usize>() > LARGEST {
            extents = [(); 3].map(|()| EXTENTS[rng.usize(..EXTENTS.len())]);
        }
        let mut writer = Writer { rng, portability, trial: session("cpu"), extents };
        let mut program = vec![format!("seed({seed});")];
        for variable in 0..VARIABLES {
            let line = format!("let v{variable} = {};", writer.source());
            writer.trial.eval::<()>(&line).unwrap();
            program.push(line);
        }
        while program.len() <= VARIABLES + STATEMENTS {
            let statement = writer.statement();
            program.extend(statement);
        }
        program
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn dtype(&mut self) -> DType {
        let any = self.pick(DType::ALL);
        self.pick(&[any, any, DType::F32, DType::F64])
    }

    fn variable(&mut self) -> (String, Vec<usize>) {
        let name = format!("v{}", self.rng.usize(..VARIABLES));
        let shape = self.trial.get::<Array>(&name).map_or(vec![], |array| array.shape().into());
        (name, shape)
    }

    fn source(&mut self) -> String {
        let extents = self.extents.map(|extent| self.pick(&[extent, extent, extent, 1]));
        let (shape, dtype) = (&extents[self.pick(&[0, 0, 1, 2])..], self.dtype());
        let values =
            format!("(randint(-99, 99, {shape:?}) / {}).astype({dtype})", self.pick(&[1, 7]));
        if self.rng.bool() { format!("compute({values})") } else { values }
    }

    fn index(&mut self, shape: &[usize]) -> String {
        let part = |&extent: &usize| {
            let (at, step) = (self.rng.usize(..extent.max(1)), self.pick(&[-3, -1, 2, 5]));
            let options =
                [format!("{at}"), format!("{at}:"), format!(":{at}+1"), format!("::{step}")];
            let plain = [":", ":", "1:-1", "1:", ":-1", "::-1", "newaxis, :"].map(String::from);
            self.rng.choice([&options[..], &plain].concat()).unwrap()
        };
        shape.iter().map(part).chain(["...".into()]).collect::<Vec<_>>().join(", ")
    }

    fn expression(&mut self) -> String {
        let ((a, shape), (b, _), (c, _)) = (self.variable(), self.variable(), self.variable());
        let (axis, dtype) = (self.rng.usize(..shape.len().max(1)), self.dtype());
        let axes = self.pick(&["()", "-1", "0", "1", "[0, 2]", "[0, 1]"]);
        let over = format!("#{{ axis: {axes}, keepdims: {} }}", self.pick(&[true, true, false]));
        let is_free = self.portability == Portability::OneDevice;
        let small = |x: &str| format!("({x}.astype(i8) % 4).astype({dtype})");
        match self.rng.usize(..20) {
            0..4 => {
                let operator =
                    self.pick(&["+", "-", "*", "/", "%", "<", ">=", "==", "&", "^", ">>"]);
                let right = self.pick(&[b.as_str(), &b, &b, "3", "0.3"]);
                format!("{a} {operator} {right}")
            }
            4 => format!("{}({a}, {b})", self.pick(&["maximum", "floor_divide", "logical_xor"])),
            5 => format!("where({a} > 0, {b}, {c})"),
            6 => format!("{a}.astype({dtype})"),
            7 if is_free => format!("{}({a})", self.pick(&["sin", "tanh", "erf", "sigmoid"])),
            7 => format!("{}({a})", self.pick(&["abs", "sqrt", "floor", "sign"])),
            8 | 9 => format!("{a}[{}]", self.index(&shape)),
            10 => format!("{a}{}", self.pick(&[".T", ".mT", ".reshape(-1)", ".T.reshape(-1, 2)"])),
            11 => format!("{a} + roll({a}, {}, {axis})", self.rng.i32(-20..20)),
            12 => {
                let more = self.pick(&["", "", &format!(", {a} + {b}, {a}, -{a}")]).to_owned();
                format!("{}([{a}, {b}{more}], {axis})", self.pick(&["concatenate", "stack"]))
            }
            13 | 14 if is_free => {
                let reduction = self.pick(&["sum", "mean", "variance", "softmax"]);
                let over = if reduction == "softmax" { axes } else { &over };
                format!("{}{reduction}({a}, {over})", self.pick(&["", &format!("{a} * ")]))
            }
            13 | 14 => format!("sum({}, {over})", small(&a)),
            // Adding zero removes -0.0, whose rank beside 0.0 depends on the order.
            15 => format!("{}({a} + 0, {over})", self.pick(&["amax", "amin", "any", "all"])),
            16 => format!("{}({a}, {axis})", self.pick(&["argmax", "argmin"])),
            17 => format!("{} @ {}{} + 0", small(&a), small(&b), self.pick(&["", ".T", ".mT"])),
            18 => format!("{a}.T.reshape({shape:?}) - {a}"),
            _ => self.source(),
        }
    }

    fn statement(&mut self) -> Option<String> {
        let (target, shape) = self.variable();
        let line = if self.rng.usize(..5) == 0 {
            let [here, there] = [(); 2].map(|()| self.index(&shape));
            let other = self.variable().0;
            let values = ["1".into(), format!("{other}[{here}]"), format!("{target}[{there}] * 2")];
            let operator = self.pick(&["=", "=", "+="]);
            format!("{target}[{here}] {operator} {};", self.rng.choice(values)?)
        } else {
            let expression = self.expression();
            let size =
                attempt(&mut self.trial, &format!("({expression}).size")).ok()?.as_int().ok()?;
            (1..=LARGEST as i64).contains(&size).then(|| format!("{target} = {expression};"))?
        };
        self.trial.eval::<Dynamic>(&line).is_ok().then_some(line)
    }
}
