//! A file that is being loaded, and the way that its elements take to a device.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::job::{Job, check_host_room, check_regular};
use super::{Outcome, flaw, refuse};
use crate::array::Array;
use crate::backend::Feed;
use crate::error::{Error, Result, check_stop, size};
use crate::op::{DType, Shape, shape};

/// The most bytes that one byte of deflated data can stand for.
pub const MOST_DEFLATION: u64 = 1032;

/// A file that is read whole may be this many times the limit on memory, since a number takes more
/// room as text, and in any case this many bytes.
const WHOLE_PER_LIMIT: usize = 4;
const LEAST_WHOLE: usize = 64 << 20;

/// An array as a file holds it, row by row.
pub struct Elements {
    pub dtype: DType,
    pub shape: Shape,
    pub is_big_endian: bool,
}

impl Elements {
    pub fn little_endian(dtype: DType, shape: Shape) -> Elements {
        Elements { dtype, shape, is_big_endian: false }
    }

    pub fn bytes(&self) -> usize {
        shape::size(&self.shape) * self.dtype.size()
    }

    /// Refuses more elements than the rest of the file can hold.
    pub fn check_within(&self, present: u64) -> Outcome<()> {
        if self.bytes() as u64 > present {
            refuse!("cut short: it holds {present} of its array's {} bytes", self.bytes());
        }
        Ok(())
    }

    /// Makes an array of the bytes that a reader gives next.
    pub fn read(self, job: &Job, reader: &mut dyn Read) -> Result<Array> {
        let mut next = |piece: &mut [u8]| {
            check_stop(job.stop)?;
            reader.read_exact(piece).map(|()| self.normalise(piece)).map_err(unreadable)
        };
        job.upload(self.dtype, self.shape.clone(), Feed::Sequential(&mut next))
    }

    /// Makes whole elements little-endian, and bools 0 or 1.
    fn normalise(&self, piece: &mut [u8]) {
        fn swap<const SIZE: usize>(piece: &mut [u8]) {
            piece.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
        }
        match self.dtype.size() {
            _ if self.dtype == DType::Bool => piece.iter_mut().for_each(|b| *b = (*b != 0).into()),
            2 if self.is_big_endian => swap::<2>(piece),
            4 if self.is_big_endian => swap::<4>(piece),
            8 if self.is_big_endian => swap::<8>(piece),
            _ => {}
        }
    }
}

pub struct Input<'a> {
    pub job: &'a Job<'a>,
    file: File,
    pub length: u64,
}

impl<'a> Input<'a> {
    pub fn open(job: &'a Job, path: &Path) -> Outcome<Input<'a>> {
        // Asked before opening, because opening a pipe waits for a writer.
        let metadata = fs::metadata(path)?;
        check_regular(&metadata)?;
        Ok(Input { job, file: File::open(path)?, length: metadata.len() })
    }

    /// Reads from the start, and fails once the script is interrupted.
    pub fn reader(&self) -> BufReader<Reader<'_>> {
        BufReader::new(Reader { input: self, offset: 0 })
    }

    /// Reads the array at an offset straight into a device's memory.
    pub fn array_at(&self, start: u64, elements: Elements) -> Outcome<Array> {
        elements.check_within(self.length.saturating_sub(start))?;
        self.job.check_room(elements.bytes())?;
        let read = |offset: usize, piece: &mut [u8]| {
            self.read_at(start + offset as u64, piece).map(|()| elements.normalise(piece))
        };
        Ok(self.job.upload(elements.dtype, elements.shape.clone(), Feed::Positioned(&read))?)
    }

    /// All of the file, on the host.
    pub fn whole(&self) -> Outcome<Vec<u8>> {
        let most = self.job.runtime.pool.limit.saturating_mul(WHOLE_PER_LIMIT).max(LEAST_WHOLE);
        let length = self.length as usize;
        if length > most {
            refuse!("its {} are over the limit of {}", size(length), size(most));
        }
        self.bytes_at(0, length)
    }

    pub fn bytes_at(&self, start: u64, count: usize) -> Outcome<Vec<u8>> {
        check_host_room(count)?;
        let read = |offset: usize, piece: &mut [u8]| self.read_at(start + offset as u64, piece);
        Ok(Feed::Positioned(&read).collect(count)?)
    }

    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        Reader { input: self, offset }.read_exact(bytes).map_err(unreadable)
    }
}

/// Has a position of its own, so that threads can share a file.
pub struct Reader<'a> {
    input: &'a Input<'a>,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read_at = std::os::unix::fs::FileExt::read_at;
        #[cfg(windows)]
        let read_at = std::os::windows::fs::FileExt::seek_read;

        check_stop(self.input.job.stop).map_err(io::Error::other)?;
        read_at(&self.input.file, bytes, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.input.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

pub fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => flaw("cut short: it ends sooner than its header says"),
        _ => flaw(error),
    }
}
