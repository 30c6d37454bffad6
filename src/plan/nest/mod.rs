//! One kernel while it is planned: its loops, its results, and each place where it needs a value.

mod inline;

use smallvec::{SmallVec, smallvec};

pub use inline::broadcast;

use super::address::Place;
use super::index::{Affine, Atom, Index, Level, Loop, Space};
use super::order::{Order, side_by_side};
use super::product::Tiles;
use super::survey::{Entry, Survey};
use crate::op::Operation;

/// How a kernel is spread over the device. The three schedules are all of this form: a map has a
/// row for each element, a reduction by rows has lanes, and a split reduction has parts.
#[derive(Clone, Copy, PartialEq)]
pub struct Domain {
    pub rows: usize,
    pub parts: usize,
    pub lanes: usize,
    pub width: usize,
    /// The item's lanes each keep some columns in their registers, all through a loop over rows.
    /// They can then reduce each row in this order, on the way. It is the kernel's first loop.
    pub held: Option<Order>,
}

/// A node at an index. It is a load, unless the node is computed in this kernel.
pub struct Site {
    pub node: usize,
    pub index: Index,
    /// The index may be out of range, in which case the value is not used.
    pub guarded: bool,
    /// The reductions in whose loops it is needed, or `STORING`. Each of them computes it anew.
    pub passes: SmallVec<[usize; 4]>,
    pub computed: Option<Computed>,
}

const STORING: usize = usize::MAX;

/// A costly value is computed in at most this many loops: softmax needs three.
pub const MOST_PASSES: usize = 3;

#[derive(Default)]
pub struct Computed {
    /// The sites of the inputs. For an unrolled reduction, those of each iteration in turn.
    pub inputs: SmallVec<[usize; 3]>,
    /// The loop of a reduction that is not unrolled.
    pub fold: Option<usize>,
    /// For an update or a join, that the second input applies: each position is in `[low, high)`.
    pub conditions: Vec<(Affine, [i64; 2])>,
    /// For an iota, its value.
    pub position: Affine,
}

/// A node that the kernel stores.
pub struct Root {
    pub node: usize,
    pub overwrites: Option<usize>,
    /// The site of each value, its position in the buffer, and the loop that stores it.
    pub stores: Vec<(usize, Affine, Level)>,
}

pub struct Nest {
    pub domain: Domain,
    pub space: Space,
    pub sites: Vec<Site>,
    pub roots: Vec<Root>,
    /// A product that a map begins with, and the stored nodes behind its operands.
    pub product: Option<(Tiles, [usize; 2])>,
    pub part: Affine,
    row: Affine,
    /// The sites of each node.
    by_node: rustc_hash::FxHashMap<usize, SmallVec<[usize; 2]>>,
}

impl Domain {
    /// The domain that suits a node when it is stored.
    pub fn of(entry: &Entry) -> Domain {
        let parts = entry.order.map_or(1, |order| order.parts());
        let spread =
            |rows, Order { lanes, width, .. }| Domain { parts, lanes, width, ..Domain::map(rows) };
        match (entry.across, entry.rows) {
            (Some(order), _) => Domain { held: Some(order), ..spread(1, order) },
            (None, Some(rows)) => spread(rows.count, rows.order),
            (None, None) => Domain { parts, ..Domain::map(entry.node.size()) },
        }
    }

    pub fn map(elements: usize) -> Domain {
        Domain { rows: elements, parts: 1, lanes: 1, width: 1, held: None }
    }

    pub fn items(&self) -> usize {
        self.rows * self.parts
    }
}

impl Nest {
    pub fn new(domain: Domain) -> Nest {
        let mut space = Space::default();
        let item = space.variable(Atom::Item, domain.items());
        domain.held.map(|order| space.counter(None, order));
        let (part, row) = space.divide(&item, domain.rows);
        let by_node = Default::default();
        Nest {
            domain,
            space,
            sites: Vec::new(),
            roots: Vec::new(),
            product: None,
            part,
            row,
            by_node,
        }
    }

    pub fn sites_of(&self, node: usize) -> SmallVec<[usize; 2]> {
        self.by_node.get(&node).cloned().unwrap_or_default()
    }

    /// Whether a node must be in memory before this kernel starts.
    pub fn multiplies(&self, node: usize) -> bool {
        self.product.as_ref().is_some_and(|product| product.1.contains(&node))
    }

    /// Whether an item stores several elements that are no neighbours.
    pub fn is_woven(&self, survey: &Survey) -> bool {
        self.roots
            .iter()
            .any(|root| root.stores.len() > 1 && survey.entries[root.node].apart() > Some(1))
    }

    /// Whether a node is a join, and is needed in a layer that is known only as the kernel runs.
    pub fn is_blind_to(&self, survey: &Survey, node: usize) -> bool {
        let Some(&Operation::Join { axis }) = survey.entries[node].node.operation() else {
            return false;
        };
        let layer = |site: usize| self.space.only(&self.sites[site].index[axis]);
        self.sites_of(node).into_iter().any(|site| layer(site).is_none())
    }

    /// Whether a node's sites lie in different rows, where the elements of one are so far apart.
    pub fn crosses_rows(&self, node: usize, shape: &[usize], apart: usize) -> bool {
        let row = |site: usize| {
            let Place { base, step } =
                Place::new(&self.space, &self.space.flatten(&self.sites[site].index, shape));
            (base.terms, (base.offset + step).rem_euclid(apart as i64))
        };
        let rows: Vec<_> = self.sites_of(node).into_iter().map(row).collect();
        rows.iter().any(|row| *row != rows[0])
    }

    pub fn level(&self, site: usize) -> Level {
        self.space.level(&self.sites[site].index)
    }

    /// How often the whole kernel runs the code at a level.
    pub fn runs(&self, level: Level) -> f64 {
        match level.map(|number| self.space.loops[number]) {
            Some(inner) => {
                self.runs(inner.around) * inner.order.length as f64 / inner.order.parts() as f64
            }
            None => self.domain.items() as f64,
        }
    }

    /// How often the whole kernel computes a site.
    pub fn evaluations(&self, site: usize) -> f64 {
        let reach = self.space.reach(&self.sites[site].index);
        match self.domain.held {
            Some(held) if reach.spread.is_none() && self.is_along_rows(reach.level) => {
                self.runs(reach.level) / held.length as f64
            }
            _ => self.runs(reach.level),
        }
    }

    /// Whether all lanes reach a site together, and can share a reduction in this order there.
    pub fn can_spread(&self, site: usize, order: Order) -> bool {
        let reach = self.space.reach(&self.sites[site].index);
        let is_held = self.domain.held == Some(order) && self.is_along_rows(reach.level);
        order.lanes == self.domain.lanes
            && reach.spread.is_none()
            && (reach.level.is_none() || is_held)
    }

    /// Whether a loop is the one over rows that held columns pass through.
    pub fn is_along_rows(&self, level: Level) -> bool {
        let is_outermost = |inner: Loop| inner.around == Some(0) && inner.order.parts() > 1;
        self.domain.held.is_some() && level.is_some_and(|at| is_outermost(self.space.loops[at]))
    }

    /// Indices that, over the whole kernel, visit each element of `shape` once; and their level.
    /// `apart` is that of its [`Rows`](super::rows::Rows).
    pub fn cover(&mut self, shape: &[usize], apart: Option<usize>) -> (Vec<Index>, Level) {
        let Domain { rows, parts, lanes, width, .. } = self.domain;
        let shape = &shape[..shape.len() - usize::from(parts > 1)];
        let length = crate::op::shape::size(shape) / rows;
        let (within, level) = if length <= side_by_side(lanes) || apart.is_some() {
            ((0..length as i64).map(|iteration| self.space.fixed(iteration)).collect(), None)
        } else {
            let width = if length.is_multiple_of(width) { width } else { 1 };
            let (number, counter) = self.space.counter(None, Order::whole(length, lanes, width));
            (vec![counter], Some(number))
        };
        let apart = apart.filter(|_| length > 1).unwrap_or(1);
        let (outer, mut first) = self.space.divide(&self.row, apart);
        first.add(&outer, (length * apart) as i64);
        let index = |within: Affine| {
            let mut position = first.clone();
            position.add(&within, apart as i64);
            let mut index = self.space.unflatten(&position, shape);
            index.extend((parts > 1).then(|| self.part.clone()));
            index
        };
        (within.into_iter().map(index).collect(), level)
    }

    /// Whether a site visits each element of its node exactly once, and no lane repeats it.
    pub fn covers(&self, site: usize, shape: &[usize]) -> bool {
        let level = self.level(site);
        let mut position = self.space.flatten(&self.sites[site].index, shape);
        position.terms.sort_by_key(|term| term.1);
        let mut visited = 1;
        for &(atom, factor) in &position.terms {
            let extent = match self.space.atom(atom) {
                Atom::Counter(number) => self.space.loops[*number].order.length,
                _ if self.row.terms[..] == [(atom, 1)] => self.domain.rows,
                _ => return false,
            };
            if factor != visited as i64 {
                return false;
            }
            visited *= extent;
        }
        let inner = level.map(|number| self.space.loops[number]);
        !self.sites[site].guarded
            && position.offset == 0
            && visited == crate::op::shape::size(shape)
            && self.runs(level).round() == visited as f64
            && inner.is_none_or(|l| l.around.is_none() && l.order.lanes == self.domain.lanes)
    }

    /// The site of a value that is about to be stored.
    pub fn stored_site(&mut self, node: usize, index: Index) -> usize {
        self.site(node, index, false, &[STORING])
    }

    fn site(&mut self, node: usize, index: Index, guarded: bool, passes: &[usize]) -> usize {
        let in_loop = self.space.level(&index).is_some();
        let known = self.by_node.entry(node).or_default();
        let same = |site: &&usize| {
            self.sites[**site].index == index && self.sites[**site].guarded == guarded
        };
        let site = known.iter().find(same).copied().unwrap_or_else(|| {
            self.sites.push(Site { node, index, guarded, passes: smallvec![], computed: None });
            known.push(self.sites.len() - 1);
            self.sites.len() - 1
        });
        let known = &mut self.sites[site].passes;
        for pass in passes.iter().filter(|_| in_loop) {
            if known.len() <= MOST_PASSES && !known.contains(pass) {
                known.push(*pass);
            }
        }
        site
    }
}
