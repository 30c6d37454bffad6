//! Shapes as pixels, and pixels as PNG.

use std::io::Write;
use std::sync::atomic::AtomicBool;

use tiny_skia::{
    ColorU8, FillRule, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Rect,
    Stroke, Transform,
};

use super::font;
use super::shape::{Anchor, INK, Shape, Text};
use crate::error::{Error, Result, check_stop};
use crate::plot::colour::Colour;
use crate::plot::mark::{Point, Raster};

/// A line is stroked this many segments at a time: the time for a path that keeps crossing itself
/// grows with the square of its length.
const SEGMENTS_A_STROKE: usize = 32;

pub fn draw(shapes: &[Shape], size: [usize; 2], stop: &AtomicBool) -> Result<Vec<u8>> {
    let mut page = pixmap(size);
    page.fill(tiny_skia::Color::WHITE);
    for shape in shapes {
        check_stop(stop)?;
        match shape {
            &Shape::Box { corners: [[left, top], [right, bottom]], colour, .. } => {
                let path = Rect::from_ltrb(left, top, right, bottom).map(PathBuilder::from_rect);
                fill(&mut page, path, colour, Transform::identity());
            }
            &Shape::Disc { centre: [x, y], radius, colour } => {
                let path = PathBuilder::from_circle(x, y, radius);
                fill(&mut page, path, colour, Transform::identity());
            }
            Shape::Line { points, width, colour } => {
                for start in (0..points.len()).step_by(SEGMENTS_A_STROKE) {
                    check_stop(stop)?;
                    let end = points.len().min(start + SEGMENTS_A_STROKE + 1);
                    stroke(&mut page, &points[start..end], *width, *colour);
                }
            }
            Shape::Text(text) => write(&mut page, text),
            Shape::Image { corner, raster } => paste(&mut page, *corner, raster),
        }
    }
    let opaque = |pixel: &[u8; 4]| Colour(*pixel);
    encode(&Raster { size, pixels: page.data().as_chunks().0.iter().map(opaque).collect() }, stop)
}

fn pixmap([width, height]: [usize; 2]) -> Pixmap {
    Pixmap::new(width as u32, height as u32).expect("pages and frames are small, and not empty")
}

fn paint(Colour([red, green, blue, opacity]): Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, opacity);
    paint
}

fn fill(page: &mut Pixmap, path: Option<Path>, colour: Colour, transform: Transform) {
    if let Some(path) = path {
        page.fill_path(&path, &paint(colour), FillRule::Winding, transform, None);
    }
}

fn stroke(page: &mut Pixmap, points: &[Point], width: f32, colour: Colour) {
    let mut path = PathBuilder::new();
    path.move_to(points[0][0], points[0][1]);
    points[1..].iter().for_each(|&[x, y]| path.line_to(x, y));
    let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
    let stroke = Stroke { width, line_cap, line_join, ..Stroke::default() };
    if let Some(path) = path.finish() {
        page.stroke_path(&path, &paint(colour), &stroke, Transform::identity(), None);
    }
}

fn write(page: &mut Pixmap, &Text { ref words, at: [x, y], anchor, size, is_turned }: &Text) {
    let before = match anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => font::width(words, size) / 2.0,
        Anchor::End => font::width(words, size),
    };
    let turned = Transform::from_translate(x, y).pre_rotate(if is_turned { -90.0 } else { 0.0 });
    fill(page, font::outline(words, size), INK, turned.pre_translate(-before, 0.0));
}

fn paste(page: &mut Pixmap, [x, y]: Point, raster: &Raster) {
    let mut image = pixmap(raster.size);
    for (pixel, &Colour([red, green, blue, opacity])) in
        image.pixels_mut().iter_mut().zip(&raster.pixels)
    {
        *pixel = ColorU8::from_rgba(red, green, blue, opacity).premultiply();
    }
    let (paint, still) = (PixmapPaint::default(), Transform::identity());
    page.draw_pixmap(x as i32, y as i32, image.as_ref(), &paint, still, None);
}

pub fn encode(raster: &Raster, stop: &AtomicBool) -> Result<Vec<u8>> {
    fn failed(cause: impl std::fmt::Display) -> Error {
        Error::Internal(format!("could not encode a PNG: {cause}"))
    }

    let ([width, height], mut bytes) = (raster.size, Vec::new());
    let is_opaque = raster.pixels.iter().all(|pixel| pixel.opacity() == u8::MAX);
    let kind = if is_opaque { png::ColorType::Rgb } else { png::ColorType::Rgba };
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(kind);
    let mut file = encoder.write_header().map_err(failed)?;
    let mut rows = file.stream_writer().map_err(failed)?;
    for row in raster.pixels.chunks(width) {
        check_stop(stop)?;
        let row: Vec<u8> =
            row.iter().flat_map(|pixel| &pixel.0[..kind.samples()]).copied().collect();
        rows.write_all(&row).map_err(failed)?;
    }
    rows.finish().and_then(|()| file.finish()).map_err(failed)?;
    Ok(bytes)
}
