//! Means, variances and norms, composed of reductions so that they fuse.

use super::Array;
use crate::error::{Result, fail};
use crate::op::Elementwise::{Abs, Divide, NotEqual, Power, Sqrt, Square, Subtract};
use crate::op::{DType, Reducer};

/// NumPy's `ord`.
#[derive(Clone, Copy, PartialEq)]
pub enum NormOrder {
    /// The root of the sum of squares, over any axes.
    Euclidean,
    Frobenius,
    Power(f64),
}

impl Array {
    fn as_float(&self, dtype: Option<DType>) -> Array {
        let own = Some(self.dtype()).filter(|dtype| dtype.is_float());
        self.astype(dtype.or(own).unwrap_or(DType::F64))
    }

    /// The sum over the count, less `ddof`.
    fn average(&self, axes: Option<&[i64]>, ddof: f64, keepdims: bool) -> Result<Array> {
        let count = (self.count(axes)? as f64 - ddof).max(0.0);
        Ok(self.reduce(Reducer::Sum, axes, keepdims)?.with(Divide, count)?.astype(self.dtype()))
    }

    pub(crate) fn mean(
        &self,
        axes: Option<&[i64]>,
        dtype: Option<DType>,
        keepdims: bool,
    ) -> Result<Array> {
        self.as_float(dtype).average(axes, 0.0, keepdims)
    }

    /// In two passes, so that a large mean costs no accuracy.
    pub(crate) fn variance(
        &self,
        axes: Option<&[i64]>,
        dtype: Option<DType>,
        ddof: f64,
        keepdims: bool,
    ) -> Result<Array> {
        let values = self.as_float(dtype);
        let deviations = values.with(Subtract, &values.average(axes, 0.0, true)?)?;
        deviations.apply(Square)?.average(axes, ddof, keepdims)
    }

    pub(crate) fn norm(
        &self,
        order: NormOrder,
        axes: Option<&[i64]>,
        keepdims: bool,
    ) -> Result<Array> {
        let (values, resolved) = (self.as_float(None), self.axes(axes)?);
        match (order, &resolved[..]) {
            (NormOrder::Euclidean, over) if axes.is_none() || matches!(over.len(), 1 | 2) => {
                values.vector_norm(2.0, axes, keepdims)
            }
            (NormOrder::Frobenius, [_, _]) => values.vector_norm(2.0, axes, keepdims),
            (NormOrder::Frobenius, [_]) => fail!(Argument, "the order \"fro\" needs a matrix"),
            (NormOrder::Power(power), [_]) => values.vector_norm(power, axes, keepdims),
            (NormOrder::Power(power), &[rows, columns]) => {
                let (rows, columns) = (rows as i64, columns as i64);
                let summed = match power.abs() {
                    1.0 => rows,
                    f64::INFINITY => columns,
                    _ => fail!(
                        Argument,
                        "the orders of a matrix norm are \"fro\", 1, -1, inf and -inf"
                    ),
                };
                let sums = values.vector_norm(1.0, Some(&[summed]), true)?;
                sums.vector_norm(f64::INFINITY.copysign(power), Some(&[rows, columns]), keepdims)
            }
            _ => fail!(Shape, "a norm is taken over 1 or 2 axes, not {}", resolved.len()),
        }
    }

    fn vector_norm(&self, power: f64, axes: Option<&[i64]>, keepdims: bool) -> Result<Array> {
        let sum = |terms: Array| terms.reduce(Reducer::Sum, axes, keepdims);
        match power {
            2.0 => sum(self.apply(Square)?)?.apply(Sqrt),
            0.0 => sum(self.with(NotEqual, 0)?.astype(self.dtype())),
            f64::INFINITY if self.size() > 0 => {
                self.apply(Abs)?.extreme(Reducer::Max, axes, keepdims)
            }
            f64::INFINITY => sum(self.clone()),
            f64::NEG_INFINITY => self.apply(Abs)?.extreme(Reducer::Min, axes, keepdims),
            _ => sum(self.apply(Abs)?.with(Power, power)?)?.with(Power, 1.0 / power),
        }
    }
}
