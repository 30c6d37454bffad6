//! Elementwise functions: what a row of their table holds, and what follows from it.

mod table;

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

pub use table::Elementwise;
use table::ROWS;

use super::primitive::Calculator;
use super::{DType, Emit, Primitive, Scalar, Value};
use crate::error::{Result, fail};

/// Which dtypes a function takes, and what it computes in, given its operands' promoted dtype.
#[derive(Clone, Copy, PartialEq)]
enum Typing {
    /// Any dtype.
    Any,
    /// Any but `bool`.
    Number,
    /// Any, with `bool` as `i8`.
    Arithmetic,
    /// Integers and `bool`.
    Bits,
    /// Integers, with `bool` as `i8`.
    Shift,
    /// The smallest float that holds the operands.
    Float,
    /// Floats, with all else as `f64`.
    Quotient,
    /// Any, with a `bool` result.
    Test,
    /// Any, as `bool`.
    Logic,
}

enum Definition {
    Primitive(Primitive),
    Composed(fn(&mut dyn Emit, &[Value]) -> Value),
}

struct Row {
    names: &'static [&'static str],
    help: &'static str,
    arity: usize,
    typing: Typing,
    /// The rough number of instructions, for the planner.
    cost: u32,
    definition: Definition,
}

/// A function of the C maths library, and its equal on the host. The host's functions replace each
/// first operand with the result; those of one operand ignore the second slice.
#[derive(Debug)]
pub struct Library {
    pub name: &'static str,
    pub single: fn(&mut [f32], &[f32]),
    pub double: fn(&mut [f64], &[f64]),
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Library {}

impl Hash for Library {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Elementwise {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn names(self) -> &'static [&'static str] {
        self.row().names
    }

    pub fn help(self) -> &'static str {
        self.row().help
    }

    pub fn arity(self) -> usize {
        self.row().arity
    }

    pub fn cost(self) -> u32 {
        self.row().cost
    }

    pub fn is_test(self) -> bool {
        self.row().typing == Typing::Test
    }

    /// The dtype to convert operands to, given the one that they promote to.
    #[inline]
    pub fn operand_dtype(self, promoted: DType) -> Result<DType> {
        Ok(match (self.row().typing, promoted) {
            (Typing::Number, DType::Bool) => {
                fail!(DType, "not defined for bool: use `^` or `!` for logic, or astype to count")
            }
            (Typing::Bits | Typing::Shift, _) if promoted.is_float() => {
                fail!(DType, "needs integers or bools, but the operands promote to {promoted}")
            }
            (Typing::Arithmetic | Typing::Shift, DType::Bool) => DType::I8,
            (Typing::Float, _) => promoted.promote(DType::F32),
            (Typing::Quotient, _) if !promoted.is_float() => DType::F64,
            (Typing::Logic, _) => DType::Bool,
            _ => promoted,
        })
    }

    pub fn emit(self, emit: &mut dyn Emit, operands: &[Value]) -> Value {
        match self.row().definition {
            Definition::Primitive(primitive) => emit.apply(primitive, operands),
            Definition::Composed(build) => build(emit, operands),
        }
    }

    /// Applies the function to plain numbers, converted to `dtype`.
    pub fn calculate(self, dtype: DType, numbers: &[Scalar]) -> Scalar {
        let plain = Scalar::from_bits(dtype, 0).dtype();
        let mut calculator = Calculator::default();
        let operands: SmallVec<[Value; 3]> =
            numbers.iter().map(|&number| calculator.constant(plain, number)).collect();
        let result = self.emit(&mut calculator, &operands);
        calculator.number(result)
    }
}
