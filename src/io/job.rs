//! What every load and save works within: a device, the host's limits, and the means to stop.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Cause, Outcome, refuse};
use crate::array::Array;
use crate::backend::{Feed, ram};
use crate::error::{Error, Result, check_stop, fail, size};
use crate::op::{DType, Shape, shape};
use crate::runtime::Runtime;

/// The machine's spare memory is not measured for less than this.
const UNCHECKED_BYTES: usize = 64 << 20;

pub struct Job<'a> {
    pub(super) runtime: &'a Arc<Runtime>,
    pub(super) stop: &'a AtomicBool,
    pub(super) limits: Limits,
}

/// The most that all the maps, lists and strings of one result may hold.
#[derive(Clone, Copy)]
pub struct Limits {
    pub map_entries: usize,
    pub list_items: usize,
    pub string_bytes: usize,
}

impl<'a> Job<'a> {
    /// Loaded arrays go to `runtime`.
    pub fn new(runtime: &'a Arc<Runtime>, limits: Limits) -> Job<'a> {
        Job { runtime, stop: runtime.journal.stop_flag(), limits }
    }

    /// Does some work on a file, and names the file in its errors.
    pub(super) fn on<T>(&self, path: &Path, work: impl FnOnce() -> Outcome<T>) -> Result<T> {
        naming(path, self.stop, work())
    }

    pub(super) fn stoppable<W: Write>(&self, writer: W) -> Stoppable<'a, W> {
        Stoppable { writer, stop: self.stop }
    }

    /// Refuses arrays that could never fit.
    pub(super) fn check_room(&self, bytes: usize) -> Outcome<()> {
        let limit = self.runtime.pool.limit;
        if bytes > limit {
            refuse!("it needs {} ({bytes} bytes), over the limit of {}", size(bytes), size(limit));
        }
        Ok(())
    }

    pub(super) fn check_entries(&self, count: usize) -> Result<()> {
        let most = self.limits.map_entries;
        if count > most {
            fail!(Limit, "the file's {count} names are past the host's limit of {most} in a map");
        }
        Ok(())
    }

    pub(super) fn upload(&self, dtype: DType, shape: Shape, feed: Feed) -> Result<Array> {
        let bytes = shape::size(&shape) * dtype.size();
        self.runtime.upload_with(dtype, shape, |memory| memory.fill(bytes, feed)).map(Array::new)
    }
}

pub fn check_regular(metadata: &fs::Metadata) -> Outcome<()> {
    if !metadata.is_file() {
        return Err(if metadata.is_dir() { "is a directory" } else { "not a regular file" }.into());
    }
    Ok(())
}

/// The system promises more memory than it has, and kills a process that then uses it.
pub fn check_host_room(bytes: usize) -> Outcome<()> {
    if bytes > UNCHECKED_BYTES && bytes > ram::measure()?.spare {
        refuse!("reading it takes {}, more than this machine has to spare", size(bytes));
    }
    Ok(())
}

/// What is wrong with the file. An error that is not the file's, such as a device's, stays one.
pub fn describe(cause: Cause) -> Result<String> {
    match cause.downcast().map(|error| *error) {
        Ok(Error::File { cause, .. } | Error::Shape(cause)) => Ok(cause),
        Ok(error) => Err(error),
        Err(cause) => Ok(cause.to_string()),
    }
}

/// A writer that fails once the script is interrupted.
pub struct Stoppable<'a, W> {
    writer: W,
    stop: &'a AtomicBool,
}

impl<W: Write> Write for Stoppable<'_, W> {
    /// Takes a little at a time, since the writer may be a slow compressor.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_stop(self.stop).map_err(io::Error::other)?;
        self.writer.write(&bytes[..bytes.len().min(1 << 20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Gives an error the path of its file.
pub fn naming<T>(path: &Path, stop: &AtomicBool, outcome: Outcome<T>) -> Result<T> {
    outcome.or_else(|cause| {
        // A decoder reports the read that an interrupt broke off as an error of its own.
        check_stop(stop)?;
        Err(Error::File { path: path.into(), cause: describe(cause)? })
    })
}
