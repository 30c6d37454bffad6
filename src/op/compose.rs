//! NumPy's rules for the functions that are more than one primitive: signs of remainders, NaN,
//! division by zero, shifts past the width, saturating casts. Every device gets them from here.

use super::Primitive::{self, *};
use super::{DType, Elementwise, Emit, Kind, Scalar, Value};

pub fn add(e: &mut dyn Emit, x: &[Value]) -> Value {
    e.apply(if e.dtype(x[0]) == DType::Bool { Or } else { Add }, x)
}

pub fn multiply(e: &mut dyn Emit, x: &[Value]) -> Value {
    e.apply(if e.dtype(x[0]) == DType::Bool { And } else { Multiply }, x)
}

pub fn negative(e: &mut dyn Emit, x: &[Value]) -> Value {
    if e.dtype(x[0]).is_float() {
        return e.apply(Negate, x);
    }
    let zero = e.literal(x[0], 0);
    e.apply(Subtract, &[zero, x[0]])
}

pub fn abs(e: &mut dyn Emit, x: &[Value]) -> Value {
    match e.dtype(x[0]).kind() {
        Kind::Float => e.apply(Abs, x),
        Kind::Signed => {
            let (below, negated) = (e.with(Less, x[0], 0), negative(e, x));
            e.select(below, negated, x[0])
        }
        Kind::Bool | Kind::Unsigned => x[0],
    }
}

pub fn sign(e: &mut dyn Emit, x: &[Value]) -> Value {
    let [minus_one, zero, one] = [-1, 0, 1].map(|number| e.literal(x[0], number));
    let (below, above) = (e.apply(Less, &[x[0], zero]), e.apply(Less, &[zero, x[0]]));
    let zero_or_nan = abs(e, x);
    let not_above = e.select(below, minus_one, zero_or_nan);
    e.select(above, one, not_above)
}

pub fn invert(e: &mut dyn Emit, x: &[Value]) -> Value {
    e.with(Xor, x[0], -1)
}

pub fn rounded(e: &mut dyn Emit, x: &[Value], rounding: Primitive) -> Value {
    if e.dtype(x[0]).is_float() { e.apply(rounding, x) } else { x[0] }
}

pub fn compare(e: &mut dyn Emit, comparison: Primitive, a: Value, b: Value) -> Value {
    let operands =
        [a, b].map(|x| if e.dtype(x) == DType::Bool { cast(e, x, DType::U8) } else { x });
    e.apply(comparison, &operands)
}

/// Compares a magnitude with infinity.
pub fn against_infinity(e: &mut dyn Emit, x: &[Value], comparison: Primitive) -> Value {
    let dtype = e.dtype(x[0]).promote(DType::F32);
    let float = cast(e, x[0], dtype);
    let operands = [e.apply(Abs, &[float]), e.constant(dtype, Scalar::Float(f64::INFINITY))];
    e.apply(comparison, &operands)
}

/// Whether `x[0]` beats `x[1]`: it is NaN, or the operands rise in the given order.
pub fn beats(e: &mut dyn Emit, x: &[Value], order: [usize; 2]) -> Value {
    let rising = compare(e, Less, x[order[0]], x[order[1]]);
    if !e.dtype(x[0]).is_float() {
        return rising;
    }
    let is_nan = e.apply(NotEqual, &[x[0], x[0]]);
    e.apply(Or, &[rising, is_nan])
}

/// The minimum or the maximum; NaN wins.
pub fn extreme(e: &mut dyn Emit, x: &[Value], order: [usize; 2]) -> Value {
    let first = beats(e, x, order);
    e.select(first, x[0], x[1])
}

/// A count that is negative or past the width shifts every bit out.
pub fn shift(e: &mut dyn Emit, x: &[Value], direction: Primitive) -> Value {
    let dtype = e.dtype(x[0]);
    let width = i128::from(dtype.bits());
    let excess = e.with(And, x[1], -width);
    let in_range = e.with(Equal, excess, 0);
    let shifted = e.apply(direction, x);
    let emptied = if direction == ShiftRight && dtype.is_signed() {
        e.with(ShiftRight, x[0], width - 1)
    } else {
        e.literal(x[0], 0)
    };
    e.select(in_range, shifted, emptied)
}

/// The quotient rounded down, and the remainder with the divisor's sign.
pub fn divmod(e: &mut dyn Emit, x: &[Value]) -> (Value, Value) {
    match e.dtype(x[0]).kind() {
        Kind::Float => float_divmod(e, x[0], x[1]),
        _ => integer_divmod(e, x[0], x[1]),
    }
}

/// Turns a quotient rounded toward zero, and its remainder, into those rounded down.
fn round_down(e: &mut dyn Emit, quotient: Value, rest: Value, divisor: Value) -> (Value, Value) {
    let signs = [e.with(Less, rest, 0), e.with(Less, divisor, 0)];
    let conditions = [e.apply(Xor, &signs), e.with(NotEqual, rest, 0)];
    let adjust = e.apply(And, &conditions);
    let (lowered, raised) = (e.with(Subtract, quotient, 1), e.apply(Add, &[rest, divisor]));
    (e.select(adjust, lowered, quotient), e.select(adjust, raised, rest))
}

/// Division by zero gives zeros.
fn integer_divmod(e: &mut dyn Emit, a: Value, b: Value) -> (Value, Value) {
    let signed = e.dtype(a).is_signed();
    // The hardware traps on 0 and may on -1. For both, the quotient is the product.
    let mut special = e.with(Equal, b, 0);
    if signed {
        let minus_one = e.with(Equal, b, -1);
        special = e.apply(Or, &[special, minus_one]);
    }
    let one = e.literal(b, 1);
    let divisor = e.select(special, one, b);
    let quotient = e.apply(Divide, &[a, divisor]);
    let whole = e.apply(Multiply, &[quotient, divisor]);
    let rest = e.apply(Subtract, &[a, whole]);
    let product = e.apply(Multiply, &[a, b]);
    let quotient = e.select(special, product, quotient);
    if signed { round_down(e, quotient, rest, b) } else { (quotient, rest) }
}

/// Works from the exact remainder, because `floor(a / b)` is wrong where the division rounds up.
fn float_divmod(e: &mut dyn Emit, a: Value, b: Value) -> (Value, Value) {
    let rest = Elementwise::FloatRemainder.emit(e, &[a, b]);
    let whole = e.apply(Subtract, &[a, rest]);
    let near_whole = e.apply(Divide, &[whole, b]);
    let (quotient, rest) = round_down(e, near_whole, rest, b);

    let floor = e.apply(Floor, &[quotient]);
    let half = e.constant(e.dtype(a), Scalar::Float(0.5));
    let fraction = e.apply(Subtract, &[quotient, floor]);
    let (nearer_above, above) = (e.apply(Less, &[half, fraction]), e.with(Add, floor, 1));
    let quotient = e.select(nearer_above, above, floor);

    let ratio = e.apply(Divide, &[a, b]);
    let [quotient, rest] =
        [[quotient, ratio], [rest, b]].map(|signed| Elementwise::CopySign.emit(e, &signed));
    let by_zero = e.with(Equal, b, 0);
    (e.select(by_zero, ratio, quotient), rest)
}

/// Integers are raised exactly, by squaring, and wrap around.
pub fn power(e: &mut dyn Emit, x: &[Value]) -> Value {
    let dtype = e.dtype(x[0]);
    if dtype.is_float() {
        return Elementwise::FloatPower.emit(e, x);
    }
    let (mut result, mut square) = (e.literal(x[0], 1), x[0]);
    for bit in 0..dtype.bits() {
        let masked = e.with(And, x[1], 1 << bit);
        let (is_set, product) = (e.with(NotEqual, masked, 0), e.apply(Multiply, &[result, square]));
        result = e.select(is_set, product, result);
        square = e.apply(Multiply, &[square, square]);
    }
    result
}

/// A float saturates as it becomes an integer, and NaN becomes 0.
pub fn cast(e: &mut dyn Emit, x: Value, to: DType) -> Value {
    let from = e.dtype(x);
    if from == to {
        return x;
    }
    if to == DType::Bool {
        return e.with(NotEqual, x, 0);
    }
    let mut result = e.apply(Convert(to), &[x]);
    if from.is_float() && to.is_integer() {
        let (least, greatest) = to.bounds();
        let too_large = e.literal(x, greatest + 1);
        let exceptions = [
            (e.with(LessEqual, x, least), least),
            (e.apply(LessEqual, &[too_large, x]), greatest),
            (e.apply(NotEqual, &[x, x]), 0),
        ];
        for (applies, number) in exceptions {
            let number = e.literal(result, number);
            result = e.select(applies, number, result);
        }
    }
    result
}

/// The first 64 bits of Philox-4x32-10 (Salmon and others, 2011) for a `u64` counter and key.
pub fn philox(e: &mut dyn Emit, x: &[Value]) -> Value {
    const MULTIPLIERS: [i128; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [i128; 2] = [0x9E37_79B9, 0xBB67_AE85];

    let [counter, mut key] = [x[0], x[1]]
        .map(|word| [word, e.with(ShiftRight, word, 32)].map(|half| cast(e, half, DType::U32)));
    let zero = e.literal(key[0], 0);
    let mut state = [counter[0], counter[1], zero, zero];
    for _ in 0..10 {
        let [first, second] = [0, 1].map(|half| {
            let (word, multiplier) = (state[2 - 2 * half], MULTIPLIERS[1 - half]);
            let high = e.with(MultiplyHigh, word, multiplier);
            let mixed = e.apply(Xor, &[high, state[2 * half + 1]]);
            [e.apply(Xor, &[mixed, key[half]]), e.with(Multiply, word, multiplier)]
        });
        state = [first[0], first[1], second[0], second[1]];
        key = [0, 1].map(|half| e.with(Add, key[half], KEY_STEPS[half]));
    }
    let [low, high] = [state[0], state[1]].map(|half| cast(e, half, DType::U64));
    let high = e.with(ShiftLeft, high, 32);
    e.apply(Or, &[high, low])
}
