//! Takes several steps of a stencil loop in one launch.
//!
//! A group of threads goes through a tile of the grid along its first axis, one plane at a time. It
//! keeps the last few planes of every step in registers, so each step follows close behind the one
//! before. Each step also spoils the cells at the tile's edge, so tiles overlap, and only their
//! insides are stored.
//!
//! [`period`] finds the loop in the graph, [`body`] restates it cell by cell, [`tiling`] shapes the
//! tiles, and [`lower`] writes the kernel, on [`cells`] and [`registers`].

mod body;
mod cells;
mod lower;
mod pairs;
mod period;
mod registers;
mod tiling;

use super::{Demand, Node, Step, Target};
use body::Body;
use period::{Finder, Period, TELLING};
use tiling::Tiling;

/// The most operations in one step.
const LONGEST_STEP: usize = 128;

/// The most steps in one launch.
const MOST_STEPS: usize = 16;

/// The launches that stand for a loop.
pub struct Sweep {
    pub steps: Vec<Step>,
    /// The nodes that must be stored before them.
    pub inputs: Vec<usize>,
    /// Whether what follows from their results is left for the loop's next steps to join.
    pub leaves_rest: bool,
}

/// The loops worth tiling, in the order that they ran.
pub fn sweeps(nodes: &[Node], target: &Target) -> Vec<Sweep> {
    if !target.is_gpu || !nodes.iter().any(|node| body::shifts_a_grid(node, target)) {
        return Vec::new();
    }
    let (finder, mut sweeps, mut start) = (Finder::new(nodes), Vec::new(), 0);
    while start < finder.len() {
        let stencil = |start, length, most| {
            let period = finder.period(start, length, most)?;
            Some((Body::new(nodes, &period, target)?, period))
        };
        let mut lengths = finder.lengths(start, body::is_local);
        let Some(length) = lengths.find(|&length| stencil(start, length, TELLING).is_some()) else {
            start += 1;
            continue;
        };
        // A loop can be cut at any of its operations. Fewest values cross where it began.
        let cuts = (start..start + length).filter_map(|start| stencil(start, length, usize::MAX));
        let (body, period) = cuts.min_by_key(|cut| cut.0.carries.len()).expect("one was found");
        start = period.end;
        // A loop that ends the graph has only paused, unless a result is asked for.
        let may_go_on =
            finder.len() - start < length && nodes.iter().all(|node| node.demand != Demand::Asked);
        sweeps.extend(sweep(&body, &period, target, may_go_on));
    }
    sweeps
}

fn sweep(body: &Body, period: &Period, target: &Target, may_go_on: bool) -> Option<Sweep> {
    if body.carried().any(|node| node.bytes() > target.room / 2) {
        return None;
    }
    let fewest = body.carries.iter().map(|carry| carry.age).max()?;
    let fitting = |steps| {
        let (tiling, cost) = Tiling::choose(body, target, steps)?;
        let is_worth_it =
            cost < tiling::cost_alone(body) && lower::launch(body, period, &tiling, 0).fits(target);
        is_worth_it.then_some(tiling)
    };
    let most = [1, 2, 4, 8].map(|share| (MOST_STEPS / share).min(period.count));
    let usual = most.into_iter().find_map(|most| fitting(fewest..=most))?;
    let (whole, rest) = (period.count / usual.steps, period.count % usual.steps);
    let mut steps: Vec<_> =
        (0..whole).map(|at| lower::launch(body, period, &usual, at * usual.steps)).collect();

    let (done, is_left) = (period.count - rest, may_go_on && rest > 0);
    if !is_left && let Some(last) = fitting(fewest.max(rest)..=rest) {
        steps.push(lower::launch(body, period, &last, done));
    }
    let carried = body.carries.iter().map(|carry| period.earlier(0, *carry));
    let inputs = carried.chain(body.constants.iter().copied()).collect();
    Some(Sweep { steps, inputs, leaves_rest: is_left })
}
