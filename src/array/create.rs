//! Arrays made from nothing. All are pending, so they take no memory unless they are stored.

use std::sync::Arc;

use smallvec::smallvec;

use super::{Array, Operand, Selector, checked};
use crate::error::{Result, fail};
use crate::op::Elementwise::{Add, Cast, Equal, Floor, Multiply};
use crate::op::{DType, Operation, Scalar, Shape, shape};
use crate::runtime::{Input, Inputs, Runtime};

impl Array {
    pub(crate) fn full(
        runtime: &Arc<Runtime>,
        shape: Shape,
        number: Scalar,
        dtype: DType,
    ) -> Result<Array> {
        shape::check(&shape)?;
        let inputs = Inputs::new([Input::Scalar(checked(number, dtype)?.to_bits(dtype))], dtype);
        Ok(Array::new(runtime.record(Operation::Map(Cast), dtype, &shape, inputs)))
    }

    /// Broadcasts a number or an array. An array stays on its own device.
    pub(crate) fn filled(
        runtime: &Arc<Runtime>,
        shape: Shape,
        fill: Operand,
        dtype: DType,
    ) -> Result<Array> {
        match fill {
            Operand::Number(number) => Array::full(runtime, shape, number, dtype),
            Operand::Array(array) => array.astype(dtype).broadcast_to(&shape),
        }
    }

    /// Each element's position in row-major order.
    pub(super) fn iota(runtime: &Arc<Runtime>, shape: Shape) -> Result<Array> {
        shape::check(&shape)?;
        Ok(Array::new(runtime.record(
            Operation::Iota,
            DType::I64,
            &shape,
            Inputs::new([], DType::I64),
        )))
    }

    pub(crate) fn arange(
        runtime: &Arc<Runtime>,
        [start, stop, step]: [Scalar; 3],
        dtype: Option<DType>,
    ) -> Result<Array> {
        if step.as_f64() == 0.0 {
            fail!(Argument, "the step must not be 0");
        }
        let is_float = [start, stop, step].iter().any(|number| number.dtype().is_float());
        let count = if is_float {
            let count = ((stop.as_f64() - start.as_f64()) / step.as_f64()).ceil();
            if count.is_nan() {
                fail!(Argument, "the start, stop and step give no number of elements");
            }
            count as usize
        } else {
            let (span, step) = (stop.as_i128() - start.as_i128(), step.as_i128());
            ((span + step - step.signum()) / step).clamp(0, usize::MAX as i128) as usize
        };
        let dtype = dtype.unwrap_or(if is_float { DType::F64 } else { DType::I64 });

        // As in NumPy, the first two elements fix the step that is really taken.
        let second = match is_float {
            true => Scalar::Float(start.as_f64() + step.as_f64()),
            false => Scalar::Int(start.as_i128() + step.as_i128()),
        };
        let (first, second) = (checked(start, dtype)?.cast(dtype), second.cast(dtype));
        let step = match dtype.is_float() {
            true => Scalar::Float(second.as_f64() - first.as_f64()),
            false => Scalar::Int(second.as_i128() - first.as_i128()).cast(dtype),
        };
        if dtype == DType::Bool && count > 2 {
            fail!(DType, "a range of bool has at most 2 elements");
        }
        let positions = Array::iota(runtime, smallvec![count])?.astype(dtype);
        positions.with(Multiply, step)?.with(Add, first)
    }

    pub(crate) fn linspace(
        runtime: &Arc<Runtime>,
        [start, stop]: [f64; 2],
        count: usize,
        endpoint: bool,
        dtype: DType,
    ) -> Result<Array> {
        let step = (stop - start) / count.saturating_sub(endpoint.into()).max(1) as f64;
        let mut points =
            Array::iota(runtime, smallvec![count])?.with(Multiply, step)?.with(Add, start)?;
        if endpoint && count > 1 {
            points = points.updated(&[Selector::At(-1)], stop.into())?;
        }
        Ok(if dtype.is_integer() { points.apply(Floor)? } else { points }.astype(dtype))
    }

    pub(crate) fn eye(
        runtime: &Arc<Runtime>,
        [rows, columns]: [usize; 2],
        diagonal: i64,
        dtype: DType,
    ) -> Result<Array> {
        let row = Array::iota(runtime, smallvec![rows, 1])?.with(Add, i128::from(diagonal))?;
        let mut eye = row.with(Equal, &Array::iota(runtime, smallvec![columns])?)?.astype(dtype);
        eye.grain.is_outer = false;
        Ok(eye)
    }
}
