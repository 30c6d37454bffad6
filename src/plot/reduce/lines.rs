//! Lines. A short one is downloaded; a long one is reduced to its envelope if it keeps going one
//! way, and else to a stroke from each pixel.

use std::ops::Range;

use super::segments::Segments;
use super::{Curve, Tally, cells, computed, only, part, pieces, pixels};
use crate::array::Array;
use crate::error::{Result, check_stop};
use crate::op::Elementwise::*;
use crate::op::{DType, Reducer};
use crate::plot::colour::Colour;
use crate::plot::mark::{Frame, LONGEST_SIDE, Mark, Point, Raster, pixel_at, pixels_between};

/// An envelope has this many columns in a pixel, and tells this many heights apart in one.
const COLUMNS: usize = 2;
const HEIGHTS: usize = 8;

/// The most points that are drawn one by one, whatever the frame.
const MOST_DRAWN: usize = 1 << 16;

/// A segment that is downloaded takes 16 bytes, so there must be some pixels for each.
const PIXELS_A_SEGMENT: usize = 4;

/// More than the pixels of any frame.
const PLACES: usize = LONGEST_SIDE * LONGEST_SIDE;

pub fn line(curve: &Curve, colour: Colour, frame: &Frame) -> Result<Mark> {
    let count = Segments::count(curve);
    if count > 2 * COLUMNS * frame.size[0] && keeps_direction(curve)? {
        envelope(curve, frame).map(Mark::Lines)
    } else if count <= MOST_DRAWN.min(frame.pixels() / PIXELS_A_SEGMENT) {
        Ok(Mark::Lines(joined(downloaded(curve, 0..count, frame)?)))
    } else {
        Ok(Mark::Dots { radius: 0.75, raster: strokes(curve, colour, frame)? })
    }
}

/// Whether `x` never falls, or never rises. With NaN in it, it may do either.
fn keeps_direction(curve: &Curve) -> Result<bool> {
    let Some(x) = &curve.x else { return Ok(true) };
    let last = x.size() - 1;
    let rises = part(x, 0..1)?.with(LessEqual, &part(x, last..last + 1)?)?.to_scalar()?;
    for piece in pieces(x, last, 1)? {
        let (next, own) = (part(x, piece.start + 1..piece.end + 1)?, part(x, piece)?);
        let order = if rises { LessEqual } else { GreaterEqual };
        if !own.with(order, &next)?.all(None, false)?.to_scalar::<bool>()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The ends of those of some segments that are shown.
fn downloaded(curve: &Curve, starts: Range<usize>, frame: &Frame) -> Result<Vec<[Point; 2]>> {
    let Segments { from: [x, y], to: [next_x, next_y], is_shown } =
        Segments::new(curve, starts, frame)?;
    let x = is_shown.choose((&x).into(), f64::NAN.into())?;
    let ends = Array::stack(&[x, y, next_x, next_y].map(|at| at.astype(DType::F32)), 1)?;
    let ends = ends.to_vec::<f32>()?;
    let shown = ends.as_chunks::<4>().0.iter().filter(|[x, ..]| !x.is_nan());
    Ok(shown.map(|&[x, y, next_x, next_y]| [[x, y], [next_x, next_y]]).collect())
}

/// Makes one line of segments that meet.
fn joined(segments: Vec<[Point; 2]>) -> Vec<Vec<Point>> {
    let line = |run: &[[Point; 2]]| {
        let mut points = vec![run[0][0]];
        points.extend(run.iter().map(|&[_, to]| to));
        points.dedup();
        points
    };
    segments.chunk_by(|before, after| before[1] == after[0]).map(line).collect()
}

/// For each column, the least and the greatest height of the segments that start there and end
/// there or next door. A longer one is a *leap*, of which a column has one at most: the second half
/// of the same tables holds the height at which that starts, and where it ends.
fn envelope(curve: &Curve, frame: &Frame) -> Result<Vec<Vec<Point>>> {
    let columns = COLUMNS * frame.size[0];
    let [mut lows, mut highs] = [Reducer::Min, Reducer::Max].map(|by| Tally::new(by, 2 * columns));
    for piece in pieces(&curve.y, Segments::count(curve), 1)? {
        let entries = envelope_entries(Segments::new(curve, piece, frame)?, frame)?;
        let [positions, low, high] = computed(entries)?;
        lows.add(&positions, Some(&low))?;
        highs.add(&positions, Some(&high))?;
    }
    let entries = lows.read::<i32>()?.into_iter().zip(highs.read::<i32>()?);
    let entries: Vec<_> = entries.map(|(low, high)| (high >= 0).then_some([low, high])).collect();
    let (spans, leaps) = entries.split_at(columns);
    let leap = |(column, leap): (usize, &Option<[i32; 2]>)| {
        let [height, landing] = (*leap)?;
        let (next_height, next_column) = (landing / columns as i32, landing % columns as i32);
        Some(vec![point(column as f32 + 0.5, height), point(next_column as f32 + 0.5, next_height)])
    };
    Ok(zigzags(spans).into_iter().chain(leaps.iter().enumerate().filter_map(leap)).collect())
}

/// For each segment, its place in those tables and what it brings to each.
fn envelope_entries(
    Segments { from, to, is_shown }: Segments,
    frame: &Frame,
) -> Result<[Array; 3]> {
    let (columns, heights) = (COLUMNS * frame.size[0], HEIGHTS * frame.size[1]);
    let cell = |[x, y]: &[Array; 2]| -> Result<_> {
        Ok((cells(x, COLUMNS, columns)?, cells(y, HEIGHTS, heights)?))
    };
    let ((column, height), (next_column, next_height)) = (cell(&from)?, cell(&to)?);
    let leaps = next_column.with(Subtract, &column)?.apply(Abs)?.with(Greater, 1)?;
    let pick = |leap: &Array, step: &Array| leaps.choose(leap.into(), step.into());
    let landing = next_height.with(Multiply, columns as i128)?.with(Add, &next_column)?;
    Ok([
        only(&is_shown, &pick(&column.with(Add, columns as i128)?, &column)?)?,
        pick(&height, &height.with(Minimum, &next_height)?)?,
        pick(&landing, &height.with(Maximum, &next_height)?)?,
    ])
}

fn point(column: f32, height: i32) -> Point {
    [column / COLUMNS as f32, (height as f32 + 0.5) / HEIGHTS as f32]
}

/// Lines that cross each column from one end of its span to the other. Where the spans of
/// neighbours do not touch, the data has a gap.
fn zigzags(spans: &[Option<[i32; 2]>]) -> Vec<Vec<Point>> {
    let spans = spans.iter().enumerate().filter_map(|(column, span)| Some((column, (*span)?)));
    let touch = |a: &(usize, [i32; 2]), b: &(usize, [i32; 2])| {
        a.0 + 1 == b.0 && a.1[0] <= b.1[1] && b.1[0] <= a.1[1]
    };
    let zigzag = |run: &[(usize, [i32; 2])]| {
        let mut last = run[0].1[0];
        let mut points = Vec::new();
        for &(column, [low, high]) in run {
            let [enters, leaves] =
                if last - low <= high - last { [low, high] } else { [high, low] };
            points.extend([point(column as f32, enters), point(column as f32 + 1.0, leaves)]);
            last = leaves;
        }
        points.dedup();
        points
    };
    spans.collect::<Vec<_>>().chunk_by(touch).map(zigzag).collect()
}

/// Draws the longest segment that starts in each pixel. Every point but the last starts one, so
/// none is lost.
fn strokes(curve: &Curve, colour: Colour, frame: &Frame) -> Result<Raster> {
    let (width, count) = (frame.size[0], Segments::count(curve));
    let mut longest = Tally::new(Reducer::Max, frame.pixels());
    for piece in pieces(&curve.y, count, 1)? {
        let [starts, ends] = stroke_entries(Segments::new(curve, piece, frame)?, frame)?;
        longest.add(&starts, Some(&ends))?;
    }

    let place = |pixel: usize| [pixel % width, pixel / width];
    let found = longest.read::<i32>()?.into_iter().enumerate().filter(|(_, stroke)| *stroke >= 0);
    let found = found.map(|(pixel, stroke)| [place(pixel), place(stroke as usize % PLACES)]);
    let last = downloaded(curve, count - 1..count, frame)?;
    let last = last.into_iter().map(|ends| ends.map(|end| pixel_at(end, frame.size)));
    let mut raster = Raster::clear(frame.size);
    for ends in found.chain(last) {
        check_stop(frame.stop)?;
        pixels_between(ends).for_each(|pixel| *raster.at(pixel) = colour);
    }
    Ok(raster)
}

/// For each segment, the pixel where it starts; and where it ends, under higher bits that rise with
/// its length.
fn stroke_entries(Segments { from, to, is_shown }: Segments, frame: &Frame) -> Result<[Array; 2]> {
    let pixel = |[x, y]: &[Array; 2]| pixels(x, y, frame);
    let way = |axis: usize| to[axis].with(Subtract, &from[axis])?.apply(Abs);
    // The root of a length fits in the bits that a place leaves.
    let rank = way(0)?.with(Add, &way(1)?)?.apply(Sqrt)?.astype(DType::I32);
    let ends = rank.with(Multiply, PLACES as i128)?.with(Add, &pixel(&to)?)?;
    Ok([only(&is_shown, &pixel(&from)?)?, ends])
}
