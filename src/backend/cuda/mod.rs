//! NVIDIA's GPUs through the CUDA driver API. Every library is loaded at run time, and only calls
//! that CUDA 12 has are used.

mod blas;
mod compile;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use smallvec::SmallVec;

use super::device::Found;
use super::gpu::{Argument, Driver, ENTRY, Function, Gpu, Limits};
use super::{Backend, Memory};
use crate::error::{Error, Result, fail};
use crate::kernel::Matmul;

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
    let context = CudaContext::new(number)?;
    let attribute = |which| context.attribute(which).map(|value| value as usize);
    let limits = Limits {
        capacity: result::mem_get_info()?.1,
        group_size: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        threads: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
            * attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        argument_bytes: ARGUMENT_BYTES,
        has_f64: true,
    };
    let cuda = Cuda {
        capability: context.compute_capability()?,
        stream: Stream(context.new_stream()?),
        blas: OnceLock::new(),
    };
    Ok(Gpu::backend(cuda, limits))
}

/// The one stream that all of a device's work goes through.
#[derive(Clone)]
struct Stream(Arc<CudaStream>);

impl Stream {
    /// Makes the device current on this thread, as every call to the driver needs.
    fn enter(&self) -> Result<sys::CUstream> {
        self.0.context().bind_to_thread()?;
        Ok(self.0.cu_stream())
    }

    fn wait(&self) -> Result<()> {
        Ok(self.0.synchronize()?)
    }
}

struct Cuda {
    stream: Stream,
    capability: (i32, i32),
    blas: OnceLock<Option<blas::Blas>>,
}

impl Driver for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        self.stream.enter()?;
        // SAFETY: the context is current, and the memory is written before it is read.
        match unsafe { result::malloc_sync(bytes) } {
            Ok(address) => Ok(Some(Box::new(Allocation { address, stream: self.stream.clone() }))),
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn build(&self, source: &str) -> Result<Box<dyn Function>> {
        let image = compile::cubin(source, self.capability)?;
        self.stream.enter()?;
        // SAFETY: the context is current, and the image is one that NVRTC made.
        unsafe {
            let module = result::module::load_data(image.as_ptr().cast())?;
            let function = result::module::get_function(module, ENTRY.into())?;
            Ok(Box::new(Module { module, function, stream: self.stream.clone() }))
        }
    }

    fn library_matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<bool> {
        self.stream.enter()?;
        match self.blas.get_or_init(|| blas::Blas::load(&self.stream.0)) {
            Some(blas) => blas.multiply(product, buffers),
            None => Ok(false),
        }
    }

    fn wait(&self) -> Result<()> {
        self.stream.wait()
    }
}

struct Allocation {
    address: sys::CUdeviceptr,
    stream: Stream,
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.address
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver checks the range, and has staged pageable memory when it returns.
        Ok(unsafe { result::memcpy_htod_async(self.address, bytes, self.stream.enter()?) }?)
    }

    fn download(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = self.address + offset as u64;
        // SAFETY: the driver checks the range, and `bytes` stays borrowed until the copy ends.
        unsafe { result::memcpy_dtoh_async(bytes, from, self.stream.enter()?) }?;
        self.stream.wait()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // These fail only if the context is lost, and the memory with it.
        if self.stream.wait().is_ok() {
            // SAFETY: no work uses the memory, and it is freed once.
            let _ = unsafe { result::free_sync(self.address) };
        }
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
        let stream = self.stream.enter()?;
        // SAFETY: the arguments are those that the kernel declares; the driver only reads them.
        Ok(unsafe { result::launch_kernel(self.function, grid, block, 0, stream, &mut pointers) }?)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.stream.wait().is_ok() {
            // SAFETY: no launch of it is under way, and it is unloaded once.
            let _ = unsafe { result::module::unload(self.module) };
        }
    }
}
