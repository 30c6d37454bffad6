//! Matrix products through cuBLAS, in its default mode: full precision, never TF32.

use std::sync::Arc;

use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::{CudaBlas, result, sys};
use cudarc::driver::CudaStream;
use parking_lot::Mutex;

use crate::backend::Memory;
use crate::error::{Error, Result};
use crate::kernel::Matmul;
use crate::op::DType;

pub struct Blas(Mutex<CudaBlas>);

impl Blas {
    pub fn load(stream: &Arc<CudaStream>) -> Option<Blas> {
        // SAFETY: this loads NVIDIA's library, whose initialisers need nothing of us.
        let present = unsafe { sys::is_culib_present() };
        present.then(|| CudaBlas::new(stream.clone()).ok()).flatten().map(Mutex::new).map(Blas)
    }

    /// Gives false for sizes past cuBLAS's 32 bits.
    pub fn multiply(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<bool> {
        let &Matmul { dtype, batch, m, k, n, operands: [a, b] } = product;
        let sizes = [batch, m, k, n, a.leading_stride, b.leading_stride].map(i32::try_from);
        let [Ok(batch), Ok(m), Ok(k), Ok(n), Ok(a_leading), Ok(b_leading)] = sizes else {
            return Ok(false);
        };
        let address = |at: usize, offset| buffers[at].handle() + (offset * dtype.size()) as u64;
        // cuBLAS is column-major, so it is asked for the transposed product of the transposes.
        let [a_op, b_op] = [a, b].map(|o| if o.column_major { CUBLAS_OP_T } else { CUBLAS_OP_N });
        let blas = self.0.lock();
        macro_rules! gemm {
            ($function:ident) => {
                // SAFETY: the planner made these layouts for these buffers.
                unsafe {
                    result::$function(
                        *blas.handle(),
                        b_op,
                        a_op,
                        n,
                        m,
                        k,
                        &1.0,
                        address(2, b.offset) as _,
                        b_leading,
                        b.batch_stride as _,
                        address(1, a.offset) as _,
                        a_leading,
                        a.batch_stride as _,
                        &0.0,
                        address(0, 0) as _,
                        n,
                        i64::from(m) * i64::from(n),
                        batch,
                    )
                }
            };
        }
        let outcome = match dtype {
            DType::F32 => gemm!(sgemm_strided_batched),
            _ => gemm!(dgemm_strided_batched),
        };
        outcome.map(|()| true).map_err(|e| Error::Device(format!("cuBLAS failed with {:?}", e.0)))
    }
}
