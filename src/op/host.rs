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

    /// The element at a row-major position.
    pub fn scalar(&self, position: usize) -> Scalar {
        let (size, mut bits) = (self.dtype.size(), [0; 8]);
        bits[..size].copy_from_slice(&self.bytes[position * size..][..size]);
        Scalar::from_bits(self.dtype, u64::from_le_bytes(bits))
    }

    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> + Clone {
        (0..self.bytes.len() / self.dtype.size()).map(|position| self.scalar(position))
    }
}
