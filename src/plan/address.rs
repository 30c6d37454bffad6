//! Turns symbolic indices and loops into instructions. Every size, stride and offset becomes a
//! parameter, so that other sizes run the same kernel.

use rustc_hash::FxHashMap;

use super::Parameter;
use super::index::{Affine, Atom, Level};
use super::nest::Nest;
use super::order::BLOCK;
use crate::kernel::{Builder, IndexOp, Kernel, Scope, Type, reciprocal};
use crate::op::{DType, Value};

/// A kernel under construction, with the values of its parameters.
pub struct Addresser<'a> {
    pub builder: Builder,
    nest: &'a Nest,
    parameters: Vec<Parameter>,
    /// The greatest magnitude of any index.
    largest: u64,
    /// Each atom times a factor.
    terms: FxHashMap<(usize, i64), Value>,
    /// Offsets are shared only within one owner. Were unrelated ones shared whenever they happen to
    /// be equal, a loop would keep meeting new kernels.
    offsets: FxHashMap<(usize, i64), Value>,
    scopes: Vec<Option<Scope>>,
}

/// The owner of offsets that belong to no node.
const SHARED: usize = usize::MAX;

impl<'a> Addresser<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Addresser {
            builder: Builder::new(),
            nest,
            parameters: Vec::new(),
            largest: (nest.domain.items() as u64).saturating_mul(nest.domain.lanes as u64),
            terms: FxHashMap::default(),
            offsets: FxHashMap::default(),
            scopes: vec![None; nest.space.loops.len()],
        }
    }

    pub fn finish(self) -> (Kernel, Vec<Parameter>) {
        // The margin is for counters that step past their end.
        let wide = self.largest > (i32::MAX as u64) - (1 << 16);
        (self.builder.finish(self.nest.domain.lanes, wide), self.parameters)
    }

    pub fn parameter(&mut self, of: Type, value: Parameter) -> Value {
        self.parameters.push(value);
        self.builder.parameter(of)
    }

    /// A size, a stride or an offset.
    pub fn known(&mut self, number: i64) -> Value {
        self.largest = self.largest.max(number.unsigned_abs());
        self.parameter(Type::Index, Parameter::Known(number as u64))
    }

    /// A number that the sites of one node share.
    pub fn owned(&mut self, owner: usize, number: i64) -> Value {
        if let Some(&value) = self.offsets.get(&(owner, number)) {
            return value;
        }
        let value = self.known(number);
        self.offsets.insert((owner, number), value);
        value
    }

    /// Adds the terms from the outermost loop inward, so that partial sums are hoisted, and last
    /// the steps of unrolled loops, which then fold into a load.
    pub fn position(&mut self, affine: &Affine, owner: usize) -> Value {
        let space = &self.nest.space;
        self.largest = self.largest.max(space.magnitude(affine));
        let (mut offset, mut fixed, mut terms) = (affine.offset, 0, Vec::new());
        for &(atom, factor) in &affine.terms {
            match space.atom(atom) {
                Atom::Fixed(iteration) if factor == 1 => fixed += iteration,
                Atom::Fixed(iteration) => offset += iteration * factor,
                _ => terms.push((space.level_of(atom), atom, factor)),
            }
        }
        terms.sort_unstable();
        let mut addends: Vec<_> = terms.iter().map(|term| self.term(term.1, term.2)).collect();
        addends.extend((offset != 0 || addends.is_empty()).then(|| self.owned(owner, offset)));
        addends.extend((fixed != 0).then(|| self.builder.fixed_index(fixed)));
        let add = |sum, &addend| self.builder.index(IndexOp::Add, sum, addend);
        addends[1..].iter().fold(addends[0], add)
    }

    fn term(&mut self, atom: usize, factor: i64) -> Value {
        if let Some(&value) = self.terms.get(&(atom, factor)) {
            return value;
        }
        let value = if factor == 1 {
            self.atom(atom)
        } else {
            let (atom, factor) = (self.term(atom, 1), self.known(factor));
            self.builder.index(IndexOp::Multiply, atom, factor)
        };
        self.terms.insert((atom, factor), value);
        value
    }

    fn atom(&mut self, atom: usize) -> Value {
        let space = &self.nest.space;
        let (op, a, b) = match space.atom(atom) {
            Atom::Item => return Builder::ITEM,
            Atom::Fixed(iteration) => return self.builder.fixed_index(*iteration),
            Atom::Counter(number) => {
                let scope = self.scope(Some(*number));
                return self.builder.range(scope).counter;
            }
            Atom::Quotient(dividend, divisor) => {
                let position = self.position(dividend, SHARED);
                if space.bounds(dividend)[1].max(*divisor) <= u32::MAX.into() {
                    let by = Parameter::Known(reciprocal(*divisor as u64));
                    let by = self.parameter(Type::Data(DType::U64), by);
                    (IndexOp::DivideByReciprocal, position, by)
                } else {
                    (IndexOp::Divide, position, self.known(*divisor))
                }
            }
            Atom::Remainder(dividend, divisor) => {
                (IndexOp::Subtract, self.position(dividend, SHARED), self.term(atom - 1, *divisor))
            }
            Atom::Rotated { position, shift, extent } => (
                IndexOp::Wrap,
                self.position(&position.shifted(*shift), SHARED),
                self.known(*extent),
            ),
        };
        self.builder.index(op, a, b)
    }

    /// The inside of a loop. A blocked loop is two: this one, within one over its blocks.
    pub fn scope(&mut self, level: Level) -> Scope {
        let Some(number) = level else { return Scope::ITEM };
        if let Some(scope) = self.scopes[number] {
            return scope;
        }
        let (nest, zero) = (self.nest, self.builder.fixed_index(0));
        let order = nest.space.loops[number].order;
        let mut around = self.scope(nest.space.loops[number].around);
        self.largest = self.largest.max((order.length + order.chunk) as u64);

        let mut range = [zero, self.known(order.length as i64)];
        if order.parts() > 1 {
            let (part, chunk) = (self.position(&nest.part, SHARED), self.known(order.chunk as i64));
            range = self.piece(range, part, chunk);
        }
        if order.is_blocked() {
            let span = BLOCK * order.lanes;
            let blocks = self.known(order.chunk.div_ceil(span) as i64);
            around = self.builder.open_loop(around, zero, blocks, false);
            let span = self.builder.fixed_index(span as i64);
            range = self.piece(range, self.builder.range(around).counter, span);
        }
        let scope = self.builder.open_loop(around, range[0], range[1], order.lanes > 1);
        self.scopes[number] = Some(scope);
        scope
    }

    /// One of the pieces, `length` long, of a range.
    fn piece(&mut self, [start, end]: [Value; 2], which: Value, length: Value) -> [Value; 2] {
        let skipped = self.builder.index(IndexOp::Multiply, which, length);
        let start = self.builder.index(IndexOp::Add, start, skipped);
        let full = self.builder.index(IndexOp::Add, start, length);
        [start, self.builder.index(IndexOp::Min, full, end)]
    }
}
