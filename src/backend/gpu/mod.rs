//! All that CUDA and OpenCL share: the C generator, the launch geometry, the hand-written
//! kernels, the cache on disk, and copies. Each of the two adds only a [`Driver`].

mod cache;
mod exchange;
mod matmul;
mod memory;
mod scalar;
mod scatter;
mod signature;
mod source;
mod staging;

use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use smallvec::SmallVec;

pub use cache::{Compiler, Keep, set_kernel_cache};
pub use memory::{Link, MAILBOX_BYTES, Mailbox, Port, Span};
pub use signature::{Access, Signature};
pub use staging::Pinned;

use super::{Backend, Interop, Mark, Memory, Origin, Program, exit, fingerprint};
use crate::error::{Error, Result, fail};
use crate::kernel::{Kernel, Matmul, Scatter, Type, WARP};
use crate::op::DType;
use crate::plan::Target;

/// The name of every kernel's function.
pub const ENTRY: &std::ffi::CStr = c"run";

/// Names a folder that receives the source of each kernel, less its prelude.
const DUMP_VARIABLE: &str = "ARRHAI_DUMP_KERNELS";

/// The threads in a group, if the device allows so many.
pub const USUAL_GROUP: usize = 256;

/// The warps of a larger group could not merge their results in one more step.
const LARGEST_GROUP: usize = WARP * WARP;

pub trait Driver: Interop + Send + Sync {
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>>;

    /// As [`Compiler::build`].
    fn build(&self, source: &str) -> Result<(Box<dyn Function>, Origin)>;

    /// Multiplies with the maker's library, and says whether there is one that could.
    fn library_matmul(&self, _product: &Matmul, _buffers: &[&dyn Memory]) -> Result<bool> {
        Ok(false)
    }

    fn submit(&self) -> Result<()>;

    fn wait(&self) -> Result<()>;

    fn mark(&self) -> Result<Box<dyn Mark>>;

    fn trim(&self) {}
}

pub trait Function: Send + Sync {
    fn launch(&self, groups: usize, group_size: usize, arguments: &[Argument]) -> Result<()>;
}

/// The low `size` bytes of `bits`.
pub struct Argument {
    pub bits: u64,
    pub size: usize,
}

pub struct Limits {
    pub capacity: usize,
    /// The most threads in a group, whatever its kernel.
    pub largest_group: usize,
    /// How many threads the device runs at once.
    pub threads: usize,
    pub argument_bytes: usize,
    pub has_f64: bool,
    pub is_gpu: bool,
    pub has_blas: bool,
}

pub struct Gpu {
    driver: Box<dyn Driver>,
    limits: Limits,
    matmuls: Mutex<matmul::Kernels>,
    scatters: Mutex<scatter::Kernels>,
}

struct Generated {
    function: Box<dyn Function>,
    group_size: usize,
    lanes: usize,
    sizes: Vec<usize>,
}

impl Gpu {
    pub fn backend(driver: impl Driver + 'static, mut limits: Limits) -> Box<dyn Backend> {
        limits.largest_group = 1 << limits.largest_group.clamp(1, LARGEST_GROUP).ilog2();
        let (matmuls, scatters) = Default::default();
        Box::new(Gpu { driver: Box::new(driver), limits, matmuls, scatters })
    }

    fn usual_group(&self) -> usize {
        self.limits.largest_group.min(USUAL_GROUP)
    }

    fn build(&self, source: &str, uses_f64: bool) -> Result<(Box<dyn Function>, Origin)> {
        if uses_f64 && !self.limits.has_f64 {
            fail!(Device, "this device has no f64: make the arrays f32");
        }
        if let Some(folder) = std::env::var_os(DUMP_VARIABLE) {
            let path = std::path::Path::new(&folder).join(fingerprint(source) + ".c");
            std::fs::write(&path, source)
                .map_err(|e| Error::File { path, cause: e.to_string() })?;
        }
        let _inside = exit::enter();
        self.driver.build(source)
    }
}

fn handles(buffers: &[&dyn Memory]) -> impl Iterator<Item = Argument> {
    buffers.iter().map(|buffer| Argument { bits: buffer.handle(), size: size_of::<usize>() })
}

impl Backend for Gpu {
    fn target(&self, room: usize) -> Target {
        let Limits { largest_group, threads, argument_bytes, is_gpu, has_blas, .. } = self.limits;
        Target {
            lanes: [largest_group.min(8), self.usual_group()],
            most_lanes: largest_group,
            threads,
            least_trip: 8,
            lanes_are_threads: true,
            is_gpu,
            product_tile: (!has_blas).then(|| self.product_tile()),
            argument_bytes,
            room,
        }
    }

    fn capacity(&self) -> usize {
        self.limits.capacity
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        self.driver.allocate(bytes)
    }

    fn source(&self, kernel: &Kernel) -> String {
        source::render(kernel, self.usual_group())
    }

    fn compile(&self, kernel: &Kernel) -> Result<(Box<dyn Program>, Origin)> {
        let group_size = source::group_size(kernel, self.usual_group());
        let uses_f64 = kernel.types.contains(&Type::Data(DType::F64));
        let (function, origin) = self.build(&self.source(kernel), uses_f64)?;
        let sizes = kernel.argument_sizes().collect();
        Ok((Box::new(Generated { function, group_size, lanes: kernel.lanes, sizes }), origin))
    }

    fn matmul(&self, product: &Matmul, buffers: &[&dyn Memory], _: &AtomicBool) -> Result<()> {
        let _inside = exit::enter();
        self.multiply(product, buffers)
    }

    fn scatter(&self, scatter: &Scatter, buffers: &[&dyn Memory]) -> Result<()> {
        let _inside = exit::enter();
        self.fold_into_cells(scatter, buffers)
    }

    fn submit(&self) -> Result<()> {
        self.driver.submit()
    }

    fn wait(&self) -> Result<()> {
        self.driver.wait()
    }

    fn mark(&self) -> Result<Option<Box<dyn Mark>>> {
        self.driver.mark().map(Some)
    }

    fn trim(&self) {
        self.driver.trim();
    }

    fn interop(&self) -> Option<&dyn Interop> {
        Some(&*self.driver)
    }
}

impl Program for Generated {
    fn launch(
        &self,
        buffers: &[&dyn Memory],
        values: &[u64],
        items: usize,
        _: usize,
        _: &AtomicBool,
    ) -> Result<()> {
        let values = [items as u64].into_iter().chain(values.iter().copied());
        let values = values.zip(&self.sizes).map(|(bits, &size)| Argument { bits, size });
        let arguments: SmallVec<[_; 32]> = handles(buffers).chain(values).collect();
        let groups = items.div_ceil(self.group_size / self.lanes);
        self.function.launch(groups, self.group_size, &arguments)
    }
}
