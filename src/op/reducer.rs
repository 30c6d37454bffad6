//! The ways to fold many elements into one.

use smallvec::{SmallVec, smallvec};

use super::{DType, Elementwise, Emit, Primitive, Scalar, Value, compose};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    Sum,
    Product,
    /// On `bool`, this is `all`.
    Min,
    /// On `bool`, this is `any`.
    Max,
    ArgMin,
    ArgMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub reducer: Reducer,
    /// A bit for each of the input's axes that is folded.
    pub axes: u32,
    /// How far apart in memory the folded elements are expected to lie. With the shapes, this
    /// fixes the order of summation when the reduction is recorded, whatever is fused later.
    pub stride: usize,
    /// Whether the input is all pairs of smaller arrays, and so is computed and not loaded.
    pub is_outer: bool,
}

impl Reduction {
    pub fn folds(&self, axis: usize) -> bool {
        self.axes >> axis & 1 == 1
    }
}

impl Reducer {
    /// For `ArgMin` and `ArgMax`, the reducer that finds the element itself.
    pub fn sought(self) -> Option<Reducer> {
        match self {
            Reducer::ArgMin => Some(Reducer::Min),
            Reducer::ArgMax => Some(Reducer::Max),
            _ => None,
        }
    }

    /// The element that leaves any other as it is.
    pub fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = dtype.bounds();
        match self {
            Reducer::Sum => Scalar::Int(0),
            Reducer::Product => Scalar::Int(1),
            Reducer::Min | Reducer::ArgMin if dtype.is_float() => Scalar::Float(f64::INFINITY),
            Reducer::Max | Reducer::ArgMax if dtype.is_float() => Scalar::Float(f64::NEG_INFINITY),
            Reducer::Min | Reducer::ArgMin => Scalar::Int(greatest),
            Reducer::Max | Reducer::ArgMax => Scalar::Int(least),
        }
    }

    /// As `combine`, where `b` comes later than all that `a` has seen. The position that goes with
    /// the identity must be 0.
    pub fn follow(self, e: &mut dyn Emit, a: &[Value], b: &[Value]) -> SmallVec<[Value; 2]> {
        let [low, high] = match self {
            Reducer::ArgMin => [a[0], b[0]],
            Reducer::ArgMax => [b[0], a[0]],
            _ => return self.combine(e, a, b),
        };
        let tests = [
            compose::compare(e, Primitive::LessEqual, low, high),
            Elementwise::IsNan.emit(e, &a[..1]),
        ];
        let keep = e.apply(Primitive::Or, &tests);
        smallvec![e.select(keep, a[0], b[0]), e.select(keep, a[1], b[1])]
    }

    /// Joins two partial results: each an element, and its position if that is sought.
    pub fn combine(self, e: &mut dyn Emit, a: &[Value], b: &[Value]) -> SmallVec<[Value; 2]> {
        let function = match self {
            Reducer::Sum => Elementwise::Add,
            Reducer::Product => Elementwise::Multiply,
            Reducer::Min => Elementwise::Minimum,
            Reducer::Max => Elementwise::Maximum,
            Reducer::ArgMin => return first_extreme(e, a, b, [0, 1]),
            Reducer::ArgMax => return first_extreme(e, a, b, [1, 0]),
        };
        smallvec![function.emit(e, &[a[0], b[0]])]
    }
}

/// The better of two elements with its position; of equals, or of two NaNs, the earlier.
fn first_extreme(
    e: &mut dyn Emit,
    a: &[Value],
    b: &[Value],
    order: [usize; 2],
) -> SmallVec<[Value; 2]> {
    let wins = [compose::beats(e, &[a[0], b[0]], order), compose::beats(e, &[b[0], a[0]], order)];
    let decided = e.apply(Primitive::Xor, &wins);
    let earlier = e.apply(Primitive::Less, &[a[1], b[1]]);
    let keep = e.select(decided, wins[0], earlier);
    smallvec![e.select(keep, a[0], b[0]), e.select(keep, a[1], b[1])]
}
