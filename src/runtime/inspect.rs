//! Launches as people see them: those that would compute a value, and those that have been timed.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Handle;
use super::node::Node;
use super::snapshot::Values;
use crate::backend::{self, Device};
use crate::error::Result;
use crate::kernel::Matmul;
use crate::plan::{self, Demand, Plan, Work};

/// A profile tells this many kinds of launch apart, and adds up any more as one.
const MOST_ENTRIES: usize = 10_000;

/// One step of a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Summary {
    pub device: String,
    /// The start of its source's fingerprint, or the sizes of a product or a scatter.
    pub kernel: String,
    /// The dtypes and shapes of its results.
    pub stores: String,
    /// The last line of the script that made one of those, or 0.
    pub line: u32,
}

pub struct Description {
    pub summary: Summary,
    /// The fewest bytes that it must read and write.
    pub traffic: usize,
    /// A product or a scatter has none.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub launches: usize,
    pub time: Duration,
    pub traffic: usize,
}

#[derive(Debug, Default)]
pub struct Profile(pub FxHashMap<Summary, Totals>);

impl Totals {
    pub fn add(&mut self, more: Totals) {
        self.launches += more.launches;
        self.time += more.time;
        self.traffic = self.traffic.saturating_add(more.traffic);
    }
}

impl Profile {
    pub(super) fn add(&mut self, launch: &Description, time: Duration) {
        let summary = match self.0.len() < MOST_ENTRIES || self.0.contains_key(&launch.summary) {
            true => launch.summary.clone(),
            false => Summary { kernel: "others".into(), ..Summary::default() },
        };
        let totals = Totals { launches: 1, time, traffic: launch.traffic };
        self.0.entry(summary).or_default().add(totals);
    }
}

pub(super) fn describe(device: &Device, plan: &Plan, values: &Values) -> Vec<Description> {
    let node = |slot| values.node(slot);
    let mut described = Vec::new();
    // Partial results belong to the line of the step that reads them.
    let mut lines = vec![0; plan.slots];
    for step in plan.steps.iter().rev() {
        let slots = || step.outputs.iter().map(|output| output.slot);
        let line = slots().map(|slot| node(slot).map_or(lines[slot], |node| node.line)).max();
        let line = line.unwrap_or(0);
        step.inputs.iter().for_each(|&slot| lines[slot] = line);
        let contents = |slot| match node(slot) {
            Some(node) => format!("{} {:?}", node.dtype, node.shape),
            None => "partial results".into(),
        };
        let (kernel, traffic, source) = match &step.work {
            Work::Kernel(launch) => {
                let source = device.backend.source(&launch.kernel);
                (backend::fingerprint(&source)[..8].into(), launch.traffic, Some(source))
            }
            Work::Matmul(product @ Matmul { batch, m, k, n, .. }) => {
                let count = if *batch > 1 { format!("{batch} × ") } else { String::new() };
                (format!("{count}matmul {m}×{k}×{n}"), product.traffic(), None)
            }
            Work::Scatter(scatter) => {
                (format!("scatter {}", scatter.count), scatter.steps() * size_of::<i32>(), None)
            }
        };
        let stores = counted(&slots().map(contents).collect::<Vec<String>>());
        let summary = Summary { device: device.name.clone(), kernel, stores, line };
        described.push(Description { summary, traffic, source });
    }
    described.reverse();
    described
}

/// A list in which equal neighbours are written once.
fn counted(items: &[String]) -> String {
    let run = |run: &[String]| match run.len() {
        1 => run[0].clone(),
        count => format!("{count} × {}", run[0]),
    };
    items.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>().join(", ")
}

impl Handle {
    /// The launches that would compute this value. Nothing runs, and nothing changes.
    pub fn launches(&self) -> Result<Vec<Description>> {
        let snapshot = &mut self.runtime().state.lock().snapshot;
        if !self.node.is_pending() || self.node.location().is_some() {
            return self.node.check().map(|()| Vec::new());
        }
        let (pool, device) = (&self.runtime().pool, self.runtime().pool.device()?);
        let recipes = Node::recipes([self.node.clone()]);
        let live = recipes.iter().filter(|node| node.is_live() && node.is_pending());
        let wanted = live.map(|node| (node, Demand::Considered));
        snapshot.clearing(|snapshot| {
            for (node, demand) in wanted.chain([(&self.node, Demand::Asked)]) {
                snapshot.add(node, demand)?;
            }
            let (nodes, arrangement) = snapshot.flatten();
            let plan = plan::plan(&nodes, &device.backend.target(pool.limit / 2));
            Ok(describe(&device, &plan, &Values(snapshot, &arrangement)))
        })
    }
}
