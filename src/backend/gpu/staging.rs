//! Large copies between the host and the device. A driver takes pageable memory through a pinned
//! buffer on one thread; this does it on several, while the bus moves the piece before.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use super::memory::Span;
use crate::backend::threads::parallel;
use crate::error::Result;

/// The size of each buffer. A smaller copy is not worth waking threads for.
pub const PIECE: usize = 8 << 20;

/// What one thread copies at a time.
const SHARE: usize = 512 << 10;

/// Host memory that the device copies to and from while the host goes on. It panics at a span that
/// it has no room for.
pub trait Pinned: Send {
    /// Waits until the device has finished with the memory, and gives it.
    fn bytes(&mut self) -> Result<&mut [MaybeUninit<u8>]>;

    fn start_upload(&mut self, to: Span) -> Result<()>;

    fn start_download(&mut self, from: Span) -> Result<()>;
}

/// Two buffers, used in turn.
pub struct Staging([Box<dyn Pinned>; 2]);

impl Span {
    fn piece(self, at: usize) -> Option<Span> {
        let bytes = self.bytes.saturating_sub(at * PIECE).min(PIECE);
        (bytes > 0).then_some(Span { offset: self.offset + at * PIECE, bytes, ..self })
    }

    fn pieces(self) -> impl Iterator<Item = (usize, Span)> {
        (0..).map_while(move |at| Some((at, self.piece(at)?)))
    }
}

impl Staging {
    /// Clears the buffers, so that from then on every byte of them has a value.
    pub fn new(mut buffers: [Box<dyn Pinned>; 2]) -> Result<Staging> {
        for buffer in &mut buffers {
            buffer.bytes()?.fill(MaybeUninit::new(0));
        }
        Ok(Staging(buffers))
    }

    pub fn upload(&mut self, to: Span, bytes: &[u8]) -> Result<()> {
        self.upload_with(to, |offset, room| {
            let piece = &bytes[offset..][..room.len()];
            let shares = room.par_chunks_mut(SHARE).zip(piece.par_chunks(SHARE));
            parallel(|| shares.for_each(|(to, from)| to.copy_from_slice(from)))
        })
    }

    /// `fill` gets each piece in turn, with its offset in the span.
    pub fn upload_with(
        &mut self,
        to: Span,
        mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        for (at, span) in to.pieces() {
            let pinned = &mut self.0[at % 2];
            // SAFETY: `new` has given every byte a value, and copies write only such bytes.
            fill(at * PIECE, unsafe { pinned.bytes()?[..span.bytes].assume_init_mut() })?;
            pinned.start_upload(span)?;
        }
        Ok(())
    }

    pub fn download(&mut self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        from.piece(0).map_or(Ok(()), |first| self.0[0].start_download(first))?;
        for ((at, span), piece) in from.pieces().zip(bytes.chunks_mut(PIECE)) {
            if let Some(next) = from.piece(at + 1) {
                self.0[(at + 1) % 2].start_download(next)?;
            }
            let arrived = &self.0[at % 2].bytes()?[..span.bytes];
            let shares = arrived.par_chunks(SHARE).zip(piece.par_chunks_mut(SHARE));
            parallel(|| shares.for_each(|(from, to)| to.copy_from_slice(from)))?;
        }
        Ok(())
    }
}
