//! JPEG images, grey or in colour.

use std::io::Write;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::input::Input;
use super::picture::{Frame, levels, upright};
use super::{Outcome, refuse};
use crate::array::Array;
use crate::op::DType;

const LONGEST_SIDE: usize = u16::MAX as usize;

/// Each block of 8 x 8 pixels takes at least a bit.
const MOST_PIXELS_PER_BYTE: u64 = 8 * 64;

const USUAL_QUALITY: i64 = 95;

pub fn load(input: &Input) -> Outcome<Array> {
    let options =
        DecoderOptions::default().set_max_width(LONGEST_SIDE).set_max_height(LONGEST_SIDE);
    // The decoder steps back and forth, which is slow in a file.
    let bytes = input.whole()?;
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    decoder.decode_headers().map_err(damaged)?;
    let is_grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    // Cameras leave stray bytes among the headers. But past those, a decoder that is not strict makes
    // up the pixels of a damaged file.
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colours));
    let journal = input.job.runtime.journal.clone();
    decoder.set_cancel(move || journal.is_interrupted());

    let (width, height) = decoder.dimensions().ok_or("the JPEG image has no size")?;
    let frame = Frame { height, width, channels: colours.num_components() };
    frame.check_within(input, MOST_PIXELS_PER_BYTE)?;
    let (elements, mut pixels) = frame.prepare(input, DType::U8)?;
    decoder.decode_into(&mut pixels).map_err(damaged)?;
    let array = elements.read(input.job, &mut &pixels[..])?;
    upright(array, decoder.exif().map(Vec::as_slice))
}

fn damaged(cause: DecodeErrors) -> String {
    format!("the JPEG image is damaged or cut short: {}", cause.to_string().trim())
}

pub fn save(to: &mut dyn Write, array: &Array, quality: Option<i64>) -> Outcome<()> {
    let frame = Frame::of(array, LONGEST_SIDE)?;
    let colours = match frame.channels {
        1 => ExtendedColorType::L8,
        3 => ExtendedColorType::Rgb8,
        channels => refuse!(
            "JPEG has no alpha channel: save as .png, or drop it with a[..., :{}]",
            channels - 1
        ),
    };
    if array.dtype() == DType::U16 {
        refuse!("JPEG has 8 bits a channel: save u16 as .png, or save a / 65535");
    }
    let quality = quality.unwrap_or(USUAL_QUALITY);
    if !(1..=100).contains(&quality) {
        refuse!("`quality` runs from 1 to 100, not {quality}");
    }
    let pixels = levels(array, DType::U8)?.download()?.bytes;
    let mut encoder = JpegEncoder::new_with_quality(to, quality as u8);
    Ok(encoder.encode(&pixels, frame.width as u32, frame.height as u32, colours)?)
}
