//! Operations that only move elements.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Array, Grain};
use crate::error::{Result, fail};
use crate::op::{Operation, Shape, View, Window, shape};

impl Array {
    pub(crate) fn window(&self, window: Window, shape: Shape) -> Array {
        let fast = self.fast_axis();
        let is_fast = |&axis: &usize| shape[axis] > 1 && window.moves[axis].map(|m| m.0) == fast;
        let fast_axis = (0..shape.len()).rfind(is_fast).map(|axis| axis as u8);
        self.view(View::Window(Arc::new(window)), shape, fast_axis)
    }

    fn view(&self, view: View, shape: Shape, fast_axis: Option<u8>) -> Array {
        let grain = Grain { fast_axis, ..self.grain };
        Array { handle: self.handle.view(view, &shape), grain, fault: self.fault.clone() }
    }

    /// The axis whose elements are expected to be neighbours in memory.
    pub(super) fn fast_axis(&self) -> Option<usize> {
        let last = || self.shape().iter().rposition(|&extent| extent > 1);
        self.grain.fast_axis.map(usize::from).or_else(last)
    }

    /// Takes axes in the given order; `None` makes a new one. Any left out must have one element.
    pub(super) fn arrange(&self, axes: impl Iterator<Item = Option<usize>> + Clone) -> Array {
        let shape = axes.clone().map(|axis| axis.map_or(1, |axis| self.shape()[axis])).collect();
        self.window(Window::of_axes(self.ndim(), axes), shape)
    }

    /// The shape must have the same size.
    pub(super) fn reshaped(self, shape: Shape) -> Array {
        if shape[..] == *self.shape() { self } else { self.view(View::Reshape, shape, None) }
    }

    /// One extent may be -1, for whatever is left.
    pub(crate) fn reshape(&self, extents: &[i64]) -> Result<Array> {
        let unknown = extents.iter().position(|&extent| extent == -1);
        let mut shape = Shape::new();
        for (axis, &extent) in extents.iter().enumerate() {
            match usize::try_from(extent) {
                Ok(extent) => shape.push(extent),
                Err(_) if unknown == Some(axis) => shape.push(1),
                Err(_) => fail!(Shape, "{extents:?} may hold one -1, and no other negative size"),
            }
        }
        shape::check(&shape)?;
        let known = shape::size(&shape);
        if let Some(axis) = unknown.filter(|_| known > 0) {
            shape[axis] = self.size() / known;
        }
        if shape::size(&shape) != self.size() || (unknown.is_some() && known == 0) {
            let (ours, size) = (self.shape(), self.size());
            fail!(Shape, "the {size} elements of {ours:?} do not fit the shape {extents:?}");
        }
        Ok(self.clone().reshaped(shape))
    }

    pub(crate) fn reversed_axes(&self) -> Array {
        self.arrange((0..self.ndim()).rev().map(Some))
    }

    pub(crate) fn transpose(&self, axes: &[i64]) -> Result<Array> {
        if axes.len() != self.ndim() {
            fail!(Shape, "{axes:?} does not list each axis of a {}-d array", self.ndim());
        }
        Ok(self.arrange(shape::axes(axes, self.ndim())?.iter().copied().map(Some)))
    }

    /// Swaps the last two axes.
    pub(crate) fn matrix_transpose(&self) -> Result<Array> {
        let Some(row) = self.ndim().checked_sub(2) else {
            fail!(Shape, "needs at least 2 axes, but the shape is {:?}", self.shape());
        };
        Ok(self.arrange((0..row).chain([row + 1, row]).map(Some)))
    }

    /// Inserts axes of one element, at their places in the result.
    pub(crate) fn expand_dims(&self, axes: &[i64]) -> Result<Array> {
        let ndim = self.ndim() + axes.len();
        shape::check(&vec![1; ndim])?;
        Ok(self.with_unit_axes(&shape::axes(axes, ndim)?))
    }

    pub(super) fn with_unit_axes(&self, new: &[usize]) -> Array {
        let source =
            |axis| (!new.contains(&axis)).then(|| axis - new.iter().filter(|&&n| n < axis).count());
        self.arrange((0..self.ndim() + new.len()).map(source))
    }

    pub(crate) fn squeeze(&self, axes: Option<&[i64]>) -> Result<Array> {
        let (shape, all) = (self.shape(), 0..self.ndim());
        let dropped = match axes {
            Some(axes) => shape::axes(axes, self.ndim())?,
            None => all.clone().filter(|&axis| shape[axis] == 1).collect(),
        };
        if let Some(axis) = dropped.iter().find(|&&axis| shape[axis] != 1) {
            fail!(Shape, "axis {axis} of {shape:?} has not just one element");
        }
        Ok(self.arrange(all.filter(|axis| !dropped.contains(axis)).map(Some)))
    }

    pub(crate) fn broadcast_to(&self, shape: &[usize]) -> Result<Array> {
        if shape == self.shape() {
            return Ok(self.clone());
        }
        shape::check(shape)?;
        if !shape::broadcast(self.shape(), shape).is_ok_and(|both| both[..] == *shape) {
            fail!(Shape, "the shape {:?} does not broadcast to {shape:?}", self.shape());
        }
        let source = |axis: usize| {
            (axis + self.ndim()).checked_sub(shape.len()).filter(|&from| self.shape()[from] != 1)
        };
        Ok(self.window(Window::of_axes(self.ndim(), (0..shape.len()).map(source)), shape.into()))
    }

    /// All axes, or those given.
    pub(super) fn axes(&self, axes: Option<&[i64]>) -> Result<Shape> {
        axes.map_or_else(|| Ok((0..self.ndim()).collect()), |axes| shape::axes(axes, self.ndim()))
    }

    pub(crate) fn flip(&self, axes: Option<&[i64]>) -> Result<Array> {
        let mut window = Window::of_axes(self.ndim(), (0..self.ndim()).map(Some));
        for axis in self.axes(axes)? {
            window.origin[axis] = self.shape()[axis].saturating_sub(1);
            window.moves[axis] = Some((axis, -1));
        }
        Ok(self.window(window, self.shape().into()))
    }

    /// Shifts and axes broadcast against each other. With no axes, rolls in row-major order.
    pub(crate) fn roll(&self, shifts: &[i64], axes: Option<&[i64]>) -> Result<Array> {
        let Some(axes) = axes else {
            return Ok(self
                .reshape(&[self.size() as i64])?
                .roll(shifts, Some(&[0]))?
                .reshaped(self.shape().into()));
        };
        let Ok(count) = shape::broadcast(&[shifts.len()], &[axes.len()]) else {
            fail!(Shape, "{} shifts do not match {} axes", shifts.len(), axes.len());
        };
        let mut totals: SmallVec<[i64; 4]> = smallvec![0; self.ndim()];
        for (&shift, &axis) in shifts.iter().cycle().zip(axes.iter().cycle()).take(count[0]) {
            let axis = shape::axis(axis, self.ndim())?;
            let extent = self.shape()[axis].max(1) as i64;
            totals[axis] = (totals[axis] - shift % extent).rem_euclid(extent);
        }
        let rotate = |array: Cow<Array>, (axis, &shift): (usize, &i64)| {
            let rotation = Operation::Rotate { axis, shift: shift as usize };
            let rotated = array.derive(rotation, self.dtype(), self.shape());
            Cow::Owned(Array { grain: self.grain, ..rotated })
        };
        let turns = totals.iter().enumerate().filter(|total| *total.1 != 0);
        Ok(turns.fold(Cow::Borrowed(self), rotate).into_owned())
    }
}
