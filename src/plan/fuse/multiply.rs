//! Places a matrix product that is not thin: at the head of a kernel, or in a stage of its own.

use super::{Fuser, Stage};
use crate::kernel::{Matmul, Matrices};
use crate::op::{Layout, Operation};
use crate::plan::nest::{Domain, Nest, Root};
use crate::plan::product::Tiles;

impl Fuser<'_> {
    pub(super) fn multiply(&mut self, node: usize) {
        let entry = &self.survey.entries[node].node;
        let (left, right) = (entry.inputs[0] as usize, entry.inputs[1] as usize);
        let [(a, a_layout), (b, b_layout)] = [left, right].map(|operand| self.operand(operand));
        let [batch, m, k, n] = self.survey.extents_of_product(entry);
        let (parts, operands) = (entry.size() / (batch * m * n), [a_layout, b_layout]);
        let product = Matmul { dtype: entry.dtype, batch, m, k, n, parts, operands };
        let stage = match Tiles::new(&product, self.target) {
            Some(tiles) => {
                let stage = self.place_product(node);
                self.nest_mut(stage).product = Some((tiles, [a, b]));
                stage
            }
            None => {
                self.fused.stages.push(Stage::Matmul { node, operands: [a, b], product });
                self.fused.stages.len() - 1
            }
        };
        [a, b].into_iter().for_each(|operand| self.read(stage, operand));
    }

    /// Puts a small product in the first kernel that reads it, if that is a map over the same
    /// elements, or else in a new one. It is stored if anything else needs it.
    fn place_product(&mut self, node: usize) -> usize {
        let entry = &self.survey.entries[node];
        let (shape, domain) = (&entry.node.shape, Domain::map(entry.node.size()));
        let is_plain = |nest: &Nest| {
            let is_covered = matches!(nest.sites_of(node)[..], [site] if nest.covers(site, shape));
            is_covered
                && nest.domain == domain
                && nest.product.is_none()
                && self.has_room(nest, node)
                && nest.roots[0].overwrites.is_none()
        };
        let first_reader = self.readers[node].iter().copied().max();
        let host = first_reader.filter(|&stage| self.nest(stage).is_some_and(is_plain));
        let is_needed = entry.kept || host.is_none() || self.readers[node].len() > 1;
        let stage = host.unwrap_or_else(|| self.open(domain));
        let survey = self.survey;
        let nest = self.nest_mut(stage);
        let index = match nest.sites_of(node)[..] {
            [site] => nest.sites[site].index.clone(),
            _ => nest.cover(shape, None).0.remove(0),
        };
        let position = nest.space.flatten(&index, shape);
        let site = nest.stored_site(node, index);
        nest.roots.extend(is_needed.then(|| Root {
            node,
            overwrites: None,
            stores: vec![(site, position, None)],
        }));
        nest.inline(survey, site, false);
        stage
    }

    /// The node to store for an operand: the one behind as many of its views as a library can follow,
    /// if that is stored anyway or hardly larger.
    fn operand(&self, node: usize) -> (usize, Matrices) {
        let entries = &self.survey.entries;
        let view = |at: usize| match entries[at].node.operation() {
            Some(Operation::View(view)) if !entries[at].kept => Some(view),
            _ => None,
        };
        let behind = |&at: &usize| view(at).map(|_| entries[at].node.inputs[0] as usize);
        let chain: Vec<_> = std::iter::successors(Some(node), behind).collect();
        let direct = |depth: usize| {
            let base = &entries[chain[depth]];
            let is_free = base.node.operation().is_none() || base.kept || base.barrier;
            let dense = Layout::row_major(0, &base.node.shape);
            let through =
                |layout: Layout, &at: &usize| layout.through(view(at)?, &entries[at].node.shape);
            let seen = matrices(&chain[..depth].iter().rev().try_fold(dense, through)?)?;
            (is_free || base.node.size() / 9 <= entries[node].node.size() / 8)
                .then_some((chain[depth], seen))
        };
        (0..chain.len()).rev().find_map(direct).expect("its own rows are contiguous")
    }
}

/// Describes a layout as BLAS does, if its rows or its columns are contiguous and do not overlap.
fn matrices(layout: &Layout) -> Option<Matrices> {
    let last = layout.shape.len() - 1;
    let batch_stride = if last == 1 { 0 } else { usize::try_from(layout.strides[0]).ok()? };
    [(last - 1, last), (last, last - 1)].into_iter().find_map(|(outer, inner)| {
        let length = layout.shape[inner];
        let leading_stride = match layout.shape[outer] {
            1 => length,
            _ => usize::try_from(layout.strides[outer]).ok()?,
        };
        let (offset, column_major) = (layout.offset, outer == last);
        ((length == 1 || layout.strides[inner] == 1) && leading_stride >= length)
            .then_some(Matrices { offset, batch_stride, column_major, leading_stride })
    })
}
