//! A faulty kernel, with which `.ci/oclgrind` proves that it would notice a race in a real one.

use std::mem::ManuallyDrop;

use arrhai::interop::OpenCl;
use arrhai::interop::opencl3::command_queue::CommandQueue;
use arrhai::interop::opencl3::context::Context;
use arrhai::interop::opencl3::kernel::{ExecuteKernel, Kernel};
use arrhai::interop::opencl3::program::Program;
use arrhai::{Array, Session};

/// It lacks a barrier between its two statements.
const REVERSE: &str = "
    kernel void reverse(global int *numbers) {
        local int tile[8];
        tile[get_local_id(0)] = numbers[get_local_id(0)];
        numbers[get_local_id(0)] = tile[7 - get_local_id(0)];
    }";

#[test]
#[ignore = "only Oclgrind can tell"]
fn a_planted_race() -> Result<(), Box<dyn std::error::Error>> {
    let mut numbers: Array = Session::new("opencl")?.eval("compute(arange(8).astype(i32))")?;
    let export = numbers.export_mut::<OpenCl>()?;
    // These stay the session's.
    let queue = ManuallyDrop::new(CommandQueue::new(export.queue(), 1));
    let context = ManuallyDrop::new(Context::new(export.context(), &[queue.device()?]));
    let program = Program::create_and_build_from_source(&context, REVERSE, "")?;
    let reverse = Kernel::create(&program, "reverse")?;
    // SAFETY: the kernel takes one buffer, and there is an element for each of its threads.
    unsafe {
        ExecuteKernel::new(&reverse)
            .set_arg(&export.buffer())
            .set_global_work_size(8)
            .set_local_work_size(8)
            .enqueue_nd_range(&queue)?;
    }
    Ok(queue.finish()?)
}
