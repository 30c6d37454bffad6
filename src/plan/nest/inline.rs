//! Follows each operation from an index of its result to those of its inputs.

use smallvec::{SmallVec, smallvec};

use super::{Computed, Nest, STORING, Site};
use crate::op::{Operation, Reduction, Span, View};
use crate::plan::index::{Affine, Index};
use crate::plan::survey::Survey;

/// No split reduction follows from another in its kernel, so all of them share a pass.
const SPLITTING: usize = STORING - 1;

impl Nest {
    /// Computes a site's value in this kernel, from new sites of its inputs.
    pub fn inline(&mut self, survey: &Survey, site: usize, unroll: bool) {
        let Site { node, ref index, guarded, ref passes, .. } = self.sites[site];
        let (index, mut passes) = (index.clone(), passes.clone());
        let entry = &survey.entries[node];
        let (mut inputs, shape) = (&entry.node.inputs[..], &entry.node.shape);
        let shape_of =
            |input: usize| &survey.entries[entry.node.inputs[input] as usize].node.shape[..];

        let mut computed = Computed::default();
        let mut indices: SmallVec<[Index; 3]> = smallvec![];
        match entry.node.operation() {
            Some(Operation::Iota) => computed.position = self.space.flatten(&index, shape),
            Some(Operation::Map(_)) => {
                indices.extend((0..inputs.len()).map(|input| broadcast(&index, shape_of(input))));
            }
            Some(Operation::View(view)) => indices.push(self.see(view, &index, shape, shape_of(0))),
            Some(&Operation::Rotate { axis, shift }) => {
                indices.push(index.clone());
                indices[0][axis] = self.space.rotate(&index[axis], shift, shape[axis]);
            }
            Some(&Operation::Join { axis }) => {
                let split = shape_of(0)[axis] as i64;
                if let Some(at) = self.space.only(&index[axis]) {
                    let (side, within) = if at < split { (0, at) } else { (1, at - split) };
                    inputs = &inputs[side..=side];
                    indices.push(index.clone());
                    indices[0][axis] = self.space.fixed(within);
                } else {
                    let mut second = index.clone();
                    second[axis] = index[axis].shifted(-split);
                    indices
                        .extend([broadcast(&index, shape_of(0)), broadcast(&second, shape_of(1))]);
                    computed.conditions.push((index[axis].clone(), [split, shape[axis] as i64]));
                }
            }
            Some(Operation::Update(region)) => {
                let within = self.within(region, &index, shape, &mut computed.conditions);
                indices.extend([index, broadcast(&within, shape_of(1))]);
            }
            Some(Operation::Reduce(reduction)) => {
                let order = entry.order.expect("the survey orders every reduction");
                let positions = if unroll {
                    (0..order.length as i64).map(|iteration| self.space.fixed(iteration)).collect()
                } else {
                    let around = self.space.level(&index).filter(|_| order.lanes == 1);
                    let (number, counter) = self.space.counter(around, order);
                    let pass = if order.parts() > 1 { SPLITTING } else { node };
                    (computed.fold, passes) = (Some(number), smallvec![pass]);
                    vec![counter]
                };
                for position in &positions {
                    let folded = self.folded(reduction, &index, position, shape_of(0));
                    indices.extend(std::iter::repeat_n(folded, inputs.len()));
                }
            }
            Some(Operation::Matmul) => {}
            Some(Operation::Scatter(_)) | None => unreachable!("only loads read these"),
        }

        for (at, index) in indices.into_iter().enumerate() {
            let is_optional = match entry.node.operation() {
                Some(Operation::Update(_)) => at == 1,
                _ => !computed.conditions.is_empty(),
            };
            let guarded = (guarded || is_optional) && !index.is_empty();
            let input = inputs[at % inputs.len()] as usize;
            computed.inputs.push(self.site(input, index, guarded, &passes));
        }
        self.sites[site].computed = Some(computed);
    }

    /// The input's index for an index of its view.
    fn see(&mut self, view: &View, index: &[Affine], shape: &[usize], input: &[usize]) -> Index {
        let View::Window(window) = view else {
            let position = self.space.flatten(index, shape);
            return self.space.unflatten(&position, input);
        };
        let mut seen: Index = window.origin.iter().map(|&start| Affine::constant(start)).collect();
        for (position, movement) in index.iter().zip(&window.moves) {
            if let Some((axis, step)) = *movement {
                seen[axis].add(position, step);
            }
        }
        seen
    }

    /// An index counted within a region, and the conditions for it to lie there.
    fn within(
        &mut self,
        region: &[Span],
        index: &[Affine],
        shape: &[usize],
        conditions: &mut Vec<(Affine, [i64; 2])>,
    ) -> Index {
        let along = |((span, position), &extent): ((&Span, &Affine), _)| {
            let (start, step) = (span.start as i64, span.step as i64);
            if *span != Span::whole(extent) {
                let end = start + (span.count as i64 - 1) * step + 1;
                conditions.push((position.clone(), [start, end]));
            }
            let (within, between) = self.space.divide(&position.shifted(-start), span.step);
            conditions.extend((step > 1).then_some((between, [0, 1])));
            within
        };
        region.iter().zip(index).zip(shape).map(along).collect()
    }

    /// The input's index for an index of a reduction and a position in its loop.
    fn folded(
        &mut self,
        reduction: &Reduction,
        index: &[Affine],
        position: &Affine,
        input: &[usize],
    ) -> Index {
        let axes = 0..input.len();
        let folded: crate::op::Shape =
            axes.clone().filter(|&axis| reduction.folds(axis)).map(|axis| input[axis]).collect();
        let mut inner = self.space.unflatten(position, &folded).into_iter();
        let mut outer = index.iter().cloned();
        axes.filter_map(|axis| if reduction.folds(axis) { inner.next() } else { outer.next() })
            .collect()
    }
}

/// The index of the element that broadcasts to `index`.
pub fn broadcast(index: &[Affine], shape: &[usize]) -> Index {
    let trailing = index[index.len() - shape.len()..].iter().zip(shape);
    trailing.map(|(at, &extent)| if extent == 1 { Affine::default() } else { at.clone() }).collect()
}
