//! An array's buffer in the host's hands.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::{Api, Word, driver};
use crate::array::Array;
use crate::backend::Device;
use crate::error::Result;
use crate::memory::{Buffer, Source};
use crate::op::{DType, Layout};

/// An array's buffer, for the host to read. While this lives, the buffer is not freed, reused or
/// written, whatever becomes of the array and its session. The host releases nothing.
///
/// ```
#[doc = needs_opencl!()]
/// use arrhai::interop::{OpenCl, opencl3::command_queue::enqueue_read_buffer};
///
/// let squares: arrhai::Array = arrhai::Session::new("opencl")?.eval("arange(4) ** 2")?;
/// let export = squares.export::<OpenCl>()?;
/// let (mut read, none) = ([0_i64; 4], std::ptr::null());
/// let into = read.as_mut_ptr().cast();
/// unsafe { enqueue_read_buffer(export.queue(), export.buffer(), 1, 0, 32, into, 0, none) }.unwrap();
/// assert_eq!(read, [0, 1, 4, 9]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Export<A: Api> {
    buffer: Option<Arc<Buffer>>,
    layout: Layout,
    dtype: DType,
    context: u64,
    queue: u64,
    /// Also keeps the context and the queue alive.
    device: Arc<Device>,
    api: PhantomData<A>,
}

/// An [`Export`] whose elements the host may write. [`Array::export_mut`] has an example.
pub struct ExportMut<'a, A: Api> {
    export: Export<A>,
    array: PhantomData<&'a mut Array>,
}

impl<A: Api> Deref for ExportMut<'_, A> {
    type Target = Export<A>;

    fn deref(&self) -> &Export<A> {
        &self.export
    }
}

impl Array {
    /// Computes the array, waits for it, and gives its buffer, with the elements in row-major order
    /// from the first byte. A slice that does not lie so is copied.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export::<OpenCl>()?;
    /// assert_eq!((export.offset(), export.strides()), (0, &[3, 1][..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export<A: Api>(&self) -> Result<Export<A>> {
        self.export_where(|layout| layout.offset == 0 && layout.is_row_major())
    }

    /// As [`export`](Array::export), but a slice is not copied: the host must follow
    /// [`offset`](Export::offset) and [`strides`](Export::strides).
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!((export.offset(), export.strides()), (6, &[6, 2][..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export_strided<A: Api>(&self) -> Result<Export<A>> {
        self.export_where(|_| true)
    }

    /// As [`export`](Array::export), for the host to write. If any other value could see the
    /// buffer, this array first gets a copy of its own. A `bool` must stay the byte 0 or 1.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// use arrhai::interop::{OpenCl, opencl3::command_queue::enqueue_write_buffer};
    ///
    /// let mut a: arrhai::Array = arrhai::Session::new("opencl")?.eval("zeros(2, u8)")?;
    /// let before = a.clone();
    /// {
    ///     let export = a.export_mut::<OpenCl>()?;
    ///     let (from, none) = ([7_u8].as_ptr().cast(), std::ptr::null());
    ///     unsafe { enqueue_write_buffer(export.queue(), export.buffer(), 1, 0, 1, from, 0, none) }.unwrap();
    /// }
    /// assert_eq!((a.to_vec::<u8>()?, before.to_vec::<u8>()?), (vec![7, 0], vec![0, 0]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export_mut<A: Api>(&mut self) -> Result<ExportMut<'_, A>> {
        let unfilled = Export::of(self)?;
        let export = unfilled.filled(self.make_writable()?)?;
        Ok(ExportMut { export, array: PhantomData })
    }

    fn export_where<A: Api>(&self, suits: impl Fn(&Layout) -> bool) -> Result<Export<A>> {
        let mut export = Export::of(self)?;
        self.check_fault()?;
        // A guard could outlive a borrow.
        let (buffer, layout) = self
            .handle()
            .locate_where(|buffer, layout| buffer.source != Source::Borrowed && suits(layout))?
            .unzip();
        export.layout = layout.unwrap_or(export.layout);
        export.filled(buffer)
    }
}

impl<A: Api> Export<A> {
    /// Checks the kind of device, before anything is computed.
    fn of(array: &Array) -> Result<Export<A>> {
        let device = array.runtime().pool.device()?;
        let driver = driver::<A>(&device)?;
        Ok(Export {
            buffer: None,
            layout: Layout::row_major(0, array.shape()),
            dtype: array.dtype(),
            context: driver.context(),
            queue: driver.queue(),
            device,
            api: PhantomData,
        })
    }

    fn filled(self, buffer: Option<Arc<Buffer>>) -> Result<Export<A>> {
        self.device.backend.wait()?;
        Ok(Export { buffer, ..self })
    }

    /// The driver's handle. It is null if the array has no elements.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert!(!export.buffer().is_null());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn buffer(&self) -> A::Buffer {
        Word::from_word(self.buffer.as_ref().map_or(0, |buffer| buffer.memory().handle()))
    }

    /// The context that the buffer is in.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.context(), session.workspace().context::<OpenCl>()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn context(&self) -> A::Context {
        Word::from_word(self.context)
    }

    /// The queue or stream that arrhai's work on the buffer goes through.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.queue(), session.workspace().queue::<OpenCl>()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn queue(&self) -> A::Queue {
        Word::from_word(self.queue)
    }

    /// The type of the elements.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.dtype(), arrhai::DType::F32);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each axis.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.shape(), [3, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// How many elements of the buffer come before the array's first.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.offset(), 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn offset(&self) -> usize {
        self.layout.offset
    }

    /// The elements between neighbours along each axis: negative after a flip, 0 after a broadcast.
    ///
    /// ```
    #[doc = needs_opencl!()]
    /// # use arrhai::interop::OpenCl;
    /// # let mut session = arrhai::Session::new("opencl")?;
    /// session.eval::<()>("let whole = compute(ones([4, 6], f32));")?;
    /// let export = session.eval::<arrhai::Array>("whole[1:, ::2]")?.export_strided::<OpenCl>()?;
    /// assert_eq!(export.strides(), [6, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn strides(&self) -> &[i64] {
        &self.layout.strides
    }
}
