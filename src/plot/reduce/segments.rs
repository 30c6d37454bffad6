//! The straight pieces of a line, cut to a frame.

use std::ops::Range;

use super::{Curve, computed, part};
use crate::array::Array;
use crate::error::Result;
use crate::op::Elementwise::*;
use crate::plot::mark::Frame;

/// Positions across and down.
type Points = [Array; 2];

/// One from each point to the next. One with a missing end shrinks to the other, so that a point
/// between two gaps is still drawn.
pub struct Segments {
    pub from: Points,
    pub to: Points,
    /// Where this is false, the ends mean nothing.
    pub is_shown: Array,
}

impl Segments {
    /// How many a curve has. A single point has one, to itself.
    pub fn count(curve: &Curve) -> usize {
        curve.len() - usize::from(curve.len() > 1)
    }

    /// Those that start at some of a curve's points.
    pub fn new(curve: &Curve, starts: Range<usize>, frame: &Frame) -> Result<Segments> {
        let step = usize::from(curve.len() > 1);
        let [x, y] = computed(curve.placed(starts.start..starts.end + step, frame)?)?;
        let ends = |first: usize| -> Result<(Points, Array)> {
            let range = first..first + starts.len();
            let points = [part(&x, range.clone())?, part(&y, range)?];
            let exists = points[0].with(Add, &points[1])?.apply(IsFinite)?;
            Ok((points, exists))
        };
        let ((first, has_first), (second, has_second)) = (ends(0)?, ends(step)?);
        let mut segments = Segments {
            from: either(&has_first, &first, &second)?,
            to: either(&has_second, &second, &first)?,
            is_shown: has_first.with(Or, &has_second)?,
        };
        for axis in (0..2).filter(|&axis| frame.axes[axis].cuts()) {
            segments = segments.cut(axis, frame.size[axis] as f64)?;
        }
        Ok(segments)
    }

    /// Keeps the parts that lie from 0 to `length` along an axis.
    fn cut(&self, axis: usize, length: f64) -> Result<Segments> {
        let Segments { from, to, is_shown } = self;
        // Measured from the other end, which keeps its digits however far away this one is.
        let moved = |end: &Points, other: &Points| -> Result<Points> {
            let edge = end[axis].with(Maximum, 0.0)?.with(Minimum, length)?;
            let way = |axis: usize| end[axis].with(Subtract, &other[axis]);
            let share = edge.with(Subtract, &other[axis])?.with(Divide, &way(axis)?)?;
            let across = way(1 - axis)?.with(Multiply, &share)?.with(Add, &other[1 - axis])?;
            let is_inside = edge.with(Equal, &end[axis])?;
            let across = is_inside.choose((&end[1 - axis]).into(), (&across).into())?;
            Ok(if axis == 0 { [edge, across] } else { [across, edge] })
        };
        let reaches = from[axis].with(Maximum, &to[axis])?.with(GreaterEqual, 0.0)?;
        let begins = from[axis].with(Minimum, &to[axis])?.with(LessEqual, length)?;
        let is_shown = is_shown.with(And, &reaches)?.with(And, &begins)?;
        Ok(Segments { from: moved(from, to)?, to: moved(to, from)?, is_shown })
    }
}

fn either(condition: &Array, yes: &Points, no: &Points) -> Result<Points> {
    let choose = |axis: usize| condition.choose((&yes[axis]).into(), (&no[axis]).into());
    Ok([choose(0)?, choose(1)?])
}
