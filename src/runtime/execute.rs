//! Runs a plan. Its kernels compile together; then each step in turn allocates, launches, and turns
//! its nodes into buffers. A failure at any point leaves a valid graph.

use std::mem::take;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;

use super::inspect::{Description, describe};
use super::journal::NEVER_STOP;
use super::node::{Node, push_weak};
use super::snapshot::Values;
use super::{Runtime, awaited, count};
use crate::backend::{Device, Memory, Origin, Program, stopwatch};
use crate::error::{Error, Result, check_stop, fail};
use crate::kernel::Kernel;
use crate::memory::Buffer;
use crate::plan::{Launch, MOST_RECOMPUTED, Output, Parameter, Plan, Step, Work};

/// A plan, as its cache holds it.
pub struct Prepared {
    plan: Plan,
    programs: Vec<OnceLock<Arc<dyn Program>>>,
    /// The last step that needs each slot.
    last_use: Vec<Option<usize>>,
}

#[derive(Default)]
struct Slot {
    node: Option<Arc<Node>>,
    buffer: Option<Arc<Buffer>>,
    bits: u64,
}

fn slots_of(step: &Step) -> impl Iterator<Item = usize> {
    let outputs = step.outputs.iter().flat_map(|out| [Some(out.slot), out.overwrites]).flatten();
    outputs.chain(step.inputs.iter().copied())
}

impl Prepared {
    pub fn new(plan: Plan) -> Prepared {
        let mut last_use = vec![None; plan.slots];
        for (at, step) in plan.steps.iter().enumerate() {
            slots_of(step).for_each(|slot| last_use[slot] = Some(at));
        }
        let programs = plan.steps.iter().map(|_| OnceLock::new()).collect();
        Prepared { plan, programs, last_use }
    }
}

impl Runtime {
    pub(super) fn execute(
        &self,
        device: &Device,
        prepared: &Prepared,
        values: Values,
        stored: &mut Vec<Weak<Node>>,
    ) -> Result<()> {
        let stop = self.journal.stop_flag();
        if !prepared.plan.steps.is_empty() {
            self.catch_up()?;
        }
        let steps = prepared.plan.steps.iter().zip(&prepared.programs);
        let kernels = steps.filter_map(|(step, program)| match &step.work {
            Work::Kernel(launch) if program.get().is_none() => Some(&launch.kernel),
            _ => None,
        });
        // A kernel that fails here fails again in its own step.
        device.in_parallel(kernels, |kernel| {
            if !stop.load(Relaxed) {
                let _ = self.compile(device, kernel);
            }
        });
        let outcome = self.run_steps(device, prepared, values, stored, stop);
        outcome.and(device.backend.submit())
    }

    fn run_steps(
        &self,
        device: &Device,
        prepared: &Prepared,
        values: Values,
        stored: &mut Vec<Weak<Node>>,
        stop: &AtomicBool,
    ) -> Result<()> {
        let Prepared { plan, programs, last_use } = prepared;
        for &slot in &plan.recomputed {
            if let Some(node) = values.node(slot) {
                node.recomputed
                    .store((node.recomputed.load(Relaxed) + 1).min(MOST_RECOMPUTED), Relaxed);
            }
        }
        let is_timed = self.journal.profile.lock().is_some();
        let timed = if is_timed { describe(device, plan, &values) } else { Vec::new() };
        // A slot holds its value no longer than a step needs it, so buffers are reused at once.
        let slot =
            |(slot, used): (usize, &Option<usize>)| match used.and_then(|_| values.node(slot)) {
                Some(node) => Slot { buffer: node.buffer(), node: Some(node.clone()), bits: 0 },
                None => Slot { bits: values.bits(slot), ..Slot::default() },
            };
        let mut slots: Vec<Slot> = last_use.iter().enumerate().map(slot).collect();
        drop(values);

        // What has been written in place must not be reported as a failure.
        let has_written = |steps: &[Step]| steps.iter().any(Step::is_in_place);
        let (mut launches, mut work) = (0, 0_usize);
        for (at, (step, program)) in plan.steps.iter().zip(programs).enumerate() {
            check_stop(stop)?;
            self.check_steps(step.work.steps())?;
            let buffers = self.run(
                device,
                step,
                program,
                &slots,
                if step.is_in_place() { &NEVER_STOP } else { stop },
                timed.get(at),
            )?;
            for (output, buffer) in step.outputs.iter().zip(buffers) {
                let slot = &mut slots[output.slot];
                if let Some(node) = &slot.node {
                    awaited::offer(node, &buffer);
                    node.store(buffer.clone());
                    self.settle(node);
                    push_weak(stored, node);
                }
                slot.buffer = Some(buffer);
            }
            for slot in slots_of(step).filter(|&slot| last_use[slot] == Some(at)) {
                slots[slot] = Slot::default();
            }
            // Marks fall at the same steps whenever a plan runs, so its lists of launches repeat.
            (launches, work) = (launches + 1, work.saturating_add(step.work.steps()));
            let mut backlog = self.backlog.lock();
            if backlog.is_batch(work) || at + 1 == plan.steps.len() {
                match backlog.add(&*device.backend, take(&mut launches), take(&mut work), stop) {
                    Err(Error::Interrupted) if has_written(&plan.steps[..=at]) => {}
                    outcome => outcome?,
                }
            }
        }
        Ok(())
    }

    /// To be called before anything that waits for the device.
    pub fn catch_up(&self) -> Result<()> {
        self.backlog.lock().catch_up(&self.journal)
    }

    /// Refuses more work than the host allows one kernel.
    pub fn check_steps(&self, steps: usize) -> Result<()> {
        if steps > self.most_work {
            let most = self.most_work;
            fail!(Limit, "a kernel of about {steps} steps is past the host's limit of {most}");
        }
        Ok(())
    }

    /// Returns the outputs' buffers.
    fn run(
        &self,
        device: &Device,
        step: &Step,
        program: &OnceLock<Arc<dyn Program>>,
        slots: &[Slot],
        stop: &AtomicBool,
        timed: Option<&Description>,
    ) -> Result<SmallVec<[Arc<Buffer>; 4]>> {
        let stored = |slot: usize| slots[slot].buffer.as_ref().expect("a step follows its inputs");
        let output = |output: &Output| match output.overwrites {
            Some(base) => Ok(stored(base).clone()),
            None => {
                let label = slots[output.slot].node.as_deref().map(Node::label);
                self.pool.allocate(output.bytes, label).map(Arc::new)
            }
        };
        let outputs: SmallVec<_> = step.outputs.iter().map(output).collect::<Result<_>>()?;
        let buffers = outputs.iter().chain(step.inputs.iter().map(|&slot| stored(slot)));
        let buffers: SmallVec<[&dyn Memory; 8]> = buffers.map(|buffer| buffer.memory()).collect();

        let launch = || match &step.work {
            Work::Matmul(product) => device.backend.matmul(product, &buffers, stop),
            Work::Scatter(scatter) => device.backend.scatter(scatter, &buffers),
            Work::Kernel(launch) => {
                let value = |parameter: &Parameter| match *parameter {
                    Parameter::Known(bits) => bits,
                    Parameter::Scalar(slot) => slots[slot].bits,
                };
                let values: SmallVec<[u64; 32]> = launch.parameters.iter().map(value).collect();
                let program = self.program(device, launch, program)?;
                program.launch(&buffers, &values, launch.items, launch.cost, stop)
            }
        };
        match timed {
            None => launch()?,
            Some(description) => {
                let time = stopwatch::time(launch)?;
                self.journal.profile.lock().iter_mut().for_each(|all| all.add(description, time));
            }
        }
        count(&self.journal.launches, 1);
        drop(buffers);
        Ok(outputs)
    }

    fn program<'a>(
        &self,
        device: &Device,
        launch: &Launch,
        known: &'a OnceLock<Arc<dyn Program>>,
    ) -> Result<&'a Arc<dyn Program>> {
        if let Some(program) = known.get() {
            return Ok(program);
        }
        let program = self.compile(device, &launch.kernel)?;
        Ok(known.get_or_init(|| program))
    }

    fn compile(&self, device: &Device, kernel: &Kernel) -> Result<Arc<dyn Program>> {
        let (program, origin) = device.program(kernel)?;
        count(&self.journal.compiles, origin.is_some().into());
        count(&self.journal.disk_cache_hits, (origin == Some(Origin::Disk)).into());
        Ok(program)
    }
}
