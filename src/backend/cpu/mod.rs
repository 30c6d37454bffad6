//! The host's processor: kernels compiled by Cranelift and run on rayon, and products by faer.

mod compile;
mod control;
mod matmul;
mod memory;
mod scalar;
mod vector;

use cranelift_codegen::isa::OwnedTargetIsa;
use rayon::prelude::*;
use smallvec::SmallVec;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::device::Found;
use super::{Backend, Memory, Program};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Matmul};
use crate::plan::Target;

/// The lanes that run together as vectors: one vector of bytes, or several of wider elements,
/// whose instructions interleave.
const GANG: usize = 16;

/// The fewest instructions that are worth handing to another thread.
const GRAIN: usize = 1 << 19;

/// Several tasks a thread even out the threads' speeds.
const TASKS_PER_THREAD: usize = 4;

pub fn find() -> Result<Vec<Found>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(vec![Found {
        description: format!("{}, {cores} threads", std::env::consts::ARCH),
        is_gpu: false,
    }])
}

pub fn open(_: usize) -> Result<Box<dyn Backend>> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system =
        System::new_with_specifics(ram).map_err(|cause| Error::Device(cause.to_string()))?;
    let capacity = system.cgroup_limits().map_or(system.total_memory(), |c| c.total_memory);
    Ok(Box::new(Cpu { isa: compile::host_isa()?, capacity: capacity as usize }))
}

struct Cpu {
    isa: OwnedTargetIsa,
    capacity: usize,
}

impl Backend for Cpu {
    /// None of this depends on the number of cores, so neither do results.
    fn target(&self) -> Target {
        Target {
            lanes: [GANG; 2],
            threads: 1 << 14,
            least_trip: 256,
            argument_bytes: usize::MAX,
            room: self.capacity / 4,
        }
    }

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        Ok(memory::Allocation::new(bytes).map(|allocation| Box::new(allocation) as _))
    }

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Program>> {
        Ok(Box::new(compile::compile(&self.isa, kernel)?))
    }

    fn matmul(&self, product: &Matmul, buffers: &[&dyn Memory]) -> Result<()> {
        matmul::multiply(product, buffers);
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

impl Program for compile::Code {
    fn launch(
        &self,
        buffers: &[&dyn Memory],
        parameters: &[u64],
        items: usize,
        cost: usize,
    ) -> Result<()> {
        let handles = buffers.iter().map(|buffer| buffer.handle());
        let arguments: SmallVec<[u64; 32]> = handles.chain(parameters.iter().copied()).collect();
        // SAFETY: the planner made these arguments for this kernel, and items write apart.
        let run = |start, end| unsafe { (self.entry)(arguments.as_ptr(), start, end) };
        if cost < 2 * GRAIN {
            run(0, items);
            return Ok(());
        }
        let tasks = (cost / GRAIN).min(TASKS_PER_THREAD * rayon::current_num_threads());
        let share = items.div_ceil(tasks).next_multiple_of(GANG / self.lanes);
        (0..items.div_ceil(share))
            .into_par_iter()
            .for_each(|task| run(task * share, items.min((task + 1) * share)));
        Ok(())
    }
}
