//! Any OpenCL 1.2 device. The loader is opened at run time.

mod memory;
mod program;
mod queue;

use std::mem::ManuallyDrop;
use std::sync::Arc;

use opencl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue, retain_command_queue,
};
use opencl3::context::{Context, context::retain_context};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{self as codes, ClError};
use opencl3::types::{cl_command_queue, cl_context};

use super::device::Found;
use super::gpu::{Compiler, Driver, Function, Gpu, Limits, Link, USUAL_GROUP};
use super::{Backend, Interop, Memory, Origin, Ownership, exit};
use crate::error::{Error, Result, fail};
use crate::plan::UNIT;
use memory::Copies;
use program::Builder;
use queue::Queue;
pub use queue::drain;

pub const NAME: &str = "opencl";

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
    let queue = CommandQueue::create_default(&context, 0)?;
    backend(device, context, queue)
}

/// Works on a host's context and queue, which it retains.
///
/// # Safety
/// Both must be live, or null.
pub unsafe fn attach(context: u64, queue: u64) -> Result<Box<dyn Backend>> {
    let (context, queue) = (context as cl_context, queue as cl_command_queue);
    if queue.is_null() {
        fail!(Argument, "the queue is null");
    }
    let lent = ManuallyDrop::new(CommandQueue::new(queue, 1));
    if lent.context()? != context {
        fail!(Argument, "the queue belongs to another context");
    }
    if lent.properties()? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
        fail!(Argument, "the queue runs commands out of order");
    }
    let device = Device::new(lent.device()?);
    // SAFETY: both are live. Each wrapper releases the reference that is taken for it.
    let (context, queue) = unsafe {
        retain_context(context).map_err(ClError)?;
        let context = Context::new(context, &[device.id()]);
        retain_command_queue(queue).map_err(ClError)?;
        (context, CommandQueue::new(queue, 1))
    };
    backend(device, context, queue)
}

fn backend(device: Device, context: Context, queue: CommandQueue) -> Result<Box<dyn Backend>> {
    let (is_gpu, extensions) = (is_gpu(&device), device.extensions()?);
    let allowed = device.max_work_group_size()?.min(device.max_work_item_sizes()?[0]);
    // Other makers' GPUs refuse a large group if its kernel needs many registers.
    let may_refuse = is_gpu && !extensions.contains("cl_nv_");
    let limits = Limits {
        is_gpu,
        capacity: device.global_mem_size()? as usize,
        largest_group: if may_refuse { allowed.min(USUAL_GROUP) } else { allowed },
        // OpenCL does not say how many threads a unit runs.
        threads: device.max_compute_units()? as usize * UNIT,
        argument_bytes: device.max_parameter_size()?,
        has_blas: false,
        has_f64: extensions.contains("cl_khr_fp64"),
    };
    let queue = Queue::new(context, queue);
    let largest = device.max_mem_alloc_size()? as usize;
    let (builder, link) = (Builder::new(device, queue.clone())?, Link::new(Copies(queue.clone())));
    Ok(Gpu::backend(OpenCl { queue, builder, link, largest }, limits))
}

struct OpenCl {
    queue: Arc<Queue>,
    builder: Builder,
    link: Arc<Link>,
    /// The bytes in the largest buffer.
    largest: usize,
}

impl Interop for OpenCl {
    fn family(&self) -> &'static str {
        NAME
    }

    fn context(&self) -> u64 {
        self.queue.context.get() as u64
    }

    fn queue(&self) -> u64 {
        self.queue.queue.get() as u64
    }

    unsafe fn import(
        &self,
        handle: u64,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller promises the same.
        unsafe {
            memory::check_import(&self.queue, handle, bytes, ownership)?;
            Ok(self.link.buffer(handle, ownership))
        }
    }
}

impl Driver for OpenCl {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        if bytes > self.largest {
            return Ok(None);
        }
        match memory::allocate(&self.queue, bytes) {
            // SAFETY: the buffer is ours.
            Ok(handle) => Ok(Some(unsafe { self.link.buffer(handle, Ownership::Owned) })),
            Err(ClError(
                codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
                | codes::CL_OUT_OF_RESOURCES
                | codes::CL_OUT_OF_HOST_MEMORY,
            )) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn build(&self, source: &str) -> Result<(Box<dyn Function>, Origin)> {
        self.builder.build(source).map(|(kernel, origin)| (Box::new(kernel) as _, origin))
    }

    fn submit(&self) -> Result<()> {
        let _inside = exit::enter();
        Ok(self.queue.queue.flush()?)
    }

    fn wait(&self) -> Result<()> {
        let _inside = exit::enter();
        Ok(self.queue.queue.finish()?)
    }

    fn mark(&self) -> Result<Box<dyn super::Mark>> {
        let _inside = exit::enter();
        Ok(Box::new(self.queue.mark()?))
    }
}
