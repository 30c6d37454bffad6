//! The devices. A back end allocates, copies, compiles, launches and waits; it knows nothing of
//! scripts, graphs or the pool.

mod cpu;
mod cuda;
mod device;
mod gpu;
mod opencl;

pub use device::{Device, DeviceInfo, devices};

use crate::error::Result;
use crate::kernel::{Kernel, Matmul};
use crate::plan::Target;

/// Work on one device runs in the order that it was given, so memory can be reused without waiting.
pub trait Backend: Send + Sync {
    fn target(&self) -> Target;

    /// The bytes of memory that the device has.
    fn capacity(&self) -> usize;

    /// Gives `None` if the device is full.
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>>;

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Program>>;

    /// The buffers are the result and the two operands.
    fn matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()>;

    fn wait(&self) -> Result<()>;
}

/// A block of device memory, which goes back to the driver when dropped.
pub trait Memory: Send + Sync {
    /// What a kernel is passed: an address, or the driver's handle.
    fn handle(&self) -> u64;

    fn upload(&self, bytes: &[u8]) -> Result<()>;

    /// Waits for the work before it.
    fn download(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

/// A compiled kernel.
pub trait Program: Send + Sync {
    /// The arguments must be those that the planner gave with the kernel: its indices are not
    /// checked. `cost` is the rough number of instructions over all items.
    fn launch(
        &self,
        buffers: &[&dyn Memory],
        parameters: &[u64],
        items: usize,
        cost: usize,
    ) -> Result<()>;
}
