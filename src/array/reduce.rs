//! Reductions. `axes` of `None` means all of them.

use super::Array;
use crate::error::{Result, fail};
use crate::op::{DType, Kind, Operation, Reducer, Reduction, Shape, shape};

/// A stride at which lanes gain nothing by sharing one result.
pub const FAR: usize = usize::MAX;

/// With this many results, a reduction of an outer product is a serial loop, which can nest in
/// whatever reads it.
const MANY_RESULTS: usize = 1 << 20;

/// So it is with this many, if each folds at most the second number of elements.
const MANY_SHORT_RESULTS: [usize; 2] = [1 << 16, 256];

impl Array {
    /// Sums or multiplies. Unless a dtype is given, integers and bools widen to 64 bits.
    pub(crate) fn accumulate(
        &self,
        reducer: Reducer,
        axes: Option<&[i64]>,
        dtype: Option<DType>,
        keepdims: bool,
    ) -> Result<Array> {
        let dtype = dtype.unwrap_or(match self.dtype().kind() {
            Kind::Float => self.dtype(),
            Kind::Unsigned => DType::U64,
            Kind::Bool | Kind::Signed => DType::I64,
        });
        self.as_dtype(dtype).reduce(reducer, axes, keepdims)
    }

    /// The minimum, the maximum, or the position of either.
    pub(crate) fn extreme(
        &self,
        reducer: Reducer,
        axes: Option<&[i64]>,
        keepdims: bool,
    ) -> Result<Array> {
        if self.count(axes)? == 0 {
            fail!(Shape, "an empty axis of {:?} has no least or greatest element", self.shape());
        }
        self.reduce(reducer, axes, keepdims)
    }

    pub(crate) fn any(&self, axes: Option<&[i64]>, keepdims: bool) -> Result<Array> {
        self.as_dtype(DType::Bool).reduce(Reducer::Max, axes, keepdims)
    }

    pub(crate) fn all(&self, axes: Option<&[i64]>, keepdims: bool) -> Result<Array> {
        self.as_dtype(DType::Bool).reduce(Reducer::Min, axes, keepdims)
    }

    /// The number of elements behind each result.
    pub(super) fn count(&self, axes: Option<&[i64]>) -> Result<usize> {
        Ok(self.axes(axes)?.iter().map(|&axis| self.shape()[axis]).product())
    }

    pub(super) fn reduce(
        &self,
        reducer: Reducer,
        axes: Option<&[i64]>,
        keepdims: bool,
    ) -> Result<Array> {
        let axes = self.axes(axes)?;
        let result = self.fold(reducer, &axes, self.stride(&axes))?;
        Ok(if keepdims { result.with_unit_axes(&axes) } else { result })
    }

    pub(super) fn fold(&self, reducer: Reducer, axes: &[usize], stride: usize) -> Result<Array> {
        let kept = (0..self.ndim()).filter(|axis| !axes.contains(axis));
        let shape: Shape = kept.map(|axis| self.shape()[axis]).collect();
        let dtype = if reducer.sought().is_some() { DType::I64 } else { self.dtype() };
        if self.size() == 0 {
            return Array::full(self.runtime(), shape, reducer.identity(dtype), dtype);
        }
        let results = shape::size(&shape);
        let is_short = self.size() / results <= MANY_SHORT_RESULTS[1];
        let many = if is_short { MANY_SHORT_RESULTS[0] } else { MANY_RESULTS };
        let is_pairwise = self.grain.is_outer && results >= many;
        let stride = if is_pairwise { FAR } else { stride };
        let axes = axes.iter().map(|axis| 1 << axis).sum();
        let reduction = Reduction { reducer, axes, stride, is_outer: self.grain.is_outer };
        let mut result = self.derive(Operation::Reduce(reduction), dtype, &shape);
        result.grain.is_outer = is_pairwise;
        Ok(result)
    }

    /// How far apart in memory the elements along `axes` are expected to lie.
    fn stride(&self, axes: &[usize]) -> usize {
        let is_folded = |axis: &usize| axes.contains(axis) && self.shape()[*axis] > 1;
        match (self.fast_axis(), (0..self.ndim()).rfind(is_folded)) {
            (Some(fast), Some(folded)) if !is_folded(&fast) => {
                if fast > folded {
                    shape::size(&self.shape()[folded + 1..])
                } else {
                    FAR
                }
            }
            _ => 1,
        }
    }
}
