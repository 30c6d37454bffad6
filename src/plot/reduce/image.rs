//! Images. The device averages whole blocks of elements, down to less than twice the frame's size
//! each way. The host then shares those among the frame's pixels.

use std::ops::Range;

use super::{clamped, piece_length, runs};
use crate::array::{Array, Selector};
use crate::error::{Result, check_stop, fail};
use crate::op::Elementwise::*;
use crate::op::{DType, Reducer, Scalar, Shape};
use crate::plot::axis::{Axis, AxisOptions, Scale};
use crate::plot::colour::Colour;
use crate::plot::figure::Options;
use crate::plot::mark::{Frame, Mark, Raster};

/// Where an image's first row goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Upper,
    Lower,
}

#[derive(Clone, Copy)]
pub struct Placement {
    pub origin: Origin,
    /// The values at its left, right, bottom and top edges, if not its indices.
    pub extent: Option<[f64; 4]>,
}

pub struct Picture {
    /// One of values for a colour map, or red, green and blue. The first row is the top one.
    planes: Vec<Array>,
    opacities: Option<Array>,
    /// The values that a plane's levels run between.
    levels: Axis,
}

/// The value of a channel that is fully on.
fn full(dtype: DType) -> f64 {
    match dtype {
        DType::U16 => u16::MAX.into(),
        _ if dtype.is_integer() => u8::MAX.into(),
        _ => 1.0,
    }
}

impl Picture {
    pub fn new(pixels: &Array, origin: Origin, options: &Options) -> Result<Picture> {
        let (shape, dtype) = (pixels.shape(), pixels.dtype());
        if !matches!(shape, [_, _] | [_, _, 1..=4]) {
            fail!(Shape, "an image is [h, w], or [h, w, c] with up to 4 channels, not {shape:?}");
        }
        if pixels.size() == 0 {
            fail!(Shape, "an image of shape {shape:?} has nothing to show");
        }
        let mut upright =
            if origin == Origin::Lower { pixels.flip(Some(&[0]))? } else { pixels.clone() };
        if shape.len() == 2 {
            upright = upright.expand_dims(&[2])?;
        }
        let plane = |at| upright.index(&[Selector::Ellipsis, Selector::At(at as i64)]);
        let mut planes = (0..upright.shape()[2]).map(plane).collect::<Result<Vec<_>>>()?;
        let opacities = if planes.len() % 2 == 0 { planes.pop() } else { None };
        if let [values] = &planes[..] {
            let levels = options.colour_axis(if shape.len() == 2 { pixels } else { values })?;
            return Ok(Picture { planes, opacities, levels });
        }

        // Values a little out of range are clipped. Far out, the picture would be blank.
        let (AxisOptions { scale, limits: [least, greatest] }, full) =
            (options.colour_axis, full(dtype));
        let extent = super::extent([pixels], scale)?;
        if let Some([low, high]) = extent
            && (least.is_none() && low <= -full || greatest.is_none() && high > 2.0 * full)
        {
            fail!(
                Argument,
                "colours of {dtype} go from 0 to {full}, but these from {low:?} to {high:?}: \
                 scale them, or give `vmin` and `vmax`"
            );
        }
        let limits = [least.or((scale == Scale::Linear).then_some(0.0)), greatest.or(Some(full))];
        let levels =
            Axis::fit(AxisOptions { scale, limits }, "`vmin` and `vmax`", extent, [0.0; 2])?;
        Ok(Picture { planes, opacities, levels })
    }

    /// Across and down.
    fn size(&self) -> [usize; 2] {
        [1, 0].map(|axis| self.planes[0].shape()[axis])
    }

    pub fn colour_bar(&self) -> Option<Axis> {
        (self.planes.len() == 1).then_some(self.levels)
    }

    pub fn axes(&self, Placement { origin, extent }: Placement) -> Result<[Axis; 2]> {
        let [right, far] = self.size().map(|length| length as f64 - 0.5);
        let [bottom, top] = if origin == Origin::Upper { [far, -0.5] } else { [-0.5, far] };
        let [left, right, bottom, top] = extent.unwrap_or([-0.5, right, bottom, top]);
        let axis = |limits: [f64; 2]| -> Result<Axis> {
            let options = AxisOptions { scale: Scale::Linear, limits: limits.map(Some) };
            let mut axis = Axis::fit(options, "the edges in `extent`", None, [0.0; 2])?;
            axis.is_discrete = extent.is_none();
            Ok(axis)
        };
        Ok([axis([left, right])?, axis([bottom, top])?])
    }

    pub fn shrunk(&self, frame: &Frame) -> Result<Mark> {
        let size = self.size();
        let block = [0, 1].map(|axis| (size[axis] / frame.size[axis]).max(1));
        let mut blocks = Raster::clear([0, 1].map(|axis| size[axis].div_ceil(block[axis])));
        let blocks_a_tile = piece_length(&self.planes[0], self.planes.len())? / block[0] / block[1];
        let across = blocks_a_tile.clamp(1, blocks.size[0]);
        let down = (blocks_a_tile / across).max(1);

        let colours = frame.map.levels();
        for rows in tiles(size[1], block[1], down) {
            for columns in tiles(size[0], block[0], across) {
                let [left, top] = [columns.start / block[0], rows.start / block[1]];
                let width = columns.len().div_ceil(block[0]);
                let channels = self.averaged([columns, rows.clone()], block)?;
                for at in 0..channels[0].len() {
                    let colour = match &channels[..] {
                        [level, opacity] => {
                            colours[usize::from(level[at])].faded(f32::from(opacity[at]) / 255.0)
                        }
                        _ => Colour([0, 1, 2, 3].map(|channel| channels[channel][at])),
                    };
                    *blocks.at([left + at % width, top + at / width]) = colour;
                }
            }
        }
        let shares = [0, 1].map(|axis| shares(size[axis], block[axis], frame.size[axis]));
        resampled(&blocks, &shares, frame).map(Mark::Image)
    }

    /// For each block of a tile, its mean level in each plane and then its opacity.
    fn averaged(&self, tile: [Range<usize>; 2], block: [usize; 2]) -> Result<Vec<Vec<u8>>> {
        let [width, height] = [0, 1].map(|axis| block[axis].min(tile[axis].len()) as i64);
        let sum = |terms: &Array, shape: &[i64]| {
            terms.reshape(shape)?.accumulate(Reducer::Sum, Some(&[1]), None, false)
        };
        // Down the columns first, which reads the elements in order.
        let split = [-1, height, tile[0].len() as i64];
        let strips = self.terms(tile)?.into_iter().map(|terms| sum(&terms, &split));
        let strips = strips.collect::<Result<Vec<_>>>()?;
        Array::compute(strips.iter().collect())?;

        let sums = strips.iter().map(|strip| sum(strip, &[-1, width]));
        let mut sums = sums.collect::<Result<Vec<_>>>()?;
        let weight = sums.pop().expect("the weights come last");
        let opacity = weight.with(Multiply, 255.0 / (width * height) as f64);
        let means = sums.iter().map(|sum| sum.with(Divide, &weight)).chain([opacity]);
        let bytes = means.map(|mean| Ok(mean?.apply(Rint)?.astype(DType::U8)));
        let bytes = bytes.collect::<Result<Vec<_>>>()?;
        Array::compute(bytes.iter().collect())?;
        bytes.iter().map(Array::to_vec).collect()
    }

    /// A tile's weighted levels in each plane, and then the weights. An element weighs its
    /// opacity, or nothing if it has no level.
    fn terms(&self, [columns, rows]: [Range<usize>; 2]) -> Result<Vec<Array>> {
        let selectors = [Selector::range(rows), Selector::range(columns)];
        let mut weights = match &self.opacities {
            None => {
                Array::full(self.planes[0].runtime(), Shape::new(), Scalar::Int(1), DType::F32)?
            }
            Some(opacities) => {
                let shares = opacities.index(&selectors)?.astype(DType::F32);
                clamped(&shares.with(Divide, full(opacities.dtype()))?, [0.0, 1.0])?
            }
        };
        let mut levels = Vec::new();
        for plane in &self.planes {
            let level = self.levels.place(&plane.index(&selectors)?, [0.0, 255.0])?;
            weights = level.apply(IsFinite)?.choose((&weights).into(), 0.0.into())?;
            levels.push(clamped(&level, [0.0, 255.0])?.astype(DType::F32));
        }
        let weighted = levels.iter().map(|level| level.with(Multiply, &weights));
        weighted.chain([Ok(weights.clone())]).collect()
    }
}

/// Cuts an axis into runs of up to `blocks` whole blocks, and then what is left of a last one.
fn tiles(length: usize, block: usize, blocks: usize) -> impl Iterator<Item = Range<usize>> {
    let whole = length - length % block;
    runs(whole, blocks * block).chain((whole < length).then_some(whole..length))
}

/// For each pixel along an axis of `length` elements, the blocks that it covers and their shares of it.
fn shares(length: usize, block: usize, pixels: usize) -> Vec<Vec<(usize, f32)>> {
    let span = length as f64 / block as f64 / pixels as f64;
    let covered = |pixel: usize| {
        let (start, end) = (pixel as f64 * span, (pixel + 1) as f64 * span);
        let share = |at: usize| (end.min(at as f64 + 1.0) - start.max(at as f64)) / span;
        let blocks = start as usize..(end.ceil() as usize).min(length.div_ceil(block));
        blocks.map(|at| (at, share(at) as f32)).collect()
    };
    (0..pixels).map(covered).collect()
}

fn resampled(
    blocks: &Raster,
    [across, down]: &[Vec<Vec<(usize, f32)>>; 2],
    frame: &Frame,
) -> Result<Raster> {
    let mut pixels = Vec::with_capacity(frame.pixels());
    for rows in down {
        check_stop(frame.stop)?;
        for columns in across {
            let mut sums = [0.0; 4];
            for (&(row, tall), &(column, wide)) in
                rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)))
            {
                let [red, green, blue, opacity] =
                    blocks.pixels[row * blocks.size[0] + column].0.map(f32::from);
                let parts = [red, green, blue, 1.0].map(|part| part * opacity * tall * wide);
                sums = [0, 1, 2, 3].map(|at| sums[at] + parts[at]);
            }
            let mean = [sums[0] / sums[3], sums[1] / sums[3], sums[2] / sums[3], sums[3]];
            pixels.push(Colour(mean.map(|part| (part + 0.5) as u8)));
        }
    }
    Ok(Raster { size: frame.size, pixels })
}
