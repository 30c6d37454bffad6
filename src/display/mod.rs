//! Arrays, numbers and tables as text.

mod grid;
mod number;
pub mod tables;

pub use number::format_number;

use crate::array::Array;
use crate::error::Result;
use crate::op::{HostArray, Shape, Window};
use grid::EDGE;

/// NumPy's grid. Only the elements that it shows are computed and downloaded.
pub fn show(array: &Array) -> Result<String> {
    let shown = if grid::is_elided(array.shape()) { corners(array)? } else { array.download()? };
    Ok(grid::grid(&shown, array.shape()))
}

/// The first and last few elements along each long axis, as one view: that axis becomes two, one
/// that leaps to the far end and one that walks the edge.
fn corners(array: &Array) -> Result<HostArray> {
    let (mut window, mut split) = (Window::of_axes(array.ndim(), []), Shape::new());
    for (axis, &extent) in array.shape().iter().enumerate() {
        let is_long = extent > 2 * EDGE;
        if is_long {
            window.moves.push(Some((axis, (extent - EDGE) as i64)));
            split.push(2);
        }
        window.moves.push(Some((axis, 1)));
        split.push(if is_long { EDGE } else { extent });
    }
    let shape = array.shape().iter().map(|&extent| extent.min(2 * EDGE)).collect();
    Ok(HostArray { shape, ..array.window(window, split).download()? })
}
