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
use std::thread;

use cudarc::driver::sys::{self, CUdevice_attribute::*};
use cudarc::driver::{CudaContext, DriverError, result};

use super::device::Found;
use super::gpu::{Compiler, Driver, Function, Gpu, Limits, Link};
use super::threads::STACK_BYTES;
use super::{Backend, Interop, Memory, Origin, Ownership, stopwatch};
use crate::error::{Error, Result, fail};
use crate::kernel::Matmul;
use compile::Nvrtc;
use mailbox::Courier;
use memory::Copies;
use module::Module;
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

/// Each of the driver's two steps of starting takes a tenth of a second, in which another thread
/// starts the compiler. The caller's pass of the exit's gate covers that thread.
fn overlap<A, B: Send>(driver: impl FnOnce() -> A, compiler: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let helper = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &compiler);
        let first = driver();
        (first, helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(&compiler))
    })
}

pub fn find() -> Result<Vec<Found>> {
    static COUNT: LazyLock<Result<i32>> = LazyLock::new(|| {
        if !["cuda", "nvcuda"].into_iter().any(load_library) {
            fail!(Device, "NVIDIA's driver (libcuda) is not installed");
        }
        let (count, has_nvrtc) = overlap(CudaContext::device_count, || load_library("nvrtc"));
        if !has_nvrtc {
            fail!(Device, "NVRTC (libnvrtc) is not installed: it comes with the CUDA toolkit");
        }
        Ok(count?)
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
    let device = result::device::get(number as _)?;
    backend(device, || Stream::open(device))
}

/// Works on a host's context and stream.
///
/// # Safety
/// Both must outlive the back end and its buffers. The stream may be null, for the default one.
pub unsafe fn attach(context: u64, stream: u64) -> Result<Box<dyn Backend>> {
    find()?;
    // SAFETY: the caller promises the same.
    let stream = unsafe { Stream::attach(context as _, stream as _) }?;
    backend(stream.device()?, || Ok(stream))
}

fn backend(
    device: sys::CUdevice,
    open: impl FnOnce() -> Result<Stream>,
) -> Result<Box<dyn Backend>> {
    let compiler = Nvrtc::new(device)?;
    let (stream, courier) = overlap(open, || Courier::compile(&compiler));
    let (stream, courier) = (stream?, courier?);
    let capacity = stream.run(|_| result::mem_get_info())?.1;
    // SAFETY: the driver gave this device.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) };
    let limits = Limits {
        capacity,
        largest_group: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
        threads: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize
            * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as usize,
        argument_bytes: ARGUMENT_BYTES,
        has_f64: true,
        has_blas: true,
        is_gpu: true,
    };
    let queue = Arc::new(Queue::new(stream, compiler.overlaps));
    let link = Link::new(Copies { queue: queue.clone(), courier });
    Ok(Gpu::backend(Cuda { stream, queue, compiler, link, blas: OnceLock::new() }, limits))
}

struct Cuda {
    stream: Stream,
    queue: Arc<Queue>,
    compiler: Nvrtc,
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
        let (image, origin) = self.compiler.build(source)?;
        // SAFETY: the image was compiled from this source.
        Ok((Box::new(unsafe { Module::load(&self.queue, source, &image) }?), origin))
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

    fn mark(&self) -> Result<Box<dyn super::Mark>> {
        Ok(Box::new(self.queue.mark()?))
    }

    fn trim(&self) {
        self.queue.forget_graphs();
    }
}
