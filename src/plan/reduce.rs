//! Writes a reduction in the IR.

use smallvec::smallvec;

use super::order::Order;
use crate::kernel::{Builder, Scope, Values};
use crate::op::{DType, Elementwise, Emit, Primitive, Reducer, Scalar, Value, cast};

/// One element of a reduction's input.
pub struct Term {
    /// Its value, and for `argmin` and `argmax` its position.
    pub values: Values,
    /// The two factors of its value, if that is to be added unrounded.
    pub factors: Option<[Value; 2]>,
    /// Whether it counts, if it may not.
    pub exists: Option<Value>,
}

/// Where a reduction meets its terms.
#[derive(Clone, Copy)]
pub enum Course {
    /// The thread has them all.
    Unrolled,
    /// The lanes have them all between them, in this scope.
    Held(Scope),
    /// In each turn of this loop.
    Loop(Scope),
}

/// The dtype in which `argmin` and `argmax` count.
pub fn position_dtype(order: Order) -> DType {
    if order.length < i32::MAX as usize { DType::I32 } else { DType::I64 }
}

pub fn reduce(
    builder: &mut Builder,
    by: Reducer,
    order: Order,
    course: Course,
    terms: &[Term],
) -> Value {
    let dtype = builder.dtype(terms[0].values[0]);
    let mut initial: Values = smallvec![builder.constant(dtype, by.identity(dtype))];
    initial.extend(terms[0].values.get(1).map(|&position| builder.literal(position, 0)));
    let subtotal = if by == Reducer::Sum { subtotal(builder, terms) } else { None };
    let terms = subtotal.as_ref().map_or(terms, std::slice::from_ref);
    let step = |builder: &mut Builder, a: &[Value], b: &[Value]| by.combine(builder, a, b);
    let advance = |builder: &mut Builder, carried: &[Value]| {
        terms.iter().fold(Values::from_slice(carried), |old, term| {
            let new = match term.factors {
                Some([a, b]) => smallvec![builder.multiply_add(a, b, old[0])],
                None => by.follow(builder, &old, &term.values),
            };
            let Some(exists) = term.exists else { return new };
            new.iter().zip(&old).map(|(&new, &old)| builder.select(exists, new, old)).collect()
        })
    };

    let result = match course {
        Course::Unrolled => advance(builder, &initial),
        Course::Held(scope) => {
            let (own, merging) = (advance(builder, &initial), builder.merging(scope));
            builder.fold(merging, &own, |_, carried| carried.into(), step)
        }
        Course::Loop(scope) if order.is_blocked() => {
            let (block, blocks) =
                (builder.fold(scope, &initial, advance, step), builder.around(scope));
            if by == Reducer::Sum && dtype.is_float() {
                return compensated_sum(builder, blocks, block[0]);
            }
            builder.fold(blocks, &initial, |builder, carried| step(builder, carried, &block), step)
        }
        Course::Loop(scope) => builder.fold(scope, &initial, advance, step),
    };
    result[result.len() - 1]
}

/// One term for several that are narrow integers, widened to 64 bits. Adding takes half as long in 32.
fn subtotal(builder: &mut Builder, terms: &[Term]) -> Option<Term> {
    let dtype = builder.dtype(terms[0].values[0]);
    let narrow = |term: &Term| {
        builder.unconverted(term.values[0]).filter(|&from| builder.dtype(from).size() <= 2)
    };
    let narrow: Vec<_> = terms.iter().map(narrow).collect::<Option<_>>()?;
    if terms.len() == 1 || dtype.is_float() || dtype.size() < 8 {
        return None;
    }
    let zero = builder.constant(DType::I32, Scalar::Int(0));
    let sum = terms.iter().zip(narrow).fold(zero, |sum, (term, value)| {
        let value = cast(builder, value, DType::I32);
        let value = builder.select_if_all(term.exists.as_slice(), value, zero);
        builder.apply(Primitive::Add, &[sum, value])
    });
    Some(Term { values: smallvec![cast(builder, sum, dtype)], factors: None, exists: None })
}

/// Sums over a loop, and apart from that the rounding error of each addition (Knuth's two-sum).
fn compensated_sum(builder: &mut Builder, scope: Scope, addend: Value) -> Value {
    use Primitive::{Add, Subtract};
    let zero = builder.literal(addend, 0);
    let advance = |builder: &mut Builder, carried: &[Value]| {
        let mut apply = |primitive, a, b| builder.apply(primitive, &[a, b]);
        let sum = apply(Add, carried[0], addend);
        let added = apply(Subtract, sum, carried[0]);
        let kept = apply(Subtract, sum, added);
        let lost = [apply(Subtract, carried[0], kept), apply(Subtract, addend, added)];
        let error = apply(Add, lost[0], lost[1]);
        smallvec![sum, apply(Add, carried[1], error)]
    };
    let totals = builder.fold(scope, &[zero, zero], advance, Builder::SERIAL);
    // The error of an infinite sum is NaN.
    let is_finite = Elementwise::IsFinite.emit(builder, &totals[..1]);
    let corrected = builder.apply(Add, &totals);
    builder.select(is_finite, corrected, totals[0])
}
