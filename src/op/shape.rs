//! Shapes, axes and broadcasting.

use smallvec::SmallVec;

use crate::error::{Result, fail};

/// The extent of each axis.
pub type Shape = SmallVec<[usize; 4]>;

pub const MAX_AXES: usize = 16;

/// Far past any memory, yet small enough that no count of bytes or index can overflow.
pub const MAX_ELEMENTS: usize = 1 << 56;

/// The number of elements. The shape must have passed [`check`].
pub fn size(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// An owned shape. Unlike `SmallVec`'s own copies, this needs no loop and no call if it is short.
#[inline]
pub fn copy(shape: &[usize]) -> Shape {
    let inline = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(0));
    match shape.len() {
        axes if axes <= inline.len() => Shape::from_buf_and_len(inline, axes),
        _ => Shape::from_slice(shape),
    }
}

/// Refuses a shape with too many axes or elements.
pub fn check(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_AXES {
        fail!(Shape, "{} axes are too many: the limit is {MAX_AXES}", shape.len());
    }
    let elements = shape.iter().fold(1_usize, |size, &extent| size.saturating_mul(extent.max(1)));
    if elements > MAX_ELEMENTS {
        fail!(Shape, "the shape {shape:?} is too large: the limit is 2^56 elements");
    }
    Ok(())
}

/// The shape that both broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = copy(long);

    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            fail!(Shape, "shapes {a:?} and {b:?} do not broadcast together");
        }
    }
    check(&shape)?;
    Ok(shape)
}

/// Resolves an axis that may count from the end.
pub fn axis(axis: i64, ndim: usize) -> Result<usize> {
    match from_end(axis, ndim) {
        Some(axis) => Ok(axis),
        None => fail!(Shape, "axis {axis} is out of range for a {ndim}-d array"),
    }
}

/// Resolves axes that must differ.
pub fn axes(given: &[i64], ndim: usize) -> Result<Shape> {
    let mut resolved = Shape::new();
    for &each in given {
        let each = axis(each, ndim)?;
        if resolved.contains(&each) {
            fail!(Shape, "axis {each} is repeated in {given:?}");
        }
        resolved.push(each);
    }
    Ok(resolved)
}

/// A position below `count`, where a negative one counts from the end.
pub fn from_end(position: i64, count: usize) -> Option<usize> {
    let position = if position < 0 { position + count as i64 } else { position };
    usize::try_from(position).ok().filter(|&position| position < count)
}

/// The index of the element at a row-major position.
pub fn unravel(position: usize, shape: &[usize]) -> Shape {
    (0..shape.len()).map(|axis| position / size(&shape[axis + 1..]) % shape[axis]).collect()
}
