//! The few scalar instructions that a back end implements. Every elementwise function and
//! reduction is written once, in terms of these.

use smallvec::SmallVec;

use super::{DType, Library, Scalar};

/// Operands share one dtype, but for the condition of `Select`. Only `And`, `Or`, `Xor`, `Select`
/// and `Convert` take a `bool`. Integers wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Subtract,
    Multiply,
    /// Integers round toward zero, and the divisor must not be 0 or -1.
    Divide,
    /// The upper half of the product of two `u32` or two `u64`.
    MultiplyHigh,
    // These seven take floats only.
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    And,
    Or,
    Xor,
    /// A count outside the dtype's width gives any value.
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    Select,
    /// Never to `bool`. A float outside the range of an integer dtype gives any value.
    Convert(DType),
    Call(&'static Library),
}

impl Primitive {
    /// The result's dtype, given that of the last operand.
    pub fn result(self, operand: DType) -> DType {
        use Primitive::*;
        match self {
            Less | LessEqual | Equal | NotEqual => DType::Bool,
            Convert(dtype) => dtype,
            _ => operand,
        }
    }
}

/// Names the result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Receives instructions: a kernel being built, or the host's calculator.
pub trait Emit {
    fn dtype(&self, value: Value) -> DType;
    fn constant(&mut self, dtype: DType, number: Scalar) -> Value;
    fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Value;

    /// A whole number in the dtype of `like`.
    fn literal(&mut self, like: Value, number: i128) -> Value {
        self.constant(self.dtype(like), Scalar::Int(number))
    }

    /// Applies a primitive to a value and a whole number.
    fn with(&mut self, primitive: Primitive, value: Value, number: i128) -> Value {
        let number = self.literal(value, number);
        self.apply(primitive, &[value, number])
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.apply(Primitive::Select, &[condition, yes, no])
    }
}

/// Runs each instruction at once, for functions of plain numbers: `bool`, `i64` and `f64`.
#[derive(Default)]
pub struct Calculator(SmallVec<[Scalar; 8]>);

impl Calculator {
    pub fn number(&self, value: Value) -> Scalar {
        self.0[value.index()]
    }
}

impl Emit for Calculator {
    fn dtype(&self, value: Value) -> DType {
        self.number(value).dtype()
    }

    fn constant(&mut self, dtype: DType, number: Scalar) -> Value {
        self.0.push(number.cast(dtype));
        Value(self.0.len() as u32 - 1)
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Value {
        let (first, last) = (self.number(operands[0]), self.number(operands[operands.len() - 1]));
        let result = match (primitive, first) {
            (Primitive::Select, Scalar::Bool(true)) => self.number(operands[1]),
            (Primitive::Select | Primitive::Convert(_), _) => last,
            (_, Scalar::Float(a)) => on_floats(primitive, a, last.as_f64()),
            _ => Scalar::Int(on_integers(primitive, first.as_i128(), last.as_i128())),
        };
        self.constant(primitive.result(last.dtype()), result)
    }
}

fn on_floats(primitive: Primitive, a: f64, b: f64) -> Scalar {
    use Primitive::*;
    Scalar::Float(match primitive {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        Negate => -a,
        Abs => a.abs(),
        Sqrt => a.sqrt(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        Rint => a.round_ties_even(),
        Call(library) => {
            let mut result = [a];
            (library.double)(&mut result, &[b]);
            result[0]
        }
        _ => return Scalar::Bool(compare(primitive, a, b)),
    })
}

fn on_integers(primitive: Primitive, a: i128, b: i128) -> i128 {
    use Primitive::*;
    match primitive {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a << (b & 63),
        ShiftRight => a >> (b & 63),
        _ => compare(primitive, a, b).into(),
    }
}

fn compare<T: PartialOrd>(primitive: Primitive, a: T, b: T) -> bool {
    match primitive {
        Primitive::Less => a < b,
        Primitive::LessEqual => a <= b,
        Primitive::Equal => a == b,
        Primitive::NotEqual => a != b,
        _ => unreachable!("{primitive:?} is not defined on plain numbers of this kind"),
    }
}
