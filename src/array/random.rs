//! Random arrays: a counter-based generator mapped over positions, so they fuse, and one seed gives
//! the same stream on every device.

use super::Array;
use crate::error::{Result, fail};
use crate::op::Elementwise::{
    Add, Cos, Less, Log, Multiply, MultiplyHigh, Philox, ShiftRight, Sqrt, Subtract,
};
use crate::op::{DType, Scalar, Shape};
use crate::runtime::Workspace;

impl Array {
    /// The next `u64` numbers of a session's stream.
    fn random_bits(workspace: &Workspace, shape: &Shape) -> Result<Array> {
        let positions = Array::iota(&workspace.current(), shape.clone())?.astype(DType::U64);
        let [seed, first] = workspace.draw(positions.size()).map(i128::from);
        positions.with(Add, first)?.with(Philox, seed)
    }

    /// Uniform in `[0, 1)`.
    pub(crate) fn rand(workspace: &Workspace, shape: &Shape, dtype: DType) -> Result<Array> {
        let (digits, holder) = match dtype {
            DType::F32 => (f32::MANTISSA_DIGITS, DType::I32),
            DType::F64 => (f64::MANTISSA_DIGITS, DType::I64),
            _ => fail!(DType, "the dtype must be f32 or f64, not {dtype}"),
        };
        let bits =
            Array::random_bits(workspace, shape)?.with(ShiftRight, i128::from(64 - digits))?;
        bits.astype(holder).astype(dtype).with(Multiply, 0.5_f64.powi(digits as i32))
    }

    /// Standard normal, by the Box-Muller transform.
    pub(crate) fn randn(workspace: &Workspace, shape: &Shape, dtype: DType) -> Result<Array> {
        let (u, v) = (Array::rand(workspace, shape, dtype)?, Array::rand(workspace, shape, dtype)?);
        let above_zero = Array::map(Subtract, &[1.into(), (&u).into()])?;
        let radius = above_zero.apply(Log)?.with(Multiply, -2)?.apply(Sqrt)?;
        radius.with(Multiply, &v.with(Multiply, std::f64::consts::TAU)?.apply(Cos)?)
    }

    /// Uniform in `[low, high)`.
    pub(crate) fn randint(
        workspace: &Workspace,
        [low, high]: [i128; 2],
        shape: &Shape,
        dtype: DType,
    ) -> Result<Array> {
        if dtype.is_float() {
            fail!(DType, "the dtype must be an integer, not {dtype}");
        }
        if low >= high {
            fail!(Argument, "low must be below high, but they are {low} and {high}");
        }
        let (least, greatest) = dtype.bounds();
        if low < least || high - 1 > greatest {
            fail!(DType, "{low}..{high} is out of range for {dtype}");
        }
        // The whole part of a random fraction times the span. A wide span needs a fraction of 128
        // bits for the bias to stay below 2^-32.
        let (span, fraction) = (high - low, Array::random_bits(workspace, shape)?);
        let mut offsets = fraction.with(MultiplyHigh, span)?;
        if span > u32::MAX.into() {
            let finer = Array::random_bits(workspace, shape)?.with(MultiplyHigh, span)?;
            let carry = fraction.with(Multiply, span)?.with(Add, &finer)?.with(Less, &finer)?;
            offsets = offsets.with(Add, &carry)?;
        }
        Ok(offsets.with(Add, Scalar::Int(low).cast(DType::U64))?.astype(dtype))
    }
}
