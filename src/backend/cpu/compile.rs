//! Runs Cranelift on a kernel, and owns the machine code.

use std::sync::atomic::AtomicBool;

use cranelift_codegen::ir::{AbiParam, Function, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use parking_lot::Mutex;

use super::control;
use crate::error::{Error, Result};
use crate::kernel::Kernel;

/// Takes the buffers' addresses followed by the parameters, a range of items, and a flag that stops it.
type Entry =
    unsafe extern "C" fn(arguments: *const u64, start: usize, end: usize, stop: &AtomicBool);

pub struct Code {
    pub entry: Entry,
    pub lanes: usize,
    module: Mutex<Option<JITModule>>,
}

fn failed(cause: impl std::fmt::Debug) -> Error {
    Error::Device(format!("Cranelift could not compile a kernel: {cause:?}"))
}

pub fn host_isa() -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    // The IR has already shared and hoisted values, and the optimiser would undo the interleaving.
    flags.set("opt_level", "none").map_err(failed)?;
    flags.set("enable_verifier", &cfg!(debug_assertions).to_string()).map_err(failed)?;
    flags.set("enable_probestack", "true").map_err(failed)?;
    flags.set("probestack_strategy", "inline").map_err(failed)?;
    cranelift_native::builder().map_err(failed)?.finish(settings::Flags::new(flags)).map_err(failed)
}

/// The kernel in Cranelift's IR.
pub fn translate(isa: &OwnedTargetIsa, kernel: &Kernel) -> Function {
    let (mut function, mut scratch) = (Function::new(), FunctionBuilderContext::new());
    function.signature.call_conv = isa.default_call_conv();
    function.signature.params.extend([AbiParam::new(types::I64); 4]);
    let mut builder = FunctionBuilder::new(&mut function, &mut scratch);
    control::render(&mut builder, kernel);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    function
}

pub fn compile(isa: &OwnedTargetIsa, kernel: &Kernel) -> Result<Code> {
    let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
    let mut context = module.make_context();
    context.func = translate(isa, kernel);
    let function = module.declare_anonymous_function(&context.func.signature).map_err(failed)?;
    module.define_function(function, &mut context).map_err(failed)?;
    module.finalize_definitions().map_err(failed)?;
    // SAFETY: the function has this signature, in the host's calling convention.
    let entry =
        unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(function)) };
    Ok(Code { entry, lanes: kernel.lanes, module: Mutex::new(Some(module)) })
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().take() {
            // SAFETY: launches borrow `self`, so none is running, and `entry` goes with it.
            unsafe { module.free_memory() };
        }
    }
}
