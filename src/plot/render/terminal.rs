//! Lays a figure out as lines of text.

use std::sync::atomic::AtomicBool;

use unicode_width::UnicodeWidthStr;

use super::cells::{Cell, DOTS, Grid, Look, written};
use super::{Row, check_size, rows, shortened};
use crate::display::Terminal;
use crate::error::Result;
use crate::plot::Figure;
use crate::plot::axis::Axis;
use crate::plot::colour::ColourMap;
use crate::plot::figure::Content;
use crate::plot::ticks::Tick;

/// The columns and rows of a figure that goes to no terminal.
const PLAIN_SIZE: [usize; 2] = [72, 20];

/// The fewest and the most that can be asked for.
const SIZES: [[usize; 2]; 2] = [[16, 5], [1000, 500]];

/// The most that a figure takes of a terminal by itself. An image takes all.
const ROOMY: [usize; 2] = [110, 28];

/// The rows of a terminal that are left for the line that drew the figure, and for the prompt.
const SPARE_ROWS: usize = 2;

/// However many words there are around it, a frame gets so many columns and rows.
const SMALLEST_FRAME: [usize; 2] = [4, 2];

struct Screen<'a> {
    figure: &'a Figure,
    has_colour: bool,
    /// The columns of the whole figure, and those to the left of the frame's border.
    width: usize,
    indent: usize,
    /// The columns and rows inside that border.
    frame: [usize; 2],
}

/// A figure in so many columns and rows, or else in as many as suit the terminal.
pub fn text(
    figure: &Figure,
    terminal: Option<Terminal>,
    size: Option<[usize; 2]>,
    stop: &AtomicBool,
) -> Result<String> {
    let [least, most] = SIZES;
    let is_image = matches!(figure.content, Content::Image(_));
    let suited = |terminal: Terminal| {
        let room = [terminal.columns, terminal.rows.saturating_sub(SPARE_ROWS)];
        [0, 1].map(|at| room[at].clamp(least[at], if is_image { most[at] } else { ROOMY[at] }))
    };
    let size = size.or(terminal.map(suited)).unwrap_or(PLAIN_SIZE);
    check_size(size, [0, 1].map(|at| least[at]..=most[at]), "characters")?;

    let has_colour = terminal.is_some_and(|terminal| terminal.has_colour);
    let mut screen = Screen { figure, has_colour, width: size[0], indent: 0, frame: size };
    let options = &figure.options;
    let labels = [&options.title, &options.axis_labels[1], &options.axis_labels[0]];
    let labels =
        labels.map(|label| Some(screen.fitting(&label.0, 0)).filter(|words| !words.is_empty()));
    let legend = screen.legend();
    // The border takes two rows, and the ticks' labels one.
    let around = labels.iter().flatten().count() + legend.len() + 3;
    let ticks = screen.place_frame(size[1].saturating_sub(around));

    let [title, y_label, x_label] = labels;
    let mut lines = Vec::from_iter(title.map(|words| screen.centred(&words, words.width())));
    lines.extend(y_label);
    lines.push(format!("{:1$}┌{2}┐", "", screen.indent, "─".repeat(screen.frame[0])));
    lines.extend(screen.body(&ticks, is_image, stop)?);
    lines.extend(screen.foot());
    lines.extend(x_label.map(|words| screen.centred(&words, words.width())));
    lines.extend(legend.iter().map(|(words, width)| screen.centred(words, *width)));
    Ok(lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n"))
}

fn widest(ticks: &[Tick]) -> usize {
    ticks.iter().map(|tick| tick.label.len()).max().unwrap_or(0)
}

/// Which of so many characters lies at a share of the way along them.
fn character(share: f64, count: usize) -> usize {
    ((share * count as f64) as usize).min(count - 1)
}

impl Screen<'_> {
    /// As much of some words as fits beside so many other characters.
    fn fitting(&self, words: &str, others: usize) -> String {
        shortened(words, (self.width - others) as f32, |words| words.width() as f32)
    }

    /// Words of this width, as near to the frame's middle as fits.
    fn centred(&self, words: &str, width: usize) -> String {
        let start = (self.indent + 1 + self.frame[0] / 2).saturating_sub(width.div_ceil(2));
        " ".repeat(start.min(self.width.saturating_sub(width))) + words
    }

    fn look(&self, series: usize) -> Look {
        let figure = self.figure;
        let is_mapped = figure.colour_bar.is_some() || matches!(figure.content, Content::Image(_));
        match (is_mapped, self.has_colour) {
            (true, true) => Look::Coloured,
            (true, false) => Look::Shaded,
            (false, true) => Look::Plain(Some(figure.series[series].colour)),
            (false, false) if figure.series.len() > 1 => Look::symbol(series),
            (false, false) => Look::Plain(None),
        }
    }

    fn map(&self) -> ColourMap {
        if self.has_colour { self.figure.map() } else { ColourMap::GREY }
    }

    /// Its lines, each with its width.
    fn legend(&self) -> Vec<(String, usize)> {
        const GAP: &str = "   ";

        let entry = |(series, label): (Option<usize>, String)| {
            let swatch =
                |series: usize| self.look(series).cell('■', self.figure.series[series].colour);
            let swatch = series.map_or(" ".into(), |series| written(&[swatch(series)]));
            let label = self.fitting(&label, 2);
            (format!("{swatch} {label}"), 2.0 + label.width() as f32)
        };
        let entries = self.figure.legend().into_iter().map(entry);
        let line = |row: Row<String>| {
            let entries: Vec<_> = row.items.into_iter().map(|(entry, _)| entry).collect();
            (entries.join(GAP), row.width as usize)
        };
        rows(entries, GAP.len() as f32, self.width as f32).into_iter().map(line).collect()
    }

    /// Gives the frame all that the ticks up its side and up the colour bar leave, and returns those.
    fn place_frame(&mut self, rows: usize) -> [Vec<Tick>; 2] {
        let mut sides = [0; 2];
        loop {
            let room = [self.width.saturating_sub(sides[0] + sides[1] + 2), rows];
            let dots = self.figure.fitted([0, 1].map(|at| (room[at] * DOTS[at]) as f64));
            self.frame = [0, 1]
                .map(|at| ((dots[at] / DOTS[at] as f64).round() as usize).max(SMALLEST_FRAME[at]));
            let height = self.frame[1] as f64;
            let up = |axis: Axis| axis.ticks(height, |_| (height / 4.0).clamp(1.01, 2.0));
            let ticks =
                [up(self.figure.axes[1]), self.figure.colour_bar.map(up).unwrap_or_default()];
            let bar = if self.figure.colour_bar.is_some() { 4 + widest(&ticks[1]) } else { 0 };
            let needed = [widest(&ticks[0]), bar];
            if needed[0] <= sides[0] && needed[1] <= sides[1] {
                self.indent = sides[0];
                return ticks;
            }
            sides = [0, 1].map(|side| sides[side].max(needed[side]));
        }
    }

    /// The frame's rows, with what is beside them.
    fn body(
        &self,
        ticks: &[Vec<Tick>; 2],
        is_image: bool,
        stop: &AtomicBool,
    ) -> Result<Vec<String>> {
        let [columns, rows] = self.frame;
        let density = if is_image { [1, 1 + usize::from(self.has_colour)] } else { DOTS };
        let marks = self.figure.marks([columns * density[0], rows * density[1]], self.map(), stop);
        let mut grid = Grid::new(self.frame);
        grid.draw(marks.enumerate().map(|(series, mark)| Ok((mark?, self.look(series)))))?;

        let line = |row: usize| {
            let [left, right] = ticks.each_ref().map(|ticks| {
                let tick = ticks.iter().find(|tick| character(1.0 - tick.fraction, rows) == row);
                tick.map_or("", |tick| &tick.label)
            });
            let border = if left.is_empty() { '│' } else { '┤' };
            let bar = self.figure.colour_bar.map(|_| written(&[self.colour_bar(row); 2]));
            let (inside, bar) = (written(grid.row(row)), bar.unwrap_or_default());
            format!("{left:>0$}{border}{inside}│ {bar} {right}", self.indent)
        };
        Ok((0..rows).map(line).collect())
    }

    fn colour_bar(&self, row: usize) -> Cell {
        let at = |depth: f64| self.map().at(1.0 - (row as f64 + depth) / self.frame[1] as f64);
        if self.has_colour {
            Cell::halves(at(0.25), at(0.75))
        } else {
            Look::Shaded.cell(' ', at(0.5))
        }
    }

    /// The bottom of the border, and the ticks' labels under it.
    fn foot(&self) -> [String; 2] {
        let columns = self.frame[0];
        let (mut border, mut labels) = (vec!['─'; columns], String::new());
        let mut ticks = self.figure.axes[0].ticks(columns as f64, |label| label.len() as f64 + 3.0);
        ticks.sort_by(|a, b| a.fraction.total_cmp(&b.fraction));
        for Tick { fraction, label } in ticks {
            let column = character(fraction, columns);
            let centred = (self.indent + 1 + column).saturating_sub(label.len() / 2);
            let start = centred.min(self.width.saturating_sub(label.len()));
            // One that the edge has pushed into its neighbour is left out.
            if labels.is_empty() || start > labels.len() {
                border[column] = '┬';
                labels = format!("{labels:start$}{label}");
            }
        }
        [format!("{:1$}└{2}┘", "", self.indent, String::from_iter(border)), labels]
    }
}
