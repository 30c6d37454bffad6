//! The vocabulary that every other module speaks: dtypes, shapes, views and operations.

mod compose;
mod dtype;
mod elementwise;
mod host;
mod primitive;
mod reducer;
mod scalar;
pub mod shape;
mod view;

use std::sync::Arc;

pub use compose::cast;
pub use dtype::{DType, Element, Kind};
pub use elementwise::{Elementwise, Library};
pub use host::HostArray;
pub use primitive::{Emit, Primitive, Value};
pub use reducer::{Reducer, Reduction};
pub use scalar::Scalar;
pub use shape::Shape;
pub use view::{Layout, Region, Span, View, Window, is_patch};

/// How a pending array follows from its inputs. These few kinds carry the whole language.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Each element's position in row-major order, as `i64`.
    Iota,
    /// A function of the inputs, which are broadcast to the result's shape.
    Map(Elementwise),
    /// The input's elements under other indices.
    View(View),
    /// Element `i` along `axis` is the input's element `(i + shift) % extent`.
    Rotate { axis: usize, shift: usize },
    /// The first input, with a region replaced by the second. That has the same number of axes,
    /// and is broadcast to the region.
    Update(Arc<Region>),
    /// Two inputs, end to end along an axis that is short enough to unroll.
    Join { axis: usize },
    /// The input folded along some axes, which the result lacks.
    Reduce(Reduction),
    /// `[batch, m, k]` times `[batch, k, n]`, or both without that first axis. The result may have
    /// any shape of its size.
    Matmul,
    /// Each element folds the second input wherever the first holds its position; positions out of
    /// range are skipped. With no second input, it folds ones. All are `i32`, along one axis.
    #[cfg_attr(not(feature = "plots"), expect(dead_code, reason = "only plots record it"))]
    Scatter(Reducer),
}
