//! Moves elements between the host and devices.

use std::sync::Arc;

use super::{Array, checked};
use crate::error::{Result, fail};
use crate::op::{DType, Element, HostArray, Scalar, Shape, shape};
use crate::runtime::Runtime;

impl Array {
    /// Computes the elements and copies them to the host, in row-major order. `T` must be the
    /// array's own element type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            fail!(DType, "cannot read an array of {} as {}", self.dtype(), T::DTYPE);
        }
        let bytes = self.download()?.bytes;
        Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::checked::pod_read_unaligned).collect())
    }

    pub(crate) fn from_slice<T: Element>(
        runtime: &Arc<Runtime>,
        elements: &[T],
        shape: &[usize],
    ) -> Result<Array> {
        shape::check(shape)?;
        if shape::size(shape) != elements.len() {
            fail!(Shape, "{} elements do not fill the shape {shape:?}", elements.len());
        }
        runtime.upload(T::DTYPE, shape.into(), bytemuck::cast_slice(elements)).map(Array::new)
    }

    pub(crate) fn from_numbers(
        runtime: &Arc<Runtime>,
        dtype: DType,
        shape: Shape,
        numbers: &[Scalar],
    ) -> Result<Array> {
        if let [number] = numbers {
            return Array::full(runtime, shape, *number, dtype);
        }
        numbers.iter().try_for_each(|&number| checked(number, dtype).map(drop))?;
        Array::upload(runtime, &HostArray::from_scalars(dtype, shape, numbers))
    }

    pub(crate) fn upload(runtime: &Arc<Runtime>, host: &HostArray) -> Result<Array> {
        runtime.upload(host.dtype, host.shape.clone(), &host.bytes).map(Array::new)
    }

    pub(crate) fn download(&self) -> Result<HostArray> {
        let host = self.handle.download()?;
        self.check_fault()?;
        Ok(host)
    }

    pub(crate) fn item(&self) -> Result<Scalar> {
        if self.size() != 1 {
            fail!(Shape, "needs an array of one element, not of shape {:?}", self.shape());
        }
        Ok(self.download()?.scalar(0))
    }

    pub(crate) fn to(&self, runtime: &Arc<Runtime>) -> Result<Array> {
        if Arc::ptr_eq(self.runtime(), runtime) {
            return Ok(self.clone());
        }
        Array::upload(runtime, &self.download()?)
    }

    /// Stores the arrays, and waits until that is done.
    pub(crate) fn compute(mut arrays: Vec<&Array>) -> Result<()> {
        arrays.sort_by_key(|array| Arc::as_ptr(array.runtime()));
        for group in arrays.chunk_by(|a, b| Arc::ptr_eq(a.runtime(), b.runtime())) {
            let runtime = group[0].runtime();
            runtime.compute(&group.iter().map(|array| &array.handle).collect::<Vec<_>>())?;
            runtime.device.backend.wait()?;
        }
        arrays.iter().try_for_each(|array| array.check_fault())
    }
}
