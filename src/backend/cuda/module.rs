//! A loaded kernel.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::{result, sys};

use super::event;
use super::list::List;
use super::queue::{self, Queue};
use crate::backend::gpu::{Argument, ENTRY, Function, Signature};
use crate::backend::stopwatch;
use crate::error::{Result, fail};

pub struct Module {
    module: sys::CUmodule,
    function: sys::CUfunction,
    signature: Signature,
    has_run: AtomicBool,
    queue: Arc<Queue>,
}

// SAFETY: the driver's handles can be used from any thread on which their context is current.
unsafe impl Send for Module {}
// SAFETY: as above; launches do not change a function.
unsafe impl Sync for Module {}

impl Module {
    /// # Safety
    /// The image must be one that NVRTC made, of this source.
    pub unsafe fn load(queue: &Arc<Queue>, source: &str, image: &[u8]) -> Result<Module> {
        let signature = Signature::of(source)?;
        // SAFETY: the caller promises the same.
        queue.stream.run(|_| unsafe {
            let module = result::module::load_data(image.as_ptr().cast())?;
            let (function, has_run) = (std::ptr::null_mut(), AtomicBool::new(false));
            let mut loaded = Module { module, function, signature, has_run, queue: queue.clone() };
            loaded.function = result::module::get_function(module, ENTRY.into())?;
            Ok(loaded)
        })
    }
}

impl Function for Module {
    fn launch(&self, groups: usize, group_size: usize, arguments: &[Argument]) -> Result<()> {
        if groups > i32::MAX as usize {
            fail!(Device, "a kernel of {groups} blocks is too large for CUDA");
        }
        let push = |list: &mut List| {
            let words = arguments
                .iter()
                .map(|word| word.bits)
                .zip(self.signature.accesses(arguments.len()));
            list.push(self.function.addr(), [groups as u32, group_size as u32], words);
        };
        if self.has_run.load(Relaxed) && !stopwatch::is_running() {
            return self.queue.collect(push);
        }
        // A first launch goes at once, so that a kernel which the device refuses fails its own step.
        let (mut alone, stream) = (List::default(), self.queue.stream);
        push(&mut alone);
        self.queue.submit()?;
        let launch = || queue::launch(stream, &alone);
        if stopwatch::is_running() { event::time(stream, launch) } else { launch() }?;
        self.has_run.store(true, Relaxed);
        Ok(())
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.queue.wait().is_ok() {
            self.queue.forget_graphs();
            // SAFETY: no launch or graph needs it, and it is unloaded once.
            let _ = self.queue.stream.run(|_| unsafe { result::module::unload(self.module) });
        }
    }
}
