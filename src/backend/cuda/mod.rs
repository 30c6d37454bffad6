//! NVIDIA's GPUs through the CUDA driver API. Every library is loaded at run time, and only calls
//! that CUDA 12 has are used.

mod blas;
mod compile;
mod event;
mod graph;
mod list;
mod mailbox;
mod memory;
mod module;
mod queue;
mod stream;

use std::sync::{Arc, LazyLock, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute::*};
use cudarc::driver::{CudaContext, DriverError, result};

use super::device::Found;
use super::gpu::{Compiler, Driver, Function, Gpu, Limits, Link};
use super::{Backend, Interop, Memory, Origin, Ownership, stopwatch};
use crate::error::{Error, Result, fail};
use crate::kernel::Matmul;
use compile::Nvrtc;
use memory::Copies;
use queue::Queue;
use stream::Stream;

pub const NAME: &str = "cuda";

/// The bytes of arguments that every CUDA version allows a kernel.
const ARGUMENT_BYTES: usize = 4096;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Error {
        Error::Device(format!("CUDA failed with {:?}", error.0))
    }
}

/// Loads one of NVIDIA's libraries for good, and says whether there is one. cudarc's own check
/// unloads it again, and they are large.
fn load_library(name: &str) -> bool {
    // SAFETY: their initialisers need nothing of us.
    let load = |file: &String| unsafe { libloading::Library::new(file) }.ok();
    cudarc::get_lib_name_candidates(name).iter().find_map(load).map(std::mem::forget).is_some()
}

pub fn find() -> Result<Vec<Found>> {
    static COUNT: LazyLock<Result<i32>> = LazyLock::new(|| {
        if !["cuda", "nvcuda"].into_iter().any(load_library) {
            fail!(Device, "NVIDIA's driver (libcuda) is not installed");
        }
        // The compiler loads while the driver starts.
        std::thread::scope(|scope| {
            let compiler =
                std::thread::Builder::new().spawn_scoped(scope, || load_library("nvrtc"));
            let count = CudaContext::device_count();
            if !compiler.is_ok_and(|thread| thread.join().unwrap_or(false)) {
                fail!(Device, "NVRTC (libnvrtc) is not installed: it comes with the CUDA toolkit");
            }
            Ok(count?)
        })
    });

    let count = COUNT.clone()?;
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
    let mut version = 0;
    // SAFETY: this only writes `version`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    // Programmatic dependent launch came with Hopper, and to graphs with CUDA 12.3.
    let overlaps = capability >= (9, 0) && version >= 12_030;
    let queue = Arc::new(Queue::new(stream, overlaps));
    let compiler = Arc::new(Nvrtc::new(queue.clone(), capability, overlaps)?);
    let copies =
        Copies { queue: queue.clone(), compiler: compiler.clone(), courier: OnceLock::new() };
    let link = Link::new(copies);
    Ok(Gpu::backend(Cuda { stream, queue, compiler, link, blas: OnceLock::new() }, limits))
}

struct Cuda {
    stream: Stream,
    queue: Arc<Queue>,
    compiler: Arc<Nvrtc>,
    link: Arc<Link>,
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
        memory::check_import(self.stream, handle, bytes, ownership)?;
        // SAFETY: the caller promises the same.
        Ok(unsafe { self.link.buffer(handle, ownership) })
    }
}

impl Driver for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        // SAFETY: the memory is ours, and written before it is read.
        self.queue.run(|_| unsafe {
            match result::malloc_sync(bytes) {
                Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                address => Ok(Some(self.link.buffer(address?, Ownership::Owned))),
            }
        })
    }

    fn build(&self, source: &str) -> Result<(Box<dyn Function>, Origin)> {
        self.compiler.build(source).map(|(module, origin)| (Box::new(module) as _, origin))
    }

    fn library_matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<bool> {
        self.queue.submit()?;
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

    fn submit(&self) -> Result<()> {
        self.queue.submit()
    }

    fn wait(&self) -> Result<()> {
        self.queue.wait()
    }

    fn trim(&self) {
        self.queue.forget_graphs();
    }
}
