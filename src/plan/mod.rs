//! A pure function from a snapshot of the graph to a list of launches. No device is involved.
//!
//! [`survey`] goes up the graph, weighing each node and picking the live values to keep. [`fuse`]
//! comes down it, and either inlines each node into the kernels that read it or stores it.
//! [`packing`] picks what one thread runs of each kernel, and [`lower`] writes it. Before all that,
//! [`stencil`] takes out the loops that it has a better way to run.

mod access;
mod address;
mod fuse;
mod index;
mod loops;
mod lower;
mod nest;
mod order;
mod packing;
mod product;
mod reduce;
mod rows;
mod stencil;
mod survey;
#[cfg(test)]
mod tests;
mod unroll;

use smallvec::SmallVec;

use crate::kernel::{Kernel, Matmul, PACK_BYTES, Scatter};
use crate::op::{DType, Elementwise, Operation, Shape, shape};

/// One value of the graph. A snapshot lists each after its inputs, and pending ones in the order
/// that they were recorded. It holds no buffer and no scalar's value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub source: Source,
    pub dtype: DType,
    pub shape: Shape,
    pub inputs: SmallVec<[u32; 3]>,
    pub demand: Demand,
    /// Whether a handle holds this value, or slices of it that are as large together.
    pub named: bool,
    /// How many earlier plans computed it without storing it, up to [`MOST_RECOMPUTED`].
    pub recomputed: u8,
    /// Whether its buffer may be a host's that ends within a pack. All others have room for it.
    pub is_tight: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// An `exclusive` buffer has one reader and no handle, so that reader may overwrite it.
    Stored {
        exclusive: bool,
    },
    Scalar,
    Pending(Operation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Demand {
    /// Only an input of others.
    Input,
    /// A live value, to be stored if leaving it pending would cost time or memory.
    Considered,
    /// Must be stored.
    Asked,
}

impl Node {
    /// An unnamed node with no inputs.
    pub fn new(source: Source, dtype: DType, shape: Shape) -> Node {
        let inputs = SmallVec::new();
        let demand = Demand::Input;
        Node { source, dtype, shape, inputs, demand, named: false, recomputed: 0, is_tight: false }
    }

    fn size(&self) -> usize {
        shape::size(&self.shape)
    }

    fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }

    /// The elements that a kernel may load from its buffer.
    fn readable(&self) -> usize {
        self.size().next_multiple_of(if self.is_tight { 1 } else { PACK_BYTES / self.dtype.size() })
    }

    fn operation(&self) -> Option<&Operation> {
        match &self.source {
            Source::Pending(operation) => Some(operation),
            _ => None,
        }
    }

    fn is_term(&self) -> bool {
        self.operation() == Some(&Operation::Map(Elementwise::Term))
    }

    fn is_join(&self) -> bool {
        matches!(self.operation(), Some(Operation::Join { .. }))
    }

    /// Whether this is computed wherever it is read, and stored only if it is asked for.
    fn is_transparent(&self) -> bool {
        self.is_term() || matches!(self.operation(), Some(Operation::View(_)))
    }

    fn inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|&input| input as usize)
    }
}

/// The threads that one unit of a GPU can run.
pub const UNIT: usize = 2048;

/// What the planner knows of a device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The fewest lanes of a spread loop, and the most as a rule: powers of two.
    pub lanes: [usize; 2],
    /// The most that a long row may have.
    pub most_lanes: usize,
    /// How many lanes it takes to keep the device busy.
    pub threads: usize,
    /// The fewest iterations that are worth a lane of their own.
    pub least_trip: usize,
    /// Whether kernels may use the parts of the IR that are for threads only.
    pub lanes_are_threads: bool,
    /// Whether those threads are a GPU's. Elsewhere, passing values between them is slow.
    pub is_gpu: bool,
    /// The side of a group's tile of a large matrix product, unless those go to a library.
    pub product_tile: Option<usize>,
    pub argument_bytes: usize,
    /// No value above this many bytes is stored to keep a recipe short, and none above half as many
    /// to save computing it again.
    pub room: usize,
}

impl Target {
    /// Whether so many evaluations are enough for each thread to take several.
    fn is_filled_by(&self, evaluations: f64) -> bool {
        self.lanes_are_threads && 2.0 * evaluations >= self.threads as f64
    }
}

/// A *slot* is a node's place in the snapshot or, past those, a buffer of partial results.
#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub slots: usize,
    /// Named values that the steps compute without storing.
    pub recomputed: Vec<usize>,
}

/// Its buffers are the outputs, then the inputs.
#[derive(Debug)]
pub struct Step {
    pub work: Work,
    pub outputs: Vec<Output>,
    pub inputs: Vec<usize>,
}

#[derive(Debug)]
pub struct Output {
    pub slot: usize,
    pub bytes: usize,
    /// The slot whose buffer is updated in place.
    pub overwrites: Option<usize>,
}

#[derive(Debug)]
pub enum Work {
    Kernel(Launch),
    Matmul(Matmul),
    Scatter(Scatter),
}

#[derive(Debug)]
pub struct Launch {
    pub kernel: Kernel,
    pub parameters: Vec<Parameter>,
    pub items: usize,
    /// The rough number of instructions over all items.
    pub cost: usize,
    /// The fewest bytes that it must read and write.
    pub traffic: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    Known(u64),
    /// The value of the scalar in this slot.
    Scalar(usize),
}

/// A costly value that broadcasting has expanded is stored only once this many plans have computed
/// it, which shows that a loop reads it. Other costly values are stored after two.
pub const MOST_RECOMPUTED: u8 = 7;

/// The most values that one kernel computes for an element. It bounds the time to compile.
const KERNEL_BUDGET: usize = 1024;

pub fn plan(nodes: &[Node], target: &Target) -> Plan {
    let sweeps = stencil::sweeps(nodes, target);
    if sweeps.is_empty() {
        return fused(nodes, target);
    }
    let mut plan = Plan { steps: Vec::new(), slots: nodes.len(), recomputed: Vec::new() };
    let mut nodes = nodes.to_vec();
    for sweep in sweeps {
        let mut inputs = nodes.clone();
        inputs.iter_mut().for_each(|node| node.demand = Demand::Input);
        sweep.inputs.iter().for_each(|&input| inputs[input].demand = Demand::Asked);
        plan.extend(fused(&inputs, target), &mut nodes);
        if let Some(last) = sweep.steps.last().filter(|_| sweep.leaves_rest) {
            leave_readers(&last.outputs, &mut nodes);
        }
        plan.extend(Plan { steps: sweep.steps, slots: 0, recomputed: Vec::new() }, &mut nodes);
    }
    plan.extend(fused(&nodes, target), &mut nodes);
    plan
}

/// Leaves pending all that follows from those results that have no name. The next flush considers
/// such values again, as it would no others.
fn leave_readers(results: &[Output], nodes: &mut [Node]) {
    let mut follows = vec![false; nodes.len()];
    results.iter().for_each(|result| follows[result.slot] = !nodes[result.slot].named);
    for (at, node) in nodes.iter_mut().enumerate() {
        if node.inputs().any(|input| follows[input]) {
            (follows[at], node.demand) = (true, Demand::Input);
        }
    }
}

fn fused(nodes: &[Node], target: &Target) -> Plan {
    let survey = survey::survey(nodes, target);
    let mut budget = KERNEL_BUDGET;
    loop {
        let plan = lower::lower(&survey, target, fuse::fuse(&survey, target, budget));
        if budget == 1 || plan.steps.iter().all(|step| step.fits(target)) {
            return plan;
        }
        budget /= 2;
    }
}

impl Plan {
    /// Adds steps, and marks the nodes that they store.
    fn extend(&mut self, more: Plan, nodes: &mut [Node]) {
        for output in more.steps.iter().flat_map(|step| &step.outputs) {
            if let Some(node) = nodes.get_mut(output.slot) {
                (node.source, node.demand) = (Source::Stored { exclusive: false }, Demand::Input);
                node.inputs.clear();
            }
        }
        self.steps.extend(more.steps);
        self.slots = self.slots.max(more.slots);
        self.recomputed.extend(more.recomputed);
    }
}

impl Work {
    /// About one for each arithmetic operation on each element.
    pub fn steps(&self) -> usize {
        match self {
            Work::Kernel(launch) => launch.cost,
            Work::Matmul(product) => product.steps(),
            Work::Scatter(scatter) => scatter.steps(),
        }
    }
}

impl Step {
    pub fn is_in_place(&self) -> bool {
        self.outputs.iter().any(|output| output.overwrites.is_some())
    }

    fn fits(&self, target: &Target) -> bool {
        match &self.work {
            Work::Kernel(launch) => launch.kernel.argument_bytes() <= target.argument_bytes,
            Work::Matmul(_) | Work::Scatter(_) => true,
        }
    }
}
