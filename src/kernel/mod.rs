//! The loop-nest IR that the planner writes and every back end renders.
//!
//! A kernel runs its body once for each *item*, in any order. The body is straight-line code and
//! loops, which nest. An item has a fixed number of *lanes*: a loop that is *spread* deals its
//! iterations out to them in turn, and merges what they carry. Sizes, strides, offsets and scalars
//! are parameters, so one kernel serves many launches.
//!
//! On a GPU a lane is a thread, which the planner programs directly: it reads and writes *packs* of
//! neighbouring elements, and takes values from other lanes. Those parts are marked "threads only".

mod builder;
mod nest;

use smallvec::SmallVec;

pub use builder::{Builder, Pace, Scope, Values};

use crate::op::{DType, Primitive, Reducer, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub buffers: Vec<BufferUse>,
    pub parameters: Vec<Type>,
    /// The type of each value.
    pub types: Vec<Type>,
    /// Whether an index can exceed 31 bits.
    pub wide: bool,
    /// A power of two.
    pub lanes: usize,
    /// If each item is a group of threads to itself, how many should fit on one of a GPU's units
    /// together. Fewer leave each thread more registers.
    pub residents: Option<usize>,

    /// What is the same for all items.
    pub prologue: Block,
    pub item: Value,
    pub body: Block,
}

/// No buffer is both read and written, nor passed twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferUse {
    pub dtype: DType,
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A signed position or size.
    Index,
    Data(DType),
    /// This many elements, which are a power of two of bytes together. Threads only.
    Pack(DType, u8),
}

/// The bytes in the widest pack. Every buffer is aligned to it.
pub const PACK_BYTES: usize = 16;

/// Two loops over the same range may each define the same value.
pub type Block = Vec<Statement>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Let(Value, Expression),
    Store(Store),
    Loop(Loop),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Parameter(usize),
    /// An element's bits, or an index.
    Constant(u64),
    /// With a `length`, an index outside the buffer is harmless, and gives any value. A pack has
    /// none, and must be aligned to its size.
    Load {
        buffer: usize,
        index: Value,
        length: Option<Value>,
    },
    Index(IndexOp, Value, Value),
    /// `Convert` also takes an index.
    Apply(Primitive, SmallVec<[Value; 3]>),
    // The rest are for threads only.
    Lane,
    Pack(SmallVec<[Value; 3]>),
    Element(Value, u8),
    /// The pack at any index, from the aligned one in which it begins and the next.
    Straddle {
        packs: [Value; 2],
        index: Value,
    },
    /// `a * b + c`, rounded once.
    MultiplyAdd([Value; 3]),
    /// What another lane has for a value, or anything if there is no such lane. It is *near* if it
    /// is only used where both lanes are in one [`WARP`].
    Neighbour {
        value: Value,
        distance: i32,
        is_near: bool,
    },
    /// An element of what all lanes have for some packs of one type: all of the first pack, lane by
    /// lane, then all of the next. The kernel must have `residents`.
    Pooled {
        packs: SmallVec<[Value; 3]>,
        position: Value,
    },
}

/// This many lanes in a row may be able to swap values without memory.
pub const WARP: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexOp {
    Add,
    Subtract,
    /// The second operand is the same for all items.
    Multiply,
    Min,
    /// Threads only.
    And,
    /// `a` if it is from 0 to `b`, else `b`. Threads only.
    Clamp,
    /// `a - b` if `a >= b`, else `a`.
    Wrap,
    /// `max(a, 0) / b`.
    Divide,
    /// The same for `a` below 2^32, where `b` is the `u64` that [`reciprocal`] gives.
    DivideByReciprocal,
    /// Gives a `bool`.
    Less,
    /// `0 <= a < b`, for `b` of 0 or more.
    Within,
}

/// For a divisor from 2 to 2^32: the upper half of its product with a dividend is their quotient.
pub fn reciprocal(divisor: u64) -> u64 {
    u64::MAX / divisor + 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub buffer: usize,
    pub index: Value,
    pub value: Value,
    /// Whether each lane has a value of its own to store.
    pub spread: bool,
    /// Nothing is stored unless this holds. Threads only.
    pub condition: Option<Value>,
    /// At most this many of a pack's elements are stored.
    pub count: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub counter: Value,
    pub start: Value,
    pub end: Value,
    /// Lane `l` begins at `start + l`. Spread loops do not nest, and a loop around one runs
    /// equally often for every item. One whose `end` is its `start` only merges.
    pub spread: bool,
    /// The number of lanes if spread, or else 1. For threads it may be a multiple of that.
    pub step: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub range: Range,
    pub carries: Vec<Carry>,
    pub body: Block,
    /// For a spread loop, the code behind each carry's [`Merge`].
    pub merge: Block,
}

/// A value that passes from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Carry {
    pub initial: Value,
    /// Its name inside the loop.
    pub current: Value,
    pub next: Value,
    /// Its name after the loop.
    pub result: Value,
    pub merge: Option<Merge>,
}

/// Joins two lanes. Each back end pairs them in a fixed tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Merge {
    pub lower: Value,
    pub upper: Value,
    pub merged: Value,
}

impl Type {
    /// An index counts as an `i64`, and a pack as its elements.
    pub fn dtype(self) -> DType {
        match self {
            Type::Data(dtype) | Type::Pack(dtype, _) => dtype,
            Type::Index => DType::I64,
        }
    }
}

impl Kernel {
    pub fn type_of(&self, value: Value) -> Type {
        self.types[value.index()]
    }

    /// The dtype that holds a value in a GPU's memory and arguments.
    pub fn storage(&self, of: Type) -> DType {
        match of {
            Type::Index if self.wide => DType::I64,
            Type::Index => DType::I32,
            Type::Data(DType::Bool) | Type::Pack(DType::Bool, _) => DType::U8,
            Type::Data(dtype) | Type::Pack(dtype, _) => dtype,
        }
    }

    /// The size of each argument after the buffers: the count of items, then the parameters.
    pub fn argument_sizes(&self) -> impl Iterator<Item = usize> {
        [&Type::Index].into_iter().chain(&self.parameters).map(|&of| self.storage(of).size())
    }

    /// The bytes of all arguments, each aligned.
    pub fn argument_bytes(&self) -> usize {
        let buffers = size_of::<u64>() * self.buffers.len();
        self.argument_sizes().fold(buffers, |bytes, size| bytes.next_multiple_of(size) + size)
    }
}

/// Folds `count` values into `cells`, each where its position says. The reducer is a sum, which
/// wraps around, a minimum or a maximum; so the order does not matter.
#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    pub reducer: Reducer,
    /// Below 2^31, as is `cells`.
    pub count: usize,
    pub cells: usize,
    /// If not, each value is 1.
    pub has_values: bool,
}

impl Scatter {
    /// What a cell holds if no position names it.
    pub fn identity(&self) -> i32 {
        self.reducer.identity(DType::I32).as_i128() as i32
    }

    /// The elements that it must read and write.
    pub fn steps(&self) -> usize {
        self.count * (1 + usize::from(self.has_values)) + self.cells
    }
}

/// Products of `batch` pairs of matrices, `m` by `k` and `k` by `n`, into a row-major result.
#[derive(Clone, Debug)]
pub struct Matmul {
    pub dtype: DType,
    pub batch: usize,
    pub m: usize,
    pub k: usize,
    pub n: usize,
    /// The inner axis is cut into so many, and the result has a batch for each. A library gets 1.
    pub parts: usize,
    pub operands: [Matrices; 2],
}

impl Matmul {
    /// The count of multiplications.
    pub fn steps(&self) -> usize {
        (self.batch * self.m * self.n).saturating_mul(self.k)
    }

    /// The fewest bytes that it must read and write.
    pub fn traffic(&self) -> usize {
        let &Matmul { dtype, batch, m, k, n, parts, operands } = self;
        let [a, b] = operands.map(|operand| if operand.batch_stride == 0 { 1 } else { batch });
        let elements = [a * m * k, b * k * n, parts * batch * m * n];
        elements.into_iter().fold(0, usize::saturating_add).saturating_mul(dtype.size())
    }
}

/// Where a batch of matrices lies in a buffer, counted in elements.
#[derive(Clone, Copy, Debug)]
pub struct Matrices {
    pub offset: usize,
    pub batch_stride: usize,
    /// Whether columns, not rows, are contiguous.
    pub column_major: bool,
    /// From one row, or contiguous column, to the next.
    pub leading_stride: usize,
}

impl Matrices {
    /// The strides between rows and between columns.
    pub fn strides(&self) -> [usize; 2] {
        if self.column_major { [1, self.leading_stride] } else { [self.leading_stride, 1] }
    }
}
