//! What a page is made of. Lengths are in pixels.

use crate::plot::colour::Colour;
use crate::plot::mark::{Point, Raster};

/// The colour of text and axes.
pub const INK: Colour = Colour::grey(0x26);

pub enum Shape {
    /// With the words that a viewer may show for it.
    Box {
        corners: [Point; 2],
        colour: Colour,
        note: Option<String>,
    },
    /// With round ends and joins.
    Line {
        points: Vec<Point>,
        width: f32,
        colour: Colour,
    },
    Disc {
        centre: Point,
        radius: f32,
        colour: Colour,
    },
    Text(Text),
    /// Pixel for pixel.
    Image {
        corner: Point,
        raster: Raster,
    },
}

pub struct Text {
    pub words: String,
    /// A point on its baseline.
    pub at: Point,
    pub anchor: Anchor,
    /// The height of an em.
    pub size: f32,
    /// Whether it reads upward.
    pub is_turned: bool,
}

/// Which part of some text is at its point.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}
