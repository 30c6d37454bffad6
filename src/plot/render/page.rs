//! Lays a figure out as shapes. The margins are as wide as the words in them.

use std::sync::atomic::AtomicBool;

use super::shape::{Anchor, INK, Shape, Text};
use super::{Row, USUAL_PAGE, data, font, rows, shortened};
use crate::error::{Result, fail};
use crate::plot::axis::Axis;
use crate::plot::colour::Colour;
use crate::plot::figure::{Content, Figure, Label};
use crate::plot::mark::{Point, Raster};
use crate::plot::ticks::Tick;

/// The size of ticks' labels, in pixels on the usual page. Other lengths are in these ems.
const EM: f32 = 13.0;

const TITLE: f32 = 1.35;
const LABEL: f32 = 1.1;
const LINE_HEIGHT: f32 = 1.6;
const PAD: f32 = 1.0;
const TICK: f32 = 0.4;
const COLOUR_BAR: f32 = 1.3;
const SWATCH: f32 = 1.6;

/// From a line's middle down to its baseline, as a share of the text's size.
const DROP: f32 = 0.36;

const GRID: Colour = Colour::grey(0xe2);

struct Page<'a> {
    figure: &'a Figure,
    size: [f32; 2],
    em: f32,
    /// The frame's top left and bottom right, in whole pixels.
    frame: [Point; 2],
    shapes: Vec<Shape>,
}

/// The number of a series, and its label.
type Entry = (Option<usize>, String);

pub fn lay_out(figure: &Figure, size: [usize; 2], stop: &AtomicBool) -> Result<Vec<Shape>> {
    let size = size.map(|length| length as f32);
    let growth = (size[0] / USUAL_PAGE[0] as f32).min(size[1] / USUAL_PAGE[1] as f32);
    let em = EM * growth.max(growth.sqrt()).max(0.7);
    let mut page = Page { figure, size, em, frame: [[0.0; 2], size], shapes: Vec::new() };
    let legend = page.legend();
    let ticks = page.place_frame(legend.len())?;

    page.draw_grid(&ticks);
    page.shapes.extend(data::shapes(figure, page.frame, em / EM, stop)?);
    page.draw_axes(&ticks);
    page.draw_colour_bar(&ticks[2]);
    page.draw_heading(legend);
    Ok(page.shapes)
}

impl Page<'_> {
    fn width(&self, words: &str) -> f32 {
        font::width(words, self.em)
    }

    fn widest(&self, ticks: &[Tick]) -> f32 {
        ticks.iter().map(|tick| self.width(&tick.label)).fold(0.0, f32::max)
    }

    /// The room that a line of words takes, if there are any.
    fn height(&self, label: &Label, size: f32) -> f32 {
        if label.0.is_empty() { 0.0 } else { LINE_HEIGHT * size * self.em }
    }

    fn legend(&self) -> Vec<Row<Entry>> {
        let (room, swatch) = (self.size[0] - 2.0 * PAD * self.em, (SWATCH + TICK) * self.em);
        let entry = |(series, label): Entry| {
            let label = shortened(&label, room - swatch, |words| self.width(words));
            let width = swatch + self.width(&label);
            ((series, label), width)
        };
        rows(self.figure.legend().into_iter().map(entry), 1.5 * self.em, room)
    }

    /// The ticks across, up, and up the colour bar, for a frame of this size.
    fn ticks(&self, [width, height]: [f32; 2]) -> [Vec<Tick>; 3] {
        let room = |label: &str| f64::from(self.width(label) + 2.0 * self.em);
        let up = |axis: Axis| axis.ticks(height.into(), |_| f64::from(3.0 * self.em));
        let [x, y] = self.figure.axes;
        [x.ticks(width.into(), room), up(y), self.figure.colour_bar.map(up).unwrap_or_default()]
    }

    /// Gives the frame all that the words leave. Ticks and margins depend on each other, so the
    /// margins grow until they hold the ticks that they lead to.
    fn place_frame(&mut self, legend_rows: usize) -> Result<[Vec<Tick>; 3]> {
        let (em, options) = (self.em, &self.figure.options);
        let above = self.height(&options.title, TITLE) + legend_rows as f32 * LINE_HEIGHT * em;
        let below = (TICK + LINE_HEIGHT) * em + self.height(&options.axis_labels[0], LABEL);
        let mut sides = [0.0_f32; 2];
        loop {
            let margins = [sides[0] + sides[1], above + below];
            let room =
                [0, 1].map(|axis| (self.size[axis] - margins[axis] - 2.0 * PAD * em).floor());
            if room[0].min(room[1]) < em {
                fail!(
                    Argument,
                    "a `size` of {} by {} leaves no room beside the labels",
                    self.size[0],
                    self.size[1]
                );
            }
            let size = self.figure.fitted(room.map(f64::from)).map(|at| at.round().max(1.0) as f32);
            let ticks = self.ticks(size);
            let needed = self.sides(&ticks, size[0]);
            if needed[0] <= sides[0] && needed[1] <= sides[1] {
                let spare = [0, 1].map(|axis| PAD * em + (room[axis] - size[axis]) / 2.0);
                let corner = [spare[0] + sides[0], spare[1] + above].map(f32::round);
                self.frame = [corner, [corner[0] + size[0], corner[1] + size[1]]];
                return Ok(ticks);
            }
            sides = [0, 1].map(|side| sides[side].max(needed[side].ceil()));
        }
    }

    /// The room that is needed to the left and the right of a frame.
    fn sides(&self, [across, up, colours]: &[Vec<Tick>; 3], width: f32) -> [f32; 2] {
        let overhang = |edge: f32| {
            let past = |tick: &Tick| {
                self.width(&tick.label) / 2.0 - (tick.fraction as f32 - edge).abs() * width
            };
            across.iter().map(past).fold(0.0, f32::max)
        };
        let label = self.height(&self.figure.options.axis_labels[1], LABEL);
        let left = label + self.widest(up) + 2.0 * TICK * self.em;
        let bar = (PAD + COLOUR_BAR + 2.0 * TICK) * self.em + self.widest(colours);
        let right = if self.figure.colour_bar.is_some() { bar } else { 0.0 };
        [left.max(overhang(0.0)), right.max(overhang(1.0))]
    }

    fn add_box(&mut self, corners: [Point; 2], colour: Colour) {
        self.shapes.push(Shape::Box { corners, colour, note: None });
    }

    /// Words whose middle is at this height.
    fn add_words(&mut self, words: &str, [x, y]: Point, anchor: Anchor) {
        let (at, size) = ([x.round(), (y + DROP * self.em).round()], self.em);
        self.shapes.push(Shape::Text(Text {
            words: words.into(),
            at,
            anchor,
            size,
            is_turned: false,
        }));
    }

    /// A label at a distance across an axis, and as near to the frame's middle along it as fits.
    fn add_label(&mut self, label: &Label, size: f32, axis: usize, distance: f32) {
        if label.0.is_empty() {
            return;
        }
        let (room, usual) = (self.size[axis] - self.start(axis) - self.em, size * self.em);
        let size = usual * (0.99 * room / font::width(&label.0, usual)).clamp(0.7, 1.0);
        let words = shortened(&label.0, room, |words| font::width(words, size));
        let along = self.centred(axis, font::width(&words, size)).round();
        let across = (distance + DROP * size).round();
        let (at, is_turned) =
            if axis == 0 { ([along, across], false) } else { ([across, along], true) };
        self.shapes.push(Shape::Text(Text { words, at, anchor: Anchor::Middle, size, is_turned }));
    }

    /// Where words may begin along an axis. Those that read upward stay below the heading.
    fn start(&self, axis: usize) -> f32 {
        if axis == 0 { 0.0 } else { self.frame[0][1] - self.em }
    }

    /// The place nearest to the frame's middle at which something this long stays on the page.
    fn centred(&self, axis: usize, length: f32) -> f32 {
        let reach = (length + self.em) / 2.0;
        let middle = self.frame[0][axis].midpoint(self.frame[1][axis]);
        middle.min(self.size[axis] - reach).max(self.start(axis) + reach)
    }

    /// The column or the row of pixels that a tick is in.
    fn position(&self, axis: usize, tick: &Tick) -> f32 {
        let [start, end] = self.frame.map(|corner| corner[axis]);
        let share = if axis == 0 { tick.fraction } else { 1.0 - tick.fraction };
        (start + (end - start) * share as f32).floor()
    }

    /// A border just outside a box.
    fn add_border(&mut self, [[left, top], [right, bottom]]: [Point; 2]) {
        for y in [top - 1.0, bottom] {
            self.add_box([[left - 1.0, y], [right + 1.0, y + 1.0]], INK);
        }
        for x in [left - 1.0, right] {
            self.add_box([[x, top], [x + 1.0, bottom]], INK);
        }
    }

    fn draw_grid(&mut self, [across, up, _]: &[Vec<Tick>; 3]) {
        if !self.figure.options.has_grid {
            return;
        }
        let [[left, top], [right, bottom]] = self.frame;
        for tick in across {
            let x = self.position(0, tick);
            self.add_box([[x, top], [x + 1.0, bottom]], GRID);
        }
        for tick in up {
            let y = self.position(1, tick);
            self.add_box([[left, y], [right, y + 1.0]], GRID);
        }
    }

    fn draw_axes(&mut self, [across, up, _]: &[Vec<Tick>; 3]) {
        let ([[left, _], [_, bottom]], em) = (self.frame, self.em);
        let (length, labels) = ((TICK * em).round(), &self.figure.options.axis_labels);
        self.add_border(self.frame);
        for tick in across {
            let x = self.position(0, tick);
            self.add_box([[x, bottom], [x + 1.0, bottom + length]], INK);
            let below = bottom + length + LINE_HEIGHT * em / 2.0;
            self.add_words(&tick.label, [x, below], Anchor::Middle);
        }
        for tick in up {
            let y = self.position(1, tick);
            self.add_box([[left - length, y], [left, y + 1.0]], INK);
            self.add_words(&tick.label, [left - 2.0 * length, y], Anchor::End);
        }
        let half = LINE_HEIGHT * LABEL * em / 2.0;
        self.add_label(&labels[0], LABEL, 0, bottom + length + LINE_HEIGHT * em + half);
        self.add_label(&labels[1], LABEL, 1, left - 2.0 * length - self.widest(up) - half);
    }

    fn draw_colour_bar(&mut self, ticks: &[Tick]) {
        if self.figure.colour_bar.is_none() {
            return;
        }
        let [[_, top], [edge, bottom]] = self.frame;
        let [gap, width, length] = [PAD, COLOUR_BAR, TICK].map(|ems| (ems * self.em).round());
        let (left, right, height) = (edge + gap, edge + gap + width, (bottom - top) as usize);
        let row = |row: usize| {
            let share = 1.0 - (row as f64 + 0.5) / height as f64;
            vec![self.figure.map().at(share); width as usize]
        };
        let pixels = (0..height).flat_map(row).collect();
        let raster = Raster { size: [width as usize, height], pixels };
        self.shapes.push(Shape::Image { corner: [left, top], raster });
        self.add_border([[left, top], [right, bottom]]);
        for tick in ticks {
            let y = self.position(1, tick);
            self.add_box([[right, y], [right + length, y + 1.0]], INK);
            self.add_words(&tick.label, [right + 2.0 * length, y], Anchor::Start);
        }
    }

    /// The title and the legend. The legend is above the frame, where it hides no data.
    fn draw_heading(&mut self, legend: Vec<Row<Entry>>) {
        let (em, title) = (self.em, &self.figure.options.title);
        let mut top = self.frame[0][1] - (legend.len() as f32 * LINE_HEIGHT + 0.2) * em;
        self.add_label(title, TITLE, 0, top - self.height(title, TITLE) / 2.0);
        for row in legend {
            let (left, y) =
                (self.centred(0, row.width) - row.width / 2.0, top + LINE_HEIGHT * em / 2.0);
            for ((series, label), start) in row.items {
                let swatch = [left + start, left + start + SWATCH * em];
                series.inspect(|&series| self.draw_swatch(series, swatch, y.round()));
                self.add_words(&label, [swatch[1] + TICK * em, y], Anchor::Start);
            }
            top += LINE_HEIGHT * em;
        }
    }

    fn draw_swatch(&mut self, series: usize, [left, right]: [f32; 2], y: f32) {
        let (colour, radius) = (self.figure.series[series].colour, (0.3 * self.em).round());
        let half = match self.figure.content {
            Content::Points { .. } => {
                let centre = [left.midpoint(right), y];
                return self.shapes.push(Shape::Disc { centre, radius, colour });
            }
            Content::Lines(_) => (self.em / EM).round(),
            _ => radius,
        };
        self.add_box([[left.round(), y - half], [right.round(), y + half]], colour);
    }
}
