//! Decides how much of a kernel one thread runs at a time: several items, several iterations of a
//! loop, or all of its share of a row. None of this changes a result.

use super::index::{Affine, Level, common_grain};
use super::nest::{Domain, Nest, Root, Site};
use super::order::{Order, density};
use super::survey::Survey;
use super::{Source, Target};
use crate::kernel::{PACK_BYTES, WARP};
use crate::op::{Operation, shape};

/// The most weight in all the copies of a body. It bounds registers and the time to compile.
const BUDGET: usize = 640;

/// The weight of summing blocks.
const COMPENSATION: usize = 8;

/// The most elements that a thread has under way in a loop, and the most iterations.
const UNDER_WAY: [usize; 2] = [32, 8];

/// The most bytes that they load, in a spread loop. The registers for more would cost it threads.
const LOADED_BYTES: usize = 160;

/// The most items in a thread's block.
const MOST_ITEMS: usize = 16;

/// The most bytes of a row that its lanes hold: half of the registers of a GPU's unit.
const HELD_BYTES: usize = 128 << 10;

/// The side of the square in which a group of threads transposes.
pub const TILE: usize = 32;

pub struct Packing {
    /// Whether the kernel is large enough to deserve code that suits its sizes.
    pub is_large: bool,
    /// The neighbouring items of one thread.
    pub items: usize,
    pub layout: Layout,
    pub loops: Vec<Turn>,
}

/// How items are dealt out to threads. Some ways see them as matrices of rows and columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    InOrder,
    /// In squares, for an input whose neighbours are in a column.
    Transposed([usize; 2]),
    /// A thread has this many rows too, because they load the same elements, or neighbours.
    Blocked([usize; 2], usize),
    /// As the kernel's product leaves them.
    Product,
}

impl Layout {
    pub fn rows_of_a_thread(self) -> usize {
        if let Layout::Blocked(_, rows) = self { rows } else { 1 }
    }
}

/// One turn of a loop, as a thread runs it.
#[derive(Clone, Copy)]
pub struct Turn {
    /// How many iterations it is.
    pub repeats: usize,
    /// It is the only turn, so there is no loop, and every pass shares its values.
    pub is_held: bool,
}

impl Turn {
    const SINGLE: Turn = Turn { repeats: 1, is_held: false };
}

impl Packing {
    pub fn choose(survey: &Survey, nest: &Nest, target: &Target) -> Packing {
        let loops = &nest.space.loops;
        if let Some((tiles, _)) = &nest.product {
            let loops = vec![Turn::SINGLE; loops.len()];
            return Packing {
                is_large: false,
                items: tiles.share(),
                layout: Layout::Product,
                loops,
            };
        }
        let levels = (0..loops.len()).map(Some).chain([None]);
        let is_large = target.is_filled_by(levels.map(|at| nest.runs(at)).fold(0.0, f64::max));
        let body = Body { survey, nest };

        let (layout, items) = match body.items_of_a_thread(target) {
            Some(items) => body
                .transposed(items)
                .or_else(|| body.blocked(items))
                .unwrap_or_else(|| body.in_order(items)),
            None => (Layout::InOrder, 1),
        };
        let turn = |number: usize| match is_large || nest.domain.held.is_some() {
            true => body.turn(number, items, layout),
            false => Turn::SINGLE,
        };
        Packing { is_large, items, layout, loops: (0..loops.len()).map(turn).collect() }
    }
}

struct Body<'a> {
    survey: &'a Survey,
    nest: &'a Nest,
}

impl Body<'_> {
    fn sites_at(&self, level: Level) -> impl Iterator<Item = &Site> {
        self.nest.sites.iter().filter(move |site| self.nest.space.level(&site.index) == level)
    }

    fn loads(&self) -> impl Iterator<Item = &Site> {
        let is_scalar = |site: &Site| self.survey.entries[site.node].node.source == Source::Scalar;
        self.nest.sites.iter().filter(move |site| site.computed.is_none() && !is_scalar(site))
    }

    fn element_bytes(&self, site: &Site) -> usize {
        self.survey.entries[site.node].node.dtype.size()
    }

    fn weight<'a>(&self, sites: impl Iterator<Item = &'a Site>) -> usize {
        let weight = |site: &Site| {
            let node = &self.survey.entries[site.node].node;
            match (node.operation(), &site.computed) {
                (Some(Operation::Map(function)), Some(_)) => function.cost() as usize,
                (Some(Operation::View(_) | Operation::Join { .. }), Some(computed)) => {
                    computed.inputs.len() - 1
                }
                (_, Some(computed)) => {
                    let is_blocked =
                        |number: usize| self.nest.space.loops[number].order.is_blocked();
                    computed.inputs.len()
                        + COMPENSATION * usize::from(computed.fold.is_some_and(is_blocked))
                }
                (_, None) => usize::from(node.source != Source::Scalar),
            }
        };
        sites.map(weight).sum::<usize>().max(1)
    }

    /// Enough to make a pack of the widest elements that are streamed.
    fn items_of_a_thread(&self, target: &Target) -> Option<usize> {
        let (nest, domain) = (self.nest, self.nest.domain);
        let node = |at: usize| &self.survey.entries[at].node;
        // The elements that an item stores.
        let share = |root: &Root| node(root.node).size() / domain.items();
        let is_map = |root: &Root| {
            let is_wide = self.survey.entries[root.node].apart() >= Some(WARP);
            root.overwrites.is_none() && (share(root) == 1 || is_wide)
        };
        if domain.lanes > 1
            || !nest.roots.iter().all(is_map)
            || !target.is_filled_by(domain.items() as f64)
        {
            return None;
        }
        let touched = self.loads().map(|site| site.node).chain(nest.roots.iter().map(|r| r.node));
        let touched: Vec<_> = touched.map(node).collect();
        let largest = touched.iter().map(|node| node.bytes()).fold(0, usize::max);
        let streamed = touched.iter().filter(|node| node.bytes() >= largest / 4);
        let mut items = PACK_BYTES / streamed.map(|node| node.dtype.size()).fold(1, usize::max);
        let weight = self.weight(nest.sites.iter());
        let share = nest.roots.iter().map(share).fold(1, usize::max);
        while items > 1 && (items * weight > BUDGET || items * share > 2 * UNDER_WAY[0]) {
            items /= 2;
        }
        Some(items)
    }

    /// The items of one thread must share their loops, and so their part.
    fn in_order(&self, items: usize) -> (Layout, usize) {
        let Domain { rows, parts, .. } = self.nest.domain;
        match common_grain(items, rows) {
            fitting if parts == 1 || fitting == items => (Layout::InOrder, items),
            // Narrow elements are worth a pack that is not aligned.
            _ if (5..rows).contains(&items) => (Layout::Blocked([1, rows], 1), items),
            fitting => (Layout::InOrder, fitting),
        }
    }

    fn blocked(&self, items: usize) -> Option<(Layout, usize)> {
        let entries = &self.survey.entries;
        let folds_pairs = |site: &Site| {
            matches!(entries[site.node].node.operation(), Some(Operation::Reduce(reduction)) if reduction.is_outer)
                && site.computed.as_ref().is_some_and(|computed| computed.fold.is_some())
        };
        let extents = &entries[self.nest.roots[0].node].node.shape;
        let results = &extents[..extents.len() - usize::from(self.nest.domain.parts > 1)];
        let mut sides = results.iter().copied().rev().filter(|&extent| extent > 1);
        let (columns, rows) = (sides.next()?, sides.next()?);
        let items = even_share(columns, items);
        let most = (MOST_ITEMS / items).min(BUDGET / (items * self.weight(self.nest.sites.iter())));
        let together = even_share(rows, most.max(1));
        let is_shared = together > 1
            && !self.nest.is_woven(self.survey)
            && self.sites_at(None).any(folds_pairs);
        is_shared.then_some((Layout::Blocked([rows, columns], together), items))
    }

    fn transposed(&self, items: usize) -> Option<(Layout, usize)> {
        let (nest, root) = (self.nest, &self.nest.roots[0]);
        let (index, extents) =
            (&nest.sites[root.stores[0].0].index, &self.survey.entries[root.node].node.shape);
        if !nest.space.loops.is_empty() || items == 1 || nest.is_woven(self.survey) {
            return None;
        }
        let is_contiguous = |position: &Affine, axis: usize| {
            let is_unit =
                |term: &(usize, i64)| term.1.abs() == 1 && index[axis].terms[..] == [(term.0, 1)];
            position.terms.iter().any(is_unit)
        };
        self.loads().find_map(|site| {
            let node = &self.survey.entries[site.node].node;
            let position = nest.space.flatten(&site.index, &node.shape);
            let axis = (0..index.len()).find(|&axis| is_contiguous(&position, axis))?;
            let sides = [extents[axis], shape::size(&extents[axis + 1..])];
            if 2 * node.size() < nest.domain.items() || 2 * sides[1] < TILE {
                return None;
            }
            if 2 * sides[0] >= TILE {
                return Some((Layout::Transposed(sides), items.min(4)));
            }
            let fits = sides[0] * items.min(4) * self.weight(nest.sites.iter()) <= BUDGET;
            fits.then_some((Layout::Blocked(sides, sides[0]), items.min(4)))
        })
    }

    fn turn(&self, number: usize, items: usize, layout: Layout) -> Turn {
        let (nest, level) = (self.nest, Some(number));
        let order = nest.space.loops[number].order;
        let is_innermost = nest.space.loops.iter().all(|other| other.around != level);
        let weight = self.weight(self.sites_at(level));

        let reused = self.sites_at(level).filter(|site| site.passes.len() > 1);
        let widest = reused.map(|site| self.element_bytes(site)).max();
        let has_room = widest.is_some_and(|bytes| order.length * bytes <= HELD_BYTES);
        let all =
            trips(order).next_multiple_of(if order.width == 1 && trips(order) > 4 { 2 } else { 1 });
        let is_worth_holding = is_innermost && has_room && all * order.width * weight <= 2 * BUDGET;
        if (number == 0 && nest.domain.held.is_some()) || (order.can_be_held() && is_worth_holding)
        {
            return Turn { repeats: all, is_held: true };
        }

        let across = match self.spread_around(level) {
            Some(0) if nest.domain.held.is_some() => {
                let held = nest.space.loops[0].order;
                trips(held) * held.width / 2
            }
            Some(spread) => nest.space.loops[spread].order.width,
            None => items,
        };
        // Lanes that share a loop already have many elements under way between them.
        let budget = if order.lanes > 1 { BUDGET / 2 } else { BUDGET };
        // If all threads load the same, a long body has no wait to hide that is worth a guard.
        let streams = |site: &Site| {
            nest.space.level(&site.index) == level && nest.space.reach(&site.index).has_item
        };
        let may_guard =
            order.lanes > 1 || across * weight < BUDGET / 8 || self.loads().any(streams);
        let loads = self.loads().filter(|site| nest.space.level(&site.index) == level);
        let loaded: usize = loads.map(|site| self.element_bytes(site)).sum();
        let fits = |repeats: &usize| {
            repeats * across <= UNDER_WAY[0] * density(order.width)
                && repeats * across * weight * layout.rows_of_a_thread().div_ceil(2) <= budget
                && *repeats <= trips(order).min(order.block() / order.width)
                && (!order.is_gathered || *repeats <= 2)
                && (order.lanes == 1
                    || order.is_gathered
                    || repeats * across * loaded <= LOADED_BYTES)
                && ((order.parts() == 1 && may_guard) || trips(order).is_multiple_of(*repeats))
        };
        let repeats = (1..=UNDER_WAY[1].ilog2()).rev().map(|bits| 1 << bits).find(fits);
        Turn { repeats: repeats.filter(|_| is_innermost).unwrap_or(1), is_held: false }
    }

    /// The spread loop that this one is, or is inside.
    fn spread_around(&self, level: Level) -> Level {
        let inner = self.nest.space.loops[level?];
        if inner.order.lanes > 1 { level } else { self.spread_around(inner.around) }
    }
}

/// The length of the pieces of an extent, if those are as few as can be, and all but equal.
fn even_share(extent: usize, longest: usize) -> usize {
    extent.div_ceil(extent.div_ceil(longest))
}

/// The iterations of one lane, were they taken one at a time.
fn trips(order: Order) -> usize {
    order.chunk.div_ceil(order.lanes * order.width)
}
