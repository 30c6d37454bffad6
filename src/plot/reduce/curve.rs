//! A series of points, for a line or for markers.

use std::ops::Range;

use super::{extent, part};
use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::{DType, Scalar};
use crate::plot::axis::{Extent, Scale};
use crate::plot::mark::Frame;

pub struct Curve {
    /// With none, the points are at 0, 1, 2 and so on.
    pub(super) x: Option<Array>,
    pub(super) y: Array,
}

impl Curve {
    /// Both are 1-d.
    pub fn new(x: Option<Array>, y: Array) -> Result<Curve> {
        if let Some(x) = x.as_ref().filter(|x| x.size() != y.size()) {
            fail!(Shape, "`x` and `y` must be equally long, not {} and {}", x.size(), y.size());
        }
        Ok(Curve { x, y })
    }

    pub(in crate::plot) fn len(&self) -> usize {
        self.y.size()
    }

    /// The range of some curves along an axis.
    pub(in crate::plot) fn extent(
        curves: &[Curve],
        axis: usize,
        scale: Scale,
    ) -> Result<Option<Extent>> {
        if axis == 1 {
            return extent(curves.iter().map(|curve| &curve.y), scale);
        }
        let mut given: Vec<_> = curves.iter().filter_map(|curve| curve.x.as_ref()).collect();
        if !given.is_empty() {
            given.dedup_by(|a, b| std::ptr::eq(a.handle().node(), b.handle().node()));
            return extent(given, scale);
        }
        let first = usize::from(scale == Scale::Log);
        let longest = curves.iter().map(Curve::len).max().filter(|&longest| longest > first);
        Ok(longest.map(|longest| [first as f64, (longest - 1) as f64]))
    }

    /// Where some of its points fall in a frame. See [`Axis::place`](crate::plot::axis::Axis::place).
    pub(super) fn placed(&self, range: Range<usize>, frame: &Frame) -> Result<[Array; 2]> {
        let x = match &self.x {
            Some(x) => part(x, range.clone())?,
            None => {
                let is_exact = self.len() <= 1 << f32::MANTISSA_DIGITS;
                let bounds = [range.start, range.end, 1].map(|at| Scalar::Int(at as i128));
                let dtype = if is_exact { DType::F32 } else { DType::F64 };
                Array::arange(self.y.runtime(), bounds, Some(dtype))?
            }
        };
        let place = |axis: usize, values| frame.axes[axis].place(values, frame.course(axis));
        Ok([place(0, &x)?, place(1, &part(&self.y, range)?)?])
    }
}
