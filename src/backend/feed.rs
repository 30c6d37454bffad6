//! Bytes that are made as they are needed, such as a file's, straight into the memory that wants them.

use rayon::prelude::*;

use super::ram;
use super::threads::parallel;
use crate::error::{Result, fail};

/// What a feed is asked for at a time: whole elements of any dtype, and few enough to stay in a
/// core's cache if it goes over them twice.
const PIECE: usize = 256 << 10;

/// What one thread takes at a time. Threads that shared a huge page would wait for each other.
const SHARE: usize = 2 << 20;

pub enum Feed<'a> {
    /// Gives the pieces in order.
    Sequential(&'a mut dyn FnMut(&mut [u8]) -> Result<()>),
    /// Gives the piece at any offset, on any thread.
    Positioned(&'a (dyn Fn(usize, &mut [u8]) -> Result<()> + Sync)),
}

impl Feed<'_> {
    /// Writes its bytes from `offset` on over all of `room`.
    pub(super) fn fill(&mut self, offset: usize, room: &mut [u8]) -> Result<()> {
        let read = match self {
            Feed::Sequential(next) => return room.chunks_mut(PIECE).try_for_each(next),
            Feed::Positioned(read) => *read,
        };
        let fill = |(index, share): (usize, &mut [u8])| {
            let starts = (offset + index * SHARE..).step_by(PIECE);
            starts.zip(share.chunks_mut(PIECE)).try_for_each(|(start, piece)| read(start, piece))
        };
        if room.len() <= SHARE {
            return fill((0, room));
        }
        parallel(|| room.par_chunks_mut(SHARE).enumerate().try_for_each(fill))?
    }

    /// Its first bytes, on the host.
    pub fn collect(&mut self, count: usize) -> Result<Vec<u8>> {
        let Ok(mut bytes) = bytemuck::allocation::try_zeroed_vec(count) else {
            fail!(Limit, "the host has no room for {count} bytes");
        };
        ram::prefer_huge_pages(&mut bytes);
        self.fill(0, &mut bytes).map(|()| bytes)
    }
}
