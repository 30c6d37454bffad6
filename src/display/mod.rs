//! Arrays, numbers and tables as text.

mod grid;
mod launches;
mod memory;
mod number;
pub mod tables;
mod terminal;

use std::fmt;

pub use grid::wrap;
pub use launches::{explain, profile_report};
pub use memory::memory_report;
pub use number::format_number;
#[cfg(feature = "cli")]
pub use number::plain;
pub use terminal::Terminal;

use crate::array::Array;
use crate::error::{Error, Result};
use crate::op::{HostArray, Shape, Window};
use grid::{EDGE, LINE_WIDTH, Layout};

/// NumPy's grid. Only the elements that it shows are computed and downloaded.
pub fn show(array: &Array) -> Result<String> {
    show_on(array, None)
}

/// As `show`, but as wide as a terminal.
pub fn show_on(array: &Array, terminal: Option<Terminal>) -> Result<String> {
    let width = terminal.map_or(LINE_WIDTH, |terminal| terminal.columns);
    lay_out(array, Layout { width, is_elided: grid::is_elided(array.shape()) })
}

/// As `show_on`, but with only the corners of a grid that is taller than the terminal.
#[cfg(feature = "cli")]
pub fn fit(array: &Array, terminal: Terminal) -> Result<String> {
    /// For the entry, the array's description and the next prompt.
    const OTHER_ROWS: usize = 3;

    let whole = show_on(array, Some(terminal))?;
    if whole.lines().count() + OTHER_ROWS <= terminal.rows {
        return Ok(whole);
    }
    lay_out(array, Layout { width: terminal.columns, is_elided: true })
}

fn lay_out(array: &Array, layout: Layout) -> Result<String> {
    array.handle().node().check()?;
    let shown = if layout.is_elided { corners(array)? } else { array.download()? };
    Ok(grid::grid(&shown, array.shape(), layout))
}

/// What stands for an array that cannot be read, where no error can be given.
pub fn unreadable(error: &Error) -> String {
    format!("<unreadable array: {error}>")
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show(self).unwrap_or_else(|error| unreadable(&error)))
    }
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
