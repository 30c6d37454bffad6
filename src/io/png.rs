//! PNG images, in their own depth: 1 bit as `bool`, 16 as `u16`, and all others as `u8`.

use std::io::Write;

use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Transformations};

use super::input::{Input, MOST_DEFLATION};
use super::job::Job;
use super::picture::{Frame, levels, upright};
use super::{Outcome, refuse};
use crate::array::Array;
use crate::op::DType;

/// By the number of channels, from 1.
const COLOURS: [ColorType; 4] =
    [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

pub fn load(input: &Input) -> Outcome<Array> {
    let mut decoder = Decoder::new(input.reader());
    // A palette becomes colours, and transparency a channel.
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(damaged)?;

    let (info, (colour, depth)) = (reader.info(), reader.output_color_type());
    let frame = Frame {
        height: info.height as usize,
        width: info.width as usize,
        channels: colour.samples(),
    };
    let dtype = match (info.bit_depth, depth) {
        (BitDepth::One, _) if frame.channels == 1 => DType::Bool,
        (_, BitDepth::Sixteen) => DType::U16,
        _ => DType::U8,
    };
    frame.check_within(input, 8 * MOST_DEFLATION / info.bits_per_pixel() as u64)?;
    let (elements, mut pixels) = frame.prepare(input, dtype)?;
    reader.next_frame(&mut pixels).map_err(damaged)?;
    let array = elements.read(input.job, &mut &pixels[..])?;
    upright(array, reader.info().exif_metadata.as_deref())
}

fn damaged(cause: png::DecodingError) -> String {
    format!("the PNG image is damaged or cut short: {cause}")
}

pub fn save(job: &Job, to: &mut dyn Write, array: &Array, depth: Option<DType>) -> Outcome<()> {
    let frame = Frame::of(array, i32::MAX as usize)?;
    let (dtype, bits) = match (depth, array.dtype()) {
        (None, DType::Bool) if frame.channels == 1 => (DType::Bool, BitDepth::One),
        (Some(DType::U16), _) | (None, DType::U16) => (DType::U16, BitDepth::Sixteen),
        (Some(DType::U8) | None, _) => (DType::U8, BitDepth::Eight),
        (Some(other), _) => refuse!("the `dtype` of a PNG image is u8 or u16, not {other}"),
    };
    let mut pixels = levels(array, dtype)?.download()?.bytes;

    let mut encoder = Encoder::new(to, frame.width as u32, frame.height as u32);
    encoder.set_color(COLOURS[frame.channels - 1]);
    encoder.set_depth(bits);
    encoder.set_compression(Compression::Balanced);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer()?;
    for row in pixels.chunks_mut(frame.width * frame.channels * dtype.size()) {
        job.stoppable(&mut stream).write_all(pack(row, bits))?;
    }
    stream.finish()?;
    Ok(writer.finish()?)
}

/// Rewrites a row as PNG has it: the most significant bit or byte first.
fn pack(row: &mut [u8], bits: BitDepth) -> &[u8] {
    match bits {
        BitDepth::One => {
            let length = row.len().div_ceil(8);
            for at in 0..length {
                let eight = row[8 * at..].iter().zip((0..8).rev());
                row[at] = eight.map(|(bit, shift)| bit << shift).sum();
            }
            &row[..length]
        }
        BitDepth::Sixteen => {
            row.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
            row
        }
        _ => row,
    }
}
