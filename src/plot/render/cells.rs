//! Marks as a terminal's characters: Braille dots for lines and markers, and blocks for the rest.

use anstyle::{RgbColor, Style};

use crate::error::Result;
use crate::plot::colour::Colour;
use crate::plot::mark::{Bar, Mark, Raster, pixel_at, pixels_between};

/// The dots across and down a character. They are about as far apart each way.
pub const DOTS: [usize; 2] = [2, 4];

/// Braille's bit for each dot, by row and column.
const BRAILLE: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BLANK_BRAILLE: u32 = 0x2800;

/// So few markers get a character each, since single dots are easy to miss.
const MOST_BULLETS: usize = 100;

const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

// Where there is no colour, these stand for it. The first go from dark to bright.
const SHADES: [char; 9] = ['.', ':', '-', '=', '+', '*', '#', '%', '@'];
const SYMBOLS: [char; 10] = ['*', 'o', '+', 'x', '#', '@', '%', '=', '&', '$'];

/// How a series is told from others.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// By a colour, or not at all.
    Plain(Option<Colour>),
    /// By a character of its own.
    Symbol(char),
    /// Each part has its own colour.
    Coloured,
    /// Each part has a character for its brightness.
    Shaded,
}

impl Look {
    pub fn symbol(series: usize) -> Look {
        Look::Symbol(SYMBOLS[series % SYMBOLS.len()])
    }

    /// A character for a part of this colour, which is `usual` unless it must stand for the colour.
    pub fn cell(self, usual: char, colour: Colour) -> Cell {
        let shade =
            || SHADES[((colour.brightness() * SHADES.len() as f32) as usize).min(SHADES.len() - 1)];
        let (letter, colour) = match self {
            Look::Plain(colour) => (usual, colour),
            Look::Symbol(symbol) => (symbol, None),
            Look::Coloured => (usual, Some(colour)),
            Look::Shaded => (shade(), None),
        };
        Cell { letter, colours: [colour, None] }
    }
}

#[derive(Clone, Copy)]
pub struct Cell {
    letter: char,
    /// Its own, and the one behind it.
    colours: [Option<Colour>; 2],
}

impl Cell {
    const BLANK: Cell = Cell { letter: ' ', colours: [None; 2] };

    /// Two pixels, one above the other.
    pub fn halves(upper: Colour, lower: Colour) -> Cell {
        match [upper, lower].map(|colour| Some(colour).filter(|colour| colour.opacity() >= 128)) {
            [None, None] => Cell::BLANK,
            [None, lower] => Cell { letter: '▄', colours: [lower, None] },
            colours => Cell { letter: '▀', colours },
        }
    }
}

/// Cells as text. It has escape codes only if they have colours, and leaves none in force.
pub fn written(cells: &[Cell]) -> String {
    let run = |run: &[Cell]| {
        let rgb = |Colour([red, green, blue, _])| RgbColor(red, green, blue).into();
        let [front, back] = run[0].colours.map(|colour| colour.map(rgb));
        let style = Style::new().fg_color(front).bg_color(back);
        format!("{style}{}{style:#}", String::from_iter(run.iter().map(|cell| cell.letter)))
    };
    cells.chunk_by(|a, b| a.colours == b.colours).map(run).collect()
}

pub struct Grid {
    /// In characters.
    size: [usize; 2],
    cells: Vec<Cell>,
}

impl Grid {
    pub fn new(size: [usize; 2]) -> Grid {
        Grid { size, cells: vec![Cell::BLANK; size[0] * size[1]] }
    }

    pub fn row(&self, row: usize) -> &[Cell] {
        &self.cells[row * self.size[0]..][..self.size[0]]
    }

    /// Draws marks whose pixels are dots; an image has one or two for each character.
    pub fn draw(&mut self, marks: impl Iterator<Item = Result<(Mark, Look)>>) -> Result<()> {
        let dots = [0, 1].map(|axis| self.size[axis] * DOTS[axis]);
        let mut all_bars = Vec::new();
        for mark in marks {
            let (mark, look) = mark?;
            match mark {
                Mark::Lines(lines) => {
                    for line in lines {
                        if let [only] = line[..] {
                            self.bullet(pixel_at(only, dots), Colour::CLEAR, look);
                        }
                        let ends =
                            line.array_windows().map(|ends| ends.map(|at| pixel_at(at, dots)));
                        let pixels = ends.flat_map(pixels_between);
                        pixels.for_each(|dot| self.dot(dot, Colour::CLEAR, look));
                    }
                }
                Mark::Markers { points, .. } => {
                    let draw = if points.len() <= MOST_BULLETS { Grid::bullet } else { Grid::dot };
                    for (at, colour) in points {
                        draw(self, pixel_at(at, dots), colour, look);
                    }
                }
                Mark::Dots { raster, .. } => {
                    raster.painted().for_each(|(dot, colour)| self.dot(dot, colour, look));
                }
                Mark::Bars(bars) => all_bars.extend(bars.into_iter().map(|bar| (bar, look))),
                Mark::Image(raster) => self.image(&raster, look),
            }
        }
        // The tallest go first, so that they hide no others.
        all_bars.sort_by(|a, b| a.0.corners[0][1].total_cmp(&b.0.corners[0][1]));
        all_bars.iter().for_each(|(bar, look)| self.bar(bar, *look));
        Ok(())
    }

    /// The character that a dot is in.
    fn around(&mut self, [x, y]: [usize; 2]) -> &mut Cell {
        &mut self.cells[y / DOTS[1] * self.size[0] + x / DOTS[0]]
    }

    fn bullet(&mut self, dot: [usize; 2], colour: Colour, look: Look) {
        *self.around(dot) = look.cell('•', colour);
    }

    fn dot(&mut self, [x, y]: [usize; 2], colour: Colour, look: Look) {
        let cell = self.around([x, y]);
        let old = u32::from(cell.letter).max(BLANK_BRAILLE);
        let letter = char::from_u32(old | BRAILLE[y % DOTS[1]][x % DOTS[0]]);
        *cell = look.cell(letter.expect("all of Braille's patterns are characters"), colour);
    }

    /// It gets at least an eighth of one character.
    fn bar(&mut self, bar: &Bar, look: Look) {
        let ([width, height], [[left, top], [right, bottom]]) = (self.size, bar.corners);
        let column = |x: f32| (x / DOTS[0] as f32).round() as usize;
        let first = column(left).min(width - 1);
        let eighths = |y: f32| (8.0 * (height as f32 - y / DOTS[1] as f32)).round() as usize;
        let base = (eighths(bottom) / 8).min(height - 1);
        let reach = eighths(top).max(8 * base + 1);
        for level in base..reach.div_ceil(8) {
            let block = EIGHTHS[(reach - 8 * level).min(8) - 1];
            let row = &mut self.cells[(height - 1 - level) * width..][..width];
            for cell in &mut row[first..column(right).max(first + 1)] {
                // Blocks are numbered in the order of their height.
                *cell = look.cell(block.max(cell.letter), bar.colour);
            }
        }
    }

    fn image(&mut self, raster: &Raster, look: Look) {
        let width = self.size[0];
        for (at, cell) in self.cells.iter_mut().enumerate() {
            let pixel = |row: usize| raster.pixels[row * width + at % width];
            let row = at / width;
            if look == Look::Coloured {
                *cell = Cell::halves(pixel(2 * row), pixel(2 * row + 1));
            } else if pixel(row).opacity() >= 128 {
                *cell = look.cell(' ', pixel(row));
            }
        }
    }
}
