//! A text file's numbers as one array.

use std::collections::VecDeque;
use std::io::Read;

use super::body::{Body, Sink};
use super::cursor::Cursor;
use super::notation::Notation;
use super::value::{Conversion, Value};
use super::{Options, Types, Wanted};
use crate::array::Array;
use crate::backend::Feed;
use crate::error::check_stop;
use crate::io::input::Input;
use crate::io::job::{Job, check_host_room};
use crate::io::{Outcome, flaw, refuse};
use crate::op::{DType, Shape};

const ADVICE: &str = "`usecols` picks the columns of numbers, and load_table reads text too";

/// As in NumPy's `loadtxt`, axes of length 1 are dropped until `ndmin` are left.
pub fn load(input: &Input, options: &Options, ndmin: usize) -> Outcome<Array> {
    let conversion = match options.types {
        Types::Found => Conversion { dtype: DType::F64, is_asked: false, advice: ADVICE },
        Types::All(Wanted::Numbers(dtype)) => Conversion { dtype, is_asked: true, advice: ADVICE },
        _ => refuse!("an array has one dtype: load_table reads text, and a dtype for each column"),
    };
    if ndmin > 2 {
        refuse!("`ndmin` is 0, 1 or 2, not {ndmin}");
    }
    let (extents, parts) = read(input, options, conversion)?;
    let shape = match extents {
        [1, 1] if ndmin == 0 => Shape::new(),
        [length, 1] | [1, length] if ndmin < 2 => Shape::from_slice(&[length]),
        _ => Shape::from_slice(&extents),
    };
    parts.upload(input.job, conversion.dtype, shape)
}

/// Lets go of the text before the array is made.
fn read(input: &Input, options: &Options, conversion: Conversion) -> Outcome<([usize; 2], Parts)> {
    let bytes = input.whole()?;
    let text = super::decode(&bytes, options)?;
    let body = Body::find(input.job, &text, options)?;
    let (columns, notation) = (body.picked.len(), body.notation);
    let row_bytes = columns * conversion.dtype.size();

    let (mut rows, mut parts, mut room) = (0, Parts::default(), Room::new(input.job));
    let sink = || Rows { bytes: Vec::new(), row_bytes, notation, conversion };
    body.scan(sink, |Rows { bytes, .. }, more| {
        rows += more;
        room.take(bytes.len()).map(|()| parts.push(bytes))
    })?;
    Ok(([rows, columns], parts))
}

struct Rows {
    bytes: Vec<u8>,
    row_bytes: usize,
    notation: Notation,
    conversion: Conversion,
}

impl Sink for Rows {
    #[inline]
    fn start_row(&mut self) {
        self.bytes.resize(self.bytes.len() + self.row_bytes, 0);
    }

    #[inline(always)]
    fn take(&mut self, slot: usize, cursor: &mut Cursor) -> Outcome<()> {
        let dtype = self.conversion.dtype;
        let bits = self.conversion.bits(Value::read(cursor, self.notation, dtype)?)?.to_le_bytes();
        let at = self.bytes.len() - self.row_bytes + slot * dtype.size();
        match dtype.size() {
            8 => self.bytes[at..at + 8].copy_from_slice(&bits),
            size => self.bytes[at..at + size].copy_from_slice(&bits[..size]),
        }
        Ok(())
    }
}

/// Counts elements whose number is not known until all have been read.
struct Room<'a> {
    job: &'a Job<'a>,
    bytes: usize,
}

impl<'a> Room<'a> {
    fn new(job: &'a Job) -> Room<'a> {
        Room { job, bytes: 0 }
    }

    fn take(&mut self, more: usize) -> Outcome<()> {
        let before = self.bytes;
        self.bytes += more;
        self.job.check_room(self.bytes)?;
        // Each time that they double, there must be room for as many again.
        if self.bytes.leading_zeros() < before.leading_zeros() {
            check_host_room(self.bytes)?;
        }
        Ok(())
    }
}

/// An array's bytes, in the pieces that threads have made.
#[derive(Default)]
pub struct Parts(VecDeque<std::io::Cursor<Vec<u8>>>);

impl Parts {
    pub fn push(&mut self, mut bytes: Vec<u8>) {
        bytes.shrink_to_fit();
        self.0.push_back(std::io::Cursor::new(bytes));
    }

    /// Frees each part once it has been copied.
    pub fn upload(mut self, job: &Job, dtype: DType, shape: Shape) -> Outcome<Array> {
        let mut next = |mut piece: &mut [u8]| {
            while !piece.is_empty() {
                let part = self.0.front_mut().expect("the parts fill the shape");
                match part.read(piece).map_err(flaw)? {
                    0 => _ = self.0.pop_front(),
                    count => piece = &mut piece[count..],
                }
            }
            check_stop(job.stop)
        };
        Ok(job.upload(dtype, shape, Feed::Sequential(&mut next))?)
    }
}
