//! WAV sound, as SciPy has it: a rate, and samples as `[frames]` or `[frames, channels]`.

use std::io::{Read, Seek, SeekFrom};

use waveadapter::header::read_wav_header;
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use super::input::{Elements, Input, unreadable};
use super::job::Job;
use super::replace::Draft;
use super::{Contents, Entry, Outcome, flaw, refuse};
use crate::array::Array;
use crate::backend::Feed;
use crate::error::check_stop;
use crate::op::{DType, Shape};

const FORMATS: [(DType, SampleFormat); 5] = [
    (DType::U8, SampleFormat::U8),
    (DType::I16, SampleFormat::I16),
    (DType::I32, SampleFormat::I32),
    (DType::F32, SampleFormat::F32),
    (DType::F64, SampleFormat::F64),
];

/// More samples than this, with their header, need the 64-bit sizes of RF64.
const MOST_RIFF_BYTES: usize = u32::MAX as usize - 1024;

pub fn load(input: &Input) -> Outcome<Contents> {
    let header = read_wav_header(input.reader())
        .map_err(|cause| format!("not a WAV file, or cut short: {cause}"))?;
    let format = header.sample_format();
    let dtype = match FORMATS.iter().find(|(_, known)| Some(*known) == format) {
        Some(&(dtype, _)) => dtype,
        None if matches!(format, Some(SampleFormat::I24_3 | SampleFormat::I24_4)) => DType::I32,
        None => refuse!("its samples are compressed or of an unusual size: convert it to PCM"),
    };
    let (start, frame) = (header.data_offset, header.frame_bytes() as u64);
    let present = input.length.saturating_sub(start);
    // A program that wrote to a pipe could not go back to fill in the length.
    let length = if header.length_is_unknown() { present } else { header.data_length };
    if length > present {
        refuse!("cut short: it holds {present} of its samples' {length} bytes");
    }
    let frames = length.checked_div(frame).ok_or("its frames have no size")?;
    let mut shape = Shape::from_slice(&[frames as usize]);
    shape.extend((header.channels() > 1).then_some(header.channels()));

    let elements = Elements::little_endian(dtype, shape);
    let data = match format {
        Some(SampleFormat::I24_3) => widened(input, start, elements)?,
        _ => input.array_at(start, elements)?,
    };
    let rate = Entry::Integer(header.sample_rate() as i64);
    Ok(Contents::Map(vec![("data".into(), Entry::Array(data)), ("rate".into(), rate)]))
}

/// Samples of 24 bits go in the high bytes of 32, so that full scale is that of the dtype.
fn widened(input: &Input, start: u64, elements: Elements) -> Outcome<Array> {
    input.job.check_room(elements.bytes())?;
    let mut reader = input.reader();
    reader.seek(SeekFrom::Start(start))?;
    let mut next = |piece: &mut [u8]| {
        let mut samples = piece.as_chunks_mut::<4>().0.iter_mut();
        samples.try_for_each(|[_, high @ ..]| reader.read_exact(high)).map_err(unreadable)
    };
    Ok(input.job.upload(elements.dtype, elements.shape, Feed::Sequential(&mut next))?)
}

pub fn save(job: &Job, to: &mut Draft, contents: &Contents, rate: Option<i64>) -> Outcome<()> {
    let (data, rate) = sound(contents, rate)?;
    let Some(&(_, format)) = FORMATS.iter().find(|(dtype, _)| *dtype == data.dtype()) else {
        refuse!("WAV holds u8, i16, i32, f32 or f64, not {}: use astype", data.dtype());
    };
    let channels = match *data.shape() {
        [_] => 1,
        [frames, channels] if (1..=frames.max(64)).contains(&channels) => channels,
        ref shape => refuse!(
            "sound is [frames] or [frames, channels], not {shape:?}; a.T swaps the two axes"
        ),
    };
    let builder = WavWriter::builder(WavSpec::new(channels, rate, format))?;
    let is_large = data.nbytes() > MOST_RIFF_BYTES;
    let mut writer = if is_large { builder.rf64().open(to)? } else { builder.open(to)? };
    data.download_pieces(|piece| {
        check_stop(job.stop)?;
        writer.write_raw_interleaved(piece).map_err(flaw)
    })?;
    writer.finalize()?;
    Ok(())
}

/// The samples and the rate, from an array and an option or from a map such as `load` gives.
fn sound(contents: &Contents, rate: Option<i64>) -> Outcome<(&Array, usize)> {
    let (data, rate) = match contents {
        Contents::Array(data) => (data, rate.map(i128::from)),
        Contents::Map(_) => match contents.arrays()?[..] {
            [("data", data), ("rate", own)] if own.ndim() == 0 && own.dtype().is_integer() => {
                (data, Some(rate.map_or(own.item()?.as_i128(), i128::from)))
            }
            _ => refuse!("a map to save as WAV must be #{{ data, rate }}, with an integer rate"),
        },
    };
    match rate {
        Some(rate @ 1..=0xffff_ffff) => Ok((data, rate as usize)),
        Some(rate) => refuse!("{rate} is not a possible `rate`"),
        None => refuse!("sound needs its samples per second, as in #{{ rate: 44100 }}"),
    }
}
