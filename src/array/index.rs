//! Basic indexing, to read and to assign.

use std::ops::Range;

use std::borrow::Cow;
use std::sync::Arc;

use super::{Array, Grain, Operand};
use crate::error::{Result, fail};
use crate::op::{Operation, Region, Shape, Span, Window, is_patch, shape};

/// Enough for every face of a grid with four axes.
const MOST_PATCHES: usize = 8;

/// An edge is copied from at most this far away.
const NEAR: usize = 2;

/// One part of an index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selector {
    At(i64),
    Slice { start: Option<i64>, stop: Option<i64>, step: Option<i64> },
    NewAxis,
    Ellipsis,
}

impl Selector {
    pub const ALL: Selector = Selector::Slice { start: None, stop: None, step: None };

    pub fn range(Range { start, end }: Range<usize>) -> Selector {
        Selector::Slice { start: Some(start as i64), stop: Some(end as i64), step: None }
    }
}

/// The first position, the step and the count of a slice, clamped as Python does.
fn resolve_slice(
    bounds: [Option<i64>; 2],
    step: i64,
    extent: usize,
) -> Result<(usize, i64, usize)> {
    if step == 0 {
        fail!(Index, "a slice's step must not be 0");
    }
    let extent = extent as i64;
    let (low, high) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
    let clamp = |bound: i64| if bound < 0 { bound + extent } else { bound }.clamp(low, high);
    let (start, stop) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (bounds[0].map_or(start, clamp), bounds[1].map_or(stop, clamp));
    Ok(match ((stop - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs()) {
        0 => (0, 1, 0),
        1 => (start as usize, 1, 1),
        count => (start as usize, step, count as usize),
    })
}

/// What an index shows of an array.
struct Selection {
    window: Window,
    shape: Shape,
}

impl Selection {
    /// Applies a selector to the first of the array's axes that has had none.
    fn push(&mut self, selector: Selector, extents: &[usize]) -> Result<()> {
        let Selection { window, shape } = self;
        let axis = window.origin.len();
        match selector {
            Selector::At(position) => {
                let extent = extents[axis];
                let Some(position) = shape::from_end(position, extent) else {
                    fail!(
                        Index,
                        "index {position} is out of range for axis {axis} of size {extent}"
                    );
                };
                window.origin.push(position);
            }
            Selector::Slice { start, stop, step } => {
                let (first, step, count) =
                    resolve_slice([start, stop], step.unwrap_or(1), extents[axis])?;
                window.origin.push(first);
                window.moves.push(Some((axis, step)));
                shape.push(count);
            }
            Selector::NewAxis | Selector::Ellipsis => {
                window.moves.push(None);
                shape.push(1);
            }
        }
        Ok(())
    }
}

impl Array {
    fn select(&self, selectors: &[Selector]) -> Result<Selection> {
        let count = |is: fn(&&Selector) -> bool| selectors.iter().filter(is).count();
        if count(|selector| matches!(selector, Selector::Ellipsis)) > 1 {
            fail!(Index, "an index may hold only one `...`");
        }
        let given = count(|selector| matches!(selector, Selector::At(_) | Selector::Slice { .. }));
        let extents = self.shape();
        let Some(unnamed) = extents.len().checked_sub(given) else {
            fail!(Index, "too many indices: {given} for the shape {extents:?}");
        };
        let mut selection = Selection { window: Window::default(), shape: Shape::new() };
        for &selector in selectors {
            let (selector, axes) = match selector {
                Selector::Ellipsis => (Selector::ALL, unnamed),
                other => (other, 1),
            };
            (0..axes).try_for_each(|_| selection.push(selector, extents))?;
        }
        while selection.window.origin.len() < extents.len() {
            selection.push(Selector::ALL, extents)?;
        }
        shape::check(&selection.shape)?;
        Ok(selection)
    }

    pub(crate) fn index(&self, selectors: &[Selector]) -> Result<Array> {
        let Selection { window, shape } = self.select(selectors)?;
        Ok(self.window(window, shape))
    }

    /// Whether `part` is the very view that indexing this array gives.
    pub(crate) fn has_part(&self, selectors: &[Selector], part: &Array) -> bool {
        part.handle.node().origin().is_some()
            && self.index(selectors).is_ok_and(|own| own.handle.is_same_view(&part.handle))
    }

    /// Assigns to part of this array; values that share its storage are unchanged.
    ///
    /// An update of over half of the array stays pending, and fuses. A smaller one runs now, in
    /// place if it can: a chain of those would cost a pass over the whole array for each. But a few
    /// edges of a stencil, set in a result that is yet to be computed, ride along.
    pub(crate) fn assign(&mut self, selectors: &[Selector], value: Operand) -> Result<()> {
        let selection = self.select(selectors)?;
        let rides_along = || {
            value.array().is_none_or(|part| self.is_edge_copy(&selection.window, part))
                && self.handle.patches().is_some_and(|count| count < MOST_PATCHES)
        };
        let runs_now = is_patch(shape::size(&selection.shape), self.size()) && !rides_along();
        if runs_now {
            self.runtime().isolate(&self.handle)?;
        }
        let new = self.replaced(&selection, value)?;
        let old = std::mem::replace(self, new);
        if !runs_now {
            return Ok(());
        }
        // The old handle must go, or its buffer could not be overwritten.
        let Array { handle, grain, fault } = old;
        let before = handle.release();
        self.runtime().compute(&[&self.handle]).or_else(|error| {
            if !self.handle.node().is_pending() {
                return Ok(());
            }
            if let Some(handle) = before.reclaim() {
                *self = Array { handle, grain, fault };
            }
            Err(error)
        })
    }

    /// Whether `part` lies just beside a window on this array. Only a GPU's stencils gain by that.
    fn is_edge_copy(&self, window: &Window, part: &Array) -> bool {
        let is_beside = |theirs: Arc<Window>| {
            let mut starts = theirs.origin.iter().zip(&window.origin);
            theirs.moves == window.moves && starts.all(|(a, b)| a.abs_diff(*b) <= NEAR)
        };
        part.handle.window_on(&self.handle).is_some_and(is_beside) && self.runtime().is_on_gpu()
    }

    /// This array with a part replaced.
    pub(super) fn updated(&self, selectors: &[Selector], value: Operand) -> Result<Array> {
        self.replaced(&self.select(selectors)?, value)
    }

    fn replaced(&self, selection: &Selection, value: Operand) -> Result<Array> {
        let dtype = self.dtype();
        if super::elementwise::promoted(&[value]).is_float() && !dtype.is_float() {
            fail!(
                DType,
                "cannot assign floats into an array of {dtype}: convert one side with astype"
            );
        }
        let Selection { window, shape: selected } = selection;
        let mut region: Region =
            window.origin.iter().map(|&start| Span { start, step: 1, count: 1 }).collect();
        // The value as the region sees it: with this array's axes, all rising.
        let mut aligned = Window::of_axes(selected.len(), (0..self.ndim()).map(|_| None));
        for (from, (movement, &count)) in window.moves.iter().zip(selected).enumerate() {
            let Some((axis, step)) = *movement else { continue };
            let first = if step < 0 { count - 1 } else { 0 };
            let stride = step.unsigned_abs() as usize;
            region[axis] = Span { start: region[axis].start - first * stride, step: stride, count };
            aligned.origin[from] = first;
            aligned.moves[axis] = Some((from, step.signum()));
        }

        let counts: Shape = region.iter().map(|span| span.count).collect();
        let array = value.array().map(|array| array.fitted(selected)).transpose()?;
        let array = array.map(|array| match aligned.is_identity() {
            true => array,
            false => Cow::Owned(array.window(aligned, shape::copy(&counts))),
        });
        let value = array.as_deref().map_or(value, Operand::Array);
        if counts.contains(&0) {
            return Ok(self.clone());
        }
        if counts[..] == *self.shape() {
            array.iter().try_for_each(|array| self.check_beside(array))?;
            return Array::filled(self.runtime(), counts, value, dtype);
        }
        let update = Operation::Update(Arc::new(region));
        self.record(update, &[self.into(), value], [dtype; 2], self.shape(), Grain::default())
    }

    /// Broadcasts a value for assignment, which may also drop leading axes of one element.
    fn fitted(&self, shape: &[usize]) -> Result<Cow<'_, Array>> {
        if self.shape() == shape {
            return Ok(Cow::Borrowed(self));
        }
        let (extra, rest) = self.shape().split_at(self.ndim().saturating_sub(shape.len()));
        Ok(Cow::Owned(match extra.iter().all(|&extent| extent == 1) {
            true => self.clone().reshaped(rest.into()).broadcast_to(shape)?,
            false => self.broadcast_to(shape)?,
        }))
    }
}
