//! Ways to see an array's elements under other indices, without copying them.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Shape;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Window(Arc<Window>),
    /// The same elements in the same row-major order.
    Reshape,
}

/// A linear map from a view's indices to its input's: slices, transposes, flips and broadcasts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// The input's index of the view's first element.
    pub origin: Shape,
    /// For each axis of the view, the input's axis that it moves along, and by what step.
    pub moves: SmallVec<[Option<(usize, i64)>; 4]>,
}

impl Window {
    /// Takes the input's axes in the given order; `None` makes a new axis.
    pub fn of_axes(ndim: usize, axes: impl IntoIterator<Item = Option<usize>>) -> Window {
        let moves = axes.into_iter().map(|axis| axis.map(|axis| (axis, 1))).collect();
        Window { origin: smallvec![0; ndim], moves }
    }

    /// Whether it leaves every index as it is.
    pub fn is_identity(&self) -> bool {
        let unmoved = (0..self.origin.len()).map(|axis| Some((axis, 1)));
        self.origin.iter().all(|&start| start == 0) && self.moves.iter().copied().eq(unmoved)
    }

    /// The one window that shows what `outer` shows of this one.
    pub fn then(&self, outer: &Window) -> Window {
        let mut origin = self.origin.clone();
        for (&start, movement) in outer.origin.iter().zip(&self.moves) {
            if let Some((axis, step)) = *movement {
                origin[axis] = (origin[axis] as i64 + start as i64 * step) as usize;
            }
        }
        let through =
            |(axis, by): (usize, i64)| self.moves[axis].map(|(axis, step)| (axis, step * by));
        Window { origin, moves: outer.moves.iter().map(|outer| outer.and_then(through)).collect() }
    }
}

/// Evenly spaced, rising positions along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub step: usize,
    pub count: usize,
}

impl Span {
    pub fn whole(extent: usize) -> Span {
        Span { start: 0, step: 1, count: extent }
    }
}

/// A span for each axis of an array.
pub type Region = SmallVec<[Span; 4]>;

/// Whether an assignment to so many of an array's elements is better made in place than fused.
pub fn is_patch(assigned: usize, size: usize) -> bool {
    2 * assigned <= size
}

/// Where a view's elements lie in a buffer, counted in elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub offset: usize,
    pub shape: Shape,
    pub strides: SmallVec<[i64; 4]>,
}

impl Layout {
    pub fn row_major(offset: usize, shape: &[usize]) -> Layout {
        let mut strides: SmallVec<_> = smallvec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis] as i64;
        }
        Layout { offset, shape: shape.into(), strides }
    }

    pub fn is_row_major(&self) -> bool {
        let dense = Layout::row_major(0, &self.shape).strides;
        (0..dense.len()).all(|axis| self.shape[axis] == 1 || self.strides[axis] == dense[axis])
    }

    /// The layout of a view of these elements, if strides can describe it.
    pub fn through(&self, view: &View, shape: &[usize]) -> Option<Layout> {
        let View::Window(window) = view else {
            return self.is_row_major().then(|| Layout::row_major(self.offset, shape));
        };
        let starts = window.origin.iter().zip(&self.strides);
        let shift: i64 = starts.map(|(&start, stride)| start as i64 * stride).sum();
        let stride = |(axis, step): (usize, i64)| self.strides[axis] * step;
        Some(Layout {
            offset: (self.offset as i64 + shift) as usize,
            shape: shape.into(),
            strides: window.moves.iter().map(|movement| movement.map_or(0, stride)).collect(),
        })
    }
}
