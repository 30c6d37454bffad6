//! The array type, and NumPy's operations on it. They check shapes and dtypes, and record nodes.

mod create;
mod elementwise;
mod fault;
mod index;
mod join;
#[cfg(feature = "ndarray")]
mod ndarray;
mod product;
mod random;
mod reduce;
mod reshape;
#[cfg(feature = "plots")]
mod scatter;
mod sharing;
mod statistics;
mod transfer;

use std::fmt;
use std::sync::Arc;

pub use elementwise::promoted;
pub use index::Selector;
pub use statistics::NormOrder;

use crate::error::{Result, fail};
use crate::op::{DType, Elementwise, Operation, Scalar};
use crate::runtime::{Handle, Input, Inputs, Runtime};

/// An n-dimensional array on a device: `ndarray` in scripts.
///
/// It is a value. A clone is cheap and shares storage, which is released with the last array that
/// needs it. The elements may not have been computed yet; reading them computes them. Arrays are `Send`
/// and `Sync`, and print as they do in scripts.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let mut session = arrhai::Session::new("cpu")?;
/// let squares: arrhai::Array = session.eval("arange(6).reshape(2, 3) ** 2")?;
/// assert_eq!(squares.shape(), [2, 3]);
/// assert_eq!(squares.dtype(), arrhai::DType::I64);
/// assert_eq!(squares.to_vec::<i64>()?, [0, 1, 4, 9, 16, 25]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Array {
    handle: Handle,
    grain: Grain,
    /// Not zero if an error that only the device can find has spoilt this value.
    fault: Option<Arc<Handle>>,
}

/// How an array was made, as far as that bears on the best order to reduce it in. This never
/// changes, so the order does not depend on what has been stored.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct Grain {
    /// The axis that runs along memory, if a view has moved it from last place.
    fast_axis: Option<u8>,
    /// Follows elementwise from operands that were all broadcast, so it is best never stored.
    is_outer: bool,
}

/// An array, or a plain number, which takes its dtype from the arrays beside it.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(&'a Array),
    Number(Scalar),
}

impl Array {
    /// The extent of each axis.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.handle.node().shape
    }

    /// The type of the elements.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.dtype(), arrhai::DType::F32);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dtype(&self) -> DType {
        self.handle.node().dtype
    }

    /// The number of axes.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.ndim(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.size(), 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn size(&self) -> usize {
        self.handle.node().size()
    }

    /// The bytes that the elements take when they are stored.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.nbytes(), 24);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn nbytes(&self) -> usize {
        self.handle.node().bytes()
    }

    /// The name of the device that holds it, such as `cuda:0`.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("cpu")?.eval("ones([2, 3], f32)")?;
    /// assert_eq!(a.device(), "cpu");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn device(&self) -> &str {
        self.runtime().device_name()
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) fn runtime(&self) -> &Arc<Runtime> {
        self.handle.runtime()
    }

    pub(crate) fn new(handle: Handle) -> Array {
        Array { handle, grain: Grain::default(), fault: None }
    }

    /// Records an operation on this array's device. Operands are converted to the dtype `from`, except
    /// for the condition of a `where`. The result has the dtype `to`.
    #[inline(always)]
    fn record(
        &self,
        operation: Operation,
        operands: &[Operand],
        [from, to]: [DType; 2],
        shape: &[usize],
        grain: Grain,
    ) -> Result<Array> {
        let mut fault = None;
        for operand in operands {
            match operand {
                Operand::Number(number) => _ = checked(*number, from)?,
                Operand::Array(array) => {
                    self.check_beside(array)?;
                    if array.fault.is_some() {
                        fault = fault::either(fault, &array.fault);
                    }
                }
            }
        }
        let conditions = usize::from(matches!(operation, Operation::Map(Elementwise::Where)));
        let input = |at| {
            operands.get(at).map(|operand: &Operand| {
                operand.input(if at < conditions { DType::Bool } else { from })
            })
        };
        let inputs = Inputs { list: [input(0), input(1), input(2)], scalar_dtype: from };
        Ok(Array { handle: self.runtime().record(operation, to, shape, inputs), grain, fault })
    }

    /// Records an operation with this array as its only input.
    fn derive(&self, operation: Operation, dtype: DType, shape: &[usize]) -> Array {
        Array {
            fault: self.fault.clone(),
            ..Array::new(self.handle.derive(operation, dtype, shape))
        }
    }

    #[inline]
    fn check_beside(&self, other: &Array) -> Result<()> {
        if !Arc::ptr_eq(self.runtime(), other.runtime()) {
            let (ours, theirs) = (self.device(), other.device());
            fail!(Device, "one array is on {ours} and one on {theirs}: use .to(\"{ours}\")");
        }
        Ok(())
    }
}

/// Refuses an integer that `dtype` cannot hold.
#[inline]
fn checked(number: Scalar, dtype: DType) -> Result<Scalar> {
    if !number.fits(dtype) {
        fail!(DType, "{} is out of range for {dtype}", number.as_i128());
    }
    Ok(number)
}

impl fmt::Debug for Array {
    /// Describes the array without computing it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ndarray({} {:?} on {})", self.dtype(), self.shape(), self.device())
    }
}

impl<'a> Operand<'a> {
    fn input(&self, dtype: DType) -> Input {
        match self {
            Operand::Number(number) => Input::Scalar(number.to_bits(dtype)),
            Operand::Array(array) if array.dtype() == dtype => array.handle.input(),
            Operand::Array(array) => array.astype(dtype).handle.input(),
        }
    }

    pub fn number(self) -> Option<Scalar> {
        match self {
            Operand::Array(_) => None,
            Operand::Number(number) => Some(number),
        }
    }

    pub fn array(&self) -> Option<&'a Array> {
        match self {
            Operand::Array(array) => Some(*array),
            Operand::Number(_) => None,
        }
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Operand::Array(array)
    }
}

impl From<i128> for Operand<'_> {
    fn from(number: i128) -> Self {
        Operand::Number(Scalar::Int(number))
    }
}

impl From<f64> for Operand<'_> {
    fn from(number: f64) -> Self {
        Operand::Number(Scalar::Float(number))
    }
}

impl From<Scalar> for Operand<'_> {
    fn from(number: Scalar) -> Self {
        Operand::Number(number)
    }
}
