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
        let of = if op == IndexOp::Less { Type::Data(DType::Bool) } else { Type::Index };
        self.expression(Expression::Index(op, a, b), of)
    }

    pub fn load(&mut self, buffer: usize, index: Value, length: Option<Value>) -> Value {
        let of = Type::Data(self.buffers[buffer].dtype);
        self.expression(Expression::Load { buffer, index, length }, of)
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
    pub fn open_loop(&mut self, around: Scope, start: Value, end: Value, spread: bool) -> Scope {
        let inside = Scope::of_loop(self.loops.len());
        let counter = self.define(Definition::Bound(None), Type::Index, inside);
        self.loops.push((around, Range { counter, start, end, spread }));
        inside
    }

    pub fn range(&self, inside: Scope) -> Range {
        self.loops[inside.loop_number()].1
    }

    pub fn around(&self, inside: Scope) -> Scope {
        self.loops[inside.loop_number()].0
    }

    /// Folds `elements` over a loop. In a spread loop, `step` also merges two lanes' carries.
    pub fn fold(
        &mut self,
        inside: Scope,
        initial: &[Value],
        elements: &[Value],
        step: impl Fn(&mut Builder, &[Value], &[Value]) -> Values,
    ) -> Values {
        let current = self.bind(initial, inside, None);
        let next = step(self, &current, elements);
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
        Kernel { buffers, parameters, types, wide, lanes, prologue, item: Self::ITEM, body }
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
        let scope = scopes.max().unwrap_or(Scope::LAUNCH);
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
        match self.types[value.index()] {
            Type::Data(dtype) => dtype,
            Type::Index => DType::I64,
        }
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
            Expression::Parameter(_) | Expression::Constant(_) => SmallVec::new(),
            Expression::Load { index, length, .. } => [*index].into_iter().chain(*length).collect(),
            Expression::Index(_, a, b) => smallvec![*a, *b],
            Expression::Apply(_, operands) => operands.clone(),
        }
    }
}
