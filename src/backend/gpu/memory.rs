//! A GPU's buffers, and the three ways in which their bytes travel: small reads by mailbox, large
//! copies by [`Staging`], and the rest by the driver's own calls.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::staging::{PIECE, Pinned, Staging};
use crate::backend::{Memory, Ownership, Readable, exit};
use crate::error::Result;

pub const MAILBOX_BYTES: usize = 4096;

/// A first mailbox takes a millisecond to make, so this many small reads go without.
const PLAIN_READS: usize = 8;

/// Some bytes of a buffer.
#[derive(Clone, Copy)]
pub struct Span {
    pub handle: u64,
    pub offset: usize,
    pub bytes: usize,
}

/// What a driver does with its buffers. It checks each range that it is given.
pub trait Port: Send + Sync {
    /// Has read `bytes` when it returns.
    fn upload(&self, handle: u64, bytes: &[u8]) -> Result<()>;

    fn download(&self, handle: u64, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()>;

    fn pinned(&self, bytes: usize) -> Result<Box<dyn Pinned>>;

    fn mailbox(&self) -> Result<Box<dyn Mailbox>>;

    /// Waits for the device, and frees the buffer if it is ours.
    fn release(&self, handle: u64, ownership: Ownership);
}

/// Receives up to [`MAILBOX_BYTES`] from the device, without waiting for work that was given later.
pub trait Mailbox: Send {
    fn order(&mut self, from: Span) -> Result<()>;

    /// Waits for all the bytes of the last order.
    fn collect(&mut self) -> Result<&[MaybeUninit<u8>]>;
}

/// What a device's buffers share.
pub struct Link {
    port: Box<dyn Port>,
    /// Made on first use. If pinned memory cannot be had, the driver does the copying.
    staging: OnceLock<Option<Mutex<Staging>>>,
    /// One for each thread that has read at once.
    idle_mailboxes: Mutex<Vec<Box<dyn Mailbox>>>,
    plain_reads: AtomicUsize,
}

impl Link {
    pub fn new(port: impl Port + 'static) -> Arc<Link> {
        Arc::new(Link {
            port: Box::new(port),
            staging: OnceLock::new(),
            idle_mailboxes: Mutex::default(),
            plain_reads: AtomicUsize::new(0),
        })
    }

    /// # Safety
    /// The handle must be one of the port's buffers, until the result is dropped.
    pub unsafe fn buffer(self: &Arc<Self>, handle: u64, ownership: Ownership) -> Box<dyn Memory> {
        Box::new(Allocation { handle, ownership, link: self.clone() })
    }

    fn staging(&self, bytes: usize) -> Option<&Mutex<Staging>> {
        let pinned = || self.port.pinned(PIECE).ok();
        let make = || Staging::new([pinned()?, pinned()?]).ok().map(Mutex::new);
        (bytes >= PIECE).then(|| self.staging.get_or_init(make))?.as_ref()
    }

    /// Gives nothing if the driver's own call is to be used, which also reports any error.
    fn order(self: &Arc<Self>, from: Span) -> Option<Parcel> {
        if from.bytes > MAILBOX_BYTES || self.plain_reads.load(Relaxed) < PLAIN_READS {
            return None;
        }
        let idle = self.idle_mailboxes.lock().pop();
        let mut mailbox = idle.or_else(|| self.port.mailbox().ok())?;
        mailbox.order(from).ok()?;
        Some(Parcel { mailbox: Mutex::new(Some(mailbox)), from, link: self.clone() })
    }
}

struct Allocation {
    handle: u64,
    ownership: Ownership,
    link: Arc<Link>,
}

impl Readable for Allocation {
    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (link, from) = (&self.link, Span { handle: self.handle, offset, bytes: bytes.len() });
        if let Some(staging) = link.staging(from.bytes) {
            return staging.lock().download(from, bytes);
        }
        if let Some(parcel) = link.order(from) {
            return parcel.download(offset, bytes);
        }
        link.plain_reads.fetch_add((from.bytes <= MAILBOX_BYTES).into(), Relaxed);
        let _inside = exit::enter();
        link.port.download(self.handle, offset, bytes)
    }
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.handle
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        if let Some(staging) = self.link.staging(bytes.len()) {
            let to = Span { handle: self.handle, offset: 0, bytes: bytes.len() };
            return staging.lock().upload(to, bytes);
        }
        let _inside = exit::enter();
        self.link.port.upload(self.handle, bytes)
    }

    #[cfg(feature = "files")]
    fn fill(&mut self, bytes: usize, mut feed: crate::backend::Feed) -> Result<()> {
        let Some(staging) = self.link.staging(bytes) else {
            return self.upload(&feed.collect(bytes)?);
        };
        let to = Span { handle: self.handle, offset: 0, bytes };
        staging.lock().upload_with(to, |offset, room| feed.fill(offset, room))
    }

    fn prefetch(&self, bytes: usize) -> Option<Box<dyn Readable>> {
        Some(Box::new(self.link.order(Span { handle: self.handle, offset: 0, bytes })?))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _inside = exit::enter();
        self.link.port.release(self.handle, self.ownership);
    }
}

/// Bytes on their way to a mailbox. They can be read once, and a mailbox is used again only then.
struct Parcel {
    mailbox: Mutex<Option<Box<dyn Mailbox>>>,
    from: Span,
    link: Arc<Link>,
}

impl Readable for Parcel {
    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let mut mailbox = self.mailbox.lock().take().expect("a parcel is read once");
        bytes.copy_from_slice(&mailbox.collect()?[offset - self.from.offset..][..bytes.len()]);
        self.link.idle_mailboxes.lock().push(mailbox);
        Ok(())
    }
}
