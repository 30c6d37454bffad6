//! Elementwise functions: promotion, broadcasting, and the cases that depend on a plain number.

use std::borrow::Cow;

use super::{Array, Grain, Operand};
use crate::error::{Result, fail};
use crate::op::Elementwise::{self, *};
use crate::op::{DType, Kind, Operation, Scalar, shape};

/// Whole powers up to this are multiplied out, and so baked into kernels.
const SMALL_POWER: f64 = 4.0;

/// The dtype of operands together: numbers count only by their kind, unless all are numbers.
#[inline]
pub fn promoted(operands: &[Operand]) -> DType {
    let arrays = operands.iter().filter_map(|operand| operand.array().map(Array::dtype));
    operands.iter().fold(arrays.fold(DType::Bool, DType::promote), |dtype, operand| match operand {
        Operand::Number(number) => number.promote(dtype),
        Operand::Array(_) => dtype,
    })
}

fn refuse_negative_power(dtype: DType, exponent: Scalar) -> Result<()> {
    if dtype.is_integer() && exponent.as_i128() < 0 {
        fail!(Argument, "integers cannot be raised to a negative integer power: make one a float");
    }
    Ok(())
}

impl Array {
    /// A function of plain numbers, by the same rules.
    pub(crate) fn calculate(function: Elementwise, numbers: &[Scalar]) -> Result<Scalar> {
        let dtype = numbers.iter().fold(DType::Bool, |dtype, number| number.promote(dtype));
        let dtype = function.operand_dtype(dtype)?;
        if function == Power {
            refuse_negative_power(dtype, numbers[1])?;
        }
        Ok(function.calculate(dtype, numbers))
    }

    /// At least one operand must be an array.
    #[inline]
    pub(crate) fn map(function: Elementwise, operands: &[Operand]) -> Result<Array> {
        let dtype = function.operand_dtype(promoted(operands))?;
        match *operands {
            [base, exponent] if function == Power => power(base, exponent, dtype),
            [a, b] if function.is_test() => compare(function, [a, b], dtype),
            _ => uniform(function, operands, dtype),
        }
    }

    pub(crate) fn apply(&self, function: Elementwise) -> Result<Array> {
        Array::map(function, &[self.into()])
    }

    pub(crate) fn with<'a>(
        &'a self,
        function: Elementwise,
        other: impl Into<Operand<'a>>,
    ) -> Result<Array> {
        Array::map(function, &[self.into(), other.into()])
    }

    /// NumPy's `where`.
    pub(crate) fn choose(&self, yes: Operand, no: Operand) -> Result<Array> {
        uniform(Where, &[self.into(), yes, no], promoted(&[yes, no]))
    }

    pub(crate) fn astype(&self, dtype: DType) -> Array {
        self.as_dtype(dtype).into_owned()
    }

    /// As `astype`, for a value that is only read.
    #[inline]
    pub(super) fn as_dtype(&self, dtype: DType) -> Cow<'_, Array> {
        if dtype == self.dtype() {
            return Cow::Borrowed(self);
        }
        let cast = self.derive(Operation::Map(Cast), dtype, self.shape());
        Cow::Owned(Array { grain: self.grain, ..cast })
    }

    /// NumPy's `isclose`.
    pub(crate) fn is_close(
        &self,
        other: &Array,
        rtol: f64,
        atol: f64,
        equal_nan: bool,
    ) -> Result<Array> {
        let float = other.astype(if other.dtype().is_float() { other.dtype() } else { DType::F64 });
        let allowed = float.apply(Abs)?.with(Multiply, rtol)?.with(Add, atol)?;
        let near = self.with(Subtract, &float)?.apply(Abs)?.with(LessEqual, &allowed)?;
        let close = near.with(And, &float.apply(IsFinite)?)?.with(Or, &self.with(Equal, other)?)?;
        if !equal_nan {
            return Ok(close);
        }
        close.with(Or, &self.apply(IsNan)?.with(And, &other.apply(IsNan)?)?)
    }

    /// Rounds halves to even, at a number of decimal places that may be negative.
    pub(crate) fn round(&self, decimals: i64) -> Result<Array> {
        let scale = 10_f64.powf(decimals.unsigned_abs() as f64);
        let (up, down) = match decimals {
            0.. if !self.dtype().is_float() => return Ok(self.clone()),
            0 => return self.apply(Rint),
            1.. => (Multiply, Divide),
            ..0 => (Divide, Multiply),
        };
        Ok(self.with(up, scale)?.apply(Rint)?.with(down, scale)?.astype(self.dtype()))
    }
}

/// Converts the operands to `dtype`, and broadcasts them together.
fn uniform(function: Elementwise, operands: &[Operand], dtype: DType) -> Result<Array> {
    let arrays = || operands.iter().filter_map(Operand::array);
    let first = arrays().next().expect("plain numbers alone are calculated on the host");
    let mut shape = first.shape();
    let mut widened;
    for next in arrays().skip(1) {
        if !next.shape().iter().eq(shape) {
            widened = shape::broadcast(shape, next.shape())?;
            shape = &widened;
        }
    }
    let grain = Grain::of_broadcast(operands, shape);
    let result = if function.is_test() { DType::Bool } else { dtype };
    first.record(Operation::Map(function), operands, [dtype, result], shape, grain)
}

impl Grain {
    /// Only the operands that are as large as the result count.
    fn of_broadcast(operands: &[Operand], shape: &[usize]) -> Grain {
        let size = shape::size(shape);
        let whole = || operands.iter().filter_map(Operand::array).filter(|a| a.size() == size);
        let first = whole().next().filter(|array| array.ndim() == shape.len());
        Grain {
            fast_axis: first.and_then(|array| array.grain.fast_axis),
            is_outer: whole().all(|array| array.grain.is_outer),
        }
    }
}

/// Integers compare by their true values, even where no dtype holds both.
fn compare(function: Elementwise, operands: [Operand; 2], dtype: DType) -> Result<Array> {
    let answer = |ranks: [i128; 2]| function.calculate(DType::I64, &ranks.map(Scalar::Int));
    for (at, other) in [(0, 1), (1, 0)] {
        let mut ranks = [0, 0];
        match (operands[at], operands[other]) {
            (Operand::Number(number), Operand::Array(array)) if !number.fits(dtype) => {
                ranks[at] = number.as_i128().signum();
                let settled =
                    Array::full(array.runtime(), array.shape().into(), answer(ranks), DType::Bool)?;
                return Ok(Array { fault: array.fault.clone(), ..settled });
            }
            (Operand::Array(signed), Operand::Array(unsigned))
                if signed.dtype().kind() == Kind::Signed && unsigned.dtype() == DType::U64 =>
            {
                ranks[at] = -1;
                let as_unsigned = uniform(function, &operands, DType::U64)?;
                return signed.with(Less, 0)?.choose(answer(ranks).into(), (&as_unsigned).into());
            }
            _ => {}
        }
    }
    uniform(function, &operands, dtype)
}

fn power(base: Operand, exponent: Operand, dtype: DType) -> Result<Array> {
    let general = || uniform(Power, &[base, exponent], dtype);
    let (base, exponent) = match (base, exponent) {
        (Operand::Array(base), Operand::Number(exponent)) => (base.as_dtype(dtype), exponent),
        (_, Operand::Array(exponents)) if dtype.is_integer() && exponents.dtype().is_signed() => {
            return general()?.unless_negative(exponents);
        }
        _ => return general(),
    };
    refuse_negative_power(dtype, exponent)?;
    match exponent.as_f64() {
        0.5 => base.apply(Sqrt),
        -1.0 => Array::map(Divide, &[1.0.into(), (&*base).into()]),
        whole @ 1.0..=SMALL_POWER if whole.fract() == 0.0 => {
            let times = |product: Cow<Array>, _| product.with(Multiply, &*base).map(Cow::Owned);
            (1..whole as usize).try_fold(Cow::Borrowed(&*base), times).map(Cow::into_owned)
        }
        _ => general(),
    }
}
