//! Compiles kernels, and launches them.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::error_codes::{CL_SUCCESS, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::program::Program;
use opencl3::types::cl_event;
use parking_lot::Mutex;

use super::Queue;
use crate::backend::gpu::{Access, Argument, Compiler, ENTRY, Function, Keep, Signature};
use crate::backend::{exit, stopwatch};
use crate::error::{Error, Result};

const PRELUDE: &str = include_str!("../../../kernels/opencl.h");

pub struct Builder {
    options: String,
    identity: String,
    queue: Arc<Queue>,
}

impl Builder {
    pub fn new(device: Device, queue: Arc<Queue>) -> Result<Builder> {
        let mut options = String::from("-cl-std=CL1.2 -w");
        if device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        let platform = opencl3::platform::Platform::new(device.platform()?).version()?;
        let names = [platform, device.name()?, device.version()?, device.driver_version()?];
        Ok(Builder { identity: format!("{names:?} {options} {PRELUDE}"), options, queue })
    }

    fn compiled(&self, source: &str, program: &Program) -> Result<Compiled> {
        let kernel = Kernel::create(program, &ENTRY.to_string_lossy())?;
        let state = Mutex::new(State { kernel, numbers: Vec::new() });
        Ok(Compiled { state, signature: Signature::of(source)?, queue: self.queue.clone() })
    }
}

impl Compiler for Builder {
    type Built = Compiled;

    fn identity(&self) -> &str {
        &self.identity
    }

    fn compile(&self, source: &str, keep: Option<Keep>) -> Result<Compiled> {
        let (context, text) = (&self.queue.context, [PRELUDE, source].concat());
        let program = Program::create_and_build_from_source(context, &text, &self.options)
            .map_err(|log| Error::Device(format!("OpenCL could not compile a kernel: {log}")))?;
        // A host's context may have other devices, whose binaries are empty.
        if let Some(keep) = keep
            && let Ok(binaries) = program.get_binaries()
            && let Some(binary) = binaries.iter().find(|binary| !binary.is_empty())
        {
            keep(binary);
        }
        self.compiled(source, &program)
    }

    fn load(&self, source: &str, binary: &[u8]) -> Result<Compiled> {
        let context = &self.queue.context;
        self.compiled(
            source,
            &Program::create_and_build_from_binary(context, &[binary], &self.options)?,
        )
    }
}

pub struct Compiled {
    /// Arguments are set on the kernel object, so one thread launches it at a time.
    state: Mutex<State>,
    signature: Signature,
    queue: Arc<Queue>,
}

struct State {
    kernel: Kernel,
    /// The numbers that are set. A buffer is always set again: its handle may be another's by now.
    numbers: Vec<Option<u64>>,
}

impl Function for Compiled {
    fn launch(&self, groups: usize, group_size: usize, arguments: &[Argument]) -> Result<()> {
        let _inside = exit::enter();
        let mut state = self.state.lock();
        state.numbers.resize(arguments.len(), None);
        let kernel = state.kernel.get();
        let places = state.numbers.iter_mut().zip(self.signature.accesses(arguments.len()));
        for ((at, Argument { bits, size }), (set, access)) in (0..).zip(arguments).zip(places) {
            if set.take() != Some(*bits) {
                // SAFETY: the arguments are those that the kernel declares.
                unsafe { set_kernel_arg(kernel, at, *size, ptr::from_ref(bits).cast()) }
                    .map_err(ClError)?;
            }
            *set = (access == Access::Number).then_some(*bits);
        }
        // The usual wrapper makes an event for every launch.
        let launch = |queue: &CommandQueue, event: *mut cl_event| {
            let (threads, none) = (groups * group_size, ptr::null());
            let status = cl3::load_library().as_ref().ok().and_then(|library| {
                library.clEnqueueNDRangeKernel(
                    queue.get(),
                    kernel,
                    1,
                    ptr::null(),
                    &threads,
                    &group_size,
                    0,
                    none,
                    event,
                )
            });
            match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
                CL_SUCCESS => Ok(()),
                failure => Err(ClError(failure)),
            }
        };
        if stopwatch::is_running() {
            return self.queue.time(launch);
        }
        Ok(launch(&self.queue.queue, ptr::null_mut())?)
    }
}
