//! What the data of a figure becomes, once it is known how many pixels it gets.

use std::sync::atomic::AtomicBool;

use super::axis::Axis;
use super::colour::{Colour, ColourMap};

/// The most pixels along a side of a frame. A pixel's place then packs into 24 bits.
pub const LONGEST_SIDE: usize = 1 << 12;

/// Across and down from the top left corner, in pixels.
pub type Point = [f32; 2];

/// The pixels between a figure's axes.
pub struct Frame<'a> {
    pub size: [usize; 2],
    pub axes: [Axis; 2],
    /// For values that are shown as colours.
    pub map: ColourMap,
    pub stop: &'a AtomicBool,
}

impl Frame<'_> {
    pub fn pixels(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The positions at which an axis starts and ends. The second goes up.
    pub fn course(&self, axis: usize) -> [f64; 2] {
        let length = self.size[axis] as f64;
        if axis == 0 { [0.0, length] } else { [length, 0.0] }
    }
}

/// One series. All of it lies within the frame.
pub enum Mark {
    /// Each joins its points. One that has a single point is a dot.
    Lines(Vec<Vec<Point>>),
    Markers {
        radius: f32,
        points: Vec<(Point, Colour)>,
    },
    /// A marker in each pixel that is not clear.
    Dots {
        radius: f32,
        raster: Raster,
    },
    Bars(Vec<Bar>),
    Image(Raster),
}

pub struct Bar {
    /// Its top left and bottom right.
    pub corners: [Point; 2],
    pub colour: Colour,
    /// What it stands for, in words.
    pub note: String,
}

/// Rows of pixels, from the top.
pub struct Raster {
    pub size: [usize; 2],
    pub pixels: Vec<Colour>,
}

impl Raster {
    pub fn clear(size: [usize; 2]) -> Raster {
        Raster { size, pixels: vec![Colour::CLEAR; size[0] * size[1]] }
    }

    pub fn at(&mut self, [x, y]: [usize; 2]) -> &mut Colour {
        &mut self.pixels[y * self.size[0] + x]
    }

    /// The pixels that are not clear, with their places.
    pub fn painted(&self) -> impl Iterator<Item = ([usize; 2], Colour)> {
        let width = self.size[0];
        let painted = self.pixels.iter().enumerate().filter(|(_, colour)| colour.opacity() > 0);
        painted.map(move |(at, &colour)| ([at % width, at / width], colour))
    }
}

/// The pixel of a frame that a point lies in. The outermost also take what is on their far edges.
pub fn pixel_at(point: Point, size: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| (point[axis] as usize).min(size[axis] - 1))
}

/// The pixels along a straight line between two.
pub fn pixels_between(ends: [[usize; 2]; 2]) -> impl Iterator<Item = [usize; 2]> {
    let [from, to] = ends.map(|[x, y]| (x as i32, y as i32));
    line_drawing::Bresenham::new(from, to).map(|(x, y)| [x as usize, y as usize])
}
