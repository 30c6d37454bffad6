//! NVIDIA's GPUs through the CUDA driver API. Every library is loaded at run time, and only calls
//! that CUDA 12 has are used.

mod blas;
mod compile;
mod event;
mod memory;
mod staging;
mod stream;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute::*};
use cudarc::driver::{CudaContext, DriverError, result};
use smallvec::SmallVec;

use super::device::Found;
use super::gpu::{Argument, Driver, ENTRY, Function, Gpu, Limits};
use super::{Backend, Interop, Memory, Ownership, stopwatch};
use crate::error::{Error, Result, fail};
use crate::kernel::Matmul;
use memory::{Allocation, Link};
use stream::Stream;

pub const NAME: &str = "cuda";

/// The bytes of arguments that every CUDA version allows a kernel.
const ARGUMENT_BYTES: usize = 4096;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Error {
        Error::Device(format!("CUDA failed with {:?}", error.0))
    }
}

pub fn find() -> Result<Vec<Found>> {
    // SAFETY: these load NVIDIA's libraries, whose initialisers need nothing of us.
    unsafe {
        if !sys::is_culib_present() {
            fail!(Device, "NVIDIA's driver (libcuda) is not installed");
        }
        if !cudarc::nvrtc::sys::is_culib_present() {
            fail!(Device, "NVRTC (libnvrtc) is not installed: it comes with the CUDA toolkit");
        }
    }
    let count = CudaContext::device_count()?;
    if count == 0 {
        fail!(Device, "the driver sees no GPU");
    }
    let found = |number| {
        Ok(Found {
            description: result::device::get_name(result::device::get(number)?)?,
            is_gpu: true,
        })
    };
    (0..count).map(found).collect()
}

pub fn open(number: usize) -> Result<Box<dyn Backend>> {
    backend(Stream::open(number)?)
}

/// Works on a host's context and stream.
///
/// # Safety
/// Both must outlive the back end and its buffers. The stream may be null, for the default one.
pub unsafe fn attach(context: u64, stream: u64) -> Result<Box<dyn Backend>> {
    find()?;
    // SAFETY: the caller promises the same.
    backend(unsafe { Stream::attach(context as _, stream as _) }?)
}

fn backend(stream: Stream) -> Result<Box<dyn Backend>> {
    let (device, capacity) = (stream.device()?, stream.run(|_| result::mem_get_info())?.1);
    // SAFETY: the driver gave this device.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) };
    let limits = Limits {
        capacity,
        group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
        threads: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize
            * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as usize,
        argument_bytes: ARGUMENT_BYTES,
        has_f64: true,
    };
    let capability = (
        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    Ok(Gpu::backend(
        Cuda { stream, link: Link::new(stream), capability, blas: OnceLock::new() },
        limits,
    ))
}

struct Cuda {
    stream: Stream,
    link: Arc<Link>,
    capability: (i32, i32),
    blas: OnceLock<Option<blas::Blas>>,
}

impl Interop for Cuda {
    fn family(&self) -> &'static str {
        NAME
    }

    fn context(&self) -> u64 {
        self.stream.context as u64
    }

    fn queue(&self) -> u64 {
        self.stream.stream as u64
    }

    unsafe fn import(
        &self,
        handle: u64,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller promises the same.
        Ok(Box::new(unsafe { Allocation::import(&self.link, handle, bytes, ownership) }?))
    }
}

impl Driver for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        match Allocation::new(&self.link, bytes) {
            Ok(allocation) => Ok(Some(Box::new(allocation))),
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn build(&self, source: &str) -> Result<Box<dyn Function>> {
        let image = compile::cubin(source, self.capability)?;
        // SAFETY: the image is one that NVRTC made.
        self.stream.run(|_| unsafe {
            let module = result::module::load_data(image.as_ptr().cast())?;
            let function = result::module::get_function(module, ENTRY.into())?;
            Ok(Box::new(Module { module, function, stream: self.stream }) as _)
        })
    }

    fn library_matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<bool> {
        let Some(blas) = self.blas.get_or_init(|| blas::Blas::load(self.stream)) else {
            return Ok(false);
        };
        let is_done = blas.multiply(product, buffers)?;
        // The first call may have loaded kernels, so it is a second that is timed.
        if is_done && stopwatch::is_running() {
            event::time(self.stream, || blas.multiply(product, buffers).map(drop))?;
        }
        Ok(is_done)
    }

    fn wait(&self) -> Result<()> {
        self.stream.wait()
    }
}

struct Module {
    module: sys::CUmodule,
    function: sys::CUfunction,
    stream: Stream,
}

// SAFETY: the driver's handles can be used from any thread on which their context is current.
unsafe impl Send for Module {}
// SAFETY: as above; launches do not change a function.
unsafe impl Sync for Module {}

impl Function for Module {
    fn launch(&self, groups: usize, group_size: usize, arguments: &[Argument]) -> Result<()> {
        let Ok(groups) = i32::try_from(groups) else {
            fail!(Device, "a kernel of {groups} blocks is too large for CUDA");
        };
        let mut pointers: SmallVec<[*mut c_void; 32]> =
            arguments.iter().map(|argument| (&raw const argument.bits).cast_mut().cast()).collect();
        let (grid, block) = ((groups as u32, 1, 1), (group_size as u32, 1, 1));

        let mut launch = || {
            // SAFETY: the arguments are those that the kernel declares; the driver only reads them.
            Ok(self.stream.run(|stream| unsafe {
                result::launch_kernel(self.function, grid, block, 0, stream, &mut pointers)
            })?)
        };
        if stopwatch::is_running() { event::time(self.stream, launch) } else { launch() }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.stream.wait().is_ok() {
            // SAFETY: no launch of it is under way, and it is unloaded once.
            let _ = self.stream.run(|_| unsafe { result::module::unload(self.module) });
        }
    }
}
