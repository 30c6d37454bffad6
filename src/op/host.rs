//! An array's elements in the host's memory.

use super::{DType, Scalar, Shape};

/// Elements in row-major order and little-endian bytes. A `bool` is the byte 0 or 1.
#[derive(Clone, Debug, PartialEq)]
pub struct HostArray {
    pub dtype: DType,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl HostArray {
    /// Casts each number to `dtype`.
    pub fn from_scalars(dtype: DType, shape: Shape, numbers: &[Scalar]) -> HostArray {
        let element = |n: &Scalar| n.to_bits(dtype).to_le_bytes().into_iter().take(dtype.size());
        HostArray { dtype, shape, bytes: numbers.iter().flat_map(element).collect() }
    }

    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> + Clone {
        self.bytes.chunks_exact(self.dtype.size()).map(|element| {
            let mut bits = [0; 8];
            bits[..element.len()].copy_from_slice(element);
            Scalar::from_bits(self.dtype, u64::from_le_bytes(bits))
        })
    }
}
