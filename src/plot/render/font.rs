//! The typeface of files, which is part of the program.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, GlyphId, OutlineCurve};
use tiny_skia::{Path, PathBuilder};

/// For SVG viewers. The second is about as wide as the first.
pub const FAMILIES: &str = "DejaVu Sans, Verdana, sans-serif";

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font is sound")
});

/// A line of text's glyphs, each with where it starts and ends in the font's units.
fn glyphs(text: &str) -> impl Iterator<Item = (GlyphId, [f32; 2])> {
    text.chars().map(|letter| FONT.glyph_id(letter)).scan((None, 0.0), |(last, end), glyph| {
        let kerning = last.replace(glyph).map_or(0.0, |last| FONT.kern_unscaled(last, glyph));
        let start = *end + kerning;
        *end = start + FONT.h_advance_unscaled(glyph);
        Some((glyph, [start, *end]))
    })
}

fn scale(size: f32) -> f32 {
    size / FONT.units_per_em().expect("the built-in font is sound")
}

pub fn width(text: &str, size: f32) -> f32 {
    glyphs(text).last().map_or(0.0, |(_, [_, end])| end * scale(size))
}

/// The outline of text whose baseline starts at the origin, unless it is blank.
pub fn outline(text: &str, size: f32) -> Option<Path> {
    let (mut path, scale) = (PathBuilder::new(), scale(size));
    for (glyph, [start, _]) in glyphs(text) {
        let place = |point: ab_glyph::Point| [(start + point.x) * scale, -point.y * scale];
        let mut pen = None;
        for curve in FONT.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
            let points = match curve {
                OutlineCurve::Line(from, to) => [from, from, to, to],
                OutlineCurve::Quad(from, by, to) => [from, toward(from, by), toward(to, by), to],
                OutlineCurve::Cubic(from, first, second, to) => [from, first, second, to],
            };
            let [from, first, second, to] = points.map(place);
            if pen.replace(to) != Some(from) {
                path.move_to(from[0], from[1]);
            }
            path.cubic_to(first[0], first[1], second[0], second[1], to[0], to[1]);
        }
    }
    path.finish()
}

/// The control point of a cubic curve that equals a quadratic one.
fn toward(end: ab_glyph::Point, control: ab_glyph::Point) -> ab_glyph::Point {
    ab_glyph::point((end.x + 2.0 * control.x) / 3.0, (end.y + 2.0 * control.y) / 3.0)
}
