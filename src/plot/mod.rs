//! Plots. A [`Figure`] is arrays with their axes and labels. Each form in `render/` lays it out,
//! and so finds how many pixels the data gets; `reduce/` then turns the arrays into that many
//! pixels' worth of marks, on their device.

mod axis;
mod colour;
mod figure;
mod mark;
mod reduce;
mod render;
mod ticks;

pub use axis::{AxisOptions, Scale};
pub use figure::{Aspect, Figure, Label, MOST_SERIES, Options};
pub use reduce::{Binning, Bins, Curve, MOST_BINS, MarkerOptions, Origin, Placement};
pub use render::{Format, encode, text};
