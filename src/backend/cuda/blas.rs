//! Matrix products through cuBLAS, in its default mode: full precision, never TF32.

use cudarc::cublas::result::{self, CublasError};
use cudarc::cublas::sys;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::driver::sys::CUstream;
use parking_lot::Mutex;

use super::Stream;
use crate::backend::Memory;
use crate::error::{Error, Result};
use crate::kernel::Matmul;
use crate::op::DType;

pub struct Blas {
    handle: Mutex<sys::cublasHandle_t>,
    stream: Stream,
}

// SAFETY: a handle can be used from any thread, and the lock keeps it to one at a time.
unsafe impl Send for Blas {}
// SAFETY: as above.
unsafe impl Sync for Blas {}

impl From<CublasError> for Error {
    fn from(error: CublasError) -> Error {
        Error::Device(format!("cuBLAS failed with {:?}", error.0))
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let handle = *self.handle.get_mut();
        // SAFETY: the handle is ours, and destroyed once.
        let _ = self.stream.run(|_| unsafe { result::destroy_handle(handle) }.map_err(Error::from));
    }
}

impl Blas {
    pub fn load(stream: Stream) -> Option<Blas> {
        if !super::load_library("cublas") {
            return None;
        }
        let handle = stream.run(|_| result::create_handle().map_err(Error::from)).ok()?;
        let blas = Blas { handle: Mutex::new(handle), stream };
        // SAFETY: the handle and the stream are of one context.
        let bind =
            |raw: CUstream| Ok::<_, Error>(unsafe { result::set_stream(handle, raw.cast()) }?);
        stream.run(bind).ok()?;
        Some(blas)
    }

    /// Gives false for sizes past cuBLAS's 32 bits.
    pub fn multiply(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<bool> {
        let &Matmul { dtype, batch, m, k, n, operands: [a, b], .. } = product;
        let sizes = [batch, m, k, n, a.leading_stride, b.leading_stride].map(i32::try_from);
        let [Ok(batch), Ok(m), Ok(k), Ok(n), Ok(a_leading), Ok(b_leading)] = sizes else {
            return Ok(false);
        };
        let address = |at: usize, offset| buffers[at].handle() + (offset * dtype.size()) as u64;
        // cuBLAS is column-major, so it is asked for the transposed product of the transposes.
        let [a_op, b_op] = [a, b].map(|o| if o.column_major { CUBLAS_OP_T } else { CUBLAS_OP_N });
        let handle = self.handle.lock();
        macro_rules! gemm {
            ($function:ident) => {
                // SAFETY: the planner made these layouts for these buffers.
                unsafe {
                    result::$function(
                        *handle,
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
        self.stream.run(|_| {
            match dtype {
                DType::F32 => gemm!(sgemm_strided_batched)?,
                _ => gemm!(dgemm_strided_batched)?,
            }
            Ok(true)
        })
    }
}
