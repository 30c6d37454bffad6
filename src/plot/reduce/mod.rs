//! From arrays of any size to a picture's worth of marks, on the arrays' device.
//!
//! Arrays are read a piece at a time. So a huge pending one is not stored, what follows from a
//! piece fits within the limit on memory, and an interrupt waits for one piece at most.

mod curve;
mod histogram;
mod image;
mod lines;
mod points;
mod segments;

use std::ops::Range;

pub use curve::Curve;
pub use histogram::{Binning, Bins, Histogram, MOST_BINS};
pub use image::{Origin, Picture, Placement};
pub use lines::line;
pub use points::{MarkerOptions, markers};

use super::axis::{Extent, Scale, floats};
use super::mark::Frame;
use crate::array::{Array, Selector};
use crate::error::Result;
use crate::op::Elementwise::{Add, And, Greater, IsFinite, Less, Maximum, Minimum, Multiply};
use crate::op::{DType, Element, Reducer};

/// The most elements in a piece on a GPU, and elsewhere, where it should stay in the cache.
const LONGEST_PIECES: [usize; 2] = [1 << 24, 1 << 20];

/// With less room than this many need, the work fails rather than crawls.
const SHORTEST_PIECE: usize = 1 << 10;

/// A piece leaves this many bytes for what follows from each element.
const BYTES_AN_ELEMENT: usize = 128;

/// How many elements of an array to read at a time, if each takes `steps` of work. The host's limit
/// on one kernel holds for all pieces together, or no limit would bound a plot.
fn piece_length(array: &Array, steps: usize) -> Result<usize> {
    let runtime = array.runtime();
    runtime.check_steps(array.size().saturating_mul(steps))?;
    let room = runtime.pool.limit.saturating_sub(runtime.pool.stats().live_bytes);
    let longest = LONGEST_PIECES[usize::from(!runtime.is_on_gpu())];
    Ok((room / BYTES_AN_ELEMENT).min(longest / steps.div_ceil(64)).max(SHORTEST_PIECE))
}

/// Cuts a range from 0 into runs of `length`, and a last one that may be shorter.
fn runs(end: usize, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..end).step_by(length).map(move |start| start..end.min(start + length))
}

/// Cuts the first `count` elements of an array into pieces that are all about as long.
fn pieces(array: &Array, count: usize, steps: usize) -> Result<impl Iterator<Item = Range<usize>>> {
    let pieces = count.div_ceil(piece_length(array, steps)?).max(1);
    Ok(runs(count, count.div_ceil(pieces).max(1)))
}

fn part(array: &Array, range: Range<usize>) -> Result<Array> {
    array.index(&[Selector::range(range)])
}

/// Computes some arrays together, so that they share their work. What they follow from should have
/// no handle by now, or it may be stored too.
fn computed<const N: usize>(arrays: [Array; N]) -> Result<[Array; N]> {
    Array::compute(arrays.iter().collect()).map(|()| arrays)
}

/// Holds values within a range, and takes NaN to its start. That makes it cheaper than `clip`.
fn clamped(values: &Array, [least, greatest]: [f64; 2]) -> Result<Array> {
    let raised = values.with(Greater, least)?.choose(values.into(), least.into())?;
    raised.with(Less, greatest)?.choose((&raised).into(), greatest.into())
}

/// The range of the values that a scale has a place for, if there are any.
pub fn extent<'a>(
    arrays: impl IntoIterator<Item = &'a Array>,
    scale: Scale,
) -> Result<Option<Extent>> {
    let [mut least, mut greatest] = [f64::INFINITY, f64::NEG_INFINITY];
    for array in arrays {
        let flat = array.reshape(&[array.size() as i64])?;
        for piece in pieces(&flat, flat.size(), 1)? {
            let values = floats(&part(&flat, piece)?);
            let mut counts = values.apply(IsFinite)?;
            if scale == Scale::Log {
                counts = counts.with(And, &values.with(Greater, 0.0)?)?;
            }
            let extreme = |reducer: Reducer| {
                let neutral = reducer.identity(values.dtype()).into();
                counts.choose((&values).into(), neutral)?.extreme(reducer, None, false)
            };
            let [low, high] = computed([extreme(Reducer::Min)?, extreme(Reducer::Max)?])?;
            least = least.min(low.item()?.as_f64());
            greatest = greatest.max(high.item()?.as_f64());
        }
    }
    Ok((least <= greatest).then_some([least, greatest]))
}

/// The cell that each position lies in, of `count` that are each `1 / density` long. The outermost
/// also take what lies beyond them.
fn cells(positions: &Array, density: usize, count: usize) -> Result<Array> {
    let scaled = positions.with(Multiply, density as f64)?;
    Ok(clamped(&scaled, [0.0, (count - 1) as f64])?.astype(DType::F32).astype(DType::I32))
}

/// The number of the pixel that each point lies in, counted row by row.
fn pixels(x: &Array, y: &Array, frame: &Frame) -> Result<Array> {
    let [width, height] = frame.size;
    cells(y, 1, height)?.with(Multiply, width as i128)?.with(Add, &cells(x, 1, width)?)
}

/// Positions for a scatter, which skips those where `is_kept` is false.
fn only(is_kept: &Array, positions: &Array) -> Result<Array> {
    is_kept.choose(positions.into(), (-1).into())
}

/// A table on the device, into which the pieces of an array are scattered in turn.
struct Tally {
    reducer: Reducer,
    cells: usize,
    /// Sums are `i64`, since those of all pieces may be larger than a scatter's.
    table: Option<Array>,
}

impl Tally {
    fn new(reducer: Reducer, cells: usize) -> Tally {
        Tally { reducer, cells, table: None }
    }

    /// Waits for the device, so that no work piles up behind an interrupt.
    fn add(&mut self, positions: &Array, values: Option<&Array>) -> Result<()> {
        let new = positions.scatter(self.reducer, values, self.cells)?;
        let (merge, dtype) = match self.reducer {
            Reducer::Min => (Minimum, DType::I32),
            Reducer::Max => (Maximum, DType::I32),
            _ => (Add, DType::I64),
        };
        let merged = match self.table.take() {
            Some(old) => old.with(merge, &new)?,
            None => new.astype(dtype),
        };
        let [table] = computed([merged])?;
        self.table = Some(table);
        Ok(())
    }

    /// Downloads the table. It is empty if nothing was added.
    fn read<T: Element>(self) -> Result<Vec<T>> {
        self.table.map_or(Ok(Vec::new()), |table| table.astype(T::DTYPE).to_vec())
    }
}
