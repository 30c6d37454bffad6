//! Renders a kernel as C for both CUDA and OpenCL. A lane is a thread.

use std::fmt::Write;

use crate::kernel::{Block, Expression, IndexOp, Kernel, Loop, Statement, Store, Type};
use crate::op::{DType, Primitive, Scalar, Value};

pub fn render(kernel: &Kernel, group_size: usize) -> String {
    let mut source = Source { kernel, text: String::new(), depth: 0, is_spread: false };
    source.function(group_size);
    source.text
}

struct Source<'a> {
    kernel: &'a Kernel,
    text: String,
    depth: usize,
    /// Whether each lane is at an iteration of its own.
    is_spread: bool,
}

macro_rules! emit {
    ($source:expr, $($format:tt)+) => {{
        let line = format!($($format)+);
        $source.line(&line)
    }};
}

fn name(value: Value) -> String {
    format!("v{}", value.0)
}

impl Source<'_> {
    /// Indents by the braces that begin and end lines.
    fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        let _ = writeln!(self.text, "{:indent$}{line}", "", indent = 4 * self.depth);
        self.depth += usize::from(line.ends_with('{'));
    }

    fn c_type(&self, value: Value) -> DType {
        match self.kernel.type_of(value) {
            Type::Data(dtype) => dtype,
            index => self.kernel.storage(index),
        }
    }

    fn define(&mut self, value: Value, as_text: &str) {
        emit!(self, "const {} {} = {as_text};", self.c_type(value), name(value));
    }

    fn function(&mut self, group_size: usize) {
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

        emit!(self, "KERNEL({group_size}) run({}) {{", arguments.join(", "));
        let per_group = group_size / lanes;
        let within = format!("({index})(LOCAL_ID / {lanes})");
        emit!(self, "const {index} item = ({index})GROUP_ID * {per_group} + {within};");
        if lanes == 1 {
            self.line("if (item >= items) return;");
            self.define(kernel.item, "item");
        } else {
            // Threads past the last item repeat it, because all must reach the barriers.
            emit!(self, "SHARED u64 scratch[{group_size}];");
            emit!(self, "const int lane = LOCAL_ID % {lanes};");
            self.define(kernel.item, "item < items ? item : items - 1");
        }
        self.block(&kernel.prologue);
        self.block(&kernel.body);
        self.line("}");
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            match statement {
                Statement::Let(value, expression) => {
                    self.define(*value, &self.expression(expression, self.c_type(*value)));
                }
                Statement::Store(store) => self.store(store),
                Statement::Loop(repeated) => self.repeat(repeated),
            }
        }
    }

    fn store(&mut self, &Store { buffer, index, value }: &Store) {
        let condition = match (self.kernel.lanes, self.is_spread) {
            (1, _) => "",
            (_, true) => "if (item < items) ",
            (_, false) => "if (item < items && lane == 0) ",
        };
        emit!(self, "{condition}b{buffer}[{}] = {};", name(index), name(value));
    }

    fn repeat(&mut self, repeated: &Loop) {
        let Loop { range, carries, body, .. } = repeated;
        for carry in carries {
            let of = self.c_type(carry.result);
            emit!(self, "{of} {} = {};", name(carry.result), name(carry.initial));
        }
        let [counter, start, end] = [range.counter, range.start, range.end].map(name);
        let (lane, step) = if range.spread { (" + lane", self.kernel.lanes) } else { ("", 1) };
        let index = self.c_type(range.counter);
        emit!(
            self,
            "for ({index} {counter} = {start}{lane}; {counter} < {end}; {counter} += {step}) {{"
        );
        for carry in carries {
            self.define(carry.current, &name(carry.result));
        }
        let was_spread = self.is_spread;
        self.is_spread |= range.spread;
        self.block(body);
        self.is_spread = was_spread;
        for carry in carries {
            emit!(self, "{} = {};", name(carry.result), name(carry.next));
        }
        self.line("}");
        if range.spread && !carries.is_empty() {
            self.merge(repeated);
        }
    }

    /// A butterfly, after which every lane has the same results.
    fn merge(&mut self, repeated: &Loop) {
        let merges = || repeated.carries.iter().filter_map(|c| Some((name(c.result), c.merge?)));
        self.line("#pragma unroll");
        emit!(self, "for (int apart = {}; apart > 0; apart /= 2) {{", self.kernel.lanes / 2);
        for (ours, merge) in merges() {
            let of = self.kernel.storage(self.kernel.type_of(merge.merged));
            emit!(self, "{of} other_{ours};");
            emit!(self, "EXCHANGE({of}, other_{ours}, ({of}){ours}, apart, scratch)");
            self.define(merge.lower, &format!("lane & apart ? other_{ours} : {ours}"));
            self.define(merge.upper, &format!("lane & apart ? {ours} : other_{ours}"));
        }
        self.block(&repeated.merge);
        for (ours, merge) in merges() {
            emit!(self, "{ours} = {};", name(merge.merged));
        }
        self.line("}");
    }

    fn expression(&self, expression: &Expression, of: DType) -> String {
        match *expression {
            Expression::Parameter(at) => format!("p{at}"),
            Expression::Constant(bits) => constant(of, bits),
            Expression::Load { buffer, index, length: None } => {
                format!("b{buffer}[{}]", name(index))
            }
            Expression::Load { buffer, index, length: Some(length) } => {
                let (unsigned, at) = (wrapping(self.c_type(index)), name(index));
                format!("({unsigned}){at} < ({unsigned}){} ? b{buffer}[{at}] : 0", name(length))
            }
            Expression::Index(op, a, b) => index_op(op, &name(a), &name(b)),
            Expression::Apply(primitive, ref operands) => {
                let names: Vec<_> = operands.iter().copied().map(name).collect();
                apply(primitive, self.c_type(operands[0]), &names)
            }
        }
    }
}

fn constant(dtype: DType, bits: u64) -> String {
    match (dtype, Scalar::from_bits(dtype, bits)) {
        (DType::F32, _) => format!("f32_of_bits({bits:#x}u)"),
        (DType::F64, _) => format!("f64_of_bits({bits:#x}ul)"),
        (_, Scalar::Int(small @ -0x7fff_ffff..=0x7fff_ffff)) => small.to_string(),
        (_, _) if dtype.size() <= 4 => format!("({dtype}){bits:#x}u"),
        _ => format!("({dtype}){bits:#x}ul"),
    }
}

fn index_op(op: IndexOp, a: &str, b: &str) -> String {
    match op {
        IndexOp::Add => format!("{a} + {b}"),
        IndexOp::Subtract => format!("{a} - {b}"),
        IndexOp::Multiply => format!("{a} * {b}"),
        IndexOp::Min => format!("{a} < {b} ? {a} : {b}"),
        IndexOp::Wrap => format!("{a} < {b} ? {a} : {a} - {b}"),
        IndexOp::Divide => format!("({a} < 0 ? 0 : {a}) / {b}"),
        IndexOp::DivideByReciprocal => format!("u64_multiply_high((u32)({a} < 0 ? 0 : {a}), {b})"),
        IndexOp::Less => format!("{a} < {b}"),
    }
}

/// The C type in which an integer's arithmetic wraps around: signed overflow is undefined, and
/// narrow operands become `int`.
fn wrapping(dtype: DType) -> DType {
    if dtype.size() == 8 { DType::U64 } else { DType::U32 }
}

fn apply(primitive: Primitive, dtype: DType, operands: &[String]) -> String {
    use Primitive::*;
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    let infix = |symbol| format!("{a} {symbol} {b}");
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    let wide = wrapping(dtype);
    let arithmetic = |symbol| match dtype.is_float() {
        true => infix(symbol),
        false => format!("({dtype})(({wide}){a} {symbol} ({wide}){b})"),
    };
    match primitive {
        Add => arithmetic("+"),
        Subtract => arithmetic("-"),
        Multiply => arithmetic("*"),
        Divide => infix("/"),
        MultiplyHigh => call(&format!("{dtype}_multiply_high")),
        Negate => format!("-{a}"),
        Abs => call("fabs"),
        Sqrt => call("sqrt"),
        Floor => call("floor"),
        Ceil => call("ceil"),
        Trunc => call("trunc"),
        Rint => call("rint"),
        And => infix("&"),
        Or => infix("|"),
        Xor => infix("^"),
        ShiftLeft => format!("({dtype})(({wide}){a} << ({b} & {}))", dtype.bits() - 1),
        ShiftRight => format!("{a} >> ({b} & {})", dtype.bits() - 1),
        Less => infix("<"),
        LessEqual => infix("<="),
        Equal => infix("=="),
        NotEqual => infix("!="),
        Select => format!("{a} ? {} : {b}", operands[1]),
        Convert(to) => format!("({to}){a}"),
        Call(library) => call(library.name),
    }
}
