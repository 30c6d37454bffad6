//! `.safetensors` files: the length of a JSON header, the header, then every array's bytes.

use std::cmp::Reverse;
use std::io::Write;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use super::input::{Elements, Input};
use super::{Outcome, flaw, in_member, refuse, unknown};
use crate::array::Array;
use crate::op::{DType, shape};

/// The longest header that the format's own library will read.
const MAX_HEADER: u64 = 100_000_000;

/// The size of the header's length, and the alignment of the data.
const WORD: usize = size_of::<u64>();

const RESERVED_NAME: &str = "__metadata__";

pub fn load(input: &Input, wanted: Option<&[String]>) -> Outcome<Vec<(String, Array)>> {
    let (header, start) = read_header(input)?;
    let known = header.offset_keys();
    let names = wanted.unwrap_or(&known);
    input.job.check_entries(names.len())?;

    let (mut members, mut total) = (Vec::new(), 0_usize);
    for name in names {
        let info = header.info(name).ok_or_else(|| unknown(name, &known))?;
        let elements = elements(info).map_err(|cause| in_member(name, cause))?;
        total = total.saturating_add(elements.bytes());
        members.push((name.clone(), start + info.data_offsets.0 as u64, elements));
    }
    input.job.check_room(total)?;
    let read = |(name, start, elements)| Ok((name, input.array_at(start, elements)?));
    members.into_iter().map(read).collect()
}

/// Also gives the offset of the data.
fn read_header(input: &Input) -> Outcome<(Metadata, u64)> {
    let mut length = [0; WORD];
    input.read_at(0, &mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER.min(input.length.saturating_sub(WORD as u64)) {
        refuse!("not a safetensors file, or cut short: its header claims {length} bytes");
    }
    let header: Metadata =
        serde_json::from_slice(&input.bytes_at(WORD as u64, length as usize)?)
            .map_err(|cause| format!("malformed header: {:.200}", cause.to_string()))?;
    let start = WORD as u64 + length;
    let (present, claimed) = (input.length - start, header.data_len());
    if claimed as u64 > present {
        refuse!("cut short: it holds {present} of its arrays' {claimed} bytes");
    }
    Ok((header, start))
}

fn elements(info: &TensorInfo) -> Outcome<Elements> {
    shape::check(&info.shape)?;
    match DType::ALL.iter().find(|&&dtype| stored_as(dtype) == info.dtype) {
        Some(&dtype) => Ok(Elements::little_endian(dtype, info.shape[..].into())),
        None => refuse!("unsupported dtype: {}", info.dtype.to_string().to_lowercase()),
    }
}

pub fn save(to: &mut dyn Write, mut arrays: Vec<(&str, &Array)>) -> Outcome<()> {
    // With the widest elements first, every array is aligned for a reader that maps the file.
    arrays.sort_by_key(|(_, array)| Reverse(array.dtype().size()));
    let (mut infos, mut end) = (Vec::new(), 0_usize);
    for &(name, array) in &arrays {
        if name == RESERVED_NAME {
            refuse!("the format reserves the name {RESERVED_NAME}");
        }
        let data_offsets = (end, end.saturating_add(array.nbytes()));
        let (dtype, shape) = (stored_as(array.dtype()), array.shape().into());
        infos.push((name.to_owned(), TensorInfo { dtype, shape, data_offsets }));
        end = data_offsets.1;
    }
    let mut header = serde_json::to_vec(&Metadata::new(None, infos)?)?;
    header.resize(header.len().next_multiple_of(WORD), b' ');
    to.write_all(&(header.len() as u64).to_le_bytes())?;
    to.write_all(&header)?;
    for (_, array) in arrays {
        array.download_pieces(|piece| to.write_all(piece).map_err(flaw))?;
    }
    Ok(())
}

fn stored_as(dtype: DType) -> Dtype {
    match dtype {
        DType::Bool => Dtype::BOOL,
        DType::U8 => Dtype::U8,
        DType::I8 => Dtype::I8,
        DType::U16 => Dtype::U16,
        DType::I16 => Dtype::I16,
        DType::U32 => Dtype::U32,
        DType::I32 => Dtype::I32,
        DType::U64 => Dtype::U64,
        DType::I64 => Dtype::I64,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
    }
}
