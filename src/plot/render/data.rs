//! The shapes inside a page's frame.

use std::sync::atomic::AtomicBool;

use super::shape::Shape;
use crate::error::{Result, check_stop};
use crate::plot::Figure;
use crate::plot::mark::{Bar, Mark, Point, Raster};

/// Dots are stamped pixel by pixel, which must not take long.
const LARGEST_DOT: f32 = 6.0;

/// For a frame with these corners, on a page that is `unit` times the usual size.
pub fn shapes(
    figure: &Figure,
    [corner, far]: [Point; 2],
    unit: f32,
    stop: &AtomicBool,
) -> Result<Vec<Shape>> {
    let size = [0, 1].map(|axis| (far[axis] - corner[axis]) as usize);
    let moved = |[x, y]: Point| [corner[0] + x, corner[1] + y];
    let disc =
        |at, radius: f32, colour| Shape::Disc { centre: moved(at), radius: radius * unit, colour };
    // All series share one raster, so that many take no more memory. It lies under the rest.
    let (mut shapes, mut under) = (Vec::new(), None);
    for (mark, series) in figure.marks(size, figure.map(), stop).zip(&figure.series) {
        let colour = series.colour;
        let line = |line: Vec<Point>| match line[..] {
            [only] => disc(only, 2.0, colour),
            _ => Shape::Line {
                points: line.into_iter().map(moved).collect(),
                width: 1.6 * unit,
                colour,
            },
        };
        match mark? {
            Mark::Lines(lines) => shapes.extend(lines.into_iter().map(line)),
            Mark::Markers { radius, points } => {
                shapes.extend(points.into_iter().map(|(at, colour)| disc(at, radius, colour)));
            }
            Mark::Bars(bars) => shapes.extend(bars.into_iter().map(|bar| snapped(bar, corner))),
            Mark::Image(raster) => under = Some(raster),
            Mark::Dots { radius, raster } => {
                let discs = stamped(&raster, (radius * unit).min(LARGEST_DOT), stop)?;
                let all = under.get_or_insert_with(|| Raster::clear(size));
                discs.painted().for_each(|(at, colour)| *all.at(at) = colour.over(*all.at(at)));
            }
        }
    }
    Ok(under.map(|raster| Shape::Image { corner, raster }).into_iter().chain(shapes).collect())
}

/// A bar in whole pixels, of which it has at least one. Wide ones stand a pixel apart.
fn snapped(Bar { corners, colour, note }: Bar, origin: Point) -> Shape {
    let [[left, top], [right, bottom]] =
        corners.map(|corner| [0, 1].map(|axis| (origin[axis] + corner[axis]).round()));
    let gap = if corners[1][0] - corners[0][0] >= 6.0 { 1.0 } else { 0.0 };
    let corners = [[left, top.min(bottom - 1.0)], [(right - gap).max(left + 1.0), bottom]];
    Shape::Box { corners, colour, note: Some(note) }
}

/// Widens each painted pixel to a disc. Where discs meet, the more opaque one shows.
fn stamped(dots: &Raster, radius: f32, stop: &AtomicBool) -> Result<Raster> {
    let reach = radius.ceil() as isize;
    let offsets = (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |y| [x, y]));
    let cover = |[x, y]: [isize; 2]| (radius + 0.5 - (x as f32).hypot(y as f32)).min(1.0);
    let stamp: Vec<_> = offsets.map(|at| (at, cover(at))).filter(|at| at.1 > 0.0).collect();
    let mut discs = Raster { size: dots.size, pixels: dots.pixels.clone() };
    for (centre, colour) in dots.painted() {
        check_stop(stop)?;
        for &(offset, cover) in &stamp {
            let place = [0, 1].map(|axis| centre[axis].wrapping_add_signed(offset[axis]));
            let colour = colour.faded(cover);
            if place[0] < dots.size[0]
                && place[1] < dots.size[1]
                && discs.at(place).opacity() < colour.opacity()
            {
                *discs.at(place) = colour;
            }
        }
    }
    Ok(discs)
}
