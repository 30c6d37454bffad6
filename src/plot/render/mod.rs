//! A figure as text for a terminal, or as a page of shapes for a PNG or SVG file.

mod cells;
mod data;
mod font;
mod page;
mod png;
mod shape;
mod svg;
mod terminal;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::AtomicBool;

pub use terminal::text;

use super::Figure;
use super::mark::LONGEST_SIDE;
use crate::error::{Error, Result, fail};

const USUAL_PAGE: [usize; 2] = [800, 600];

#[derive(Clone, Copy)]
pub enum Format {
    Png,
    Svg,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("png") => Ok(Format::Png),
            Some(extension) if extension.eq_ignore_ascii_case("svg") => Ok(Format::Svg),
            _ => {
                let cause = "the name must end in .png or .svg".into();
                Err(Error::File { path: path.into(), cause })
            }
        }
    }
}

/// The contents of a file that shows a figure in so many pixels.
pub fn encode(
    figure: &Figure,
    format: Format,
    size: Option<[usize; 2]>,
    stop: &AtomicBool,
) -> Result<Vec<u8>> {
    let size = size.unwrap_or(USUAL_PAGE);
    check_size(size, [100..=LONGEST_SIDE, 100..=LONGEST_SIDE], "pixels")?;
    let shapes = page::lay_out(figure, size, stop)?;
    match format {
        Format::Png => png::draw(&shapes, size, stop),
        Format::Svg => svg::write(&shapes, size, stop).map(String::into_bytes),
    }
}

fn check_size(size: [usize; 2], allowed: [RangeInclusive<usize>; 2], unit: &str) -> Result<()> {
    if !(allowed[0].contains(&size[0]) && allowed[1].contains(&size[1])) {
        let least = allowed.each_ref().map(|range| range.start());
        let most = allowed.each_ref().map(|range| range.end());
        fail!(Argument, "`size` must be from {least:?} to {most:?} {unit}, not {size:?}");
    }
    Ok(())
}

/// Cuts text short if it is wider than `room`.
fn shortened(text: &str, room: f32, width: impl Fn(&str) -> f32) -> String {
    if width(text) <= room {
        return text.into();
    }
    let ends = text.char_indices().map(|(end, _)| end);
    let fitting = ends.take_while(|&end| width(&text[..end]) + width("…") <= room);
    format!("{}…", &text[..fitting.last().unwrap_or(0)])
}

/// Deals items of some widths into rows that are no wider than `room`, with a gap between two.
fn rows<T>(items: impl IntoIterator<Item = (T, f32)>, gap: f32, room: f32) -> Vec<Row<T>> {
    let mut rows: Vec<Row<T>> = Vec::new();
    for (item, width) in items {
        match rows.last_mut().filter(|row| row.width + gap + width <= room) {
            Some(row) => {
                row.items.push((item, row.width + gap));
                row.width += gap + width;
            }
            None => rows.push(Row { items: vec![(item, 0.0)], width }),
        }
    }
    rows
}

struct Row<T> {
    /// Each with where it starts.
    items: Vec<(T, f32)>,
    width: f32,
}
