//! Bytes that are made as they are needed, such as a file's, straight into the memory that wants them.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use super::ram;
use super::threads::parallel;
use crate::error::{Result, fail};

/// What a feed is asked for at a time: whole elements of any dtype, and few enough to stay in a
/// core's cache between being cleared and being filled.
const PIECE: usize = 256 << 10;

/// What one thread takes at a time. Threads that shared a huge page would wait for each other.
const SHARE: usize = 4 << 20;

pub enum Feed<'a> {
    /// Gives the pieces in order.
    Sequential(&'a mut dyn FnMut(&mut [u8]) -> Result<()>),
    /// Gives the piece at any offset, on any thread.
    Positioned(&'a (dyn Fn(usize, &mut [u8]) -> Result<()> + Sync)),
}

impl Feed<'_> {
    /// On success, all of `room` holds the bytes from `offset` on.
    pub(super) fn fill(&mut self, offset: usize, room: &mut [MaybeUninit<u8>]) -> Result<()> {
        let read = match self {
            Feed::Sequential(next) => return in_pieces(offset, room, |_, piece| next(piece)),
            Feed::Positioned(read) if room.len() <= SHARE => return in_pieces(offset, room, read),
            Feed::Positioned(read) => *read,
        };
        let shares = room.par_chunks_mut(SHARE).enumerate();
        parallel(|| shares.try_for_each(|(at, share)| in_pieces(offset + at * SHARE, share, read)))?
    }

    /// Its first bytes, on the host.
    pub fn collect(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(count).is_err() {
            fail!(Limit, "the host has no room for {count} bytes");
        }
        let room = &mut bytes.spare_capacity_mut()[..count];
        ram::prefer_huge_pages(room);
        self.fill(0, room)?;
        // SAFETY: `fill` has written this many.
        unsafe { bytes.set_len(count) };
        Ok(bytes)
    }
}

fn in_pieces(
    offset: usize,
    room: &mut [MaybeUninit<u8>],
    mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
) -> Result<()> {
    room.chunks_mut(PIECE).enumerate().try_for_each(|(at, piece)| {
        piece.fill(MaybeUninit::new(0));
        // SAFETY: every byte has just been written.
        fill(offset + at * PIECE, unsafe { piece.assume_init_mut() })
    })
}
