//! Writes an array, or a map of columns, as text. A float gets the fewest digits that read back as it.

use std::io::Write;

use rayon::prelude::*;

use crate::array::Array;
use crate::backend::threads::parallel;
use crate::error::Result;
use crate::io::{Contents, Entry, Outcome, flaw, position, refuse};
use crate::op::{DType, HostArray, Scalar};

use super::sample::Kind;

/// The cells that one thread takes at a time, and how many of those are made before they are written.
const CHUNK_CELLS: usize = 1 << 14;
const CHUNKS_PER_BATCH: usize = 32;

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe is first.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub fn save(
    to: &mut dyn Write,
    contents: &Contents,
    delimiter: u8,
    order: Option<&[String]>,
) -> Outcome<()> {
    match contents {
        Contents::Array(_) if order.is_some() => refuse!("`columns` is for a map of columns"),
        Contents::Array(array) => save_array(to, array, delimiter),
        Contents::Map(entries) => {
            let names: Vec<_> = entries.iter().map(|(name, _)| name.clone()).collect();
            let pick = |name: &String| Ok(&entries[position(name, &names)?]);
            let columns = match order {
                Some(order) => order.iter().map(pick).collect::<Outcome<Vec<_>>>()?,
                None => entries.iter().collect(),
            };
            save_table(to, &columns, delimiter)
        }
    }
}

fn save_array(to: &mut dyn Write, array: &Array, delimiter: u8) -> Outcome<()> {
    if array.ndim() > 2 || array.size() == 0 {
        refuse!(
            "text holds rows and columns, and cannot keep the shape {:?}: reshape, or save as .npy",
            array.shape()
        );
    }
    let (dtype, width) = (array.dtype(), array.shape().get(1).copied().unwrap_or(1));
    // Readers of plain arrays expect 0 and 1.
    let dtype = if dtype == DType::Bool { DType::U8 } else { dtype };
    let mut grid = Grid { to, width, delimiter, written: 0 };
    Ok(array.download_pieces(|piece| {
        grid.write(piece.len() / dtype.size(), |text, at| number(text, dtype, piece, at))
    })?)
}

enum Column<'a> {
    Numbers(HostArray),
    Texts(&'a [String]),
}

fn save_table(to: &mut dyn Write, entries: &[&(String, Entry)], delimiter: u8) -> Outcome<()> {
    let Some((first, _)) = entries.first() else { refuse!("a table needs at least one column") };
    let (mut columns, mut rows) = (Vec::new(), None);
    for (name, entry) in entries {
        let (column, length) = match entry {
            Entry::Array(array) if array.ndim() == 1 => {
                (Column::Numbers(array.download()?), array.size())
            }
            Entry::Texts(texts) => (Column::Texts(texts), texts.len()),
            _ => refuse!("the column `{name}` must have one axis: save other shapes as .npz"),
        };
        let rows = *rows.get_or_insert(length);
        if length != rows {
            refuse!("the column `{name}` has {length} rows, but `{first}` has {rows}");
        }
        columns.push(column);
    }

    // Quoting all text and no numbers tells a reader that "007" is text.
    let is_plain = |name: &str| {
        Kind::of(name) == Kind::Text
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' && delimiter != byte)
    };
    let is_bare =
        entries.iter().all(|(name, entry)| is_plain(name) && matches!(entry, Entry::Array(_)));
    let width = columns.len();
    let mut grid = Grid { to, width, delimiter, written: 0 };
    grid.write(width, |text, at| match &entries[at].0 {
        name if is_bare => text.extend_from_slice(name.as_bytes()),
        name => quote(text, name),
    })?;
    Ok(grid.write(width * rows.unwrap_or(0), |text, at| match &columns[at % width] {
        Column::Numbers(host) => number(text, host.dtype, &host.bytes, at / width),
        Column::Texts(texts) => quote(text, &texts[at / width]),
    })?)
}

struct Grid<'a> {
    to: &'a mut dyn Write,
    width: usize,
    delimiter: u8,
    written: usize,
}

impl Grid<'_> {
    /// Adds so many cells, each of which `cell` appends to a text.
    fn write(&mut self, count: usize, cell: impl Fn(&mut Vec<u8>, usize) + Sync) -> Result<()> {
        let Grid { width, delimiter, written, .. } = *self;
        let chunk = |index: usize| {
            let (mut text, start) = (Vec::new(), index * CHUNK_CELLS);
            let columns = (0..width).cycle().skip((written + start) % width);
            for (at, column) in (start..count.min(start + CHUNK_CELLS)).zip(columns) {
                cell(&mut text, at);
                text.push(if column + 1 == width { b'\n' } else { delimiter });
            }
            text
        };
        let chunks = count.div_ceil(CHUNK_CELLS);
        for first in (0..chunks).step_by(CHUNKS_PER_BATCH) {
            let batch = first..chunks.min(first + CHUNKS_PER_BATCH);
            let texts = match batch.len() {
                1 => vec![chunk(first)],
                _ => parallel(|| batch.into_par_iter().map(chunk).collect())?,
            };
            texts.iter().try_for_each(|text| self.to.write_all(text)).map_err(flaw)?;
        }
        self.written += count;
        Ok(())
    }
}

fn number(text: &mut Vec<u8>, dtype: DType, elements: &[u8], at: usize) {
    let (size, mut bits) = (dtype.size(), [0; 8]);
    bits[..size].copy_from_slice(&elements[at * size..][..size]);
    let (mut floats, mut integers) = (zmij::Buffer::new(), itoa::Buffer::new());
    let digits = match Scalar::from_bits(dtype, u64::from_le_bytes(bits)) {
        Scalar::Bool(true) => "true",
        Scalar::Bool(false) => "false",
        Scalar::Int(integer) => integers.format(integer),
        Scalar::Float(float) if float.is_nan() => "nan",
        Scalar::Float(float) if dtype == DType::F32 => floats.format(float as f32),
        Scalar::Float(float) => floats.format(float),
    };
    text.extend_from_slice(digits.as_bytes());
}

fn quote(text: &mut Vec<u8>, cell: &str) {
    text.extend_from_slice(if needs_guard(cell) { b"\"'" } else { b"\"" });
    text.extend_from_slice(cell.replace('"', "\"\"").as_bytes());
    text.push(b'"');
}

/// Text that only looks guarded is guarded too, so that all text reads back as it was.
fn needs_guard(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// The text without the apostrophe that kept it from being a formula.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}
