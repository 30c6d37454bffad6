//! The one description of a plot, which every form of output renders.

use std::sync::atomic::AtomicBool;

use super::axis::{Axis, AxisOptions, Extent, Scale};
use super::colour::{Colour, ColourMap};
use super::mark::{Frame, Mark};
use super::reduce::{
    Binning, Curve, Histogram, MarkerOptions, Picture, Placement, extent, line, markers,
};
use crate::array::Array;
use crate::error::{Result, fail};

pub const MOST_SERIES: usize = 256;

/// A legend with more entries would crowd out the data.
const LONGEST_LEGEND: usize = 20;

/// The characters that are kept of a label, which is more than any figure has room for.
const LONGEST_LABEL: usize = 500;

/// The share of the data's range that an axis adds at each end.
const MARGIN: f64 = 0.05;

/// An image that is more oblong is stretched, unless it is asked to keep its shape.
const MOST_OBLONG: f64 = 10.0;

/// A script's text, as one line that can do nothing to a terminal or to XML.
#[derive(Clone, Default)]
pub struct Label(pub(super) String);

impl From<&str> for Label {
    fn from(text: &str) -> Label {
        let harmless = |letter: char| match letter {
            _ if letter.is_whitespace() => ' ',
            // XML refuses the first two, and the others turn the text after them around.
            '\u{fffe}' | '\u{ffff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '�',
            _ if letter.is_control() => '�',
            _ => letter,
        };
        Label(text.chars().take(LONGEST_LABEL).map(harmless).collect())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    /// The frame takes all the room that there is.
    Auto,
    /// A unit is as long on both axes.
    Equal,
}

#[derive(Default)]
pub struct Options {
    pub title: Label,
    pub axis_labels: [Label; 2],
    pub axes: [AxisOptions; 2],
    pub aspect: Option<Aspect>,
    pub has_grid: bool,
    /// None, or one for each series.
    pub labels: Vec<Label>,
    /// None, one for all series, or one for each.
    pub colours: Vec<Colour>,
    /// For values that are shown as colours.
    pub map: Option<ColourMap>,
    pub colour_axis: AxisOptions,
}

pub(super) struct Series {
    pub label: Label,
    pub colour: Colour,
}

pub(super) enum Content {
    Lines(Vec<Curve>),
    Points { curves: Vec<Curve>, options: MarkerOptions },
    Bars(Histogram),
    Image(Picture),
}

pub struct Figure {
    pub(super) options: Options,
    pub(super) axes: [Axis; 2],
    /// The values that the colour map stands for, if it is used.
    pub(super) colour_bar: Option<Axis>,
    pub(super) series: Vec<Series>,
    pub(super) content: Content,
}

impl Options {
    fn series(&self, count: usize) -> Result<Vec<Series>> {
        let (labels, colours) = (self.labels.len(), self.colours.len());
        if labels != 0 && labels != count {
            fail!(Argument, "`label` needs one for each of {count} series, but has {labels}");
        }
        if colours > 1 && colours != count {
            fail!(Argument, "`color` needs one for each of {count} series, but has {colours}");
        }
        let series = |at: usize| Series {
            label: self.labels.get(at).cloned().unwrap_or_default(),
            colour: *self.colours.get(at % colours.max(1)).unwrap_or(&Colour::of_series(at)),
        };
        Ok((0..count).map(series).collect())
    }

    fn axis(&self, axis: usize, extent: Option<Extent>, margins: [f64; 2]) -> Result<Axis> {
        let name = ["the ends of `xlim`", "the ends of `ylim`"][axis];
        Axis::fit(self.axes[axis], name, extent, margins)
    }

    fn axes_around(&self, curves: &[Curve]) -> Result<[Axis; 2]> {
        let around = |axis| {
            let extent = Curve::extent(curves, axis, self.axes[axis].scale)?;
            self.axis(axis, extent, [MARGIN; 2])
        };
        Ok([around(0)?, around(1)?])
    }

    /// The axis along which these values get their colours.
    pub(super) fn colour_axis(&self, values: &Array) -> Result<Axis> {
        if let [Some(least), Some(greatest)] = self.colour_axis.limits
            && least > greatest
        {
            fail!(Argument, "`vmin` must be less than `vmax`");
        }
        let extent = extent([values], self.colour_axis.scale)?;
        Axis::fit(self.colour_axis, "`vmin` and `vmax`", extent, [0.0; 2])
    }
}

impl Figure {
    pub fn lines(curves: Vec<Curve>, options: Options) -> Result<Figure> {
        let (series, axes) = (options.series(curves.len())?, options.axes_around(&curves)?);
        Ok(Figure { options, axes, colour_bar: None, series, content: Content::Lines(curves) })
    }

    pub fn points(curves: Vec<Curve>, markers: MarkerOptions, options: Options) -> Result<Figure> {
        let AxisOptions { scale, limits } = options.colour_axis;
        let is_mapped = options.map.is_some() || limits != [None; 2] || scale != Scale::Linear;
        match (&markers.values, &curves[..]) {
            (None, _) if is_mapped => {
                fail!(Argument, "`cmap`, `norm`, `vmin` and `vmax` need values in `c`")
            }
            (Some(values), [curve]) if values.shape() != [curve.len()] => {
                let (count, shape) = (curve.len(), values.shape());
                fail!(Shape, "`c` needs a value for each of {count} points, but is {shape:?}")
            }
            (Some(_), [] | [_, _, ..]) => fail!(Argument, "values in `c` need a single series"),
            _ => {}
        }
        let (series, axes) = (options.series(curves.len())?, options.axes_around(&curves)?);
        let colour_bar = markers.values.as_ref().map(|c| options.colour_axis(c)).transpose()?;
        let content = Content::Points { curves, options: markers };
        Ok(Figure { options, axes, colour_bar, series, content })
    }

    pub fn histogram(samples: &[Array], binning: &Binning, options: Options) -> Result<Figure> {
        let series = options.series(samples.len())?;
        let histogram = Histogram::count(samples, binning, options.axes[0].scale)?;
        let [across, up] = histogram.extents(options.axes.map(|axis| axis.scale));
        let below = if options.axes[1].scale == Scale::Log { 2.0 * MARGIN } else { 0.0 };
        let axes = [options.axis(0, across, [MARGIN; 2])?, options.axis(1, up, [below, MARGIN])?];
        Ok(Figure { options, axes, colour_bar: None, series, content: Content::Bars(histogram) })
    }

    pub fn image(pixels: &Array, placement: Placement, mut options: Options) -> Result<Figure> {
        let picture = Picture::new(pixels, placement.origin, &options)?;
        let (axes, colour_bar) = (picture.axes(placement)?, picture.colour_bar());
        let oblong = (axes[0].half() / axes[1].half()).abs();
        if oblong.max(1.0 / oblong) <= MOST_OBLONG {
            options.aspect.get_or_insert(Aspect::Equal);
        }
        let series = options.series(1)?;
        Ok(Figure { options, axes, colour_bar, series, content: Content::Image(picture) })
    }

    pub(super) fn map(&self) -> ColourMap {
        self.options.map.unwrap_or(ColourMap::VIRIDIS)
    }

    /// The labelled series, with their numbers. An entry with none says how many are left out.
    pub(super) fn legend(&self) -> Vec<(Option<usize>, String)> {
        let labels = self.series.iter().map(|series| series.label.0.clone()).enumerate();
        let labelled = labels.filter(|(_, label)| !label.is_empty());
        let mut entries: Vec<_> = labelled.map(|(at, label)| (Some(at), label)).collect();
        if entries.len() > LONGEST_LEGEND {
            let rest = entries.split_off(LONGEST_LEGEND - 1).len();
            entries.push((None, format!("and {rest} more")));
        }
        entries
    }

    /// The most of some room that the frame can take, given its aspect.
    pub(super) fn fitted(&self, [width, height]: [f64; 2]) -> [f64; 2] {
        if self.options.aspect != Some(Aspect::Equal) {
            return [width, height];
        }
        let oblong = (self.axes[0].half() / self.axes[1].half()).abs();
        [width.min(height * oblong), height.min(width / oblong)]
    }

    /// Reduces each series in turn to what a frame of this many pixels shows of it.
    pub(super) fn marks(
        &self,
        size: [usize; 2],
        map: ColourMap,
        stop: &AtomicBool,
    ) -> impl Iterator<Item = Result<Mark>> {
        let frame = Frame { size, axes: self.axes, map, stop };
        let mark = move |(at, &Series { colour, .. }): (usize, &Series)| match &self.content {
            Content::Lines(curves) => line(&curves[at], colour, &frame),
            Content::Points { curves, options } => {
                markers(&curves[at], options, self.colour_bar, colour, &frame)
            }
            Content::Bars(histogram) => Ok(histogram.bars(at, colour, &frame)),
            Content::Image(picture) => picture.shrunk(&frame),
        };
        self.series.iter().enumerate().map(mark)
    }
}
