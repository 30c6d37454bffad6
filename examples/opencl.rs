//! A host with OpenCL code of its own shares its context, its queue and buffers with scripts.

use std::ptr;

use arrhai::interop::opencl3::command_queue::CommandQueue;
use arrhai::interop::opencl3::context::Context;
use arrhai::interop::opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use arrhai::interop::opencl3::kernel::{ExecuteKernel, Kernel};
use arrhai::interop::opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use arrhai::interop::opencl3::program::Program;
use arrhai::interop::opencl3::types::CL_BLOCKING;
use arrhai::interop::{Attached, OpenCl};
use arrhai::{Array, DType, Session};

const SOURCE: &str = "kernel void negate(global float *x) { x[get_global_id(0)] *= -1; }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let negate =
        Kernel::create(&Program::create_and_build_from_source(&context, SOURCE, "")?, "negate")?;
    // SAFETY: no host pointer is given, and the write fits the buffer.
    let mut samples =
        unsafe { Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, 4, ptr::null_mut()) }?;
    unsafe {
        queue.enqueue_write_buffer(&mut samples, CL_BLOCKING, 0, &[1.0, 4.0, 9.0, 16.0], &[])
    }?;

    // SAFETY: the context and the queue are live.
    let attached = unsafe { Attached::new::<OpenCl>(context.get(), queue.get()) }?;
    let mut session = Session::builder().on(attached).build()?;

    // SAFETY: `samples` outlives the borrow, and nothing writes to it meanwhile.
    let lent = unsafe { session.workspace().borrow::<OpenCl>(samples.get(), DType::F32, &[4]) }?;
    let mut roots: Array = session.call("sqrt", (lent.array(),))?;
    lent.end()?;

    let export = roots.export_mut::<OpenCl>()?;
    // SAFETY: the kernel takes one buffer, and there is an element for each of its threads.
    unsafe {
        ExecuteKernel::new(&negate)
            .set_arg(&export.buffer())
            .set_global_work_size(4)
            .enqueue_nd_range(&queue)?;
    }
    drop(export);

    assert_eq!(roots.to_vec::<f32>()?, [-1.0, -2.0, -3.0, -4.0]);
    println!("{roots} on {}", roots.device());
    Ok(())
}
