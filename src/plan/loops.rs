//! Opens a planned kernel's loops in the IR.

use super::address::{Addresser, SHARED};
use super::nest::Nest;
use super::packing::Packing;
use super::unroll::{Element, Unroller};
use crate::kernel::{Builder, IndexOp, Pace, Scope};
use crate::op::Value;

/// Gives the inside of each loop. A blocked loop is two: this one, within one over its blocks. A
/// held one is none.
pub fn open(
    code: &mut Addresser,
    nest: &Nest,
    packing: &Packing,
    unroller: &mut Unroller,
) -> Vec<Scope> {
    let mut scopes = Vec::new();
    for (number, (planned, turn)) in nest.space.loops.iter().zip(&packing.loops).enumerate() {
        let mut around = planned.around.map_or(Scope::ITEM, |outer| scopes[outer]);
        if turn.is_held {
            scopes.push(around);
            continue;
        }
        let (order, unit) = (planned.order, unroller.unit(number));
        code.reaches(order.length + order.chunk);
        // Lanes that work together must all turn equally often, even past the end.
        let is_in_step = nest.is_along_rows(Some(number));
        let end = if is_in_step { order.parts() * order.chunk } else { order.length };
        let zero = code.builder.fixed_index(0);
        let mut range = [zero, code.known(end.div_ceil(unit) as i64)];
        if order.parts() > 1 {
            let part = unroller.place(&mut code.space, &nest.part, Element::default());
            let (part, chunk) =
                (code.position(&part, SHARED), code.known((order.chunk / unit) as i64));
            range = piece(&mut code.builder, range, part, chunk);
        }
        if order.is_blocked() {
            let span = order.block() * order.lanes;
            let blocks = code.known(order.chunk.div_ceil(span) as i64);
            let builder = &mut code.builder;
            around = builder.open_loop(around, [zero, blocks], Pace::SERIAL);
            let (block, span) =
                (builder.range(around).counter, builder.fixed_index((span / unit) as i64));
            range = piece(builder, range, block, span);
        }
        let pace = match order.lanes {
            1 => Pace::SERIAL,
            lanes => Pace { spread: true, step: lanes * turn.repeats },
        };
        let scope = code.builder.open_loop(around, range, pace);
        code.counters.insert(number, code.builder.range(scope).counter);
        scopes.push(scope);
    }
    scopes
}

/// One of the pieces, `length` long, of a range.
fn piece(
    builder: &mut Builder,
    [start, end]: [Value; 2],
    which: Value,
    length: Value,
) -> [Value; 2] {
    let skipped = builder.index(IndexOp::Multiply, which, length);
    let start = builder.index(IndexOp::Add, start, skipped);
    let full = builder.index(IndexOp::Add, start, length);
    [start, builder.index(IndexOp::Min, full, end)]
}
