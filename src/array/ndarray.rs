//! To and from the arrays of the `ndarray` crate.

use ndarray::{ArrayD, ArrayRef, Dimension};

use super::Array;
use crate::error::{Error, Result};
use crate::op::Element;
use crate::runtime::Workspace;

impl Array {
    /// As [`to_vec`](Array::to_vec), with the shape. Needs the feature `ndarray`.
    ///
    /// ```
    /// let a: arrhai::Array = arrhai::Session::new("auto")?.eval("eye(2)")?;
    /// assert_eq!(a.to_ndarray::<f64>()?, ndarray::array![[1.0, 0.0], [0.0, 1.0]].into_dyn());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|e| Error::Shape(e.to_string()))
    }
}

impl Workspace {
    /// Copies an array or a view of any layout to the current device. Needs the feature `ndarray`.
    ///
    /// ```
    /// let session = arrhai::Session::new("auto")?;
    /// let rows = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let columns = session.workspace().from_ndarray(&rows.t())?;
    /// assert_eq!(columns.shape(), [3, 2]);
    /// assert_eq!(columns.to_vec::<i32>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_ndarray<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Array> {
        let dense = array.as_standard_layout();
        self.array(dense.as_slice().expect("the layout is standard"), dense.shape())
    }
}
