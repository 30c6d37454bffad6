//! Joins arrays: a few thin ones as layers, and others as updates of a blank one.

use super::{Array, Grain, Selector};
use crate::error::{Result, fail};
use crate::op::{DType, Operation, Scalar, Shape, shape};

/// Up to this many pieces fuse with what reads them. More are written one by one, because a fused
/// kernel looks at every piece for every element.
const FUSED_PIECES: usize = 4;

/// Pieces up to this thick are layers, which a kernel takes one by one.
const THIN: usize = 4;

/// The most that layers may add up to, in an array of up to `SMALL` elements and in a larger one.
/// Each count of them is another kernel.
const MOST_LAYERS: [usize; 2] = [16, 64];
const SMALL: usize = 1 << 16;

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
        shape::check(&shape)?;
        let size = shape::size(&shape);
        let are_layers = pieces.iter().all(|piece| (1..=THIN).contains(&piece.shape()[axis]));
        if are_layers && size > 0 && shape[axis] <= MOST_LAYERS[usize::from(size > SMALL)] {
            return Array::joined(pieces, axis, dtype);
        }
        let mut joined = Array::full(first.runtime(), shape, Scalar::Int(0), dtype)?;
        let (mut place, mut start) = (vec![Selector::ALL; axis + 1], 0);
        for piece in pieces {
            let stop = start + piece.shape()[axis];
            place[axis] = Selector::range(start..stop);
            if pieces.len() <= FUSED_PIECES {
                joined = joined.updated(&place, piece.into())?;
            } else {
                joined.assign(&place, piece.into())?;
            }
            start = stop;
        }
        Ok(joined)
    }

    /// Joins them as a balanced tree, so that no layer lies deep.
    fn joined(layers: &[Array], axis: usize, dtype: DType) -> Result<Array> {
        if let [only] = layers {
            return Ok(only.astype(dtype));
        }
        let (first, second) = layers.split_at(layers.len() / 2);
        let (a, b) = (Array::joined(first, axis, dtype)?, Array::joined(second, axis, dtype)?);
        let mut shape = shape::copy(a.shape());
        shape[axis] += b.shape()[axis];
        let operands = [(&a).into(), (&b).into()];
        a.record(Operation::Join { axis }, &operands, [dtype; 2], &shape, Grain::default())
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
