//! Joins arrays, as updates of a blank one.

use super::{Array, Selector};
use crate::error::{Result, fail};
use crate::op::{DType, Scalar, Shape, shape};

/// Up to this many pieces fuse with what reads them. More are written one by one, because a fused
/// kernel looks at every piece for every element.
const FUSED_PIECES: usize = 4;

impl Array {
    pub(crate) fn concatenate(pieces: &[Array], axis: i64) -> Result<Array> {
        let first = first_of(pieces)?;
        let axis = shape::axis(axis, first.ndim())?;
        let mut shape = Shape::from_slice(first.shape());
        shape[axis] = 0;
        for piece in pieces {
            let agrees = |at: usize| at == axis || piece.shape()[at] == shape[at];
            if piece.ndim() != shape.len() || !(0..shape.len()).all(agrees) {
                let (a, b) = (first.shape(), piece.shape());
                fail!(Shape, "{a:?} and {b:?} must agree on every axis but axis {axis}");
            }
            shape[axis] = shape[axis].saturating_add(piece.shape()[axis]);
        }

        let dtype = pieces.iter().map(Array::dtype).fold(DType::Bool, DType::promote);
        let mut joined = Array::full(first.runtime(), shape, Scalar::Int(0), dtype)?;
        let (mut place, mut start) = (vec![Selector::ALL; axis + 1], 0);
        for piece in pieces {
            let stop = start + piece.shape()[axis] as i64;
            place[axis] = Selector::Slice { start: Some(start), stop: Some(stop), step: None };
            if pieces.len() <= FUSED_PIECES {
                joined = joined.updated(&place, piece.into())?;
            } else {
                joined.assign(&place, piece.into())?;
            }
            start = stop;
        }
        Ok(joined)
    }

    pub(crate) fn stack(pieces: &[Array], axis: i64) -> Result<Array> {
        let shape = first_of(pieces)?.shape();
        if let Some(other) = pieces.iter().find(|piece| piece.shape() != shape) {
            fail!(Shape, "the arrays must have one shape, not {shape:?} and {:?}", other.shape());
        }
        let pieces: Result<Vec<_>> =
            pieces.iter().map(|piece| piece.expand_dims(&[axis])).collect();
        Array::concatenate(&pieces?, axis)
    }
}

fn first_of(pieces: &[Array]) -> Result<&Array> {
    match pieces.first() {
        Some(first) => Ok(first),
        None => fail!(Argument, "needs at least one array"),
    }
}
