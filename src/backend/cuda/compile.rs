//! Compiles C source to machine code with NVRTC.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use crate::error::{Error, Result, fail};

const PRELUDE: &str = include_str!("../../../kernels/cuda.h");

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

/// Unlike PTX, a cubin loads on a driver that is older than the compiler.
pub fn cubin(source: &str, (major, minor): (i32, i32)) -> Result<Vec<u8>> {
    let Ok(source) = CString::new([PRELUDE, source].concat()) else {
        fail!(Device, "a kernel's source holds a NUL byte");
    };
    // A contracted multiply-add would give one value different bits in different kernels.
    let options = [format!("--gpu-architecture=sm_{major}{minor}"), "--fmad=false".into()];
    let program = Program(result::create_program(&source, None)?);
    // SAFETY: the program and its source outlive these calls, and `image` has the size asked for.
    unsafe {
        if result::compile_program(program.0, &options).is_err() {
            let log = result::get_program_log(program.0)?;
            let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
            fail!(Device, "NVRTC could not compile a kernel: {log}");
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &mut size).result()?;
        let mut image = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program.0, image.as_mut_ptr().cast()).result()?;
        Ok(image)
    }
}
