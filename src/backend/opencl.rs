//! Any OpenCL 1.2 device. The loader is opened at run time.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device,
};
use opencl3::error_codes::{self as codes, ClError};
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use parking_lot::Mutex;

use super::device::Found;
use super::gpu::{Argument, Driver, ENTRY, Function, Gpu, Limits};
use super::{Backend, Memory};
use crate::error::{Error, Result, fail};

const PRELUDE: &str = include_str!("../../kernels/opencl.h");

/// The queue holds at most twice this many launches.
const BATCH: usize = 256;

/// OpenCL does not say how many threads a compute unit runs; a GPU's runs about this many.
const THREADS_PER_UNIT: usize = 2048;

impl From<ClError> for Error {
    fn from(error: ClError) -> Error {
        Error::Device(format!("OpenCL failed with {error}"))
    }
}

/// Every device of every platform, GPUs first.
fn all_devices() -> Result<Vec<Device>> {
    let platforms = match opencl3::platform::get_platforms() {
        Err(ClError(codes::DLOPEN_RUNTIME_LOAD_FAILED)) => {
            fail!(Device, "the OpenCL loader (libOpenCL) is not installed")
        }
        other => other.unwrap_or_default(),
    };
    let ids = platforms.iter().flat_map(|p| p.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let mut devices: Vec<_> = ids.map(Device::new).collect();
    if devices.is_empty() {
        fail!(Device, "no OpenCL driver with a device is installed");
    }
    devices.sort_by_key(|device| !is_gpu(device));
    Ok(devices)
}

fn is_gpu(device: &Device) -> bool {
    device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0)
}

pub fn find() -> Result<Vec<Found>> {
    let found = |device: &Device| Ok(Found { description: device.name()?, is_gpu: is_gpu(device) });
    all_devices()?.iter().map(found).collect()
}

pub fn open(number: usize) -> Result<Box<dyn Backend>> {
    let device = all_devices()?[number];
    let context = Context::from_device(&device)?;
    let limits = Limits {
        capacity: device.global_mem_size()? as usize,
        group_size: device.max_work_group_size()?.min(device.max_work_item_sizes()?[0]),
        threads: device.max_compute_units()? as usize * THREADS_PER_UNIT,
        argument_bytes: device.max_parameter_size()?,
        has_f64: device.extensions()?.contains("cl_khr_fp64"),
    };
    let mut options = String::from("-cl-std=CL1.2 -w");
    if device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    let queue = CommandQueue::create_default(&context, 0)?;
    let queue = Arc::new(Queue { queue, backlog: Mutex::default() });
    let largest = device.max_mem_alloc_size()? as usize;
    Ok(Gpu::backend(OpenCl { context, queue, options, largest }, limits))
}

struct OpenCl {
    context: Context,
    queue: Arc<Queue>,
    options: String,
    /// The bytes in the largest buffer.
    largest: usize,
}

struct Queue {
    queue: CommandQueue,
    /// The launches of this batch, and the end of the one before.
    backlog: Mutex<(usize, Option<Event>)>,
}

impl Queue {
    /// Keeps the host from running further and further ahead of the device.
    fn launched(&self, event: Event) -> Result<()> {
        let (count, earlier) = &mut *self.backlog.lock();
        *count = (*count + 1) % BATCH;
        if *count == 0
            && let Some(earlier) = earlier.replace(event)
        {
            earlier.wait()?;
        }
        Ok(self.queue.flush()?)
    }
}

impl Driver for OpenCl {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        if bytes > self.largest {
            return Ok(None);
        }
        let queue = self.queue.clone();
        // SAFETY: no host pointer is given. The fill is within the buffer; it makes a driver that
        // allocates on first use say now that it is full.
        let buffer = unsafe {
            Buffer::<u8>::create(&self.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()).and_then(
                |mut buffer| {
                    queue.queue.enqueue_fill_buffer(&mut buffer, &[0], 0, 1, &[]).map(|_| buffer)
                },
            )
        };
        match buffer {
            Ok(buffer) => Ok(Some(Box::new(Allocation { buffer: Mutex::new(buffer), queue }))),
            Err(ClError(
                codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
                | codes::CL_OUT_OF_RESOURCES
                | codes::CL_OUT_OF_HOST_MEMORY,
            )) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn build(&self, source: &str) -> Result<Box<dyn Function>> {
        let source = [PRELUDE, source].concat();
        let program = Program::create_and_build_from_source(&self.context, &source, &self.options)
            .map_err(|log| Error::Device(format!("OpenCL could not compile a kernel: {log}")))?;
        let kernel = Kernel::create(&program, &ENTRY.to_string_lossy())?;
        Ok(Box::new(Compiled { kernel: Mutex::new(kernel), queue: self.queue.clone() }))
    }

    fn wait(&self) -> Result<()> {
        Ok(self.queue.queue.finish()?)
    }
}

struct Allocation {
    buffer: Mutex<Buffer<u8>>,
    queue: Arc<Queue>,
}

impl Memory for Allocation {
    fn handle(&self) -> u64 {
        self.buffer.lock().get() as u64
    }

    fn upload(&self, bytes: &[u8]) -> Result<()> {
        let (queue, buffer) = (&self.queue.queue, &mut self.buffer.lock());
        // SAFETY: the driver checks the range, and the call blocks until it has read `bytes`.
        unsafe { queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }

    fn download(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let (queue, buffer) = (&self.queue.queue, &self.buffer.lock());
        // SAFETY: the driver checks the range, and the call blocks until it has filled `bytes`.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset, bytes, &[]) }?;
        Ok(())
    }
}

impl Drop for Allocation {
    /// The driver frees a buffer only when the work on it ends: without this wait, memory that
    /// counts as freed could pile up behind the queue.
    fn drop(&mut self) {
        let _ = self.queue.queue.finish();
    }
}

struct Compiled {
    /// Arguments are set on the kernel object, so one thread launches it at a time.
    kernel: Mutex<Kernel>,
    queue: Arc<Queue>,
}

impl Function for Compiled {
    fn launch(&self, groups: usize, group_size: usize, arguments: &[Argument]) -> Result<()> {
        let (kernel, threads) = (self.kernel.lock(), groups * group_size);
        // SAFETY: the arguments are those that the kernel declares, and the range has one axis.
        let event = unsafe {
            for (at, Argument { bits, size }) in (0..).zip(arguments) {
                set_kernel_arg(kernel.get(), at, *size, ptr::from_ref(bits).cast())
                    .map_err(ClError)?;
            }
            let queue = &self.queue.queue;
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                1,
                ptr::null(),
                &threads,
                &group_size,
                &[],
            )?
        };
        self.queue.launched(event)
    }
}
