//! What the image formats share: which way is up, and how an array's numbers become pixels.

use image::metadata::Orientation;

use super::input::{Elements, Input};
use super::job::check_host_room;
use super::{Outcome, jpeg, png, refuse};
use crate::array::Array;
use crate::op::{DType, Elementwise, Kind, Reducer, Shape};

/// The extents of an image.
#[derive(Clone, Copy)]
pub struct Frame {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

/// Goes by the file's first bytes, since pictures from the web often have the other's extension.
pub fn load(input: &Input) -> Outcome<Array> {
    match input.bytes_at(0, input.length.min(4) as usize)?[..] {
        [0x89, b'P', b'N', b'G'] => png::load(input),
        [0xff, 0xd8, ..] => jpeg::load(input),
        _ => refuse!("not a PNG or JPEG image"),
    }
}

impl Frame {
    /// `longest` is the most pixels that the format allows along a side.
    pub fn of(array: &Array, longest: usize) -> Outcome<Frame> {
        let (height, width, channels) = match *array.shape() {
            [height, width] => (height, width, 1),
            [height, width, channels @ 1..=4] => (height, width, channels),
            ref shape => refuse!(
                "an image is [height, width] or [height, width, 1 to 4 channels], not {shape:?}"
            ),
        };
        if array.size() == 0 || height.max(width) > longest {
            refuse!("this format's sides have 1 to {longest} pixels, not {height} and {width}");
        }
        Ok(Frame { height, width, channels })
    }

    /// Refuses an image that is too large, and else gives its elements and room to decode them.
    pub fn prepare(self, input: &Input, dtype: DType) -> Outcome<(Elements, Vec<u8>)> {
        let mut shape = Shape::from_slice(&[self.height, self.width]);
        shape.extend((self.channels > 1).then_some(self.channels));
        crate::op::shape::check(&shape)?;
        let elements = Elements { dtype, shape, is_big_endian: true };
        input.job.check_room(elements.bytes())?;
        // A progressive JPEG is decoded from two bytes a sample.
        check_host_room(3 * elements.bytes())?;
        let room = vec![0; elements.bytes()];
        Ok((elements, room))
    }

    /// Refuses more pixels than a file of this length could stand for.
    pub fn check_within(self, input: &Input, most_per_byte: u64) -> Outcome<()> {
        let Frame { height, width, .. } = self;
        if (height as u64 * width as u64) / most_per_byte > input.length {
            refuse!("cut short: {} bytes cannot hold {width} x {height} pixels", input.length);
        }
        Ok(())
    }
}

/// Turns a picture as its EXIF data says, so that it is as a viewer shows it.
pub fn upright(array: Array, exif: Option<&[u8]>) -> Outcome<Array> {
    let (is_transposed, flipped): (_, &[i64]) = match exif.and_then(Orientation::from_exif_chunk) {
        None | Some(Orientation::NoTransforms) => return Ok(array),
        Some(Orientation::FlipVertical) => (false, &[0]),
        Some(Orientation::FlipHorizontal) => (false, &[1]),
        Some(Orientation::Rotate180) => (false, &[0, 1]),
        Some(Orientation::Rotate90FlipH) => (true, &[]),
        Some(Orientation::Rotate270) => (true, &[0]),
        Some(Orientation::Rotate90) => (true, &[1]),
        Some(Orientation::Rotate270FlipH) => (true, &[0, 1]),
    };
    let turned = if is_transposed { array.transpose(&[1, 0, 2][..array.ndim()])? } else { array };
    Ok(turned.flip(Some(flipped))?)
}

/// The pixels of an unsigned `depth`. Floats and bools run from 0 to 1; integers keep their values.
pub fn levels(array: &Array, depth: DType) -> Outcome<Array> {
    let (dtype, white) = (array.dtype(), depth.bounds().1);
    let levels = match dtype.kind() {
        _ if dtype == depth => return Ok(array.clone()),
        Kind::Bool => return Ok(array.astype(depth).with(Elementwise::Multiply, white)?),
        Kind::Float => array.with(Elementwise::Multiply, white)?.apply(Elementwise::Rint)?,
        Kind::Signed | Kind::Unsigned => array.clone(),
    };
    let extreme = |array: &Array, reducer| -> Outcome<f64> {
        Ok(array.extreme(reducer, None, false)?.item()?.as_f64())
    };
    if extreme(&levels, Reducer::Min)? >= 0.0 && extreme(&levels, Reducer::Max)? <= white as f64 {
        return Ok(levels.astype(depth));
    }
    let (least, greatest) = (extreme(array, Reducer::Min)?, extreme(array, Reducer::Max)?);
    if least.is_nan() {
        refuse!("an image cannot hold NaN: replace it, as in where(isnan(a), 0, a)");
    }
    let top = if dtype.is_float() { 1 } else { white };
    refuse!(
        "an image of {dtype} must run from 0 to {top}, but this runs from {least} to {greatest}: \
         rescale it, or use clip(a, 0, {top})"
    )
}
