//! Matrix products through faer.

use std::sync::atomic::AtomicBool;

use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::backend::Memory;
use crate::backend::threads::parallel;
use crate::error::{Result, check_stop};
use crate::kernel::{Matmul, Matrices};
use crate::op::DType;

/// The fewest multiplications that are worth several threads.
const PARALLEL: usize = 1 << 22;

/// The most multiplications for each thread between looks at `stop`: about a quarter of a second.
const LONGEST: usize = 1 << 32;

pub fn multiply(product: &Matmul, buffers: &[&dyn Memory], stop: &AtomicBool) -> Result<()> {
    let addresses = [0, 1, 2].map(|at| buffers[at].handle());
    match product.dtype {
        DType::F32 => batch(product, addresses, 1.0_f32, stop),
        _ => batch(product, addresses, 1.0_f64, stop),
    }
}

fn batch<T: ComplexField + Copy>(
    product: &Matmul,
    [c, a, b]: [u64; 3],
    one: T,
    stop: &AtomicBool,
) -> Result<()> {
    let &Matmul { batch, m, k, n, operands, .. } = product;
    let each = (m * n).saturating_mul(k);
    let multiply = |which: usize| {
        let operand = |address: u64, layout: Matrices, rows, columns| {
            let first =
                (address as *const T).wrapping_add(layout.offset + which * layout.batch_stride);
            let [down, across] = layout.strides().map(|stride| stride as isize);
            // SAFETY: the planner made this layout for this buffer, which nothing writes now.
            unsafe { MatRef::from_raw_parts(first, rows, columns, down, across) }
        };
        let first = (c as *mut T).wrapping_add(which * m * n);
        // SAFETY: each product of the batch writes its own part of the result's buffer.
        let result = unsafe { MatMut::from_raw_parts_mut(first, m, n, n as isize, 1) };
        let (a, b) = (operand(a, operands[0], m, k), operand(b, operands[1], k, n));
        let threads = if each >= PARALLEL { Par::rayon(0) } else { Par::Seq };
        Pieces { one, threads, longest: LONGEST * threads.degree(), stop }.multiply(
            result,
            Accum::Replace,
            a,
            b,
        )
    };
    if each >= PARALLEL {
        parallel(|| (0..batch).try_for_each(multiply))?
    } else if each * batch >= PARALLEL {
        parallel(|| (0..batch).into_par_iter().try_for_each(multiply))?
    } else {
        (0..batch).try_for_each(multiply)
    }
}

struct Pieces<'a, T> {
    one: T,
    threads: Par,
    longest: usize,
    stop: &'a AtomicBool,
}

impl<T: ComplexField + Copy> Pieces<'_, T> {
    /// Halves the longest axis until a piece is short enough.
    fn multiply(&self, c: MatMut<T>, accumulate: Accum, a: MatRef<T>, b: MatRef<T>) -> Result<()> {
        let (m, k, n) = (a.nrows(), a.ncols(), b.ncols());
        check_stop(self.stop)?;
        if (m * n).saturating_mul(k) <= self.longest {
            faer::linalg::matmul::matmul(c, accumulate, a, b, self.one, self.threads);
            Ok(())
        } else if m >= n.max(k) {
            let (c, a) = (c.split_at_row_mut(m / 2), a.split_at_row(m / 2));
            self.multiply(c.0, accumulate, a.0, b)?;
            self.multiply(c.1, accumulate, a.1, b)
        } else if n >= k {
            let (c, b) = (c.split_at_col_mut(n / 2), b.split_at_col(n / 2));
            self.multiply(c.0, accumulate, a, b.0)?;
            self.multiply(c.1, accumulate, a, b.1)
        } else {
            let (mut c, a, b) = (c, a.split_at_col(k / 2), b.split_at_row(k / 2));
            self.multiply(c.as_mut(), accumulate, a.0, b.0)?;
            self.multiply(c, Accum::Add, a.1, b.1)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use faer::Mat;

    use super::*;

    #[test]
    fn pieces_add_up_to_the_whole_product() {
        let a = Mat::from_fn(9, 13, |row, column| (row * 3 + column) as f64);
        let b = Mat::from_fn(13, 11, |row, column| row as f64 - (column * column) as f64);
        let mut c = Mat::full(9, 11, f64::NAN);
        let pieces = Pieces { one: 1.0, threads: Par::Seq, longest: 20, stop: &false.into() };
        pieces.multiply(c.as_mut(), Accum::Replace, a.as_ref(), b.as_ref()).unwrap();
        assert_eq!(c, &a * &b);

        pieces.stop.store(true, Relaxed);
        assert!(pieces.multiply(c.as_mut(), Accum::Replace, a.as_ref(), b.as_ref()).is_err());
    }
}
