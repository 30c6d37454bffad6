//! Markers. A few are downloaded; many are reduced to what lies in each pixel.

use std::ops::Range;

use super::{Curve, Tally, cells, only, part, pieces, pixels};
use crate::array::Array;
use crate::error::Result;
use crate::op::Elementwise::*;
use crate::op::{DType, Reducer, Scalar};
use crate::plot::axis::Axis;
use crate::plot::colour::Colour;
use crate::plot::mark::{Frame, Mark, Point, Raster};

/// The most markers that are drawn one by one, whatever the frame.
const MOST_DRAWN: usize = 10_000;

/// A marker that is downloaded takes 12 bytes, so there must be some pixels for each.
const PIXELS_A_MARKER: usize = 3;

/// The levels of a colour map.
const LEVELS: usize = 256;

/// How many runs of points are told apart, in finding the one that is drawn last.
const TURNS: usize = 1 << 22;

/// In pixels, Matplotlib's typographic point at its usual 100 to the inch.
const POINT: f64 = 100.0 / 72.0;

pub struct MarkerOptions {
    /// For each point, the value that gives it its colour.
    pub values: Option<Array>,
    /// The square of a marker's width, in typographic points.
    pub area: Option<f64>,
    pub opacity: f32,
}

/// Some of a curve's points in a frame.
struct Placed {
    x: Array,
    y: Array,
    /// Where each is along the colour map, if that is used.
    levels: Option<Array>,
    is_shown: Array,
}

pub fn markers(
    curve: &Curve,
    options: &MarkerOptions,
    colour_bar: Option<Axis>,
    colour: Colour,
    frame: &Frame,
) -> Result<Mark> {
    let place = |range| Placed::new(curve, range, options.values.as_ref().zip(colour_bar), frame);
    // Markers shrink as they multiply, so that they hide each other less.
    let usual = (14.0 / (curve.len() as f64).powf(0.25)).clamp(1.0, 4.0);
    let radius = options.area.map_or(usual, |area| area.sqrt() * POINT / 2.0) as f32;
    let levels = frame.map.levels();
    let paint = |level: Option<usize>| level.map_or(colour, |at| levels[at]).faded(options.opacity);

    if curve.len() <= MOST_DRAWN.min(frame.pixels() / PIXELS_A_MARKER) {
        let points = place(0..curve.len())?.downloaded()?.into_iter();
        let points = points.map(|(point, level)| (point, paint(level))).collect();
        return Ok(Mark::Markers { radius, points });
    }
    let reducer = if colour_bar.is_some() { Reducer::Max } else { Reducer::Sum };
    let mut tally = Tally::new(reducer, frame.pixels());
    for piece in pieces(&curve.y, curve.len(), 1)? {
        let (pixels, ranked) = place(piece.clone())?.entries(piece, curve.len(), frame)?;
        tally.add(&pixels, ranked.as_ref())?;
    }
    let pixels = if colour_bar.is_some() {
        let topmost = |ranked: i32| usize::try_from(ranked).map(|at| paint(Some(at % LEVELS)));
        tally.read()?.into_iter().map(|ranked| topmost(ranked).unwrap_or(Colour::CLEAR)).collect()
    } else {
        shaded(&tally.read()?, paint(None))
    };
    Ok(Mark::Dots { radius, raster: Raster { size: frame.size, pixels } })
}

impl Placed {
    fn new(
        curve: &Curve,
        range: Range<usize>,
        colours: Option<(&Array, Axis)>,
        frame: &Frame,
    ) -> Result<Placed> {
        let [x, y] = curve.placed(range.clone(), frame)?;
        let is_inside = |axis: usize, positions: &Array| match frame.axes[axis].cuts() {
            true => {
                let is_before_end = positions.with(LessEqual, frame.size[axis] as f64)?;
                positions.with(GreaterEqual, 0.0)?.with(And, &is_before_end)
            }
            false => positions.apply(IsFinite),
        };
        let mut is_shown = is_inside(0, &x)?.with(And, &is_inside(1, &y)?)?;
        let mut levels = None;
        if let Some((values, axis)) = colours {
            let positions = axis.place(&part(values, range)?, [0.0, LEVELS as f64])?;
            is_shown = is_shown.with(And, &positions.apply(IsFinite)?)?;
            levels = Some(cells(&positions, 1, LEVELS)?);
        }
        Ok(Placed { x, y, levels, is_shown })
    }

    /// Those that are shown, with their levels.
    fn downloaded(self) -> Result<Vec<(Point, Option<usize>)>> {
        let x = self.is_shown.choose((&self.x).into(), f64::NAN.into())?;
        let columns = [x, self.y].into_iter().chain(self.levels);
        let columns: Vec<_> = columns.map(|column| column.astype(DType::F32)).collect();
        let numbers = Array::stack(&columns, 1)?.to_vec::<f32>()?;
        let shown = numbers.chunks(columns.len()).filter(|row| !row[0].is_nan());
        Ok(shown.map(|row| ([row[0], row[1]], row.get(2).map(|&level| level as usize))).collect())
    }

    /// For a piece of `count` points, the pixel of each and its level, as [`in_turn`] ranks it.
    fn entries(
        self,
        piece: Range<usize>,
        count: usize,
        frame: &Frame,
    ) -> Result<(Array, Option<Array>)> {
        let ranked = self.levels.map(|levels| in_turn(&levels, piece, count)).transpose()?;
        Ok((only(&self.is_shown, &pixels(&self.x, &self.y, frame)?)?, ranked))
    }
}

/// The levels of a piece of `count` points, under higher bits that rise from point to point. The
/// greatest in a pixel is then that of the marker on top, and not the highest value.
fn in_turn(levels: &Array, piece: Range<usize>, count: usize) -> Result<Array> {
    let shift = count.div_ceil(TURNS).next_power_of_two().ilog2();
    let bounds = [0, piece.len(), 1].map(|at| Scalar::Int(at as i128));
    let within = Array::arange(levels.runtime(), bounds, Some(DType::I32))?;
    let turns = within.with(ShiftRight, i128::from(shift))?;
    let turns = turns.with(Add, (piece.start >> shift) as i128)?;
    turns.with(Multiply, LEVELS as i128)?.with(Add, levels)
}

/// A pixel with one point is plain to see, and the most crowded is darkest.
fn shaded(counts: &[f32], colour: Colour) -> Vec<Colour> {
    let most = counts.iter().copied().fold(2.0, f32::max).ln();
    let shade = |&count: &f32| match count.ln() / most {
        crowding @ 0.0.. => colour.faded(0.6 + 0.4 * crowding).dimmed(1.0 - 0.7 * crowding.powi(2)),
        _ => Colour::CLEAR,
    };
    counts.iter().map(shade).collect()
}
