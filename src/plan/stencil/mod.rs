//! Takes several steps of a stencil loop in one launch.
//!
//! A group of threads loads a tile of the grid into registers, and steps it there. Each step spoils
//! the cells at the tile's edge, so tiles overlap, and only their insides are stored.
//!
//! [`period`] finds the loop in the graph, [`body`] restates it cell by cell, [`tiling`] shapes the
//! tiles, and [`lower`] writes the kernel.

mod body;
mod lower;
mod period;
mod tiling;

use super::{Node, Step, Target};
use body::Body;
use period::{Finder, Period};
use tiling::Tiling;

/// The most operations in one step.
const LONGEST_STEP: usize = 128;

/// The launches that stand for a loop.
pub struct Sweep {
    pub steps: Vec<Step>,
    /// The nodes that must be stored before them.
    pub inputs: Vec<usize>,
}

/// The loops worth tiling, in the order that they ran.
pub fn sweeps(nodes: &[Node], target: &Target) -> Vec<Sweep> {
    if !target.lanes_are_threads || !nodes.iter().any(body::shifts_a_grid) {
        return Vec::new();
    }
    let (finder, mut sweeps, mut start) = (Finder::new(nodes), Vec::new(), 0);
    while start < finder.len() {
        let stencil = |start, length| {
            let period = finder.period(start, length)?;
            Some((Body::new(nodes, &period)?, period))
        };
        let mut lengths = 1..=finder.span(start, body::is_local).min(2 * LONGEST_STEP) / 2;
        let Some(length) = lengths.find(|&length| stencil(start, length).is_some()) else {
            start += 1;
            continue;
        };
        // A loop can be cut at any of its operations. Fewest values cross where it began.
        let cuts = (start..start + length).filter_map(|start| stencil(start, length));
        let (body, period) = cuts.min_by_key(|cut| cut.0.carries.len()).expect("one was found");
        start = period.end;
        sweeps.extend(sweep(&body, &period, target));
    }
    sweeps
}

fn sweep(body: &Body, period: &Period, target: &Target) -> Option<Sweep> {
    let launches = |most_steps| {
        let tiling = Tiling::choose(body, target, most_steps)?;
        let count = period.count.div_ceil(tiling.steps);
        let bound = |launch: usize| period.count * launch / count;
        let launch = |at| lower::launch(body, period, &tiling, bound(at)..bound(at + 1));
        let steps: Vec<_> = (0..count).map(launch).collect();
        steps.iter().all(|step| step.fits(target)).then_some(steps)
    };
    let steps = [16, 8, 4, 2].into_iter().find_map(launches)?;
    let carried = body.carries.iter().map(|carry| period.earlier(0, *carry));
    Some(Sweep { steps, inputs: carried.chain(body.constants.iter().copied()).collect() })
}
