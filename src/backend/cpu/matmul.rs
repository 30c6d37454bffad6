//! Matrix products through faer.

use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::backend::Memory;
use crate::backend::threads::parallel;
use crate::error::Result;
use crate::kernel::{Matmul, Matrices};
use crate::op::DType;

/// The fewest multiplications that are worth several threads.
const PARALLEL: usize = 1 << 22;

pub fn multiply(product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
    let addresses = [0, 1, 2].map(|at| buffers[at].handle());
    match product.dtype {
        DType::F32 => batch(product, addresses, 1.0_f32),
        _ => batch(product, addresses, 1.0_f64),
    }
}

fn batch<T: ComplexField + Copy>(product: &Matmul, [c, a, b]: [u64; 3], one: T) -> Result<()> {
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
        faer::linalg::matmul::matmul(result, Accum::Replace, a, b, one, threads);
    };
    if each >= PARALLEL {
        parallel(|| (0..batch).for_each(multiply))
    } else if each * batch >= PARALLEL {
        parallel(|| (0..batch).into_par_iter().for_each(multiply))
    } else {
        (0..batch).for_each(multiply);
        Ok(())
    }
}
