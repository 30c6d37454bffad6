//! Compiles C source to machine code with NVRTC.

use std::ffi::{CStr, CString};

use cudarc::driver::{self, sys::CUdevice_attribute::*};
use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use crate::backend::gpu::{Compiler, Keep, Signature};
use crate::error::{Error, Result, fail};

const PRELUDE: &str = include_str!("../../../kernels/cuda.h");

/// Opens each kernel on a device where kernels overlap: it waits for those that it follows. The
/// branch is never taken, but no load can be moved above it, as a read-only one could above the wait.
const WAIT: &str = r#" asm volatile("griddepcontrol.wait;" ::: "memory"); if (blockIdx.z) return;"#;

impl From<NvrtcError> for Error {
    fn from(error: NvrtcError) -> Error {
        Error::Device(format!("NVRTC failed with {:?}", error.0))
    }
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and destroyed once.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}

pub struct Nvrtc {
    /// Whether its kernels can be started while those that they follow are ending.
    pub overlaps: bool,
    options: Vec<String>,
    identity: String,
}

impl Nvrtc {
    pub fn new(device: driver::sys::CUdevice) -> Result<Nvrtc> {
        // SAFETY: the driver gave this device.
        let attribute = |which| unsafe { driver::result::device::get_attribute(device, which) };
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let (mut version, mut driver_version) = ((0, 0), 0);
        // SAFETY: these only write the numbers.
        unsafe {
            sys::nvrtcVersion(&mut version.0, &mut version.1).result()?;
            driver::sys::cuDriverGetVersion(&mut driver_version).result()?;
        }
        // Programmatic dependent launch came with Hopper, and to graphs with CUDA 12.3.
        let overlaps = major >= 9 && driver_version >= 12_030;
        // A contracted multiply-add would give one value different bits in different kernels.
        let mut options =
            vec![format!("--gpu-architecture=sm_{major}{minor}"), "--fmad=false".into()];
        // This leaves out declarations that no kernel uses, and a tenth of the time.
        options.extend((version >= (12, 4)).then(|| "--minimal".into()));
        let identity = format!("NVRTC {version:?} {driver_version} {options:?} {WAIT} {PRELUDE}");
        Ok(Nvrtc { overlaps, options, identity })
    }
}

impl Compiler for Nvrtc {
    /// Unlike PTX, a cubin loads on a driver that is older than the compiler.
    type Built = Vec<u8>;

    fn identity(&self) -> &str {
        &self.identity
    }

    fn load(&self, _: &str, cubin: &[u8]) -> Result<Vec<u8>> {
        Ok(cubin.into())
    }

    fn compile(&self, source: &str, keep: Option<Keep>) -> Result<Vec<u8>> {
        let (head, body) = source.split_at(Signature::of(source)?.body);
        let opening = if self.overlaps { WAIT } else { "" };
        let Ok(source) = CString::new([PRELUDE, head, opening, body].concat()) else {
            fail!(Device, "a kernel's source holds a NUL byte");
        };
        let program = Program(result::create_program(&source, None)?);
        // SAFETY: the program and its source outlive these calls, and `image` has the size asked for.
        unsafe {
            if result::compile_program(program.0, &self.options).is_err() {
                let log = result::get_program_log(program.0)?;
                let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
                fail!(Device, "NVRTC could not compile a kernel: {log}");
            }
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program.0, &mut size).result()?;
            let mut image = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program.0, image.as_mut_ptr().cast()).result()?;
            keep.inspect(|keep| keep(&image));
            Ok(image)
        }
    }
}
