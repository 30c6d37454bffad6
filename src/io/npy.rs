//! NumPy's `.npy` files. `npyz` handles the header, and the elements move as plain bytes.

use std::io::{Read, Seek, Write};

use npyz::{Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::input::{Elements, Input, unreadable};
use super::{Outcome, flaw};
use crate::array::Array;
use crate::op::{DType, Kind, Shape, shape};

/// The longest header that NumPy itself will read.
const MAX_HEADER: usize = 10_000;

pub struct Header {
    pub elements: Elements,
    /// Reversing the axes of the elements gives what was saved.
    is_fortran: bool,
}

pub fn load(input: &Input) -> Outcome<Array> {
    let mut reader = input.reader();
    let header = Header::read(&mut reader)?;
    header.array(|elements| input.array_at(reader.stream_position()?, elements))
}

pub fn save(to: &mut dyn Write, array: &Array) -> Outcome<()> {
    let (letter, size) = (type_char(array.dtype()), array.dtype().size());
    let description = format!("{}{letter}{size}", if size == 1 { '|' } else { '<' });
    let shape: Vec<_> = array.shape().iter().map(|&extent| extent as u64).collect();
    let dtype = npyz::DType::Plain(description.parse()?);
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    let to = options.writer(to).write_header_only()?;
    Ok(array.download_pieces(|piece| to.write_all(piece).map_err(flaw))?)
}

impl Header {
    /// Leaves `file` at the first element.
    pub fn read(file: &mut dyn Read) -> Outcome<Header> {
        let header = read_header(file)?;
        let (dtype, endianness) = element_type(&header)?;
        let mut shape: Shape = header.shape().iter().map(|&extent| extent as usize).collect();
        let is_fortran = header.order() == Order::Fortran;
        if is_fortran {
            shape.reverse();
        }
        let elements = Elements { dtype, shape, is_big_endian: endianness == Endianness::Big };
        Ok(Header { elements, is_fortran })
    }

    /// The array that was saved, given a way to read its elements.
    pub fn array(self, read: impl FnOnce(Elements) -> Outcome<Array>) -> Outcome<Array> {
        let array = read(self.elements)?;
        Ok(if self.is_fortran { array.reversed_axes() } else { array })
    }
}

fn read_exactly(file: &mut dyn Read, count: usize) -> Outcome<Vec<u8>> {
    let mut bytes = vec![0; count];
    file.read_exact(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn read_header(file: &mut dyn Read) -> Outcome<NpyHeader> {
    let opening = read_exactly(file, 8).unwrap_or_default();
    let length_size = match opening.strip_prefix(b"\x93NUMPY") {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => return Err(format!("unknown npy version {major}.{minor}").into()),
        _ => return Err("not an npy file".into()),
    };
    let field = read_exactly(file, length_size)?;
    let length = field.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER {
        return Err(format!("its header claims {length} bytes: the limit is {MAX_HEADER}").into());
    }
    let text = read_exactly(file, length)?;
    screen(&String::from_utf8_lossy(&text))?;
    NpyHeader::from_reader([opening, field, text].concat().as_slice()).map_err(|error| {
        // A syntax error goes on to quote the whole header.
        format!("malformed header: {}", error.to_string().lines().next().unwrap_or("")).into()
    })
}

/// Refuses what `npyz` cannot safely be given. It takes exponential time and unbounded stack over
/// nested brackets, and panics on some sums and on extents whose product overflows.
fn screen(header: &str) -> Outcome<()> {
    if header.contains("[(") {
        return Err("unsupported dtype: structured".into());
    }
    // The map, the shape and a date's unit need one bracket each.
    if header.matches(['{', '(', '[']).count() > 3 || header.contains(['+', '-']) {
        return Err("malformed header: it is not a plain dtype, order and shape".into());
    }
    let extents = header
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with(|first: char| first.is_ascii_digit()))
        .map(|word| word.parse().map_err(|_| format!("malformed header: bad extent {word:.40}")));
    Ok(shape::check(&extents.collect::<Result<Shape, _>>()?)?)
}

fn element_type(header: &NpyHeader) -> Outcome<(DType, Endianness)> {
    let npyz::DType::Plain(stored) = header.dtype() else {
        return Err("unsupported dtype: structured".into());
    };
    let (letter, size) = (stored.type_char(), stored.size_field());
    let same = |dtype: &&DType| type_char(**dtype) == letter && dtype.size() as u64 == size;
    if let Some(&dtype) = DType::ALL.iter().find(same) {
        return Ok((dtype, stored.endianness()));
    }
    let name = match letter {
        TypeChar::Float => &format!("f{}", 8 * size),
        TypeChar::Complex => "complex",
        TypeChar::ByteStr | TypeChar::UnicodeStr => "strings",
        TypeChar::Object => "objects",
        TypeChar::DateTime | TypeChar::TimeDelta => "times",
        _ => "raw bytes",
    };
    Err(format!("unsupported dtype: {name} ('{stored}')").into())
}

fn type_char(dtype: DType) -> TypeChar {
    match dtype.kind() {
        Kind::Bool => TypeChar::Bool,
        Kind::Unsigned => TypeChar::Uint,
        Kind::Signed => TypeChar::Int,
        Kind::Float => TypeChar::Float,
    }
}
