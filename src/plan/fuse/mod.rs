//! The pass down the graph. By the time it reaches a node, it knows every index at which every
//! kernel needs it, and so whether to compute it there or to store it.

mod multiply;

use smallvec::SmallVec;

use super::index::{Affine, Index, Level};
use super::nest::{Domain, MOST_PASSES, Nest, Root, broadcast};
use super::order::{GATHERED, NARROW, SHORT, density};
use super::rows::Rows;
use super::survey::{CHEAP, Entry, MANYFOLD, Survey};
use super::{MOST_RECOMPUTED, Source, Target};
use crate::kernel::{Matmul, Scatter};
use crate::op::{DType, Operation, Reducer, Shape, Span};

/// The most results of one kernel. One whose lanes take more elements at a time has fewer.
const MOST_ROOTS: usize = 16;

/// A result shares a kernel with one of this many neighbours.
const NEIGHBOURS: usize = 4;

/// From this many evaluations on, they take longer than a launch does.
const BUSY: f64 = (1 << 16) as f64;

/// The most copies in one kernel of the body of a reduction that is unrolled.
const MOST_COPIES: usize = 64;

/// A value of this many bytes does not stay in a GPU's cache.
const UNCACHED: usize = 32 << 20;

/// The instructions that a GPU runs in the time that it moves a byte.
const INSTRUCTIONS_A_BYTE: f64 = 8.0;

/// The most bytes stored so that elements can be read one at a time.
const BROWSED: usize = 64 << 20;

pub enum Stage {
    Kernel(Box<Nest>),
    Matmul { node: usize, operands: [usize; 2], product: Matmul },
    Scatter { node: usize, scatter: Scatter },
}

pub struct Fused {
    /// The last to run comes first.
    pub stages: Vec<Stage>,
    pub recomputed: Vec<usize>,
}

struct Fuser<'a> {
    survey: &'a Survey,
    target: &'a Target,
    budget: usize,
    fused: Fused,
    /// The stages that read each node.
    readers: Vec<Vec<usize>>,
}

pub fn fuse(survey: &Survey, target: &Target, budget: usize) -> Fused {
    let fused = Fused { stages: Vec::new(), recomputed: Vec::new() };
    let readers = vec![Vec::new(); survey.entries.len()];
    let mut fuser = Fuser { survey, target, budget, fused, readers };
    let mut entries: Vec<_> = survey.entries.iter().enumerate().collect();
    // Partial results come right after their input, so those of one input can share a kernel.
    entries.sort_by_key(|&(node, entry)| match entry.order {
        Some(order) if order.parts() > 1 => entry.node.inputs[0] as usize,
        _ => node,
    });
    for (node, entry) in entries.into_iter().rev() {
        if entry.node.operation().is_none() || (!entry.kept && fuser.readers[node].is_empty()) {
            continue;
        }
        if entry.node.operation() == Some(&Operation::Matmul) {
            fuser.multiply(node);
        } else if let Some(&Operation::Scatter(reducer)) = entry.node.operation() {
            fuser.scatter(node, reducer);
        } else if entry.kept || entry.barrier || fuser.is_better_stored(node) {
            fuser.store(node);
        } else {
            for stage in std::mem::take(&mut fuser.readers[node]) {
                fuser.inline(stage, node);
            }
        }
    }
    fuser.fused
}

/// Whether a join is better stored than read so many times over by computing all of its layers for
/// each element. A broadcast of a few is not, nor is one of which little is read.
fn has_too_many_layers(join: &Entry, rows: Rows, times: f64) -> bool {
    let layers = rows.order.length;
    times * layers as f64 >= 1.0 && (layers > NARROW || !join.is_expanded())
}

impl Fuser<'_> {
    fn nest(&self, stage: usize) -> Option<&Nest> {
        match &self.fused.stages[stage] {
            Stage::Kernel(nest) => Some(nest),
            _ => None,
        }
    }

    fn nest_mut(&mut self, stage: usize) -> &mut Nest {
        match &mut self.fused.stages[stage] {
            Stage::Kernel(nest) => nest,
            _ => unreachable!("a product or a scatter computes nothing else"),
        }
    }

    fn read(&mut self, stage: usize, node: usize) {
        if !self.readers[node].contains(&stage) {
            self.readers[node].push(stage);
        }
    }

    /// Gives a scatter a stage of its own, for which its inputs are then stored.
    fn scatter(&mut self, node: usize, reducer: Reducer) {
        let result = &self.survey.entries[node].node;
        let count = self.survey.entries[result.inputs[0] as usize].node.size();
        let (cells, has_values) = (result.size(), result.inputs.len() > 1);
        let (scatter, stage) =
            (Scatter { reducer, count, cells, has_values }, self.fused.stages.len());
        self.fused.stages.push(Stage::Scatter { node, scatter });
        result.inputs().for_each(|input| self.read(stage, input));
    }

    fn is_better_stored(&mut self, node: usize) -> bool {
        let entry = &self.survey.entries[node];
        let (mut evaluations, mut is_scattered, mut is_blind) = (0.0, false, false);
        for &stage in &self.readers[node] {
            let Some(nest) = self.nest(stage).filter(|nest| !nest.multiplies(node)) else {
                return true;
            };
            if !entry.node.is_transparent() && !self.can_compute(nest, node) {
                return true;
            }
            // Each element from another row would need all of that row's work.
            let is_torn = |apart| nest.crosses_rows(node, &entry.node.shape, apart);
            is_scattered |= entry.shifted && entry.apart().is_some_and(is_torn);
            is_blind |= nest.is_blind_to(self.survey, node);
            let sites = nest.sites_of(node);
            evaluations += sites.iter().map(|&site| nest.evaluations(site)).sum::<f64>();
        }
        if entry.node.is_transparent() || entry.node.bytes() > self.target.room / 2 {
            return false;
        }

        let times = evaluations / entry.node.size() as f64;
        if is_blind && entry.rows.is_some_and(|rows| has_too_many_layers(entry, rows, times)) {
            return true;
        }
        let (costly, manyfold) = (entry.weight > CHEAP, times >= MANYFOLD as f64);
        let wasteful = if entry.is_expanded() {
            costly && manyfold
        } else {
            (costly && times >= 1.5 && !self.outruns_memory(node, times))
                || (entry.weight > 1 && manyfold && evaluations > 64.0 * BUSY)
        };
        let in_full = times >= 0.5;
        let browsed = !in_full && entry.node.bytes() <= BROWSED && !entry.is_expanded();
        let patience = if entry.is_expanded() { MOST_RECOMPUTED } else { 2 };
        let is_reused = entry.node.named && entry.node.recomputed >= patience;
        if wasteful
            || (is_scattered && costly && in_full)
            || (is_reused && (browsed || (costly && in_full)))
        {
            return true;
        }
        self.fused
            .recomputed
            .extend((entry.node.named && (in_full || browsed)).then_some(entry.slot));
        false
    }

    /// Whether a GPU computes a value so many times sooner than it would store and load it.
    fn outruns_memory(&self, node: usize, times: f64) -> bool {
        let entry = &self.survey.entries[node];
        if !self.target.is_gpu || entry.shifted || entry.node.bytes() < UNCACHED {
            return false;
        }
        self.survey.sources(node).is_some_and(|sources| {
            let loaded: f64 = sources.iter().map(|source| source.bytes() as f64).sum();
            let slowness = if entry.node.dtype == DType::F64 { 4.0 } else { 1.0 };
            let instructions = entry.node.size() as f64 * f64::from(entry.weight) * slowness;
            let computed = instructions / INSTRUCTIONS_A_BYTE;
            (times - 1.0) * (loaded + computed) < times * entry.node.bytes() as f64
        })
    }

    /// Whether a kernel has the room and the shape to compute a node wherever it needs it.
    fn can_compute(&self, nest: &Nest, node: usize) -> bool {
        let entry = &self.survey.entries[node];
        let repeats_cost = entry.weight > CHEAP && !entry.is_expanded();
        nest.sites.len() < self.budget
            && nest.sites_of(node).into_iter().all(|site| {
                !(repeats_cost && nest.sites[site].passes.len() > MOST_PASSES)
                    && self.can_fold(nest, entry, site)
            })
    }

    fn can_fold(&self, nest: &Nest, entry: &Entry, site: usize) -> bool {
        let Some(order) = entry.order else { return true };
        let (lanes, level) = (nest.domain.lanes, nest.level(site));
        if order.lanes > 1 {
            return nest.can_spread(site, order);
        }
        let is_shared = nest.space.reach(&nest.sites[site].index).spread.is_none();
        let repeated_by_lanes = order.length > SHORT && lanes > 1 && is_shared;
        let starved = nest.domain.parts == 1
            && 4 * nest.domain.items() * lanes < entry.node.size().min(self.target.threads)
            && nest.runs(level) * order.length as f64 > BUSY
            && nest.runs(level) * 2.0 > entry.node.size() as f64;
        !repeated_by_lanes && (!starved || entry.is_expanded())
    }

    fn inline(&mut self, stage: usize, node: usize) {
        let (survey, budget, target) = (self.survey, self.budget, self.target);
        let nest = self.nest_mut(stage);
        let (sites, entry) = (nest.sites_of(node), &survey.entries[node]);
        // Of two nested reductions, the inner one gains more. A CPU is faster with a loop too.
        let is_nested = entry.node.inputs().any(|input| survey.entries[input].has_short_fold);
        let has_registers = target.lanes_are_threads && !is_nested;
        let longest = if has_registers || nest.is_woven(survey) { SHORT } else { SHORT / 2 };
        for &site in &sites {
            let unroll = entry.order.is_some_and(|order| {
                let is_busy = nest.runs(nest.level(site)) * order.length as f64 >= BUSY;
                order.lanes == 1
                    && order.length <= if is_busy { longest } else { NARROW }
                    && order.length * sites.len() <= MOST_COPIES.min(budget)
            });
            nest.inline(survey, site, unroll);
        }
        let needed: SmallVec<[_; 3]> =
            entry.node.inputs().filter(|&input| !nest.sites_of(input).is_empty()).collect();
        needed.into_iter().for_each(|input| self.read(stage, input));
    }

    /// Stores a node: from the first kernel that reads it, if that visits each element once; or
    /// from a neighbour with the same domain that runs no later; or from a kernel of its own.
    fn store(&mut self, node: usize) {
        let entry = &self.survey.entries[node];
        if let Some(Operation::Update(region)) = entry.node.operation()
            && let [base, value] = entry.node.inputs[..]
            && self.survey.entries[base as usize].node.source
                == (Source::Stored { exclusive: true })
        {
            return self.overwrite(node, region, base as usize, value as usize);
        }

        let first_reader = self.readers[node].iter().copied().max();
        if let Some(stage) = first_reader.filter(|_| !entry.barrier)
            && let Some(nest) = self.nest(stage).filter(|nest| self.has_room(nest, node))
            && let [site] = nest.sites_of(node)[..]
            && nest.covers(site, &entry.node.shape)
        {
            let cover = (vec![nest.sites[site].index.clone()], nest.level(site));
            return self.store_from(stage, node, cover);
        }

        let domain = Domain::of(entry);
        for stage in (first_reader.unwrap_or(0)..self.fused.stages.len()).rev().take(NEIGHBOURS) {
            if self.nest(stage).is_some_and(|n| n.domain == domain && self.has_room(n, node)) {
                let nest = self.nest_mut(stage);
                let cover = nest.cover(&entry.node.shape, entry.apart());
                let is_covered = |site: usize| {
                    !nest.sites[site].guarded && cover.0.contains(&nest.sites[site].index)
                };
                // Partial results are complete only when their whole kernel is.
                let sites = nest.sites_of(node);
                if sites.is_empty() || (!entry.barrier && sites.into_iter().all(is_covered)) {
                    return self.store_from(stage, node, cover);
                }
            }
        }

        let stage = self.open(domain);
        let cover = self.nest_mut(stage).cover(&entry.node.shape, entry.apart());
        self.store_from(stage, node, cover);
    }

    fn has_room(&self, nest: &Nest, node: usize) -> bool {
        let gathered = |node: usize| {
            let Entry { node, order, .. } = &self.survey.entries[node];
            order.filter(|order| order.is_gathered).map_or(0, |order| node.bytes() / order.parts())
        };
        let all = nest.roots.iter().map(|root| root.node).chain([node]);
        all.map(gathered).sum::<usize>() <= 2 * GATHERED[1]
            && nest.roots.len() < MOST_ROOTS / density(nest.domain.width)
            && !nest.multiplies(node)
            && !nest.is_blind_to(self.survey, node)
            && self.can_compute(nest, node)
    }

    fn open(&mut self, domain: Domain) -> usize {
        self.fused.stages.push(Stage::Kernel(Box::new(Nest::new(domain))));
        self.fused.stages.len() - 1
    }

    fn store_from(&mut self, stage: usize, node: usize, (indices, level): (Vec<Index>, Level)) {
        let shape = &self.survey.entries[node].node.shape;
        let nest = self.nest_mut(stage);
        let store = |index: Index| {
            let position = nest.space.flatten(&index, shape);
            (nest.stored_site(node, index), position, level)
        };
        let stores = indices.into_iter().map(store).collect();
        nest.roots.push(Root { node, overwrites: None, stores });
        self.inline(stage, node);
    }

    /// Updates a buffer in place, with a kernel over the region alone.
    fn overwrite(&mut self, node: usize, region: &[Span], base: usize, value: usize) {
        let [shape, value_shape] = [node, value].map(|at| &self.survey.entries[at].node.shape);
        let counts: Shape = region.iter().map(|span| span.count).collect();
        let stage = self.open(Domain::map(counts.iter().product()));
        let nest = self.nest_mut(stage);
        let within = nest.cover(&counts, None).0.remove(0);
        let place = |(span, position): (&Span, &Affine)| {
            let mut along = Affine::constant(span.start);
            along.add(position, span.step as i64);
            along
        };
        let index: Index = region.iter().zip(&within).map(place).collect();
        let site = nest.stored_site(value, broadcast(&within, value_shape));
        let stores = vec![(site, nest.space.flatten(&index, shape), None)];
        nest.roots.push(Root { node, overwrites: Some(base), stores });
        self.read(stage, value);
    }
}
