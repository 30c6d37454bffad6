//! Renders a kernel as C for both CUDA and OpenCL. A lane is a thread.

use std::fmt::Write;

use smallvec::smallvec;

use super::exchange::{Exchanges, Passing};
use super::scalar::{self, constant, index_op, lifted, register, unlifted, wrapping};
use crate::kernel::{Block, Expression, Kernel, Loop, Statement, Store, Type, WARP};
use crate::op::{DType, Primitive, Value};

/// The compiler may unroll a loop of this many statements. A longer one would only compile slower.
const SHORT_BODY: usize = 24;

const STRADDLE: &str = include_str!("../../../kernels/packs.h");

/// The threads in a group, given the count that suits the device.
pub fn group_size(kernel: &Kernel, usual: usize) -> usize {
    if kernel.residents.is_some() { kernel.lanes } else { usual.max(kernel.lanes) }
}

pub fn render(kernel: &Kernel, usual: usize) -> String {
    let group_size = group_size(kernel, usual);
    let (shares_group, exchanges) = (kernel.lanes < group_size, Exchanges::new(group_size));
    let mut source = Source { kernel, shares_group, functions: "", lines: Vec::new(), exchanges };
    source.block(&kernel.prologue);
    source.block(&kernel.body);
    let body = std::mem::take(&mut source.lines);
    source.head(group_size);
    let lines = source.lines.iter().chain(&body).map(String::as_str).chain(["}"]);
    [source.functions, &indented(lines)].concat()
}

/// Indents by the braces that begin and end lines.
fn indented<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in lines {
        depth -= usize::from(line.starts_with('}'));
        let _ = writeln!(text, "{:indent$}{line}", "", indent = 4 * depth);
        depth += usize::from(line.ends_with('{'));
    }
    text
}

struct Source<'a> {
    kernel: &'a Kernel,
    /// Whether a group has several items.
    shares_group: bool,
    /// Those that the kernel calls.
    functions: &'static str,
    lines: Vec<String>,
    exchanges: Exchanges,
}

macro_rules! emit {
    ($source:expr, $($format:tt)+) => {{
        let line = format!($($format)+);
        $source.lines.push(line)
    }};
}

fn name(value: Value) -> String {
    format!("v{}", value.0)
}

/// For the loops of a merge.
fn unrolling(repeated: &Loop) -> &'static str {
    if repeated.merge.len() <= SHORT_BODY / 2 { "#pragma unroll" } else { "#pragma unroll 1" }
}

/// The C type that moves this many bytes in one access.
fn whole(bytes: usize) -> &'static str {
    ["u16", "u32", "uint2", "uint4"][bytes.ilog2() as usize - 1]
}

impl Source<'_> {
    fn c_type(&self, value: Value) -> DType {
        match self.kernel.type_of(value) {
            Type::Data(dtype) => dtype,
            other => self.kernel.storage(other),
        }
    }

    /// A value as its own dtype has it, not as its register does.
    fn plain(&self, value: Value) -> String {
        unlifted(self.c_type(value), &name(value))
    }

    /// The type in which a register passes through memory.
    fn passed_as(&self, value: Value) -> DType {
        if self.c_type(value) == DType::Bool { DType::U32 } else { register(self.c_type(value)) }
    }

    fn storage(&self, value: Value) -> DType {
        self.kernel.storage(self.kernel.type_of(value))
    }

    /// For a pack, its count of elements and the type of all of them together.
    fn pack(&self, value: Value) -> Option<(usize, &'static str)> {
        let Type::Pack(dtype, width) = self.kernel.type_of(value) else { return None };
        Some((width.into(), whole(dtype.size() * usize::from(width))))
    }

    /// Not `const`: Clang tries to fold those, and takes exponential time over a chain of selections.
    fn define(&mut self, value: Value, as_text: &str) {
        emit!(self, "{} {} = {as_text};", register(self.c_type(value)), name(value));
    }

    /// All that comes before the body, which has shown what it needs.
    fn head(&mut self, group_size: usize) {
        let kernel = self.kernel;
        let (index, lanes) = (kernel.storage(Type::Index), kernel.lanes);
        let buffers = kernel.buffers.iter().enumerate().map(|(at, buffer)| {
            let access = if buffer.written { "" } else { "const " };
            format!("GLOBAL {access}{}* RESTRICT b{at}", kernel.storage(Type::Data(buffer.dtype)))
        });
        let parameters = kernel.parameters.iter().enumerate();
        let parameters = parameters.map(|(at, &of)| format!("{} p{at}", kernel.storage(of)));
        let arguments: Vec<_> =
            buffers.chain([format!("{index} items")]).chain(parameters).collect();

        let kind = match kernel.residents {
            Some(residents) => format!("KERNEL_AMONG({group_size}, {residents})"),
            None => format!("KERNEL({group_size})"),
        };
        emit!(self, "{kind} run({}) {{", arguments.join(", "));
        self.lines.extend(self.exchanges.declaration());

        self.lines.extend((lanes > 1).then(|| format!("const int lane = LOCAL_ID % {lanes};")));
        if !self.shares_group {
            return self.define(kernel.item, "GROUP_ID");
        }
        let (per_group, within) = (group_size / lanes, format!("({index})(LOCAL_ID / {lanes})"));
        emit!(self, "const {index} item = ({index})GROUP_ID * {per_group} + {within};");
        if lanes == 1 {
            emit!(self, "if (item >= items) return;");
            self.define(kernel.item, "item");
        } else {
            // Threads past the last item repeat it, because all must reach the barriers.
            self.define(kernel.item, "item < items ? item : items - 1");
        }
    }

    fn block(&mut self, block: &Block) {
        let is_together = |a: &Statement, b: &Statement| match (a, b) {
            (Statement::Let(_, a), Statement::Let(_, b)) => match (a, b) {
                (Expression::Neighbour { .. }, Expression::Neighbour { .. }) => true,
                (Expression::Pooled { packs: a, .. }, Expression::Pooled { packs: b, .. }) => {
                    a == b
                }
                _ => false,
            },
            _ => false,
        };
        for run in block.chunk_by(is_together) {
            match &run[0] {
                Statement::Let(_, Expression::Neighbour { .. }) => self.neighbours(run),
                Statement::Let(_, Expression::Pooled { packs, .. }) => self.pool(packs, run),
                Statement::Let(value, expression) => self.bind(*value, expression),
                Statement::Store(store) => self.store(store),
                Statement::Loop(repeated) => self.repeat(repeated),
            }
        }
    }

    fn bind(&mut self, value: Value, expression: &Expression) {
        let text = match *expression {
            Expression::Parameter(at) => format!("p{at}"),
            Expression::Constant(bits) => constant(self.c_type(value), bits),
            Expression::Load { buffer, index, .. } if self.pack(value).is_some() => {
                let (whole, at) = (self.declare_pack(value), name(index));
                let pack = name(value);
                return emit!(self, "{pack}.all = *(GLOBAL const {whole}*)(b{buffer} + {at});");
            }
            Expression::Load { buffer, index, length } => self.load(buffer, index, length),
            Expression::Straddle { packs, index } => return self.straddle(value, packs, index),
            Expression::Index(op, a, b) => index_op(op, self.c_type(a), &name(a), &name(b)),
            Expression::Apply(primitive, ref operands) => {
                let names: Vec<_> = operands.iter().copied().map(name).collect();
                let dtypes = [self.c_type(operands[0]), self.c_type(value)];
                return self.define(value, &scalar::in_registers(primitive, dtypes, &names));
            }
            Expression::MultiplyAdd(operands) => format!("fma({})", operands.map(name).join(", ")),
            Expression::Lane => "lane".into(),
            Expression::Pack(ref elements) => {
                self.declare_pack(value);
                for (at, &element) in elements.iter().enumerate() {
                    emit!(self, "{}.at[{at}] = {};", name(value), self.plain(element));
                }
                return;
            }
            Expression::Element(pack, at) => format!("{}.at[{at}]", name(pack)),
            Expression::Neighbour { .. } | Expression::Pooled { .. } => {
                unreachable!("these are rendered in runs")
            }
        };
        self.define(value, &lifted(self.c_type(value), text));
    }

    fn load(&self, buffer: usize, index: Value, length: Option<Value>) -> String {
        let (unsigned, at) = (wrapping(self.c_type(index)), name(index));
        match length.map(name) {
            Some(end) => format!("({unsigned}){at} < ({unsigned}){end} ? b{buffer}[{at}] : 0"),
            None => format!("b{buffer}[{at}]"),
        }
    }

    /// Gives the type of all of its elements together.
    fn declare_pack(&mut self, pack: Value) -> &'static str {
        let (width, whole) = self.pack(pack).expect("it has a pack's type");
        emit!(self, "union {{ {whole} all; {} at[{width}]; }} {};", self.storage(pack), name(pack));
        whole
    }

    fn straddle(&mut self, pack: Value, packs: [Value; 2], index: Value) {
        self.functions = STRADDLE;
        let (whole, [low, high]) = (self.declare_pack(pack), packs.map(name));
        let skew = format!("(u32){} * {}", name(index), self.storage(pack).size());
        emit!(self, "{}.all = straddle_{whole}({low}.all, {high}.all, {skew});", name(pack));
    }

    fn store(&mut self, &Store { buffer, index, value, spread, condition, count }: &Store) {
        let has_lanes = self.kernel.lanes > 1;
        let tests = [
            (has_lanes && self.shares_group).then(|| "item < items".into()),
            (has_lanes && !spread).then(|| "lane == 0".into()),
            condition.map(name),
        ];
        let tests = tests.into_iter().flatten().collect::<Vec<_>>().join(" && ");
        let test = if tests.is_empty() { tests } else { format!("if ({tests}) ") };
        let (at, from) = (name(index), name(value));
        let Some((width, whole)) = self.pack(value) else {
            return emit!(self, "{test}b{buffer}[{at}] = {};", self.plain(value));
        };
        let together = format!("*(GLOBAL {whole}*)(b{buffer} + {at}) = {from}.all;");
        let Some(count) = count.map(name) else { return emit!(self, "{test}{together}") };
        emit!(self, "{test}if ({count} >= {width}) {{");
        self.lines.extend([together, "} else {".into()]);
        for step in 0..width - 1 {
            emit!(self, "if ({count} > {step}) b{buffer}[{at} + {step}] = {from}.at[{step}];");
        }
        emit!(self, "}}");
    }

    fn neighbours(&mut self, run: &[Statement]) {
        let passing = |statement: &Statement| match *statement {
            Statement::Let(theirs, Expression::Neighbour { value, distance, is_near }) => {
                let (dtype, from) = (self.passed_as(value), format!("LOCAL_ID + {distance}"));
                Some(Passing { ours: name(value), theirs: name(theirs), dtype, from, is_near })
            }
            _ => None,
        };
        let passings: Vec<_> = run.iter().filter_map(passing).collect();
        self.exchanges.write(&passings, &mut self.lines);
    }

    fn pool(&mut self, packs: &[Value], run: &[Statement]) {
        let (width, whole) = self.pack(packs[0]).expect("packs are pooled");
        let (stored, dtype) = (self.storage(packs[0]), self.c_type(packs[0]));
        let posts: Vec<_> = packs.iter().map(|&pack| format!("{}.all", name(pack))).collect();
        self.exchanges.post(&posts, whole, width * stored.size(), &mut self.lines);
        for statement in run {
            if let Statement::Let(value, Expression::Pooled { position, .. }) = statement {
                self.define(
                    *value,
                    &lifted(dtype, format!("PLACE({stored}, scratch)[{}]", name(*position))),
                );
            }
        }
        emit!(self, "BARRIER;");
    }

    fn repeat(&mut self, repeated: &Loop) {
        let Loop { range, carries, body, .. } = repeated;
        for carry in carries {
            let of = register(self.c_type(carry.result));
            emit!(self, "{of} {} = {};", name(carry.result), name(carry.initial));
        }
        if range.start != range.end {
            let [counter, start, end] = [range.counter, range.start, range.end].map(name);
            let (index, step) = (self.c_type(range.counter), range.step);
            let first = if range.spread { start + " + lane" } else { start };
            self.lines.extend((body.len() > SHORT_BODY).then(|| "#pragma unroll 1".into()));
            emit!(
                self,
                "for ({index} {counter} = {first}; {counter} < {end}; {counter} += {step}) {{"
            );
            for carry in carries {
                self.define(carry.current, &name(carry.result));
            }
            self.block(body);
            for carry in carries {
                emit!(self, "{} = {};", name(carry.result), name(carry.next));
            }
            emit!(self, "}}");
        }
        if range.spread && !carries.is_empty() {
            self.merge(repeated);
        }
    }

    /// Leaves every lane with the same results. Each warp merges its own lanes, then takes one
    /// result from every warp and merges those.
    fn merge(&mut self, repeated: &Loop) {
        let (lanes, warps) = (self.kernel.lanes, self.kernel.lanes / WARP);
        if warps <= 1 {
            return self.butterfly(repeated, &(lanes / 2).to_string());
        }
        self.lines.push(unrolling(repeated).into());
        emit!(self, "for (int across = 0; across < 2; across++) {{");
        emit!(self, "if (across) {{");
        self.pass_carries(repeated, &format!("LOCAL_ID - lane + lane % {warps} * {WARP}"), false);
        for carry in &repeated.carries {
            emit!(self, "{0} = other_{0};", name(carry.result));
        }
        emit!(self, "}}");
        self.butterfly(repeated, &format!("across ? {} : {}", warps / 2, WARP / 2));
        emit!(self, "}}");
    }

    fn butterfly(&mut self, repeated: &Loop, farthest: &str) {
        let merges = || repeated.carries.iter().filter_map(|c| Some((name(c.result), c.merge?)));
        self.lines.push(unrolling(repeated).into());
        emit!(self, "for (int apart = {farthest}; apart > 0; apart /= 2) {{");
        self.pass_carries(repeated, "LOCAL_ID ^ apart", true);
        for (ours, merge) in merges() {
            // Both lanes must come to the same bits, as they do for a sum in either order.
            let sum = Expression::Apply(Primitive::Add, smallvec![merge.lower, merge.upper]);
            let is_sum = repeated.merge.contains(&Statement::Let(merge.merged, sum));
            let swaps = if is_sum { "0" } else { "lane & apart" };
            self.define(merge.lower, &format!("{swaps} ? other_{ours} : {ours}"));
            self.define(merge.upper, &format!("{swaps} ? {ours} : other_{ours}"));
        }
        self.block(&repeated.merge);
        for (ours, merge) in merges() {
            emit!(self, "{ours} = {};", name(merge.merged));
        }
        emit!(self, "}}");
    }

    fn pass_carries(&mut self, repeated: &Loop, from: &str, is_near: bool) {
        let passing = |value| {
            let (ours, dtype) = (name(value), self.passed_as(value));
            Passing { theirs: format!("other_{ours}"), ours, dtype, from: from.into(), is_near }
        };
        let passings: Vec<_> = repeated.carries.iter().map(|carry| passing(carry.result)).collect();
        self.exchanges.write(&passings, &mut self.lines);
    }
}
