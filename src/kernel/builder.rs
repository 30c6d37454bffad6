//! Builds a kernel as a graph of values, in which equal expressions are one value and each belongs
//! to the outermost loop that can compute it.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{BufferUse, Carry, Expression, IndexOp, Kernel, Merge, Range, Store, Type, nest};
use crate::op::{DType, Emit, Primitive, Scalar, Value};

pub type Values = SmallVec<[Value; 2]>;

/// The inside of a loop. A scope is greater than those around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope(u32);

impl Scope {
    pub const LAUNCH: Scope = Scope(0);
    pub const ITEM: Scope = Scope(1);

    /// Each loop has two scopes: its body, then its merge.
    fn of_loop(number: usize) -> Scope {
        Scope(2 + 2 * number as u32)
    }

    fn loop_number(self) -> usize {
        self.0 as usize / 2 - 1
    }

    pub(super) fn merge(self) -> Scope {
        Scope(self.0 + 1)
    }
}

/// How a loop's counter moves. See [`Range`].
#[derive(Clone, Copy)]
pub struct Pace {
    pub spread: bool,
    pub step: usize,
}

impl Pace {
    pub const SERIAL: Pace = Pace { spread: false, step: 1 };
}

pub(super) enum Definition {
    Expression(Expression),
    Store(Store),
    /// One run through a loop, for its carries or for a store inside it.
    Pass {
        inside: Scope,
        carries: Vec<Carry>,
        store: Option<Value>,
    },
    /// A name that a loop gives, and the pass that must come first, if any.
    Bound(Option<Value>),
}

#[derive(Default)]
pub struct Builder {
    pub(super) definitions: Vec<Definition>,
    pub(super) scopes: Vec<Scope>,
    types: Vec<Type>,
    known: FxHashMap<(Expression, Type), Value>,
    loops: Vec<(Scope, Range)>,
    buffers: Vec<BufferUse>,
    parameters: Vec<Type>,
    stores: Vec<Value>,
}

impl Builder {
    pub const ITEM: Value = Value(0);

    /// The merge of a loop that is not spread.
    pub const SERIAL: fn(&mut Builder, &[Value], &[Value]) -> Values =
        |_, _, _| unreachable!("it has one lane");

    pub fn new() -> Builder {
        let mut builder = Builder::default();
        builder.define(Definition::Bound(None), Type::Index, Scope::ITEM);
        builder
    }

    pub fn buffer(&mut self, usage: BufferUse) -> usize {
        self.buffers.push(usage);
        self.buffers.len() - 1
    }

    pub fn parameter(&mut self, of: Type) -> Value {
        self.parameters.push(of);
        self.expression(Expression::Parameter(self.parameters.len() - 1), of)
    }

    pub fn fixed_index(&mut self, index: i64) -> Value {
        self.expression(Expression::Constant(index as u64), Type::Index)
    }

    pub fn index(&mut self, op: IndexOp, a: Value, b: Value) -> Value {
        let of = if matches!(op, IndexOp::Less | IndexOp::Within) {
            Type::Data(DType::Bool)
        } else {
            Type::Index
        };
        self.expression(Expression::Index(op, a, b), of)
    }

    /// An element, or a pack of `width` of them.
    pub fn load(&mut self, buffer: usize, index: Value, length: Option<Value>, width: u8) -> Value {
        let dtype = self.buffers[buffer].dtype;
        let of = if width == 1 { Type::Data(dtype) } else { Type::Pack(dtype, width) };
        self.expression(Expression::Load { buffer, index, length }, of)
    }

    pub fn pack(&mut self, elements: &[Value]) -> Value {
        if let [only] = elements {
            return *only;
        }
        let of = Type::Pack(self.dtype(elements[0]), elements.len() as u8);
        self.expression(Expression::Pack(elements.into()), of)
    }

    pub fn straddle(&mut self, packs: [Value; 2], index: Value) -> Value {
        self.expression(Expression::Straddle { packs, index }, self.types[packs[0].index()])
    }

    /// An element of a pack. Any other value is its own only element.
    pub fn element(&mut self, pack: Value, at: u8) -> Value {
        match self.types[pack.index()] {
            Type::Pack(dtype, _) => {
                self.expression(Expression::Element(pack, at), Type::Data(dtype))
            }
            _ => pack,
        }
    }

    /// What a value was converted from.
    pub fn unconverted(&self, value: Value) -> Option<Value> {
        match &self.definitions[value.index()] {
            Definition::Expression(Expression::Apply(Primitive::Convert(_), from)) => Some(from[0]),
            _ => None,
        }
    }

    pub fn both(&mut self, a: Value, b: Value) -> Value {
        self.apply(Primitive::And, &[a, b])
    }

    pub fn select_if_all(&mut self, tests: &[Value], yes: Value, no: Value) -> Value {
        let all = tests.iter().copied().reduce(|a, b| self.both(a, b));
        all.map_or(yes, |all| self.select(all, yes, no))
    }

    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.expression(Expression::MultiplyAdd([a, b, c]), self.types[c.index()])
    }

    pub fn pooled(&mut self, packs: &[Value], position: Value) -> Value {
        let of = Type::Data(self.dtype(packs[0]));
        self.expression(Expression::Pooled { packs: packs.into(), position }, of)
    }

    pub fn lane(&mut self) -> Value {
        self.expression(Expression::Lane, Type::Index)
    }

    pub fn neighbour(&mut self, value: Value, distance: i32, is_near: bool) -> Value {
        if distance == 0 {
            return value;
        }
        self.expression(
            Expression::Neighbour { value, distance, is_near },
            self.types[value.index()],
        )
    }

    /// Stores once in each iteration of `scope` and the loops around it.
    pub fn store(&mut self, mut scope: Scope, store: Store) {
        let mut step = self.define(Definition::Store(store), Type::Index, scope);
        while scope > Scope::ITEM {
            let pass = Definition::Pass { inside: scope, carries: Vec::new(), store: Some(step) };
            scope = self.around(scope);
            step = self.define(pass, Type::Index, scope);
        }
        self.stores.push(step);
    }

    /// Declares a range inside `around`. Any number of folds and stores may pass through it.
    pub fn open_loop(&mut self, around: Scope, [start, end]: [Value; 2], pace: Pace) -> Scope {
        let inside = Scope::of_loop(self.loops.len());
        let counter = self.define(Definition::Bound(None), Type::Index, inside);
        let Pace { spread, step } = pace;
        self.loops.push((around, Range { counter, start, end, spread, step }));
        inside
    }

    /// A spread loop with no iterations: a fold over it merges what the lanes have.
    pub fn merging(&mut self, around: Scope) -> Scope {
        let known = |(outer, range): &(Scope, Range)| *outer == around && range.start == range.end;
        match self.loops.iter().position(known) {
            Some(number) => Scope::of_loop(number),
            None => {
                let zero = self.fixed_index(0);
                self.open_loop(around, [zero; 2], Pace { spread: true, step: 1 })
            }
        }
    }

    pub fn range(&self, inside: Scope) -> Range {
        self.loops[inside.loop_number()].1
    }

    pub fn around(&self, inside: Scope) -> Scope {
        self.loops[inside.loop_number()].0
    }

    /// Carries values through a loop. `advance` is one iteration, and in a spread loop `step`
    /// merges two lanes' carries.
    pub fn fold(
        &mut self,
        inside: Scope,
        initial: &[Value],
        advance: impl FnOnce(&mut Builder, &[Value]) -> Values,
        step: impl Fn(&mut Builder, &[Value], &[Value]) -> Values,
    ) -> Values {
        let current = self.carry(inside, initial);
        let next = advance(self, &current);
        self.close(inside, [initial, &current, &next], step)
    }

    /// Names for carries inside a loop, with the types of `initial`.
    pub fn carry(&mut self, inside: Scope, initial: &[Value]) -> Values {
        self.bind(initial, inside, None)
    }

    /// Carries values from turn to turn of a serial loop, for its stores. They begin as zeros.
    pub fn pass_on(&mut self, inside: Scope, current: &[Value], next: &[Value]) {
        let initial: Vec<_> = current.iter().map(|&like| self.literal(like, 0)).collect();
        let results = self.close(inside, [&initial, current, next], Self::SERIAL);
        self.stores.extend(results.first());
    }

    /// Gives the names of the carries after the loop.
    fn close(
        &mut self,
        inside: Scope,
        [initial, current, next]: [&[Value]; 3],
        step: impl Fn(&mut Builder, &[Value], &[Value]) -> Values,
    ) -> Values {
        let mut merges: SmallVec<[_; 2]> = smallvec![None; initial.len()];
        if self.range(inside).spread {
            let [lower, upper] = [(); 2].map(|()| self.bind(initial, inside.merge(), None));
            for (at, merged) in step(self, &lower, &upper).into_iter().enumerate() {
                merges[at] = Some(Merge { lower: lower[at], upper: upper[at], merged });
            }
        }
        let around = self.around(inside);
        let pass = self.define(Definition::Bound(None), Type::Index, around);
        let results = self.bind(initial, around, Some(pass));
        let carry = |at: usize| Carry {
            initial: initial[at],
            current: current[at],
            next: next[at],
            result: results[at],
            merge: merges[at],
        };
        let carries = (0..initial.len()).map(carry).collect();
        self.definitions[pass.index()] = Definition::Pass { inside, carries, store: None };
        results
    }

    pub fn finish(self, lanes: usize, wide: bool) -> Kernel {
        let [prologue, body] =
            [Scope::LAUNCH, Scope::ITEM].map(|scope| nest::block(&self, scope, &self.stores));
        let Builder { buffers, parameters, types, .. } = self;
        let (residents, item) = (None, Self::ITEM);
        Kernel { buffers, parameters, types, wide, lanes, residents, prologue, item, body }
    }

    /// New names with the types of `like`.
    fn bind(&mut self, like: &[Value], scope: Scope, after: Option<Value>) -> Values {
        let name =
            |like: &Value| self.define(Definition::Bound(after), self.types[like.index()], scope);
        like.iter().map(name).collect()
    }

    fn expression(&mut self, expression: Expression, of: Type) -> Value {
        let key = (expression, of);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let scopes = key.0.operands().into_iter().map(|operand| self.scopes[operand.index()]);
        let scope = scopes.max().unwrap_or(if key.0 == Expression::Lane {
            Scope::ITEM
        } else {
            Scope::LAUNCH
        });
        let value = self.define(Definition::Expression(key.0.clone()), of, scope);
        self.known.insert(key, value);
        value
    }

    fn define(&mut self, definition: Definition, of: Type, scope: Scope) -> Value {
        self.definitions.push(definition);
        self.types.push(of);
        self.scopes.push(scope);
        Value(self.types.len() as u32 - 1)
    }
}

impl Emit for Builder {
    fn dtype(&self, value: Value) -> DType {
        self.types[value.index()].dtype()
    }

    fn constant(&mut self, dtype: DType, number: Scalar) -> Value {
        self.expression(Expression::Constant(number.to_bits(dtype)), Type::Data(dtype))
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Value {
        let dtype = primitive.result(self.dtype(operands[operands.len() - 1]));
        self.expression(Expression::Apply(primitive, operands.into()), Type::Data(dtype))
    }
}

impl Expression {
    pub(super) fn operands(&self) -> SmallVec<[Value; 3]> {
        match self {
            Expression::Parameter(_) | Expression::Constant(_) | Expression::Lane => {
                SmallVec::new()
            }
            Expression::Load { index, length, .. } => [*index].into_iter().chain(*length).collect(),
            Expression::Index(_, a, b) => smallvec![*a, *b],
            Expression::Pooled { packs, position } => {
                packs.iter().copied().chain([*position]).collect()
            }
            Expression::Straddle { packs: [low, high], index } => smallvec![*low, *high, *index],
            Expression::MultiplyAdd(operands) => (*operands).into(),
            Expression::Apply(_, operands) | Expression::Pack(operands) => operands.clone(),
            Expression::Element(value, _) | Expression::Neighbour { value, .. } => {
                smallvec![*value]
            }
        }
    }
}
