//! The host's processor: kernels compiled by Cranelift and run on rayon, and products by faer.

mod compile;
mod control;
mod matmul;
mod memory;
mod scalar;
mod scatter;
mod vector;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cranelift_codegen::isa::OwnedTargetIsa;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::device::Found;
use super::threads::parallel;
use super::{Backend, Interop, Memory, Origin, Program, ram, stopwatch};
use crate::error::{Result, check_stop};
use crate::kernel::{Kernel, Matmul, Scatter};
use crate::plan::Target;

/// The lanes that run together as vectors: one vector of bytes, or several of wider elements,
/// whose instructions interleave.
const GANG: usize = 16;

/// The fewest instructions that are worth handing to another thread.
const GRAIN: usize = 1 << 19;

/// Several tasks a thread even out the threads' speeds.
const TASKS_PER_THREAD: usize = 4;

/// The most instructions in a task, if its items allow. A kernel with no loop stops between tasks.
const LONGEST_TASK: usize = 1 << 26;

/// The machine's spare memory is measured each time that this much has been allocated.
const UNCHECKED_BYTES: usize = 64 << 20;

pub fn find() -> Result<Vec<Found>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(vec![Found {
        description: format!("{}, {cores} threads", std::env::consts::ARCH),
        is_gpu: false,
    }])
}

pub fn open(_: usize) -> Result<Box<dyn Backend>> {
    // The rest is left to downloads, scripts' own values and other programs.
    let capacity = ram::measure()?.total / 4 * 3;
    Ok(Box::new(Cpu { isa: compile::host_isa()?, capacity, unchecked: AtomicUsize::new(0) }))
}

struct Cpu {
    isa: OwnedTargetIsa,
    capacity: usize,
    /// The bytes allocated since spare memory was last measured.
    unchecked: AtomicUsize,
}

impl Backend for Cpu {
    /// None of this depends on the number of cores, so neither do results.
    fn target(&self, room: usize) -> Target {
        Target {
            lanes: [GANG; 2],
            most_lanes: GANG,
            threads: 1 << 14,
            least_trip: 256,
            lanes_are_threads: false,
            is_gpu: false,
            product_tile: None,
            argument_bytes: usize::MAX,
            room,
        }
    }

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        // The system promises more than it has, and kills a process that then uses it.
        if self.unchecked.fetch_add(bytes, Relaxed).saturating_add(bytes) >= UNCHECKED_BYTES {
            self.unchecked.store(0, Relaxed);
            if bytes.saturating_add(UNCHECKED_BYTES) > ram::measure()?.spare {
                return Ok(None);
            }
        }
        Ok(memory::Allocation::new(bytes).map(|allocation| Box::new(allocation) as _))
    }

    fn source(&self, kernel: &Kernel) -> String {
        compile::translate(&self.isa, kernel).to_string()
    }

    fn compile(&self, kernel: &Kernel) -> Result<(Box<dyn Program>, Origin)> {
        Ok((Box::new(compile::compile(&self.isa, kernel)?), Origin::Compiler))
    }

    fn matmul(&self, product: &Matmul, buffers: &[&dyn Memory], stop: &AtomicBool) -> Result<()> {
        stopwatch::by_host_clock(|| matmul::multiply(product, buffers, stop))
    }

    fn scatter(&self, scatter: &Scatter, buffers: &[&dyn Memory]) -> Result<()> {
        stopwatch::by_host_clock(|| scatter::run(scatter, buffers))
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn interop(&self) -> Option<&dyn Interop> {
        None
    }
}

impl Program for compile::Code {
    fn launch(
        &self,
        buffers: &[&dyn Memory],
        parameters: &[u64],
        items: usize,
        cost: usize,
        stop: &AtomicBool,
    ) -> Result<()> {
        let handles = buffers.iter().map(|buffer| buffer.handle());
        let arguments: SmallVec<[u64; 32]> = handles.chain(parameters.iter().copied()).collect();
        let run = |start, end| {
            // SAFETY: the planner made these arguments for this kernel, and items write apart.
            unsafe { (self.entry)(arguments.as_ptr(), start, end, stop) };
            check_stop(stop)
        };
        let shared = || {
            let tasks = (cost / GRAIN).min(TASKS_PER_THREAD * rayon::current_num_threads());
            let share =
                items.div_ceil(tasks.max(cost / LONGEST_TASK)).next_multiple_of(GANG / self.lanes);
            (0..items.div_ceil(share))
                .into_par_iter()
                .try_for_each(|task| run(task * share, items.min((task + 1) * share)))
        };
        stopwatch::by_host_clock(
            || if cost < 2 * GRAIN { run(0, items) } else { parallel(shared)? },
        )
    }
}
