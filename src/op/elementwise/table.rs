//! The table of elementwise functions. A new function is one row, under its help.

use super::{Definition, Library, Row, Typing};
use crate::op::{Emit, Primitive, Value, compose};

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
    ($($(#[doc = $help:literal])*
       $variant:ident [$($name:literal),*] $arity:literal $typing:ident $cost:literal $how:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Elementwise { $($variant),+ }

        impl Elementwise {
            pub const ALL: &[Elementwise] = &[$(Elementwise::$variant),+];
        }

        pub(super) static ROWS: &[Row] = &[$(Row {
            names: &[$($name),*],
            help: concat!($($help, "\n"),*),
            arity: $arity,
            typing: Typing::$typing,
            cost: $cost,
            definition: $how,
        }),+];
    };
}

// Variant, names in scripts, arity, typing, cost, definition.
table! {
    /// The sum of each pair of elements: `x1 + x2`.
    /// > add([1, 2], 10)
    /// [11 12]
    Add ["add"] 2 Any 1 composed(compose::add);
    /// The difference of each pair of elements: `x1 - x2`.
    /// > subtract([5, 7], 2)
    /// [3 5]
    Subtract ["subtract"] 2 Number 1 primitive(Primitive::Subtract);
    /// The product of each pair of elements: `x1 * x2`.
    /// > multiply([1, 2], [3, 4])
    /// [3 8]
    Multiply ["multiply"] 2 Any 1 composed(compose::multiply);
    /// The quotient as a float, also of integers: `x1 / x2` on arrays.
    /// > divide([1, 3], 2)
    /// [0.5 1.5]
    Divide ["divide", "true_divide"] 2 Quotient 2 primitive(Primitive::Divide);
    /// The quotient rounded down: Python's `x1 // x2`.
    /// > floor_divide([7, -7], 2)
    /// [ 3 -4]
    FloorDivide ["floor_divide"] 2 Arithmetic 10 composed(|e, x| compose::divmod(e, x).0);
    /// What is left after `floor_divide`, with the sign of `x2`: `x1 % x2` on arrays.
    /// > remainder([7, -7], 3)
    /// [1 2]
    Remainder ["remainder", "mod"] 2 Arithmetic 10 composed(|e, x| compose::divmod(e, x).1);
    /// Each element raised to a power: `x1 ** x2`.
    /// > power([2, 3], 3)
    /// [ 8 27]
    Power ["power", "pow"] 2 Arithmetic 40 composed(compose::power);
    /// Each element with the opposite sign: `-x`.
    /// > negative([1, -2])
    /// [-1  2]
    Negative ["negative"] 1 Number 1 composed(compose::negative);
    /// Each element as it is: `+x`.
    /// > positive([1, -2])
    /// [ 1 -2]
    Positive ["positive"] 1 Number 0 composed(|_, x| x[0]);
    /// Each element times itself.
    /// > square([2, -3])
    /// [4 9]
    Square ["square"] 1 Arithmetic 1 composed(|e, x| compose::multiply(e, &[x[0], x[0]]));
    /// The magnitude of each element.
    /// > abs([2, -3])
    /// [2 3]
    Abs ["abs", "absolute"] 1 Any 1 composed(compose::abs);
    /// -1, 0 or 1, by the sign of each element.
    /// > sign([-5, 0, 9])
    /// [-1  0  1]
    Sign ["sign"] 1 Number 2 composed(compose::sign);
    /// The smaller of each pair of elements, or NaN if either is.
    /// > minimum([1, 5], 3)
    /// [1 3]
    Minimum ["minimum"] 2 Any 1 composed(|e, x| compose::extreme(e, x, [0, 1]));
    /// The larger of each pair of elements, or NaN if either is.
    /// > maximum([1, 5], 3)
    /// [3 5]
    Maximum ["maximum"] 2 Any 1 composed(|e, x| compose::extreme(e, x, [1, 0]));
    /// Rounds down.
    /// > floor([1.7, -1.2])
    /// [ 1. -2.]
    Floor ["floor"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Floor));
    /// Rounds up.
    /// > ceil([1.2, -1.7])
    /// [ 2. -1.]
    Ceil ["ceil"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Ceil));
    /// Rounds towards zero.
    /// > trunc([1.7, -1.7])
    /// [ 1. -1.]
    Trunc ["trunc"] 1 Any 1 composed(|e, x| compose::rounded(e, x, Primitive::Trunc));
    /// Rounds to the nearest whole number, with halves going to the even one.
    /// > rint([0.5, 1.5, 1.7])
    /// [0. 2. 2.]
    Rint ["rint"] 1 Float 1 primitive(Primitive::Rint);

    /// The bits that both have: `x1 & x2`.
    /// > bitwise_and([12, 6], 10)
    /// [8 2]
    And ["bitwise_and"] 2 Bits 1 primitive(Primitive::And);
    /// The bits that either has: `x1 | x2`.
    /// > bitwise_or([12, 6], 10)
    /// [14 14]
    Or ["bitwise_or"] 2 Bits 1 primitive(Primitive::Or);
    /// The bits that just one has: `x1 ^ x2`.
    /// > bitwise_xor([12, 6], 10)
    /// [ 6 12]
    Xor ["bitwise_xor"] 2 Bits 1 primitive(Primitive::Xor);
    /// Flips each bit or bool: `!x`, which is NumPy's `~x`.
    /// > invert([true, false])
    /// [false  true]
    Invert ["invert", "bitwise_invert"] 1 Bits 1 composed(compose::invert);
    /// Moves bits up: `x1 << x2`.
    /// > left_shift(1, [1, 4])
    /// [ 2 16]
    ShiftLeft ["left_shift"] 2 Shift 1 composed(|e, x| compose::shift(e, x, Primitive::ShiftLeft));
    /// Moves bits down: `x1 >> x2`.
    /// > right_shift([16, -16], 2)
    /// [ 4 -4]
    ShiftRight ["right_shift"] 2 Shift 1 composed(|e, x| compose::shift(e, x, Primitive::ShiftRight));
    /// Whether both are true, or not zero.
    /// > logical_and([1, 1, 0], [2, 0, 0])
    /// [ true false false]
    LogicalAnd ["logical_and"] 2 Logic 1 primitive(Primitive::And);
    /// Whether either is true, or not zero.
    /// > logical_or([1, 1, 0], [2, 0, 0])
    /// [ true  true false]
    LogicalOr ["logical_or"] 2 Logic 1 primitive(Primitive::Or);
    /// Whether just one is true, or not zero.
    /// > logical_xor([1, 1, 0], [2, 0, 0])
    /// [false  true false]
    LogicalXor ["logical_xor"] 2 Logic 1 primitive(Primitive::Xor);
    /// Whether each element is false, or zero.
    /// > logical_not([2, 0])
    /// [false  true]
    LogicalNot ["logical_not"] 1 Logic 1 composed(compose::invert);

    /// `x1 == x2`, for each pair of elements.
    /// > equal([1, 2, 3], 2)
    /// [false  true false]
    Equal ["equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Equal, x[0], x[1]));
    /// `x1 != x2`, for each pair of elements.
    /// > not_equal([1, 2, 3], 2)
    /// [ true false  true]
    NotEqual ["not_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::NotEqual, x[0], x[1]));
    /// `x1 < x2`, for each pair of elements.
    /// > less([1, 2, 3], 2)
    /// [ true false false]
    Less ["less"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Less, x[0], x[1]));
    /// `x1 <= x2`, for each pair of elements.
    /// > less_equal([1, 2, 3], 2)
    /// [ true  true false]
    LessEqual ["less_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::LessEqual, x[0], x[1]));
    /// `x1 > x2`, for each pair of elements.
    /// > greater([1, 2, 3], 2)
    /// [false false  true]
    Greater ["greater"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::Less, x[1], x[0]));
    /// `x1 >= x2`, for each pair of elements.
    /// > greater_equal([1, 2, 3], 2)
    /// [false  true  true]
    GreaterEqual ["greater_equal"] 2 Test 1 composed(|e, x| compose::compare(e, Primitive::LessEqual, x[1], x[0]));
    /// Whether each element is NaN, which marks missing data.
    /// > isnan([1.0, inf, nan])
    /// [false false  true]
    IsNan ["isnan"] 1 Test 1 composed(|e, x| compose::compare(e, Primitive::NotEqual, x[0], x[0]));
    /// Whether each element is infinite.
    /// > isinf([1.0, inf, nan])
    /// [false  true false]
    IsInf ["isinf"] 1 Test 1 composed(|e, x| compose::against_infinity(e, x, Primitive::Equal));
    /// Whether each element is neither infinite nor NaN.
    /// > isfinite([1.0, inf, nan])
    /// [ true false false]
    IsFinite ["isfinite"] 1 Test 1 composed(|e, x| compose::against_infinity(e, x, Primitive::Less));

    /// The square root.
    /// > sqrt([4, 9])
    /// [2. 3.]
    Sqrt ["sqrt"] 1 Float 2 primitive(Primitive::Sqrt);
    /// The exponential: e to the power of `x`.
    /// > exp([0, 1])
    /// [1.         2.71828183]
    Exp ["exp"] 1 Float 8 library!(1 "exp", f32::exp, f64::exp);
    /// 2 to the power of `x`.
    /// > exp2([3, -1])
    /// [8.  0.5]
    Exp2 ["exp2"] 1 Float 8 library!(1 "exp2", f32::exp2, f64::exp2);
    /// `exp(x) - 1`, accurate near zero.
    /// > expm1([1e-20])
    /// [1.e-20]
    Expm1 ["expm1"] 1 Float 8 library!(1 "expm1", f32::exp_m1, f64::exp_m1);
    /// The natural logarithm.
    /// > log([1, 10])
    /// [0.         2.30258509]
    Log ["log"] 1 Float 8 library!(1 "log", f32::ln, f64::ln);
    /// The logarithm to base 2.
    /// > log2([8, 0.5])
    /// [ 3. -1.]
    Log2 ["log2"] 1 Float 8 library!(1 "log2", f32::log2, f64::log2);
    /// The logarithm to base 10.
    /// > log10([1, 100])
    /// [0. 2.]
    Log10 ["log10"] 1 Float 8 library!(1 "log10", f32::log10, f64::log10);
    /// `log(1 + x)`, accurate near zero.
    /// > log1p([1e-20])
    /// [1.e-20]
    Log1p ["log1p"] 1 Float 8 library!(1 "log1p", f32::ln_1p, f64::ln_1p);
    /// The sine of an angle in radians.
    /// > sin([0, pi / 2])
    /// [0. 1.]
    Sin ["sin"] 1 Float 12 library!(1 "sin", f32::sin, f64::sin);
    /// The cosine of an angle in radians.
    /// > cos([0, pi])
    /// [ 1. -1.]
    Cos ["cos"] 1 Float 12 library!(1 "cos", f32::cos, f64::cos);
    /// The tangent of an angle in radians.
    /// > tan([0, 1])
    /// [0.         1.55740772]
    Tan ["tan"] 1 Float 12 library!(1 "tan", f32::tan, f64::tan);
    /// The inverse sine, in radians.
    /// > arcsin([0, 1])
    /// [0.         1.57079633]
    Asin ["arcsin", "asin"] 1 Float 12 library!(1 "asin", f32::asin, f64::asin);
    /// The inverse cosine, in radians.
    /// > arccos([1, -1])
    /// [0.         3.14159265]
    Acos ["arccos", "acos"] 1 Float 12 library!(1 "acos", f32::acos, f64::acos);
    /// The inverse tangent, in radians.
    /// > arctan([0, 1])
    /// [0.         0.78539816]
    Atan ["arctan", "atan"] 1 Float 12 library!(1 "atan", f32::atan, f64::atan);
    /// The hyperbolic sine.
    /// > sinh([0, 1])
    /// [0.         1.17520119]
    Sinh ["sinh"] 1 Float 12 library!(1 "sinh", f32::sinh, f64::sinh);
    /// The hyperbolic cosine.
    /// > cosh([0, 1])
    /// [1.         1.54308063]
    Cosh ["cosh"] 1 Float 12 library!(1 "cosh", f32::cosh, f64::cosh);
    /// The hyperbolic tangent.
    /// > tanh([0, 1])
    /// [0.         0.76159416]
    Tanh ["tanh"] 1 Float 12 library!(1 "tanh", f32::tanh, f64::tanh);
    /// The inverse hyperbolic sine.
    /// > arcsinh([0, 1])
    /// [0.         0.88137359]
    Asinh ["arcsinh", "asinh"] 1 Float 12 library!(1 "asinh", libm::asinhf, libm::asinh);
    /// The inverse hyperbolic cosine.
    /// > arccosh([1, 2])
    /// [0.        1.3169579]
    Acosh ["arccosh", "acosh"] 1 Float 12 library!(1 "acosh", acosh_single, acosh);
    /// The inverse hyperbolic tangent.
    /// > arctanh([0, 0.5])
    /// [0.         0.54930614]
    Atanh ["arctanh", "atanh"] 1 Float 12 library!(1 "atanh", libm::atanhf, libm::atanh);
    /// The error function.
    /// > erf([0, 1])
    /// [0.         0.84270079]
    Erf ["erf"] 1 Float 12 library!(1 "erf", libm::erff, libm::erf);
    /// The angle, in radians, of the point whose y is `x1` and whose x is `x2`.
    /// > arctan2([1, -1], -1)
    /// [ 2.35619449 -2.35619449]
    Atan2 ["arctan2", "atan2"] 2 Float 16 library!(2 "atan2", f32::atan2, f64::atan2);
    /// `sqrt(x1 ** 2 + x2 ** 2)`, without overflow.
    /// > hypot([3, 5], [4, 12])
    /// [ 5. 13.]
    Hypot ["hypot"] 2 Float 8 library!(2 "hypot", f32::hypot, f64::hypot);
    /// The magnitude of `x1` with the sign of `x2`.
    /// > copysign([1, 2], [-1, 1])
    /// [-1.  2.]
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
