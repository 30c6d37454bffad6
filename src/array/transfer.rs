//! Moves elements between the host and devices.

use std::any::Any;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Array, checked};
use crate::error::{Result, fail};
use crate::op::{DType, Element, HostArray, Scalar, Shape, shape};
use crate::runtime::Runtime;

impl Array {
    /// Computes the elements and copies them to the host, in row-major order. `T` must be the
    /// array's own element type.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("auto")?.eval("arange(4).reshape(2, 2).T")?;
    /// assert_eq!(a.to_vec::<i64>()?, [0, 2, 1, 3]);
    /// assert!(a.to_vec::<f32>().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.check_element::<T>()?;
        let mut bits = self.read_new::<T::Bits>()?;
        // A number is its own bits, and needs no pass to check them.
        if let Some(numbers) = <dyn Any>::downcast_mut(&mut bits) {
            return Ok(std::mem::take(numbers));
        }
        let checked: Result<_, _> = bits.into_iter().map(bytemuck::checked::try_cast).collect();
        checked.or_else(|_| fail!(DType, "a bool must be the byte 0 or 1"))
    }

    /// As [`to_vec`](Array::to_vec), into a slice of numbers of exactly the array's size.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("auto")?.eval("linspace(0, 1, 3)")?;
    /// let mut points = [0.0; 3];
    /// a.copy_to(&mut points)?;
    /// assert_eq!(points, [0.0, 0.5, 1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn copy_to<T: Element + Pod>(&self, elements: &mut [T]) -> Result<()> {
        self.check_element::<T>()?;
        if elements.len() != self.size() {
            fail!(
                Shape,
                "the array has {} elements, but the slice {}",
                self.size(),
                elements.len()
            );
        }
        self.check_fault()?;
        self.handle.read(|memory, start| memory.read_into(start, elements))
    }

    /// The element of an array that has just one.
    ///
    /// ```
    /// let total: arrhai::Array = arrhai::Session::new("auto")?.eval("sum(arange(5))")?;
    /// assert_eq!(total.to_scalar::<i64>()?, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_scalar<T: Element>(&self) -> Result<T> {
        self.check_single()?;
        Ok(self.to_vec()?[0])
    }

    fn check_element<T: Element>(&self) -> Result<()> {
        if T::DTYPE != self.dtype() {
            fail!(DType, "cannot read an array of {} as {}", self.dtype(), T::DTYPE);
        }
        Ok(())
    }

    fn check_single(&self) -> Result<()> {
        if self.size() != 1 {
            fail!(Shape, "needs an array of one element, not of shape {:?}", self.shape());
        }
        Ok(())
    }

    fn read_new<T: Pod>(&self) -> Result<Vec<T>> {
        let elements = self.handle.read(|memory, start| memory.read(start, self.nbytes()))?;
        self.check_fault()?;
        Ok(elements)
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
        Ok(HostArray { dtype: self.dtype(), shape: self.shape().into(), bytes: self.read_new()? })
    }

    /// Hands the elements' bytes to `take` in row-major order, a few megabytes at a time.
    #[cfg(feature = "files")]
    pub(crate) fn download_pieces(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        const PIECE: usize = 8 << 20;

        self.check_fault()?;
        self.handle.read(|memory, start| {
            if let Some(bytes) = memory.lend(start, self.nbytes()) {
                return bytes.chunks(PIECE).try_for_each(take);
            }
            let mut room = vec![0_u8; self.nbytes().min(PIECE)];
            (0..self.nbytes()).step_by(PIECE).try_for_each(|offset| {
                let piece = &mut room[..PIECE.min(self.nbytes() - offset)];
                memory.read_into(start + offset, piece)?;
                take(piece)
            })
        })
    }

    pub(crate) fn item(&self) -> Result<Scalar> {
        self.check_single()?;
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
            runtime.catch_up()?;
            runtime.pool.device()?.backend.wait()?;
        }
        arrays.iter().try_for_each(|array| array.check_fault())
    }
}
