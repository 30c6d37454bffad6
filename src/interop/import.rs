//! The host's buffers as arrays, without a copy.

use super::{Api, Word, driver};
use crate::array::Array;
use crate::backend::Ownership;
use crate::error::{Result, fail};
use crate::op::{DType, shape};
use crate::runtime::Workspace;

/// The loan of a host's buffer, which arrhai reads but never writes or releases.
///
/// The loan ends when this is dropped. Values that still need the elements then get a copy of them,
/// and the drop waits for the device, so the host can free the buffer at once.
///
/// ```
#[doc = needs_opencl!()]
/// # use arrhai::interop::{OpenCl, opencl3::memory};
/// # let mut session = arrhai::Session::new("opencl")?;
/// # let workspace = session.workspace().clone();
/// # let (context, mut numbers) = (workspace.context::<OpenCl>()?, [1_i32, 2, 3]);
/// # let (flags, from) = (memory::CL_MEM_COPY_HOST_PTR, numbers.as_mut_ptr().cast());
/// # let buffer = unsafe { memory::create_buffer(context, flags, 12, from) }.unwrap();
/// let borrowed = unsafe { workspace.borrow::<OpenCl>(buffer, arrhai::DType::I32, &[3]) }?;
/// session.set("x", borrowed.array())?;
/// let doubled: arrhai::Array = session.eval("x * 2")?;
/// drop(borrowed);
/// unsafe { memory::release_mem_object(buffer) }.unwrap();
/// assert_eq!(doubled.to_vec::<i32>()?, [2, 4, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Borrowed(Option<Array>);

impl Borrowed {
    /// The buffer as an array.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::{OpenCl, opencl3::memory};
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// # let workspace = session.workspace().clone();
    /// # let (context, mut numbers) = (workspace.context::<OpenCl>()?, [1_i32, 2, 3]);
    /// # let (flags, from) = (memory::CL_MEM_COPY_HOST_PTR, numbers.as_mut_ptr().cast());
    /// # let buffer = unsafe { memory::create_buffer(context, flags, 12, from) }.unwrap();
    /// let borrowed = unsafe { workspace.borrow::<OpenCl>(buffer, arrhai::DType::I32, &[3]) }?;
    /// assert_eq!(borrowed.array().to_vec::<i32>()?, [1, 2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn array(&self) -> Array {
        self.0.clone().expect("a loan has its array until it ends")
    }

    /// Ends the loan, as a drop does, but says if there was no room for a copy. The loan ends all
    /// the same, and the values that needed the copy give errors when they are used.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::{OpenCl, opencl3::memory};
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// # let workspace = session.workspace().clone();
    /// # let (context, mut numbers) = (workspace.context::<OpenCl>()?, [1_i32, 2, 3]);
    /// # let (flags, from) = (memory::CL_MEM_COPY_HOST_PTR, numbers.as_mut_ptr().cast());
    /// # let buffer = unsafe { memory::create_buffer(context, flags, 12, from) }.unwrap();
    /// let borrowed = unsafe { workspace.borrow::<OpenCl>(buffer, arrhai::DType::I32, &[3]) }?;
    /// borrowed.end()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn end(mut self) -> Result<()> {
        self.finish()
    }

    fn finish(&mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), |array| array.into_handle().end_borrow())
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

impl Workspace {
    /// Takes over a buffer in the current device's context, which holds elements in row-major order.
    /// It counts towards the memory limit, and is released exactly once, when the last value that
    /// needs it goes: by `cuMemFree`, or by one `clReleaseMemObject`. After an error it is still the
    /// host's.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// use arrhai::interop::{OpenCl, opencl3::memory};
    /// let mut session = arrhai::Session::new("opencl")?;
    /// let workspace = session.workspace().clone();
    /// let (context, mut numbers) = (workspace.context::<OpenCl>()?, [1_i32, 2, 3]);
    /// let (flags, from) = (memory::CL_MEM_COPY_HOST_PTR, numbers.as_mut_ptr().cast());
    /// let buffer = unsafe { memory::create_buffer(context, flags, 12, from) }.unwrap();
    ///
    /// let array = unsafe { workspace.import::<OpenCl>(buffer, arrhai::DType::I32, &[3]) }?;
    /// session.set("x", array)?;
    /// assert_eq!(session.eval::<i64>("sum(x).item()")?, 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Safety
    /// The buffer must be live, or null for a shape with no elements. The host must not use it again.
    /// A `bool` must be the byte 0 or 1.
    pub unsafe fn import<A: Api>(
        &self,
        buffer: A::Buffer,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Array> {
        // SAFETY: the caller promises the same.
        unsafe { self.take_in::<A>(buffer.word(), dtype, shape, Ownership::Owned) }
    }

    /// As [`import`](Workspace::import), but the buffer stays the host's. [`Borrowed`] has an example.
    ///
    /// # Safety
    /// The buffer must stay live and unchanged until the [`Borrowed`] is dropped, or be null for a
    /// shape with no elements. A `bool` must be the byte 0 or 1.
    pub unsafe fn borrow<A: Api>(
        &self,
        buffer: A::Buffer,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Borrowed> {
        // SAFETY: the caller promises the same, and no value reads the buffer after the loan.
        let array = unsafe { self.take_in::<A>(buffer.word(), dtype, shape, Ownership::Borrowed) }?;
        Ok(Borrowed(Some(array)))
    }

    unsafe fn take_in<A: Api>(
        &self,
        buffer: u64,
        dtype: DType,
        shape: &[usize],
        ownership: Ownership,
    ) -> Result<Array> {
        self.check_open()?;
        shape::check(shape)?;
        let runtime = self.current();
        let device = runtime.pool.device()?;
        let driver = driver::<A>(&device)?;
        let handle = match buffer {
            0 if shape::size(shape) > 0 => fail!(Argument, "the buffer is null"),
            0 => runtime.upload(dtype, shape.into(), &[])?,
            // SAFETY: the buffer is live.
            _ => runtime.import(dtype, shape.into(), ownership, |bytes| unsafe {
                driver.import(buffer, bytes, ownership)
            })?,
        };
        Ok(Array::new(handle).keep())
    }
}
