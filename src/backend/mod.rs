//! The devices. A back end allocates, copies, compiles, launches and waits; it knows nothing of
//! scripts, graphs or the pool.

#[cfg(feature = "cli")]
pub mod allocator;
mod cpu;
mod cuda;
mod device;
pub mod exit;
#[cfg(feature = "files")]
mod feed;
mod gpu;
mod opencl;
pub mod ram;
pub mod stopwatch;
pub mod threads;

use std::hash::BuildHasher;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::AtomicBool;

use bytemuck::Pod;

pub use cuda::{NAME as CUDA, attach as attach_cuda};
pub use device::{Device, DeviceInfo, devices};
#[cfg(feature = "files")]
pub use feed::Feed;
pub use gpu::set_kernel_cache;
pub use opencl::{NAME as OPENCL, attach as attach_opencl};

use crate::error::{Result, fail};
use crate::kernel::{Kernel, Matmul, Scatter};
use crate::plan::Target;

/// Work on one device runs in the order that it was given, so memory can be reused without waiting.
pub trait Backend: Send + Sync {
    fn target(&self, room: usize) -> Target;

    /// The bytes that a session may use, unless it is given another limit.
    fn capacity(&self) -> usize;

    /// Gives `None` if the device is full.
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>>;

    /// What `compile` would give its compiler, less any prelude.
    fn source(&self, kernel: &Kernel) -> String;

    fn compile(&self, kernel: &Kernel) -> Result<(Box<dyn Program>, Origin)>;

    /// The buffers are the result and the two operands. `stop` is as for [`Program::launch`].
    fn matmul(&self, product: &Matmul, buffers: &[&dyn Memory], stop: &AtomicBool) -> Result<()>;

    /// The buffers are the result, the positions and any values.
    fn scatter(&self, scatter: &Scatter, buffers: &[&dyn Memory]) -> Result<()>;

    /// Starts the launches that the device has held back to give them together. Whoever launches
    /// must call this, or wait, before the host's own code runs.
    fn submit(&self) -> Result<()> {
        Ok(())
    }

    fn wait(&self) -> Result<()>;

    /// Submits, and marks the end of the work so far. `None` if work is done as it is given.
    fn mark(&self) -> Result<Option<Box<dyn Mark>>> {
        Ok(None)
    }

    /// Lets go of what it keeps to repeat launches faster.
    fn trim(&self) {}

    /// What a host's own code needs to work on this device's buffers. The CPU has none.
    fn interop(&self) -> Option<&dyn Interop>;
}

/// A place in a device's queue.
pub trait Mark: Send {
    fn has_passed(&self) -> Result<bool>;
}

/// Where a program came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Compiler,
    Disk,
}

/// Names a kernel by its source, in 16 digits.
pub fn fingerprint(source: &str) -> String {
    format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(source))
}

/// A driver's own objects, as plain words.
pub trait Interop {
    /// [`CUDA`] or [`OPENCL`].
    fn family(&self) -> &'static str;

    fn context(&self) -> u64;

    fn queue(&self) -> u64;

    /// Checks that a host's buffer can serve for this many bytes. After an error it is untouched.
    ///
    /// # Safety
    /// The handle must be a live buffer of this family.
    unsafe fn import(
        &self,
        handle: u64,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>>;
}

/// Whether dropping a [`Memory`] releases it.
#[derive(Clone, Copy, PartialEq)]
pub enum Ownership {
    Owned,
    Borrowed,
}

/// A block of device memory, which goes back to the driver when dropped.
pub trait Memory: Readable + Send + Sync {
    /// What a kernel is passed: an address, or the driver's handle.
    fn handle(&self) -> u64;

    fn upload(&self, bytes: &[u8]) -> Result<()>;

    /// Takes its first bytes from a feed, so that the host needs no copy of them all.
    #[cfg(feature = "files")]
    fn fill(&mut self, bytes: usize, feed: Feed) -> Result<()>;

    /// Starts to copy its first bytes, as the work so far leaves them, if that makes a read faster.
    /// The copy can be read once.
    fn prefetch(&self, _bytes: usize) -> Option<Box<dyn Readable>> {
        None
    }
}

pub trait Readable {
    /// Waits for the work before it. It writes nothing but bytes, and on success all of them.
    fn download(&self, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()>;

    /// Some bytes where they are, if that is the host's own memory.
    #[cfg(feature = "files")]
    fn lend(&self, _offset: usize, _bytes: usize) -> Option<&[u8]> {
        None
    }
}

impl dyn Readable + '_ {
    pub fn read_into<T: Pod>(&self, offset: usize, elements: &mut [T]) -> Result<()> {
        // SAFETY: the same bytes, and `download` leaves them initialised.
        self.download(offset, unsafe {
            slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements))
        })
    }

    /// Saves a pass over the vector, by not zeroing it first.
    pub fn read<T: Pod>(&self, offset: usize, bytes: usize) -> Result<Vec<T>> {
        let (mut elements, count) = (Vec::<T>::new(), bytes / size_of::<T>());
        if elements.try_reserve_exact(count).is_err() {
            fail!(Limit, "the host has no room for the {bytes} bytes of this array");
        }
        ram::prefer_huge_pages(elements.spare_capacity_mut());
        // SAFETY: the vector has this much room, `download` fills it, and any bytes make a `T`.
        unsafe {
            self.download(
                offset,
                slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), count * size_of::<T>()),
            )?;
            elements.set_len(count);
        }
        Ok(elements)
    }
}

/// A compiled kernel.
pub trait Program: Send + Sync {
    /// The arguments must be those that the planner gave with the kernel: its indices are not
    /// checked. `cost` is the rough number of instructions over all items. A device that can, gives
    /// up once `stop` is set.
    fn launch(
        &self,
        buffers: &[&dyn Memory],
        parameters: &[u64],
        items: usize,
        cost: usize,
        stop: &AtomicBool,
    ) -> Result<()>;
}
