//! Histograms, with NumPy's edges and counts.

use super::{Tally, cells, clamped, extent, only, part, pieces};
use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::Elementwise::*;
use crate::op::{DType, Reducer, Scalar};
use crate::plot::axis::{Extent, Scale};
use crate::plot::colour::Colour;
use crate::plot::mark::{Bar, Frame, Mark};

/// Enough for each value of a 16-bit image. It holds for all series together.
pub const MOST_BINS: usize = 1 << 16;

/// The bars of several series stand side by side if each gets this many pixels, and else overlap.
const THINNEST_BAR: f64 = 4.0;

pub enum Bins {
    /// So many of one width, over a range or else over the data's.
    Even {
        count: usize,
        range: Option<[f64; 2]>,
    },
    Edges(Vec<f64>),
}

pub struct Binning {
    pub bins: Bins,
    /// Whether the bars of each series have an area of 1.
    pub is_density: bool,
}

pub struct Histogram {
    edges: Vec<f64>,
    /// For each series and bin.
    heights: Vec<Vec<f64>>,
}

/// Edges as NumPy's `linspace` works them out. A device can do the same sums to the same bits.
struct Even {
    range: [f64; 2],
    count: usize,
    step: f64,
    /// The dtype that the sums are done in.
    working: DType,
    /// The dtype that edges are then rounded to, and that values are compared in.
    dtype: DType,
}

impl Even {
    fn new(samples: &[Array], count: usize, range: Option<[f64; 2]>) -> Result<Even> {
        let dtype = samples.iter().map(Array::dtype).fold(DType::Bool, DType::promote);
        let dtype = if dtype.is_float() { dtype } else { DType::F64 };
        // The data's own extremes keep its dtype.
        let (working, [low, high]) = match range {
            Some(range) => (DType::F64, range),
            None => (dtype, extent(samples, Scale::Linear)?.unwrap_or([0.0, 1.0])),
        };
        if !(low.is_finite() && high.is_finite() && low <= high) {
            fail!(Argument, "`range` must be finite and rise, not [{low:?}, {high:?}]");
        }
        let spare = if low == high { 0.5 } else { 0.0 };
        let range = [low - spare, high + spare].map(|end| rounded(end, working));
        let width = rounded(range[1] - range[0], working);
        if !rounded(width, dtype).is_finite() || !rounded(low.abs().max(high), dtype).is_finite() {
            fail!(Argument, "the range from {low:?} to {high:?} is too wide for {dtype}");
        }
        let even =
            Even { range, count, step: rounded(width / count as f64, working), working, dtype };
        if !even.edges().is_sorted_by(|a, b| a < b) {
            fail!(
                Argument,
                "{dtype} has too few values from {low:?} to {high:?} for {count} bins: \
                 give fewer `bins` or a wider `range`"
            );
        }
        Ok(even)
    }

    fn edges(&self) -> Vec<f64> {
        let working = |number| rounded(number, self.working);
        let starts = (0..self.count).map(|at| working(at as f64 * self.step) + self.range[0]);
        starts.chain([self.range[1]]).map(|edge| rounded(working(edge), self.dtype)).collect()
    }

    /// Guesses each value's bin, and moves it by one if an edge says so.
    fn bins(&self, values: &Array) -> Result<Array> {
        let ([low, high], values) = (self.range, values.astype(self.dtype));
        let shares = values.with(Subtract, low)?.with(Divide, high - low)?;
        // Whole numbers stay floats to the end, since a CPU is slow to convert them.
        let last = (self.count - 1) as f64;
        let guess =
            clamped(&shares.with(Multiply, self.count as f64)?, [0.0, last])?.apply(Floor)?;
        let start = |bin: &Array| {
            let edge = bin.astype(self.working).with(Multiply, self.step)?.with(Add, low);
            edge.map(|edge| edge.astype(self.dtype))
        };
        let is_earlier = values.with(Less, &start(&guess)?)?;
        let is_later = values.with(GreaterEqual, &start(&guess.with(Add, 1.0)?)?)?;
        let bins = guess.astype(DType::F32).with(Add, &is_later)?.with(Subtract, &is_earlier)?;
        within(&values, self.range, &cells(&bins, 1, self.count)?)
    }
}

fn rounded(number: f64, dtype: DType) -> f64 {
    Scalar::Float(number).cast(dtype).as_f64()
}

/// Keeps the bins of the values in a range. The last bin includes its end.
fn within(values: &Array, [low, high]: [f64; 2], bins: &Array) -> Result<Array> {
    only(&values.with(GreaterEqual, low)?.with(And, &values.with(LessEqual, high)?)?, bins)
}

/// Finds each value's bin by comparing it with every edge.
fn among_edges(values: &Array, edges: &[f64]) -> Result<Array> {
    let (values, inner) = (values.astype(DType::F64), &edges[1..edges.len() - 1]);
    let inner = Array::from_slice(values.runtime(), inner, &[inner.len(), 1])?;
    let passed = values.with(GreaterEqual, &inner)?;
    let bins = passed.accumulate(Reducer::Sum, Some(&[0]), Some(DType::I32), false)?;
    within(&values, [edges[0], edges[edges.len() - 1]], &bins)
}

impl Histogram {
    /// Counts each of some 1-d arrays. Values that are not finite are in no bin.
    pub fn count(samples: &[Array], binning: &Binning, scale: Scale) -> Result<Histogram> {
        let count = match &binning.bins {
            Bins::Even { count, .. } => *count,
            Bins::Edges(edges) => edges.len().saturating_sub(1),
        };
        let most = MOST_BINS / samples.len().max(1);
        if !(1..=most).contains(&count) {
            fail!(Argument, "there must be from 1 to {most} bins, not {count}");
        }
        let (edges, even) = match &binning.bins {
            &Bins::Even { count, range } => {
                let even = Even::new(samples, count, range)?;
                (even.edges(), Some(even))
            }
            Bins::Edges(edges) => (edges.clone(), None),
        };
        if !edges.is_sorted_by(|a, b| a < b) || edges.iter().any(|edge| !edge.is_finite()) {
            fail!(Argument, "the edges in `bins` must be finite and rise");
        }
        if scale == Scale::Log && edges[0] <= 0.0 {
            fail!(Argument, "on a log scale the bins must start above 0, not at {:?}", edges[0]);
        }

        let heights = |sample: &Array| {
            let mut tally = Tally::new(Reducer::Sum, count);
            for piece in pieces(sample, sample.size(), if even.is_some() { 1 } else { count })? {
                let values = part(sample, piece)?;
                let bins = even.as_ref().map(|even| even.bins(&values));
                tally.add(&bins.unwrap_or_else(|| among_edges(&values, &edges))?, None)?;
            }
            let counts = tally.read::<i64>()?.into_iter().map(|count| count as f64).collect();
            if binning.is_density { densities(counts, &edges) } else { Ok(counts) }
        };
        Ok(Histogram { heights: samples.iter().map(heights).collect::<Result<_>>()?, edges })
    }

    /// What the two axes must show.
    pub fn extents(&self, scales: [Scale; 2]) -> [Option<Extent>; 2] {
        let heights = || self.heights.iter().flatten().copied().filter(|&height| height > 0.0);
        let lowest = match scales[1] {
            Scale::Linear => Some(0.0),
            Scale::Log => heights().reduce(f64::min).map(|lowest| lowest / 2.0),
        };
        let up = lowest.zip(heights().reduce(f64::max)).map(<[f64; 2]>::from);
        [Some([self.edges[0], self.edges[self.edges.len() - 1]]), up]
    }

    pub fn bars(&self, series: usize, colour: Colour, frame: &Frame) -> Mark {
        let count = self.heights.len();
        let position = |axis: usize, fraction: f64| {
            let [start, end] = frame.course(axis);
            (start + (end - start) * fraction.clamp(0.0, 1.0)) as f32
        };
        let fractions: Vec<_> = self.edges.iter().map(|&at| frame.axes[0].fraction(at)).collect();
        let thinnest = THINNEST_BAR * count as f64 / frame.size[0] as f64;
        let is_side_by_side = fractions.array_windows().all(|[a, b]| (b - a).abs() >= thinnest);
        let (shares, colour) = match count {
            1 => ([0.0, 1.0], colour),
            _ if is_side_by_side => {
                ([series, series + 1].map(|at| 0.1 + 0.8 * at as f64 / count as f64), colour)
            }
            _ => ([0.0, 1.0], colour.faded(0.6)),
        };
        let bar = |(bin, &height): (usize, &f64)| {
            let [start, end] = [bin, bin + 1].map(|at| fractions[at].clamp(-1e9, 1e9));
            let [x, next_x] = shares.map(|share| start + share * (end - start));
            let [y, next_y] = [0.0, height].map(|value| frame.axes[1].fraction(value));
            let is_seen = |a: f64, b: f64| a.max(b) > 0.0 && a.min(b) < 1.0;
            (height > 0.0 && is_seen(x, next_x) && is_seen(y, next_y)).then(|| Bar {
                corners: [
                    [position(0, x.min(next_x)), position(1, y.max(next_y))],
                    [position(0, x.max(next_x)), position(1, y.min(next_y))],
                ],
                colour,
                note: format!("{:?} to {:?}: {height}", self.edges[bin], self.edges[bin + 1]),
            })
        };
        Mark::Bars(self.heights[series].iter().enumerate().filter_map(bar).collect())
    }
}

fn densities(counts: Vec<f64>, edges: &[f64]) -> Result<Vec<f64>> {
    let total = counts.iter().sum::<f64>().max(1.0);
    let density = |(count, [start, end]): (f64, &[f64; 2])| match count / total / (end - start) {
        f64::INFINITY => fail!(Argument, "the bins are too narrow for a finite density"),
        density => Ok(density),
    };
    counts.into_iter().zip(edges.array_windows()).map(density).collect()
}
