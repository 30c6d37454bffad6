//! Writes each planned kernel in the IR.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::access::{Load, Put, Reader, Writer};
use super::address::{Addresser, Place, SHARED};
use super::fuse::{Fused, Stage};
use super::index::{Affine, Level, Reach, Space};
use super::nest::{Computed, Nest, Root, Site};
use super::order::Order;
use super::packing::Packing;
use super::reduce::{Course, Term, position_dtype, reduce};
use super::survey::Survey;
use super::unroll::{Element, Unroller};
use super::{Launch, Output, Parameter, Plan, Source, Step, Target, Work, loops};
use crate::kernel::{BufferUse, Kernel, Scope, Type, Values};
use crate::op::{DType, Emit, Operation, Primitive, Reducer, Value, cast};

pub fn lower(survey: &Survey, target: &Target, fused: Fused) -> Plan {
    let step = |stage| match stage {
        Stage::Kernel(nest) => kernel_step(survey, &nest, target),
        Stage::Matmul { node, operands, product } => Step {
            work: Work::Matmul(product),
            outputs: vec![output(survey, node, None)],
            inputs: operands.map(|operand| survey.entries[operand].slot).to_vec(),
        },
        Stage::Scatter { node, scatter } => Step {
            work: Work::Scatter(scatter),
            outputs: vec![output(survey, node, None)],
            inputs: survey.entries[node].node.inputs().map(|at| survey.entries[at].slot).collect(),
        },
    };
    let steps = fused.stages.into_iter().rev().map(step).collect();
    Plan { steps, slots: survey.slots, recomputed: fused.recomputed }
}

fn output(survey: &Survey, node: usize, overwrites: Option<usize>) -> Output {
    let entry = &survey.entries[node];
    let overwrites = overwrites.map(|base| survey.entries[base].slot);
    Output { slot: entry.slot, bytes: entry.node.bytes(), overwrites }
}

struct Lowering<'a> {
    survey: &'a Survey,
    nest: &'a Nest,
    target: &'a Target,
    packing: &'a Packing,

    code: Addresser,
    unroller: Unroller<'a>,
    reader: Reader,
    scopes: Vec<Scope>,
    /// For each site, how many elements a thread has of it, and their values.
    values: Vec<(Element, Vec<Value>)>,
}

fn kernel_step(survey: &Survey, nest: &Nest, target: &Target) -> Step {
    let packing = &Packing::choose(survey, nest, target);
    let mut code = Addresser::new(Space::over(&nest.space.loops));
    for root in &nest.roots {
        let dtype = survey.entries[root.node].node.dtype;
        code.builder.buffer(BufferUse { dtype, written: true });
    }
    let mut unroller = Unroller::new(nest, packing);
    let scopes = loops::open(&mut code, nest, packing, &mut unroller);
    let (reader, values) = (Reader::default(), vec![Default::default(); nest.sites.len()]);
    let mut lowering =
        Lowering { survey, nest, target, packing, code, unroller, reader, scopes, values };
    if packing.is_large {
        lowering.expect_loads();
    }
    for at in sequence(nest) {
        let site = &nest.sites[at];
        let counts = lowering.unroller.counts(nest.space.reach(&site.index));
        let values = lowering.product(site).unwrap_or_else(|| {
            Element::all(counts).map(|element| lowering.value(site, element)).collect()
        });
        lowering.values[at] = (counts, values);
    }
    nest.roots.iter().enumerate().for_each(|(buffer, root)| lowering.store(buffer, root));

    let items = lowering.unroller.items();
    let tiles = nest.product.as_ref().map(|product| &product.0);
    let (kernel, parameters) =
        lowering.code.finish(items, tiles.map_or(nest.domain.lanes, |tiles| tiles.lanes));
    // A product has few groups, so each may have all of its loads under way at once.
    let kernel = Kernel { residents: tiles.map(|_| 1), ..kernel };
    let (cost, traffic) = (cost(survey, nest), traffic(survey, nest));
    let launch = Launch { kernel, parameters, items, cost, traffic };
    let outputs = nest.roots.iter().map(|root| output(survey, root.node, root.overwrites));
    Step { work: Work::Kernel(launch), outputs: outputs.collect(), inputs: lowering.reader.inputs }
}

/// The sites, with the operations as they were recorded and each load before its first reader. When
/// a loaded value was made does not count, so every iteration of a loop gives the same kernel.
fn sequence(nest: &Nest) -> Vec<usize> {
    let mut first_reads = FxHashMap::default();
    for site in &nest.sites {
        let inputs = site.computed.iter().flat_map(|computed| &computed.inputs);
        for (position, &input) in inputs.enumerate() {
            let read = (site.node, position);
            let first = first_reads.entry(nest.sites[input].node).or_insert(read);
            *first = read.min(*first);
        }
    }
    let mut sites: Vec<usize> = (0..nest.sites.len()).collect();
    sites.sort_by_key(|&site| {
        let Site { node, computed, .. } = &nest.sites[site];
        let first_read = first_reads.get(node).filter(|_| computed.is_none());
        first_read.copied().unwrap_or((*node, usize::MAX))
    });
    sites
}

fn cost(survey: &Survey, nest: &Nest) -> usize {
    let cost = |(at, site): (usize, &Site)| match survey.entries[site.node].node.operation() {
        Some(Operation::Map(function)) => nest.evaluations(at) * f64::from(function.cost()),
        _ => nest.evaluations(at),
    };
    let product = nest.product.as_ref().map_or(0, |product| product.0.product.steps());
    (nest.sites.iter().enumerate().map(cost).sum::<f64>() as usize).saturating_add(product)
}

/// Each element that is loaded or stored counts once.
fn traffic(survey: &Survey, nest: &Nest) -> usize {
    let loads = (0..nest.sites.len()).filter(|&site| nest.sites[site].computed.is_none());
    let loads = loads.map(|site| (nest.sites[site].node, site));
    let stores = nest.roots.iter().flat_map(|root| root.stores.iter().map(|s| (root.node, s.0)));
    let mut accesses = FxHashMap::<usize, f64>::default();
    for (node, site) in loads.chain(stores) {
        *accesses.entry(node).or_default() += nest.evaluations(site);
    }
    accesses.extend(nest.product.iter().flat_map(|product| product.1).map(|node| (node, f64::MAX)));
    let bytes = |(node, count): (usize, f64)| match &survey.entries[node].node {
        node if node.source == Source::Scalar => 0,
        node => node.size().min(count as usize) * node.dtype.size(),
    };
    accesses.into_iter().map(bytes).fold(0, usize::saturating_add)
}

impl Lowering<'_> {
    fn scope(&self, level: Level) -> Scope {
        level.map_or(Scope::ITEM, |number| self.scopes[number])
    }

    fn place(&mut self, affine: &Affine, element: Element) -> Place {
        self.unroller.place(&mut self.code.space, affine, element)
    }

    fn get(&self, site: usize, element: Element) -> Value {
        let (counts, values) = &self.values[site];
        values[element.among(*counts)]
    }

    fn expect_loads(&mut self) {
        let nest = self.nest;
        for site in nest.sites.iter().filter(|site| site.computed.is_none()) {
            for element in Element::all(self.unroller.counts(nest.space.reach(&site.index))) {
                let load = self.load(site, element);
                self.reader.expect(&load);
            }
        }
    }

    fn load(&mut self, site: &Site, element: Element) -> Load {
        let (entry, space) = (&self.survey.entries[site.node], &self.nest.space);
        let position = space.flatten(&site.index, &entry.node.shape);
        let rooms = self.unroller.rooms(&mut self.code.space, space.reach(&site.index), element);
        // One kernel serves a slice wherever it starts.
        let is_settled = position.offset == 0;
        let (place, guarded) = (self.place(&position, element), site.guarded || !rooms.is_empty());
        Load { slot: entry.slot, place, guarded, is_settled }
    }

    fn product(&mut self, site: &Site) -> Option<Vec<Value>> {
        let entries = &self.survey.entries;
        let is_product = entries[site.node].node.operation() == Some(&Operation::Matmul)
            && site.computed.is_some();
        let (tiles, operands) = self.nest.product.as_ref().filter(|_| is_product)?;
        let operands = operands.map(|at| (entries[at].slot, &entries[at].node));
        Some(tiles.compute(&mut self.code, &mut self.reader, operands))
    }

    fn value(&mut self, site: &Site, element: Element) -> Value {
        let entry = &self.survey.entries[site.node];
        let dtype = entry.node.dtype;
        if entry.node.source == Source::Scalar {
            return self.code.parameter(Type::Data(dtype), Parameter::Scalar(entry.slot));
        }
        let (Some(computed), Some(operation)) = (&site.computed, entry.node.operation()) else {
            let load = self.load(site, element);
            return self.reader.load(&mut self.code, &entry.node, &load);
        };
        let input = |this: &Self, at: usize| this.get(computed.inputs[at], element);
        let value = match (operation, entry.order) {
            (Operation::Iota, _) => {
                let place = self.place(&computed.position, element);
                self.number(&place, DType::I64, entry.slot)
            }
            (Operation::Map(function), _) => {
                let inputs: SmallVec<[_; 3]> =
                    (0..computed.inputs.len()).map(|at| input(self, at)).collect();
                function.emit(&mut self.code.builder, &inputs)
            }
            (Operation::Update(_) | Operation::Join { .. }, _) if computed.inputs.len() == 2 => {
                let (old, new) = (input(self, 0), input(self, 1));
                let tests = computed.conditions.iter().map(|(position, bounds)| {
                    let place = self.place(position, element);
                    self.code.lies_in(&place, *bounds, entry.slot)
                });
                let tests: Vec<_> = tests.collect();
                self.code.builder.select_if_all(&tests, new, old)
            }
            (Operation::Reduce(reduction), Some(order)) => {
                self.reduce(site, computed, reduction.reducer, order, element)
            }
            _ => input(self, 0),
        };
        cast(&mut self.code.builder, value, dtype)
    }

    /// A position as a value of this dtype.
    fn number(&mut self, place: &Place, dtype: DType, owner: usize) -> Value {
        let position = self.code.position(place, owner);
        self.code.builder.apply(Primitive::Convert(dtype), &[position])
    }

    /// Partial results of `argmin` and `argmax` come with their positions, as a second input.
    fn reduce(
        &mut self,
        site: &Site,
        computed: &Computed,
        by: Reducer,
        order: Order,
        element: Element,
    ) -> Value {
        let width = self.survey.entries[site.node].node.inputs.len();
        let counts_in = (by.sought().is_some() && width == 1).then(|| position_dtype(order));
        let values = |this: &Self, sites: &[usize], element| -> Values {
            sites.iter().map(|&site| this.get(site, element)).collect()
        };
        let Some(number) = computed.fold else {
            let term = |(at, sites): (usize, &[usize])| {
                let mut values = values(self, sites, element);
                let position = crate::op::Scalar::Int(at as i128);
                values.extend(counts_in.map(|dtype| self.code.builder.constant(dtype, position)));
                Term { values, factors: self.factors(sites[0], element), exists: None }
            };
            let terms: Vec<_> = computed.inputs.chunks(width).enumerate().map(term).collect();
            return reduce(&mut self.code.builder, by, order, Course::Unrolled, &terms);
        };

        let mut terms = Vec::new();
        for at in 0..self.unroller.turn(number) {
            let element = match order.lanes {
                1 => Element { along: at, ..element },
                _ => Element { across: at, ..element },
            };
            let (place, room) = self.unroller.counter(&mut self.code.space, number, element);
            let mut values = values(self, &computed.inputs, element);
            values.extend(counts_in.map(|dtype| self.number(&place, dtype, SHARED)));
            let factors = self.factors(computed.inputs[0], element);
            terms.push(Term { values, factors, exists: self.code.all_positive(&room) });
        }
        let course = match self.packing.loops[number].is_held {
            true => Course::Held(self.scope(self.nest.space.level(&site.index))),
            false => Course::Loop(self.scopes[number]),
        };
        reduce(&mut self.code.builder, by, order, course, &terms)
    }

    fn factors(&self, site: usize, element: Element) -> Option<[Value; 2]> {
        let site = &self.nest.sites[site];
        let node = &self.survey.entries[site.node].node;
        let is_fused = self.target.lanes_are_threads && node.is_term() && node.dtype.is_float();
        let inputs = &site.computed.as_ref().filter(|_| is_fused)?.inputs;
        Some([0, 1].map(|at| self.get(inputs[at], element)))
    }

    fn store(&mut self, buffer: usize, root: &Root) {
        let entry = &self.survey.entries[root.node];
        for (site, position, level) in &root.stores {
            let reach =
                Reach { level: *level, ..self.nest.space.reach(std::slice::from_ref(position)) };
            let counts = self.unroller.counts(reach);
            let put = |element| Put {
                place: self.place(position, element),
                value: self.get(*site, element),
                rooms: self.unroller.rooms(&mut self.code.space, reach, element),
            };
            let puts: Vec<_> = Element::all(counts).map(put).collect();
            let writer = Writer {
                buffer,
                slot: entry.slot,
                dtype: entry.node.dtype,
                scope: self.scope(*level),
                spread: reach.spread.is_some() || self.nest.product.is_some(),
                may_pack: self.packing.is_large && root.overwrites.is_none(),
            };
            writer.store(&mut self.code, &puts);
        }
    }
}
