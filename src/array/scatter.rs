//! Folds values into the cells that an array of positions names.

use smallvec::smallvec;

use super::{Array, Grain, Operand};
use crate::error::{Result, fail};
use crate::op::{DType, Operation, Reducer};

impl Array {
    /// For each of `cells` positions, the sum, the least or the greatest of the values that go with
    /// it in this array; or, with no values, of as many ones. Other positions are skipped.
    ///
    /// Positions and values are 1-d, are cast to `i32` as the result is, and are stored.
    pub(crate) fn scatter(
        &self,
        reducer: Reducer,
        values: Option<&Array>,
        cells: usize,
    ) -> Result<Array> {
        if !matches!(reducer, Reducer::Sum | Reducer::Min | Reducer::Max) {
            fail!(Argument, "a scatter takes sums, minima or maxima, not {reducer:?}");
        }
        if self.ndim() != 1 || values.is_some_and(|values| values.shape() != self.shape()) {
            fail!(Shape, "a scatter needs 1-d positions, and as many values");
        }
        if i32::try_from(self.size().max(cells)).is_err() {
            fail!(Shape, "a scatter has fewer than 2^31 positions and cells");
        }
        if self.size() == 0 {
            let identity = reducer.identity(DType::I32);
            return Array::full(self.runtime(), smallvec![cells], identity, DType::I32);
        }
        let operands: Vec<Operand> = [self].into_iter().chain(values).map(Operand::from).collect();
        let operation = Operation::Scatter(reducer);
        self.record(operation, &operands, [DType::I32; 2], &[cells], Grain::default())
    }
}
