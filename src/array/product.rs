//! Matrix products. A thin one is a broadcast and a sum, so it fuses; the rest are kernels of
//! their own.

use std::borrow::Cow;

use smallvec::smallvec;

use super::reduce::FAR;
use super::{Array, Grain};
use crate::error::{Result, fail};
use crate::op::{Elementwise, Operation, Reducer, Shape, shape};

/// Up to this many multiplications a matrix, a library's overhead outweighs its speed.
const TINY: usize = 4096;

/// Up to this extent, a side is thin in any product.
const NARROW: usize = 4;

/// With an inner axis and a count of multiplications up to these, fusing saves more than it costs.
const SHALLOW: [usize; 2] = [16, 1 << 19];

/// Up to this extent, a side is thin enough to be worth it when the other operand is never stored.
const THIN: usize = 64;

impl Array {
    pub(crate) fn matmul(&self, other: &Array) -> Result<Array> {
        let (left, right) = (self.shape(), other.shape());
        if left.is_empty() || right.is_empty() {
            fail!(Shape, "{left:?} and {right:?} do not fit: use `*` for a 0-d array or a number");
        }
        let (a, b) = (self.as_matrices(0), other.as_matrices(1));
        let ((a_batch, [m, k]), (b_batch, [depth, n])) = (matrices(&a), matrices(&b));
        if k != depth {
            fail!(Shape, "{left:?} and {right:?} do not fit: {k} != {depth}");
        }
        let Ok(batch) = shape::broadcast(a_batch, b_batch) else {
            fail!(Shape, "{left:?} and {right:?} do not fit: their leading axes do not broadcast");
        };
        let mut shape = shape::copy(&batch);
        shape.extend(
            (left.len() > 1).then_some(m).into_iter().chain((right.len() > 1).then_some(n)),
        );
        shape::check(&shape)?;

        let dtype = a.dtype().promote(b.dtype());
        let (a, b) = (a.as_dtype(dtype), b.as_dtype(dtype));
        let is_thin = m.min(n) == 1
            || k <= NARROW
            || (k <= SHALLOW[0] && (m * k).saturating_mul(n) <= SHALLOW[1])
            || (m * k).saturating_mul(n) <= TINY
            || (a.grain.is_outer && n <= THIN && m <= k)
            || (b.grain.is_outer && m <= THIN && n <= k);
        if is_thin || !dtype.is_float() {
            return Ok(a.summed_products(&b)?.reshaped(shape));
        }
        a.unfused_product(&b, &batch, shape)
    }

    /// Contracts the last axis with the other's last but one, and broadcasts nothing.
    pub(crate) fn dot(&self, other: &Array) -> Result<Array> {
        if self.ndim() == 0 || other.ndim() == 0 {
            return self.with(Elementwise::Multiply, other);
        }
        if self.ndim() == 1 || other.ndim() <= 2 {
            return self.matmul(other);
        }
        let last = self.ndim() - 1;
        let rows = self.with_unit_axes(&(last..last + other.ndim() - 1).collect::<Shape>());
        rows.matmul(other)?.squeeze(Some(&[-2]))
    }

    /// Gives a vector a second axis, at `new`.
    fn as_matrices(&self, new: usize) -> Cow<'_, Array> {
        if self.ndim() == 1 { Cow::Owned(self.with_unit_axes(&[new])) } else { Cow::Borrowed(self) }
    }

    fn summed_products(&self, b: &Array) -> Result<Array> {
        let (a, n) = (self, matrices(b).1[1]);
        // Lanes share one sum only if they then read neighbours in the operand that costs more:
        // `b` if each row of the result is long, or else the larger.
        let a_decides = n <= NARROW && a.size() >= b.size();
        let stride = match a_decides {
            true if a.fast_axis() == Some(a.ndim() - 1) => n,
            true => FAR,
            false if n > NARROW && b.fast_axis() == Some(b.ndim() - 2) => 1,
            // A block of results then shares its loads of `b`.
            false if n > NARROW && a.grain.is_outer => FAR,
            false => n,
        };
        let (a, b) = (a.with_unit_axes(&[a.ndim()]), b.with_unit_axes(&[b.ndim() - 2]));
        let products = a.with(Elementwise::Term, &b)?;
        products.fold(Reducer::Sum, &[products.ndim() - 2], stride)
    }

    fn unfused_product(&self, b: &Array, batch: &[usize], shape: Shape) -> Result<Array> {
        let ([m, k], n, count) = (matrices(self).1, matrices(b).1[1], shape::size(batch));
        let stacked = |x: &Array, [rows, columns]: [usize; 2]| match x.ndim() {
            2 | 3 if batch.len() <= 1 => x.broadcast_to(&[count, rows, columns]),
            _ => {
                let all = x.broadcast_to(&[batch, &[rows, columns]].concat())?;
                // If this needs a copy, it is one that transposes nothing.
                match x.fast_axis() == Some(x.ndim() - 2) {
                    true => all
                        .matrix_transpose()?
                        .reshaped(smallvec![count, columns, rows])
                        .matrix_transpose(),
                    false => Ok(all.reshaped(smallvec![count, rows, columns])),
                }
            }
        };
        let product = |a: &Array, b: &Array| {
            let operands = [a.into(), b.into()];
            a.record(Operation::Matmul, &operands, [a.dtype(); 2], &shape, Grain::default())
        };
        match (self.ndim(), b.ndim()) {
            (2, 2) => product(self, b),
            // Many matrices times one are one tall matrix times it.
            (_, 2) => product(&self.clone().reshaped(smallvec![count * m, k]), b),
            _ => product(&stacked(self, [m, k])?, &stacked(b, [k, n])?),
        }
    }
}

/// The leading axes, and the last two.
fn matrices(array: &Array) -> (&[usize], [usize; 2]) {
    let (batch, last) = array.shape().split_last_chunk().expect("vectors were made matrices");
    (batch, *last)
}
