//! The C for constants, index arithmetic and primitives.
//!
//! A GPU has no narrow registers, and would mask a narrow integer before each comparison. So those
//! are *lifted* to the top of 32 bits, where they wrap around and compare as they are.

use crate::kernel::IndexOp;
use crate::op::{DType, Primitive, Scalar};

/// The type that holds a value of this dtype in a kernel.
pub fn register(dtype: DType) -> DType {
    match dtype {
        DType::U8 | DType::U16 => DType::U32,
        DType::I8 | DType::I16 => DType::I32,
        other => other,
    }
}

pub fn lifted(dtype: DType, plain: String) -> String {
    match register(dtype) {
        same if same == dtype => plain,
        wide => format!("({wide})((u32)({plain}) << {})", wide.bits() - dtype.bits()),
    }
}

pub fn unlifted(dtype: DType, lifted: &str) -> String {
    match register(dtype) {
        same if same == dtype => lifted.into(),
        wide => format!("({dtype})({lifted} >> {})", wide.bits() - dtype.bits()),
    }
}

/// A primitive on registers. The dtypes are those of the first operand and of the result.
pub fn in_registers(primitive: Primitive, [from, to]: [DType; 2], operands: &[String]) -> String {
    use Primitive::*;
    if matches!(
        primitive,
        Add | Subtract | And | Or | Xor | Less | LessEqual | Equal | NotEqual | Select
    ) {
        return apply(primitive, register(from), operands);
    }
    let plain: Vec<_> = operands.iter().map(|operand| unlifted(from, operand)).collect();
    lifted(to, apply(primitive, from, &plain))
}

pub fn constant(dtype: DType, bits: u64) -> String {
    match (dtype, Scalar::from_bits(dtype, bits)) {
        (DType::F32, _) => format!("f32_of_bits({bits:#x}u)"),
        (DType::F64, _) => format!("f64_of_bits({bits:#x}ul)"),
        (_, Scalar::Int(small @ -0x7fff_ffff..=0x7fff_ffff)) => small.to_string(),
        (_, _) if dtype.size() <= 4 => format!("({dtype}){bits:#x}u"),
        _ => format!("({dtype}){bits:#x}ul"),
    }
}

pub fn index_op(op: IndexOp, index: DType, a: &str, b: &str) -> String {
    match op {
        IndexOp::Add => format!("{a} + {b}"),
        IndexOp::Subtract => format!("{a} - {b}"),
        IndexOp::Multiply => format!("{a} * {b}"),
        IndexOp::Min => format!("{a} < {b} ? {a} : {b}"),
        IndexOp::And => format!("{a} & {b}"),
        IndexOp::Clamp => format!("({0}){a} < ({0}){b} ? {a} : {b}", wrapping(index)),
        IndexOp::Wrap => format!("{a} < {b} ? {a} : {a} - {b}"),
        IndexOp::Divide => format!("({a} < 0 ? 0 : {a}) / {b}"),
        IndexOp::DivideByReciprocal => format!("u64_multiply_high((u32)({a} < 0 ? 0 : {a}), {b})"),
        IndexOp::Within => format!("({0}){a} < ({0}){b}", wrapping(index)),
        IndexOp::Less => format!("{a} < {b}"),
    }
}

/// The C type in which an integer's arithmetic wraps around: signed overflow is undefined, and
/// narrow operands become `int`.
pub fn wrapping(dtype: DType) -> DType {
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
