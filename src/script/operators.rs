//! Operators on arrays and dtypes.

use std::any::TypeId;
use std::borrow::Borrow;

use rhai::{Dynamic, FLOAT, INT};
use smallvec::SmallVec;

use super::Host;
use super::convert::{self, ArrayRef, NewAxis, Numeric, Output};
use super::host::Invocation;
use super::registry::{ANY, ARRAY, Arguments, DTYPE, Receiver, Registry, STRING};
use super::thrown::thrown;
use crate::array::{Array, Operand};
use crate::error::{Result, fail};
use crate::op::Elementwise::{self, *};

/// The operators that also have a form like `+=`.
const ARITHMETIC: [(&str, Elementwise); 11] = [
    ("+", Add),
    ("-", Subtract),
    ("*", Multiply),
    ("/", Divide),
    ("%", Remainder),
    ("**", Power),
    ("&", And),
    ("|", Or),
    ("^", Xor),
    ("<<", ShiftLeft),
    (">>", ShiftRight),
];

const COMPARISONS: [(&str, Elementwise); 6] = [
    ("==", Equal),
    ("!=", NotEqual),
    ("<", Less),
    ("<=", LessEqual),
    (">", Greater),
    (">=", GreaterEqual),
];

/// Applies a function to arrays, lists or plain numbers. Plain numbers alone give a plain number.
pub fn elementwise(
    host: &Host,
    function: Elementwise,
    values: &[impl Borrow<Dynamic>],
) -> Result<Output> {
    let numeric = |value| Numeric::new(value, || host.place(values.iter().map(Borrow::borrow)));
    match values {
        [a, b] => apply(function, [&numeric(a.borrow())?, &numeric(b.borrow())?]),
        _ => apply(function, [&numeric(values[0].borrow())?]),
    }?
    .output()
}

pub fn apply<const N: usize>(
    function: Elementwise,
    numerics: [&Numeric; N],
) -> Result<Numeric<'static>> {
    let operands = numerics.map(Numeric::operand);
    if operands.iter().any(|operand| operand.number().is_none()) {
        return Array::map(function, &operands).map(Numeric::from);
    }
    let numbers: SmallVec<[_; 2]> = operands.into_iter().filter_map(Operand::number).collect();
    Array::calculate(function, &numbers).map(Numeric::Number)
}

/// A binary operator with an array on at least one side. It reads its operands where they are, and
/// copies them only if they must first be admitted or converted.
fn operate(call: &Invocation, function: Elementwise, x: Arguments) -> Result<Dynamic> {
    call.step()?;
    if let Some(result) = map_as_given(call.host, function, x[0], x[1]) {
        // The left operand may be a variable, but the right one is always ours.
        return convert::from_array_in(result?, x[1]);
    }
    let mut values = [x[0].flatten_clone(), x[1].flatten_clone()];
    values.iter_mut().try_for_each(|value| call.host.admit(value))?;
    elementwise(call.host, function, &values)?.finish()
}

#[inline]
fn map_as_given(
    host: &Host,
    function: Elementwise,
    a: &Dynamic,
    b: &Dynamic,
) -> Option<Result<Array>> {
    let arrays = (a.read_lock::<Array>(), b.read_lock::<Array>());
    let is_admitted = |array: &&Array| array.is_admitted(&host.workspace);
    let operand = |value, array: Option<_>| match array {
        Some(_) => array.filter(is_admitted).map(Operand::Array),
        None => convert::plain_number(value).map(Operand::Number),
    };
    let operands = [operand(a, arrays.0.as_deref())?, operand(b, arrays.1.as_deref())?];
    Some(Array::map(function, &operands))
}

pub fn register(registry: &mut Registry) {
    for (symbol, function) in ARITHMETIC.into_iter().chain(COMPARISONS) {
        for types in [[ARRAY, ANY], [ANY, ARRAY]] {
            // An operator is never part of a chain, so nothing is written back.
            registry.raw(symbol, &types, Receiver::Written, move |call, x| {
                operate(call, function, x).map_err(|error| thrown(function.names()[0], error))
            });
        }
    }
    for (symbol, function) in [("-", Negative), ("+", Positive), ("!", Invert)] {
        registry.getter(symbol, function.names()[0], &[ARRAY], move |array, _| {
            Ok(array.apply(function)?.into())
        });
    }
    registry.function("@", "matmul", &[ANY, ANY], |call, x| {
        let array = |value| ArrayRef::new(value, || call.host.place([&*x[0], &*x[1]]));
        Ok(array(x[0])?.matmul(&*array(x[1])?)?.into())
    });
    register_assignments(registry);
    register_equalities(registry);
}

fn register_assignments(registry: &mut Registry) {
    let numbers = [TypeId::of::<INT>(), TypeId::of::<FLOAT>(), TypeId::of::<bool>()];
    for (symbol, function) in ARITHMETIC {
        for types in [[ARRAY, ANY]].into_iter().chain(numbers.map(|number| [number, ARRAY])) {
            let (name, label) = (format!("{symbol}="), function.names()[0]);
            registry.raw(&name, &types, Receiver::Written, move |call, x| {
                *x[0] = operate(call, function, x).map_err(|error| thrown(label, error))?;
                Ok(Dynamic::UNIT)
            });
        }
    }
    registry.function("+=", "+=", &[TypeId::of::<rhai::Array>(), ARRAY], |_, _| {
        fail!(
            Argument,
            "for a list and an array, write `list.push(a)` to append or `array(list) + a` to add"
        )
    });
}

fn register_equalities(registry: &mut Registry) {
    let unit = TypeId::of::<()>();
    for (symbol, if_equal) in [("==", true), ("!=", false)] {
        // `x == ()` is how a script asks whether it has a value at all.
        for types in [[ARRAY, unit], [unit, ARRAY]] {
            registry.function(symbol, symbol, &types, move |_, _| Output::plain(!if_equal));
        }
        for types in [[DTYPE, DTYPE], [DTYPE, STRING], [STRING, DTYPE]] {
            registry.function(symbol, symbol, &types, move |_, x| {
                Output::plain((convert::dtype(x[0])? == convert::dtype(x[1])?) == if_equal)
            });
        }
        let none = TypeId::of::<NewAxis>();
        registry.function(symbol, symbol, &[none, none], move |_, _| Output::plain(if_equal));
    }
}
