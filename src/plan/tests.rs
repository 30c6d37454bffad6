//! Counts the kernels of small graphs, with no device.

use std::sync::Arc;

use super::*;
use crate::op::Elementwise::{self, Add, Divide, Exp, Multiply, Subtract};
use crate::op::{Reducer, Reduction, Span, View, Window};

const GPU: Target = Target {
    lanes: [8, 256],
    most_lanes: 1024,
    threads: 1 << 18,
    least_trip: 8,
    lanes_are_threads: true,
    is_gpu: true,
    product_tile: None,
    argument_bytes: 1024,
    room: 1 << 34,
};

#[derive(Default)]
struct Graph(Vec<Node>);

impl Graph {
    fn push(&mut self, source: Source, shape: &[usize], inputs: &[u32]) -> u32 {
        self.0.push(Node { inputs: inputs.into(), ..Node::new(source, DType::F32, shape.into()) });
        self.0.len() as u32 - 1
    }

    fn node(&mut self, node: u32) -> &mut Node {
        &mut self.0[node as usize]
    }

    fn stored(&mut self, shape: &[usize]) -> u32 {
        let node = self.push(Source::Stored { exclusive: false }, shape, &[]);
        self.node(node).named = true;
        node
    }

    fn map(&mut self, function: Elementwise, inputs: &[u32]) -> u32 {
        let shapes = inputs.iter().map(|&input| self.0[input as usize].shape.clone());
        let shape = shapes.reduce(|a, b| shape::broadcast(&a, &b).unwrap()).unwrap();
        self.push(Source::Pending(Operation::Map(function)), &shape, inputs)
    }

    fn reduce(&mut self, reducer: Reducer, input: u32, axis: usize) -> u32 {
        let mut shape = self.node(input).shape.clone();
        let stride = shape::size(&shape[axis + 1..]);
        shape.remove(axis);
        let reduction = Reduction { reducer, axes: 1 << axis, stride, is_outer: false };
        self.push(Source::Pending(Operation::Reduce(reduction)), &shape, &[input])
    }

    fn new_axis(&mut self, input: u32, at: usize) -> u32 {
        let mut shape = self.node(input).shape.clone();
        let mut window = Window::of_axes(shape.len(), (0..shape.len()).map(Some));
        shape.insert(at, 1);
        window.moves.insert(at, None);
        self.push(
            Source::Pending(Operation::View(View::Window(Arc::new(window)))),
            &shape,
            &[input],
        )
    }

    fn rotate(&mut self, input: u32, shift: usize) -> u32 {
        let shape = self.node(input).shape.clone();
        self.push(Source::Pending(Operation::Rotate { axis: 0, shift }), &shape, &[input])
    }

    fn plan(mut self, demand: Demand, wanted: &[u32]) -> Plan {
        wanted.iter().for_each(|&node| self.node(node).demand = demand);
        plan(&self.0, &GPU)
    }
}

fn kernels(plan: &Plan) -> Vec<&Kernel> {
    let launches = plan.steps.iter().filter_map(|step| match &step.work {
        Work::Kernel(launch) => Some(&launch.kernel),
        Work::Matmul(_) | Work::Scatter(_) => None,
    });
    launches.collect()
}

fn stored_bytes(plan: &Plan) -> usize {
    plan.steps.iter().flat_map(|step| &step.outputs).map(|output| output.bytes).sum()
}

fn softmax(rows: usize, length: usize) -> Plan {
    let mut graph = Graph::default();
    let x = graph.stored(&[rows, length]);
    let top = graph.reduce(Reducer::Max, x, 1);
    let top = graph.new_axis(top, 1);
    let shifted = graph.map(Subtract, &[x, top]);
    let e = graph.map(Exp, &[shifted]);
    let total = graph.reduce(Reducer::Sum, e, 1);
    let total = graph.new_axis(total, 1);
    let result = graph.map(Divide, &[e, total]);
    graph.plan(Demand::Asked, &[result])
}

#[test]
fn results_of_one_shape_share_a_kernel() {
    let mut graph = Graph::default();
    let x = graph.stored(&[1000]);
    let shared = graph.map(Exp, &[x]);
    let results = [Add, Multiply].map(|function| graph.map(function, &[shared, x]));
    let plan = graph.plan(Demand::Asked, &results);
    assert_eq!((plan.steps.len(), stored_bytes(&plan)), (1, 8000));
}

#[test]
fn row_reductions_and_their_readers_are_one_kernel() {
    for length in [3, 10, 64, 4096] {
        assert_eq!(softmax(1000, length).steps.len(), 1, "rows of {length}");
    }
}

#[test]
fn sizes_are_parameters() {
    assert_eq!(kernels(&softmax(10, 4096)), kernels(&softmax(7, 3001)));
    // A large kernel knows how many packs a thread holds, and whether they are aligned and full.
    assert_eq!(kernels(&softmax(1000, 4092)), kernels(&softmax(77, 3100)));
    assert_eq!(kernels(&softmax(1000, 4093)), kernels(&softmax(77, 3901)));
}

#[test]
fn a_long_reduction_is_split_in_two() {
    for (shape, axis) in [([1 << 26, 1], 0), ([1 << 20, 64], 0), ([2, 1 << 20], 1)] {
        let mut graph = Graph::default();
        let x = graph.stored(&shape);
        let total = graph.reduce(Reducer::Sum, x, axis);
        assert_eq!(graph.plan(Demand::Asked, &[total]).steps.len(), 2, "{shape:?}");
    }
}

#[test]
fn nested_reductions_of_a_broadcast_store_only_their_result() {
    let mut graph = Graph::default();
    let points = graph.stored(&[8192, 3]);
    let [across, down] = [0, 1].map(|axis| graph.new_axis(points, axis));
    let d = graph.map(Subtract, &[across, down]);
    let squares = graph.map(Multiply, &[d, d]);
    let r2 = graph.reduce(Reducer::Sum, squares, 2);
    let r2 = graph.new_axis(r2, 2);
    let pulls = graph.map(Divide, &[d, r2]);
    let force = graph.reduce(Reducer::Sum, pulls, 1);
    let plan = graph.plan(Demand::Asked, &[force]);
    assert_eq!((plan.steps.len(), stored_bytes(&plan)), (1, 8192 * 3 * 4));
}

#[test]
fn stencil_steps_are_not_inlined_without_end() {
    let mut graph = Graph::default();
    let mut u = graph.stored(&[1000]);
    for _ in 0..20 {
        let neighbours = [1, 999].map(|shift| graph.rotate(u, shift));
        u = graph.map(Add, &neighbours);
    }
    let plan = graph.plan(Demand::Asked, &[u]);
    assert!((5..=20).contains(&plan.steps.len()), "{} kernels", plan.steps.len());
    assert!(kernels(&plan).iter().all(|kernel| kernel.types.len() < 100));
}

#[test]
fn a_large_stencil_loop_is_a_few_launches_of_one_kernel() {
    let mut graph = Graph::default();
    let mut u = graph.stored(&[5000, 5000]);
    for _ in 0..240 {
        let neighbours = [1, 4999].map(|shift| graph.rotate(u, shift));
        u = graph.map(Add, &neighbours);
    }
    let plan = graph.plan(Demand::Asked, &[u]);
    let kernels = kernels(&plan);
    assert!(kernels.len() <= 30, "{} launches", kernels.len());
    assert!(kernels[..kernels.len() - 1].iter().all(|kernel| *kernel == kernels[0]));
}

#[test]
fn a_live_value_is_stored_only_if_it_frees_a_buffer() {
    for (named, steps) in [(true, 0), (false, 1)] {
        let mut graph = Graph::default();
        let x = graph.stored(&[1000]);
        graph.node(x).named = named;
        let y = graph.map(Exp, &[x]);
        assert_eq!(graph.plan(Demand::Considered, &[y]).steps.len(), steps);
    }
}

#[test]
fn an_exclusive_buffer_is_updated_in_place() {
    for (exclusive, items) in [(true, 10), (false, 1000)] {
        let mut graph = Graph::default();
        let base = graph.push(Source::Stored { exclusive }, &[1000], &[]);
        let value = graph.push(Source::Scalar, &[], &[]);
        let region = Arc::new([Span { start: 5, step: 2, count: 10 }][..].into());
        let updated =
            graph.push(Source::Pending(Operation::Update(region)), &[1000], &[base, value]);
        let step = graph.plan(Demand::Asked, &[updated]).steps.remove(0);
        assert_eq!(step.outputs[0].overwrites.is_some(), exclusive);
        assert!(matches!(step.work, Work::Kernel(launch) if launch.items == items));
    }
}

#[test]
fn a_kernel_is_split_at_the_limit_on_arguments() {
    let mut graph = Graph::default();
    let mut total = graph.stored(&[10]);
    for _ in 0..300 {
        let next = graph.stored(&[10]);
        total = graph.map(Add, &[total, next]);
    }
    let plan = graph.plan(Demand::Asked, &[total]);
    assert!(plan.steps.len() < 10, "{} kernels", plan.steps.len());
    assert!(kernels(&plan).iter().all(|kernel| kernel.argument_bytes() <= GPU.argument_bytes));
}

#[test]
fn a_long_loop_that_is_no_stencil_is_planned_quickly() {
    let mut graph = Graph::default();
    let mut x = graph.stored(&[1 << 20]);
    for _ in 0..4000 {
        let far = graph.rotate(x, 100);
        x = graph.map(Add, &[x, far]);
    }
    graph.node(x).demand = Demand::Asked;
    let start = std::time::Instant::now();
    assert!(stencil::sweeps(&graph.0, &GPU).is_empty());
    // Trying every length of step from every start would take many minutes.
    assert!(start.elapsed().as_secs() < 30);
}
