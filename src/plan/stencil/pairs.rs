//! Arithmetic on two bytes at once, one in each half of a `u32`. It halves the instructions of a
//! stencil of `u8` and `bool`, which they bound.
//!
//! A `u8` is the low byte of its half, and the high byte catches what overflows. A `bool` is that
//! high byte, where a comparison leaves it, and the low one means nothing.

use crate::kernel::Builder;
use crate::op::Primitive::{self, *};
use crate::op::{DType, Elementwise, Emit, Scalar, Value};

const ONES: i128 = 0x0001_0001;
const TRUTHS: i128 = 0x100 * ONES;
const BYTES: i128 = 0xff * ONES;

/// How many bytes a half can hold the sum of.
pub const ROOM: usize = 256;

/// How many bytes a function's result may be the sum of, given that of each operand. It is `None`
/// for a function that pairs cannot compute.
pub fn overflow(
    function: Elementwise,
    dtype: DType,
    operands: impl Iterator<Item = usize>,
) -> Option<usize> {
    use Elementwise as E;
    match function {
        E::Equal | E::NotEqual | E::Less | E::LessEqual | E::Greater | E::GreaterEqual => Some(1),
        E::LogicalAnd | E::LogicalOr | E::LogicalXor | E::LogicalNot => Some(1),
        E::Add | E::Multiply if dtype == DType::Bool => Some(1),
        E::Add | E::Subtract => Some(operands.sum::<usize>() + 1),
        E::And | E::Or | E::Xor | E::Invert | E::Minimum | E::Maximum | E::Where | E::Cast => {
            operands.max().map(usize::next_power_of_two)
        }
        _ => None,
    }
}

/// Joins two cells.
pub fn join(builder: &mut Builder, cells: [Value; 2]) -> Value {
    let lowest = if builder.dtype(cells[0]) == DType::Bool { 8 } else { 0 };
    let halves = [0, 1].map(|half| {
        let word = builder.apply(Convert(DType::U32), &[cells[half]]);
        builder.with(ShiftLeft, word, lowest + 16 * half as i128)
    });
    builder.apply(Or, &halves)
}

pub fn split(builder: &mut Builder, pair: Value, dtype: DType) -> [Value; 2] {
    [0, 16].map(|half| match dtype {
        DType::Bool => {
            let bit = builder.with(And, pair, 0x100 << half);
            builder.with(NotEqual, bit, 0)
        }
        _ => {
            let low = builder.with(ShiftRight, pair, half);
            builder.apply(Convert(dtype), &[low])
        }
    })
}

/// The second half of one pair, and the first of another.
pub fn straddle(builder: &mut Builder, [first, second]: [Value; 2]) -> Value {
    let halves = [builder.with(ShiftRight, first, 16), builder.with(ShiftLeft, second, 16)];
    builder.apply(Or, &halves)
}

/// Lets go of what has overflowed.
pub fn settle(builder: &mut Builder, pair: Value, dtype: DType) -> Value {
    if dtype == DType::Bool { pair } else { builder.with(And, pair, BYTES) }
}

/// Takes instructions for one cell, and writes them for a pair.
pub struct Paired<'a> {
    builder: &'a mut Builder,
    units: [Value; 2],
    values: Vec<(Value, DType)>,
}

impl<'a> Paired<'a> {
    /// Gives the result of `emit`, which sees the operands as cells of their dtypes. `units` are
    /// parameters that hold 1 and -1.
    pub fn run(
        builder: &'a mut Builder,
        units: [Value; 2],
        operands: Vec<(Value, DType)>,
        emit: impl FnOnce(&mut dyn Emit, &[Value]) -> Value,
    ) -> Value {
        let names: Vec<_> = (0..operands.len() as u32).map(Value).collect();
        let mut paired = Paired { builder, units, values: operands };
        let result = emit(&mut paired, &names);
        paired.values[result.index()].0
    }

    fn name(&mut self, pair: Value, dtype: DType) -> Value {
        self.values.push((pair, dtype));
        Value(self.values.len() as u32 - 1)
    }

    /// `a + b` or `a - b`, as a multiply-add. That runs on other units than bitwise operations do.
    fn sum(&mut self, sign: Primitive, a: Value, b: Value) -> Value {
        let product = self.builder.apply(Multiply, &[b, self.units[usize::from(sign == Subtract)]]);
        self.builder.apply(Add, &[product, a])
    }

    /// `256 - byte`, which is true as a `bool` where the byte is 0.
    fn complement(&mut self, pair: Value) -> Value {
        let (all, bytes) =
            (self.builder.literal(pair, TRUTHS), self.builder.with(And, pair, BYTES));
        self.sum(Subtract, all, bytes)
    }

    fn compare(&mut self, comparison: Primitive, a: Value, b: Value) -> Value {
        match comparison {
            Equal => {
                let difference = self.builder.apply(Xor, &[a, b]);
                self.complement(difference)
            }
            LessEqual => {
                let (rest, bytes) = (self.complement(a), self.builder.with(And, b, BYTES));
                self.sum(Add, rest, bytes)
            }
            _ => {
                let opposite =
                    self.compare(if comparison == Less { LessEqual } else { Equal }, b, a);
                self.builder.with(Xor, opposite, TRUTHS)
            }
        }
    }

    fn number(&mut self, flags: Value) -> Value {
        let low = self.builder.with(ShiftRight, flags, 8);
        self.builder.with(And, low, BYTES)
    }
}

impl Emit for Paired<'_> {
    fn dtype(&self, value: Value) -> DType {
        self.values[value.index()].1
    }

    fn constant(&mut self, dtype: DType, number: Scalar) -> Value {
        let half = i128::from(number.to_bits(dtype)) << if dtype == DType::Bool { 8 } else { 0 };
        let pair = self.builder.constant(DType::U32, Scalar::Int(half * ONES));
        self.name(pair, dtype)
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Value {
        let x: Vec<_> = operands.iter().map(|operand| self.values[operand.index()].0).collect();
        let pair = match primitive {
            And | Or | Xor => self.builder.apply(primitive, &x),
            Add => self.sum(Add, x[0], x[1]),
            Subtract => {
                let negated = self.complement(x[1]);
                self.sum(Add, x[0], negated)
            }
            Less | LessEqual | Equal | NotEqual => self.compare(primitive, x[0], x[1]),
            Select => {
                let (number, changes) = (self.number(x[0]), self.builder.apply(Xor, &x[1..]));
                let mask = self.builder.with(Multiply, number, 0xffff);
                let changes = self.builder.apply(And, &[changes, mask]);
                self.builder.apply(Xor, &[x[2], changes])
            }
            Convert(_) => self.number(x[0]),
            _ => unreachable!("`overflow` admits no function that needs {primitive:?}"),
        };
        self.name(pair, primitive.result(self.dtype(operands[operands.len() - 1])))
    }
}
