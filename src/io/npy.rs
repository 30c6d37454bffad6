//! NumPy's `.npy` files. `npyz` handles the header, and the elements move as one block of bytes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use npyz::{Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::replace;
use crate::error::{Error, Result};
use crate::op::{DType, HostArray, Kind, Shape, shape};

/// The longest header that NumPy itself will read.
const MAX_HEADER: usize = 10_000;

/// Why a file cannot be read, before its path is attached.
type Cause = Box<dyn std::error::Error>;

/// An array in the order that its file holds it.
#[derive(Debug, PartialEq)]
pub struct Stored {
    pub array: HostArray,
    /// The file is in Fortran order: reversing the axes of `array` gives what was saved.
    pub transposed: bool,
}

/// Reads an array whose elements take at most `limit` bytes.
pub fn read(path: &Path, limit: usize) -> Result<Stored> {
    read_stored(path, limit)
        .map_err(|cause| Error::File { path: path.to_owned(), cause: cause.to_string() })
}

/// Writes an array. If that fails, a file already at `path` is left whole.
pub fn write(path: &Path, array: &HostArray) -> Result<()> {
    let (letter, size) = (type_char(array.dtype), array.dtype.size());
    let description = format!("{}{letter}{size}", if size == 1 { '|' } else { '<' });
    let shape: Vec<_> = array.shape.iter().map(|&extent| extent as u64).collect();
    replace::atomically(path, |file| {
        let dtype = npyz::DType::Plain(description.parse().map_err(io::Error::other)?);
        let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
        options.writer(file).write_header_only()?.write_all(&array.bytes)
    })
}

fn read_stored(path: &Path, limit: usize) -> Result<Stored, Cause> {
    // Asked before opening, because opening a pipe waits for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(if metadata.is_dir() { "is a directory" } else { "not a regular file" }.into());
    }
    let mut file = File::open(path)?;
    let header = read_header(&mut file)?;
    let (dtype, endianness) = element_type(&header)?;
    let mut shape: Shape = header.shape().iter().map(|&extent| extent as usize).collect();
    let transposed = header.order() == Order::Fortran;
    if transposed {
        shape.reverse();
    }

    let size = shape::size(&shape) * dtype.size();
    let present = metadata.len().saturating_sub(file.stream_position()?);
    if size as u64 > present {
        return Err(format!("cut short: it holds {present} of its array's {size} bytes").into());
    }
    if size > limit {
        return Err(format!("its array of {size} bytes is over the limit of {limit}").into());
    }
    let mut bytes = read_exactly(&mut file, size)?;
    if dtype == DType::Bool {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    } else if endianness == Endianness::Big {
        bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
    }
    Ok(Stored { array: HostArray { dtype, shape, bytes }, transposed })
}

fn read_exactly(file: &mut File, count: usize) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(count)?;
    if file.take(count as u64).read_to_end(&mut bytes)? < count {
        return Err("cut short: it ends sooner than its header says".into());
    }
    Ok(bytes)
}

/// Leaves `file` at the first element.
fn read_header(file: &mut File) -> Result<NpyHeader, Cause> {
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
fn screen(header: &str) -> Result<(), Cause> {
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

fn element_type(header: &NpyHeader) -> Result<(DType, Endianness), Cause> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::op::Scalar;

    fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': {dtype}, 'fortran_order': {fortran}, 'shape': {shape}}}");
        [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data]
            .concat()
    }

    fn load(contents: &[u8]) -> Result<Stored> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(contents).unwrap();
        read(file.path(), 16)
    }

    #[track_caller]
    fn assert_refused(contents: &[u8], cause: &str) {
        let error = load(contents).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }

    #[test]
    fn every_dtype_reads_back_as_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("array.npy");
        for &dtype in DType::ALL {
            for shape in [&[][..], &[0, 2], &[2, 3]] {
                let numbers: Vec<_> = (-1..).map(Scalar::Int).take(shape::size(shape)).collect();
                let array = HostArray::from_scalars(dtype, shape.into(), &numbers);
                write(&path, &array).unwrap();
                assert_eq!(read(&path, 48).unwrap(), Stored { array, transposed: false });
            }
        }
    }

    #[test]
    fn elements_become_little_endian_and_bools_zero_or_one() {
        assert_eq!(load(&npy("'>u2'", "False", "()", &[1, 2])).unwrap().array.bytes, [2, 1]);
        assert_eq!(load(&npy("'|b1'", "False", "(2,)", &[0, 7])).unwrap().array.bytes, [0, 1]);
    }

    #[test]
    fn fortran_order_reverses_the_shape() {
        let stored = load(&npy("'|u1'", "True", "(2, 3)", &[0; 6])).unwrap();
        assert_eq!((&stored.array.shape[..], stored.transposed), (&[3, 2][..], true));
    }

    #[test]
    fn an_unsupported_dtype_is_named() {
        assert_refused(&npy("'<f2'", "False", "()", &[]), "f16");
        assert_refused(&npy("'|O'", "False", "()", &[]), "objects");
        assert_refused(&npy("[('x', '<f4')]", "False", "()", &[]), "structured");
    }

    #[test]
    fn a_file_must_hold_what_it_claims_within_the_limit() {
        assert_refused(b"1,2,3", "not an npy file");
        assert_refused(b"\x93NUMPY\x01\0\xff\0{", "cut short");
        assert_refused(b"\x93NUMPY\x02\0\xff\xff\xff\xff", "header claims 4294967295 bytes");
        assert_refused(&npy("'<f8'", "False", "(2,)", &[0; 15]), "15 of its array's 16 bytes");
        assert_refused(&npy("'<f8'", "False", "(3,)", &[0; 24]), "over the limit");
    }

    #[test]
    fn a_hostile_shape_is_an_error() {
        let with_shape = |shape: &str| npy("'<f8'", "False", shape, &[]);
        assert_refused(&with_shape("(4294967296, 4294967296, 0)"), "too large");
        assert_refused(&with_shape("(0xffffffffff, 0xffffffffff)"), "bad extent");
        assert_refused(&with_shape(&format!("({}+1.0,)", "9".repeat(400))), "malformed");
        assert_refused(&with_shape(&"[".repeat(9000)), "malformed");
    }
}
