//! Compiles C source to machine code with NVRTC.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::list::Access;
use super::module::Module;
use super::queue::Queue;
use crate::backend::gpu::{Compiler, Keep};
use crate::error::{Error, Result, fail};
use crate::op::DType;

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
    options: Vec<String>,
    opening: &'static str,
    identity: String,
    queue: Arc<Queue>,
}

impl Nvrtc {
    pub fn new(queue: Arc<Queue>, (major, minor): (i32, i32), overlaps: bool) -> Result<Nvrtc> {
        let mut version = (0, 0);
        // SAFETY: this only writes the two numbers.
        unsafe { sys::nvrtcVersion(&mut version.0, &mut version.1) }.result()?;
        // A contracted multiply-add would give one value different bits in different kernels.
        let mut options =
            vec![format!("--gpu-architecture=sm_{major}{minor}"), "--fmad=false".into()];
        // This leaves out declarations that no kernel uses, and a tenth of the time.
        options.extend((version >= (12, 4)).then(|| "--minimal".into()));
        let opening = if overlaps { WAIT } else { "" };
        let identity = format!("NVRTC {version:?} {options:?} {opening} {PRELUDE}");
        Ok(Nvrtc { options, opening, identity, queue })
    }

    /// Unlike PTX, a cubin loads on a driver that is older than the compiler.
    fn cubin(&self, source: &str) -> Result<Vec<u8>> {
        let (head, body) = source.split_at(signature(source)?.1);
        let Ok(source) = CString::new([PRELUDE, head, self.opening, body].concat()) else {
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
            Ok(image)
        }
    }
}

impl Compiler for Nvrtc {
    type Built = Module;

    fn identity(&self) -> &str {
        &self.identity
    }

    fn compile(&self, source: &str, keep: Option<Keep>) -> Result<Module> {
        let image = self.cubin(source)?;
        keep.inspect(|keep| keep(&image));
        self.load(source, &image)
    }

    fn load(&self, source: &str, image: &[u8]) -> Result<Module> {
        // SAFETY: the image was compiled from this source.
        unsafe { Module::load(&self.queue, image, signature(source)?.0) }
    }
}

/// What the kernel declares of each argument, and where its body starts. An argument that is not
/// plainly a number or a pointer to constants counts as written.
fn signature(source: &str) -> Result<(Vec<Access>, usize)> {
    let parts = source.split_once(") run(").and_then(|(_, rest)| rest.split_once('{'));
    let Some((parameters, body)) = parts else {
        fail!(Device, "a kernel's source has no `) run(…) {{`");
    };
    let access = |parameter: &str| match parameter.split_whitespace().collect::<Vec<_>>()[..] {
        ["GLOBAL", "const", ..] => Access::Reads,
        [of, _] if !parameter.contains('*') && DType::ALL.iter().any(|d| d.name() == of) => {
            Access::Number
        }
        _ => Access::Writes,
    };
    Ok((parameters.split(',').map(access).collect(), source.len() - body.len()))
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;

    #[test]
    fn a_signature_tells_what_is_written() {
        let source = "f32 half(f32 x) { return x / 2; }
            ANY_MACRO(8 * (4), 2) run(GLOBAL f32* RESTRICT c,
                GLOBAL const f32* RESTRICT a, u8 *b, real scale, i64 n) { body }";
        let (accesses, body) = signature(source).unwrap();
        assert_eq!(accesses, [Writes, Reads, Writes, Writes, Number]);
        assert_eq!(&source[body..], " body }");
    }
}
