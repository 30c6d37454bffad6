//! Finds the values that one kernel can compute row by row.

use super::Node;
use super::order::{NARROW, Order, SHORT, side_by_side};
use super::survey::{SMALL, Survey};
use crate::kernel::WARP;
use crate::op::{Operation, View, Window, shape};

/// Says that a value follows, row by row, from a reduction of each row or from a join of layers. A
/// kernel with an item for each row can then compute that too.
#[derive(Clone, Copy)]
pub struct Rows {
    pub count: usize,
    pub order: Order,
    /// For rows that are unrolled, how far apart the elements of each lie.
    pub apart: Option<usize>,
}

impl Survey {
    /// For a node that is about to join the survey.
    pub(super) fn rows(&self, node: &Node, order: Option<Order>) -> Option<Rows> {
        if let (Some(Operation::Reduce(reduction)), Some(order)) = (node.operation(), order) {
            let results = &node.shape[..node.shape.len() - usize::from(order.parts() > 1)];
            let together = match order.is_gathered {
                true => shape::size(results),
                false => (0..results.len())
                    .map(|axis| shape::size(&results[axis..]))
                    .find(|&tail| tail == reduction.stride && tail <= side_by_side(order.lanes))
                    .unwrap_or(1),
            };
            let count = node.size() / order.parts() / together;
            if order.lanes > 1 || order.parts() > 1 || reduction.stride == 1 {
                return Some(Rows { count, order, apart: order.is_gathered.then_some(1) });
            }
            // Along an inner axis, a row is worth an item if it is short enough to unroll.
            let input = &self.entries[node.inputs[0] as usize].node;
            let inner = shape::size(&input.shape[1 + reduction.axes.checked_ilog2()? as usize..]);
            let is_woven = inner == reduction.stride && inner >= WARP && order.length <= SHORT;
            return (is_woven && input.size() > SMALL).then_some(Rows {
                count,
                order,
                apart: Some(inner),
            });
        }
        if let Some(&Operation::Join { axis }) = node.operation() {
            let (length, inner) = (node.shape[axis], shape::size(&node.shape[axis + 1..]));
            let order = Order::whole(length, 1, 1);
            return Some(Rows { count: node.size() / length, order, apart: Some(inner) });
        }
        let aligned = |input: &Node, apart: Option<usize>| match node.operation() {
            Some(Operation::Map(_)) => {
                broadcasts_by_rows(&input.shape, &node.shape, apart.unwrap_or(1))
            }
            Some(Operation::Update(_)) => apart.is_some() && input.shape == node.shape,
            Some(Operation::View(View::Reshape)) => true,
            Some(Operation::View(View::Window(window))) => {
                keeps_rows(window, input, node) && (apart <= Some(1) || input.size() == node.size())
            }
            _ => false,
        };
        node.inputs()
            .map(|input| &self.entries[input])
            .filter(|input| !(input.shifted && input.is_likely_stored()))
            .filter_map(|input| input.rows.filter(|rows| aligned(&input.node, rows.apart)))
            .filter(|rows| node.size() <= rows.count.saturating_mul(rows.order.length.max(NARROW)))
            .max_by_key(|rows| rows.order.lanes)
    }
}

/// Whether broadcasting only repeats each run of `inner` elements in place, as `[n, 1]` to `[n, m]`
/// does each single one.
fn broadcasts_by_rows(from: &[usize], to: &[usize], inner: usize) -> bool {
    let padded = std::iter::repeat_n(&1, to.len() - from.len()).chain(from);
    let mut rest =
        padded.zip(to).skip_while(|(from, to)| from == to).skip_while(|axis| *axis.0 == 1);
    shape::size(from) == shape::size(to)
        || rest.try_fold(1, |run, (from, to)| (from == to).then_some(run * to)) == Some(inner)
}

/// Whether a window shows all of its input in order, at most repeating each element in place.
pub fn keeps_rows(window: &Window, input: &Node, view: &Node) -> bool {
    let mut shown = view.shape.iter().zip(&window.moves).filter(|(extent, _)| **extent != 1);
    let mut axes = input.shape.iter().enumerate().filter(|(_, extent)| **extent != 1);
    axes.all(|(axis, extent)| shown.next() == Some((extent, &Some((axis, 1)))))
}
