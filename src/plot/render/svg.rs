//! Shapes as SVG.

use std::sync::atomic::AtomicBool;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use html_escape::encode_text;

use super::shape::{Anchor, INK, Shape, Text};
use super::{font, png};
use crate::error::{Result, check_stop};
use crate::plot::colour::Colour;

pub fn write(shapes: &[Shape], [width, height]: [usize; 2], stop: &AtomicBool) -> Result<String> {
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{}" stroke-linecap="round" stroke-linejoin="round">"#,
            font::FAMILIES
        ),
        format!(r#"<rect width="{width}" height="{height}" {}/>"#, paint("fill", Colour::WHITE)),
    ];
    for shape in shapes {
        check_stop(stop)?;
        lines.push(element(shape, stop)?);
    }
    Ok(lines.join("\n") + "\n</svg>\n")
}

fn element(shape: &Shape, stop: &AtomicBool) -> Result<String> {
    Ok(match shape {
        Shape::Box { corners: [[x, y], [right, bottom]], colour, note } => {
            let (width, height, fill) = (right - x, bottom - y, paint("fill", *colour));
            let note = note.as_ref().map(|note| format!("<title>{}</title>", encode_text(note)));
            let note = note.unwrap_or_default();
            format!(
                r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" {fill}>{note}</rect>"#
            )
        }
        Shape::Line { points, width, colour } => {
            let points: Vec<_> = points.iter().map(|[x, y]| format!("{x:.2},{y:.2}")).collect();
            let (points, stroke) = (points.join(" "), paint("stroke", *colour));
            format!(r#"<polyline points="{points}" fill="none" {stroke} stroke-width="{width}"/>"#)
        }
        Shape::Disc { centre: [x, y], radius, colour } => {
            let fill = paint("fill", *colour);
            format!(r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.2}" {fill}/>"#)
        }
        Shape::Text(text) => words(text),
        Shape::Image { corner: [x, y], raster } => {
            let ([width, height], data) =
                (raster.size, STANDARD.encode(png::encode(raster, stop)?));
            format!(
                r#"<image x="{x}" y="{y}" width="{width}" height="{height}" xlink:href="data:image/png;base64,{data}"/>"#
            )
        }
    })
}

fn words(&Text { ref words, at: [x, y], anchor, size, is_turned }: &Text) -> String {
    let anchor = match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    let turn = if is_turned { format!(r#" transform="rotate(-90 {x} {y})""#) } else { "".into() };
    let (words, fill) = (encode_text(words), paint("fill", INK));
    format!(
        r#"<text x="{x}" y="{y}" font-size="{size:.1}" text-anchor="{anchor}" {fill}{turn}>{words}</text>"#
    )
}

/// The attributes that give a fill or a stroke its colour.
fn paint(part: &str, Colour([red, green, blue, opacity]): Colour) -> String {
    let colour = format!(r##"{part}="#{red:02x}{green:02x}{blue:02x}""##);
    match opacity {
        u8::MAX => colour,
        _ => format!(r#"{colour} {part}-opacity="{:.3}""#, f32::from(opacity) / 255.0),
    }
}
