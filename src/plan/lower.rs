//! Writes each planned kernel in the IR.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::address::Addresser;
use super::fuse::{Fused, Stage};
use super::nest::{Computed, Nest, Site};
use super::order::Order;
use super::survey::Survey;
use super::{Launch, Output, Parameter, Plan, Source, Step, Work};
use crate::kernel::{BufferUse, Builder, IndexOp, Store, Type, Values};
use crate::op::{DType, Elementwise, Emit, Operation, Primitive, Reducer, Scalar, Value, cast};

pub fn lower(survey: &Survey, fused: Fused) -> Plan {
    let step = |stage| match stage {
        Stage::Kernel(nest) => kernel_step(survey, &nest),
        Stage::Matmul { node, operands, product } => Step {
            work: Work::Matmul(product),
            outputs: vec![output(survey, node, None)],
            inputs: operands.map(|operand| survey.entries[operand].slot).to_vec(),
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

struct Writer<'a> {
    survey: &'a Survey,
    nest: &'a Nest,
    code: Addresser<'a>,
    inputs: Vec<usize>,
    /// The buffer of each node that is loaded.
    buffers: FxHashMap<usize, usize>,
    /// The value at each site.
    values: Vec<Value>,
}

fn kernel_step(survey: &Survey, nest: &Nest) -> Step {
    let mut writer = Writer {
        survey,
        nest,
        code: Addresser::new(nest),
        inputs: Vec::new(),
        buffers: FxHashMap::default(),
        values: vec![Builder::ITEM; nest.sites.len()],
    };
    for root in &nest.roots {
        let dtype = survey.entries[root.node].node.dtype;
        writer.code.builder.buffer(BufferUse { dtype, written: true });
    }

    let mut sites: Vec<usize> = (0..nest.sites.len()).collect();
    sites.sort_by_key(|&site| nest.sites[site].node);
    let mut cost = 0.0;
    for site in sites {
        writer.values[site] = writer.value(&nest.sites[site]);
        let weight = match survey.entries[nest.sites[site].node].node.operation() {
            Some(Operation::Map(function)) => function.cost(),
            _ => 1,
        };
        cost += nest.runs(nest.level(site)) * f64::from(weight);
    }

    let Writer { mut code, inputs, values, .. } = writer;
    for (buffer, root) in nest.roots.iter().enumerate() {
        for (site, position, level) in &root.stores {
            let (index, scope) = (code.position(position, root.node), code.scope(*level));
            code.builder.store(scope, Store { buffer, index, value: values[*site] });
        }
    }
    let (kernel, parameters) = code.finish();
    let (items, cost, traffic) = (nest.domain.items(), cost as usize, traffic(survey, nest));
    let launch = Launch { kernel, parameters, items, cost, traffic };
    let outputs = nest.roots.iter().map(|root| output(survey, root.node, root.overwrites));
    Step { work: Work::Kernel(launch), outputs: outputs.collect(), inputs }
}

/// Each element that is loaded or stored counts once.
fn traffic(survey: &Survey, nest: &Nest) -> usize {
    let loads = (0..nest.sites.len()).filter(|&site| nest.sites[site].computed.is_none());
    let loads = loads.map(|site| (nest.sites[site].node, site));
    let stores = nest.roots.iter().flat_map(|root| root.stores.iter().map(|s| (root.node, s.0)));
    let mut accesses = FxHashMap::<usize, f64>::default();
    for (node, site) in loads.chain(stores) {
        *accesses.entry(node).or_default() += nest.runs(nest.level(site));
    }
    let bytes = |(node, count): (usize, f64)| match &survey.entries[node].node {
        node if node.source == Source::Scalar => 0,
        node => node.size().min(count as usize) * node.dtype.size(),
    };
    accesses.into_iter().map(bytes).fold(0, usize::saturating_add)
}

impl Writer<'_> {
    fn value(&mut self, site: &Site) -> Value {
        let entry = &self.survey.entries[site.node];
        let dtype = entry.node.dtype;
        if entry.node.source == Source::Scalar {
            return self.code.parameter(Type::Data(dtype), Parameter::Scalar(entry.slot));
        }
        let (Some(computed), Some(operation)) = (&site.computed, entry.node.operation()) else {
            return self.load(site);
        };
        let inputs: SmallVec<[Value; 3]> =
            computed.inputs.iter().map(|&i| self.values[i]).collect();
        let value = match (operation, entry.order) {
            (Operation::Iota, _) => {
                let position = self.code.position(&computed.position, site.node);
                self.code.builder.apply(Primitive::Convert(DType::I64), &[position])
            }
            (Operation::Map(function), _) => function.emit(&mut self.code.builder, &inputs),
            (Operation::Update(_), _) => self.update(site.node, computed, inputs[1], inputs[0]),
            (Operation::Reduce(reduction), Some(order)) => {
                self.reduce(reduction.reducer, order, computed.fold, &inputs)
            }
            _ => inputs[0],
        };
        cast(&mut self.code.builder, value, dtype)
    }

    fn load(&mut self, site: &Site) -> Value {
        let entry = &self.survey.entries[site.node];
        let buffer = *self.buffers.entry(site.node).or_insert_with(|| {
            self.inputs.push(entry.slot);
            self.code.builder.buffer(BufferUse { dtype: entry.node.dtype, written: false })
        });
        let position = self.nest.space.flatten(&site.index, &entry.node.shape);
        let index = self.code.position(&position, site.node);
        let length = site.guarded.then(|| self.code.owned(site.node, entry.node.size() as i64));
        self.code.builder.load(buffer, index, length)
    }

    fn update(&mut self, node: usize, computed: &Computed, new: Value, old: Value) -> Value {
        let mut tests = Vec::new();
        for (position, [low, high]) in &computed.conditions {
            let at = self.code.position(position, node);
            let [below, above] = [low - 1, *high].map(|bound| self.code.owned(node, bound));
            tests.push(self.code.builder.index(IndexOp::Less, below, at));
            tests.push(self.code.builder.index(IndexOp::Less, at, above));
        }
        let builder = &mut self.code.builder;
        match tests.into_iter().reduce(|a, b| builder.apply(Primitive::And, &[a, b])) {
            Some(inside) => builder.select(inside, new, old),
            None => new,
        }
    }

    /// `inputs` has an element for each unrolled iteration, or one for the loop. Partial results
    /// of `argmin` and `argmax` come with their positions.
    fn reduce(
        &mut self,
        by: Reducer,
        order: Order,
        fold: Option<usize>,
        inputs: &[Value],
    ) -> Value {
        let scope = fold.map(|number| self.code.scope(Some(number)));
        let builder = &mut self.code.builder;
        let width = if scope.is_some() { inputs.len() } else { inputs.len() / order.length };
        let is_short = width == 1 && order.length < i32::MAX as usize;
        let position_dtype = if is_short { DType::I32 } else { DType::I64 };

        let dtype = builder.dtype(inputs[0]);
        let mut initial: Values = smallvec![builder.constant(dtype, by.identity(dtype))];
        if by.sought().is_some() {
            initial.push(builder.constant(position_dtype, Scalar::Int(position_dtype.bounds().1)));
        }
        let counts = width < initial.len();
        let step = |builder: &mut Builder, a: &[Value], b: &[Value]| by.combine(builder, a, b);

        let Some(scope) = scope else {
            let result = inputs.chunks(width).enumerate().fold(initial, |carried, (at, inputs)| {
                let mut element = Values::from_slice(inputs);
                element.extend(counts.then(|| builder.literal(carried[1], at as i128)));
                step(builder, &carried, &element)
            });
            return result[result.len() - 1];
        };

        let mut element = Values::from_slice(inputs);
        let counter = builder.range(scope).counter;
        element
            .extend(counts.then(|| builder.apply(Primitive::Convert(position_dtype), &[counter])));
        let mut result = builder.fold(scope, &initial, &element, step);
        if order.is_blocked() {
            let blocks = builder.around(scope);
            if by == Reducer::Sum && dtype.is_float() {
                return compensated_sum(builder, blocks, result[0]);
            }
            result = builder.fold(blocks, &initial, &result, step);
        }
        result[result.len() - 1]
    }
}

/// Sums over a loop, and apart from that the rounding error of each addition (Knuth's two-sum).
fn compensated_sum(builder: &mut Builder, scope: crate::kernel::Scope, addend: Value) -> Value {
    use Primitive::{Add, Subtract};
    let zero = builder.literal(addend, 0);
    let totals = builder.fold(scope, &[zero, zero], &[addend], |builder, carried, addend| {
        let mut apply = |primitive, a, b| builder.apply(primitive, &[a, b]);
        let sum = apply(Add, carried[0], addend[0]);
        let added = apply(Subtract, sum, carried[0]);
        let kept = apply(Subtract, sum, added);
        let lost = [apply(Subtract, carried[0], kept), apply(Subtract, addend[0], added)];
        let error = apply(Add, lost[0], lost[1]);
        smallvec![sum, apply(Add, carried[1], error)]
    });
    // The error of an infinite sum is NaN.
    let is_finite = Elementwise::IsFinite.emit(builder, &totals[..1]);
    let corrected = builder.apply(Add, &totals);
    builder.select(is_finite, corrected, totals[0])
}
