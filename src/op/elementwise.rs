//! The table of elementwise functions. A new function is one row.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::primitive::Calculator;
use super::{DType, Emit, Primitive, Scalar, Value, compose};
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

macro_rules! library {
    (@ $name:literal, $single:expr, $double:expr) => {
        primitive(Primitive::Call(&Library { name: $name, single: $single, double: $double }))
    };
    (1 $name:literal, $single:path, $double:path) => {
        library!(@ $name,
            |xs, _| xs.iter_mut().for_each(|x| *x = $single(*x)),
            |xs, _| xs.iter_mut().for_each(|x| *x = $double(*x)))
    };
    (2 $name:literal, $single:path, $double:path) => {
        library!(@ $name,
            |xs, ys| xs.iter_mut().zip(ys).for_each(|(x, y)| *x = $single(*x, *y)),
            |xs, ys| xs.iter_mut().zip(ys).for_each(|(x, y)| *x = $double(*x, *y)))
    };
}

const fn primitive(primitive: Primitive) -> Definition {
    Definition::Primitive(primitive)
}

const fn composed(build: fn(&mut dyn Emit, &[Value]) -> Value) -> Definition {
    Definition::Composed(build)
}

/// `libm` takes some numbers below -1 for their magnitudes.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn acosh_single(x: f32) -> f32 {
    acosh(x.into()) as f32
}

macro_rules! table {
    ($($variant:ident [$($name:literal),*] $arity:literal $typing:ident $cost:literal $how:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Elementwise { $($variant),+ }

        impl Elementwise {
            pub const ALL: &[Elementwise] = &[$(Elementwise::$variant),+];
        }

        static ROWS: &[Row] = &[$(Row {
            names: &[$($name),*],
            arity: $arity,
            typing: Typing::$typing,
            cost: $cost,
            definition: $how,
        }),+];
    };
}

// Variant, names in scripts, arity, typing, cost, definition.
table! {
    Add ["add"] 2 Any 1 composed(compose::add);
    Subtract ["subtract"] 2 Number 1 primitive(Primitive::Subtract);
    Multiply ["multiply"] 2 Any 1 composed(compose::multiply);
    Divide ["divide", "true_divide"] 2 Quotient 2 primitive(Primitive::Divide);
    FloorDivide ["floor_divide"] 2 Arithmetic 10 composed(|e, x| compose::divmod(e, x).0);
    Remainder ["remainder", "mod"] 2 Arithmetic 10 composed(|e, x| compose::divmod(e, x).1);
    Power ["power", "pow"] 2 Arithmetic 40 composed(compose::power);
    Negative ["negative"] 1 Number 1 composed(compose::negative);
    Positive ["positive"] 1 Number 0 composed(|_, x| x[0]);
    Square ["square"] 1 Arithmetic 1 composed(|e, x| compose::multiply(e, &[x[0], x[0]]));
    Abs ["abs", "absolute"] 1 Any 1 composed(compose::abs);
    Sign ["sign"] 1 Number 2 composed(compose::sign);
    Minimum ["minimum"] 2 Any 1 composed(|e, x| compose::extreme(e, x, [0, 1]));
    Maximum ["maximum"] 2 Any 1 composed(|e, x| compose::extreme(e, x, [1, 0]));
    Floor ["floor"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Floor));
    Ceil ["ceil"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Ceil));
    Trunc ["trunc"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Trunc));
    Rint ["rint"] 1 Float 1 primitive(Primitive::Rint);

    And ["bitwise_and"] 2 Bits 1 primitive(Primitive::And);
    Or ["bitwise_or"] 2 Bits 1 primitive(Primitive::Or);
    Xor ["bitwise_xor"] 2 Bits 1 primitive(Primitive::Xor);
    Invert ["invert", "bitwise_invert"] 1 Bits 1 composed(compose::invert);
    ShiftLeft ["left_shift"] 2 Shift 1 composed(|e, x| compose::shift(e, x, Primitive::ShiftLeft));
    ShiftRight ["right_shift"] 2 Shift 1 composed(|e, x| compose::shift(e, x, Primitive::ShiftRight));
    LogicalAnd ["logical_and"] 2 Logic 1 primitive(Primitive::And);
    LogicalOr ["logical_or"] 2 Logic 1 primitive(Primitive::Or);
    LogicalXor ["logical_xor"] 2 Logic 1 primitive(Primitive::Xor);
    LogicalNot ["logical_not"] 1 Logic 1 composed(compose::invert);

    Equal ["equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Equal, x[0], x[1]));
    NotEqual ["not_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::NotEqual, x[0], x[1]));
    Less ["less"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Less, x[0], x[1]));
    LessEqual ["less_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::LessEqual, x[0], x[1]));
    Greater ["greater"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Less, x[1], x[0]));
    GreaterEqual ["greater_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::LessEqual, x[1], x[0]));
    IsNan ["isnan"] 1 Test 1 composed(|e, x| compose::compare(e, Primitive::NotEqual, x[0], x[0]));
    IsInf ["isinf"] 1 Test 1 composed(|e, x| compose::against_infinity(e, x, Primitive::Equal));
    IsFinite ["isfinite"] 1 Test 1 composed(|e, x| compose::against_infinity(e, x, Primitive::Less));

    Sqrt ["sqrt"] 1 Float 2 primitive(Primitive::Sqrt);
    Exp ["exp"] 1 Float 8 library!(1 "exp", f32::exp, f64::exp);
    Exp2 ["exp2"] 1 Float 8 library!(1 "exp2", f32::exp2, f64::exp2);
    Expm1 ["expm1"] 1 Float 8 library!(1 "expm1", f32::exp_m1, f64::exp_m1);
    Log ["log"] 1 Float 8 library!(1 "log", f32::ln, f64::ln);
    Log2 ["log2"] 1 Float 8 library!(1 "log2", f32::log2, f64::log2);
    Log10 ["log10"] 1 Float 8 library!(1 "log10", f32::log10, f64::log10);
    Log1p ["log1p"] 1 Float 8 library!(1 "log1p", f32::ln_1p, f64::ln_1p);
    Sin ["sin"] 1 Float 12 library!(1 "sin", f32::sin, f64::sin);
    Cos ["cos"] 1 Float 12 library!(1 "cos", f32::cos, f64::cos);
    Tan ["tan"] 1 Float 12 library!(1 "tan", f32::tan, f64::tan);
    Asin ["arcsin", "asin"] 1 Float 12 library!(1 "asin", f32::asin, f64::asin);
    Acos ["arccos", "acos"] 1 Float 12 library!(1 "acos", f32::acos, f64::acos);
    Atan ["arctan", "atan"] 1 Float 12 library!(1 "atan", f32::atan, f64::atan);
    Sinh ["sinh"] 1 Float 12 library!(1 "sinh", f32::sinh, f64::sinh);
    Cosh ["cosh"] 1 Float 12 library!(1 "cosh", f32::cosh, f64::cosh);
    Tanh ["tanh"] 1 Float 12 library!(1 "tanh", f32::tanh, f64::tanh);
    Asinh ["arcsinh", "asinh"] 1 Float 12 library!(1 "asinh", libm::asinhf, libm::asinh);
    Acosh ["arccosh", "acosh"] 1 Float 12 library!(1 "acosh", acosh_single, acosh);
    Atanh ["arctanh", "atanh"] 1 Float 12 library!(1 "atanh", libm::atanhf, libm::atanh);
    Erf ["erf"] 1 Float 12 library!(1 "erf", libm::erff, libm::erf);
    Atan2 ["arctan2", "atan2"] 2 Float 16 library!(2 "atan2", f32::atan2, f64::atan2);
    Hypot ["hypot"] 2 Float 8 library!(2 "hypot", f32::hypot, f64::hypot);
    CopySign ["copysign"] 2 Float 1 library!(2 "copysign", f32::copysign, f64::copysign);

    // Parts of other functions, with no name in scripts.
    FloatPower [] 2 Float 20 library!(2 "pow", f32::powf, f64::powf);
    FloatRemainder [] 2 Float 8 library!(2 "fmod", libm::fmodf, libm::fmod);
    MultiplyHigh [] 2 Bits 1 primitive(Primitive::MultiplyHigh);
        // A term of a matrix product. No one sees it, so it may be added to its sum unrounded.
    Term [] 2 Any 1 composed(compose::multiply);
    Philox [] 2 Bits 40 composed(compose::philox);
    Where [] 3 Any 1 primitive(Primitive::Select);
    // A result is always cast to its node's dtype, so this is both `astype` and a copy.
    Cast [] 1 Any 0 composed(|_, x| x[0]);
}

impl Elementwise {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn names(self) -> &'static [&'static str] {
        self.row().names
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
