//! Operators on arrays and dtypes.

use std::any::TypeId;

use rhai::{Dynamic, FLOAT, INT};
use smallvec::SmallVec;

use super::Host;
use super::convert::{self, NewAxis, Numeric, Output};
use super::registry::{ANY, ARRAY, DTYPE, Receiver, Registry, STRING, receiver};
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
pub fn elementwise(host: &Host, function: Elementwise, values: &mut [Dynamic]) -> Result<Output> {
    let has_list = values.iter().any(Dynamic::is_array);
    let beside = has_list.then(|| convert::runtime_of(values.iter())).flatten();
    let place = || beside.clone().unwrap_or_else(|| host.workspace.current());
    let numeric = |value: &mut Dynamic| Numeric::new(value.take(), place);
    match values {
        [a, b] => apply(function, [&numeric(a)?, &numeric(b)?]),
        _ => apply(function, [&numeric(&mut values[0])?]),
    }?
    .output()
}

pub fn apply<const N: usize>(function: Elementwise, numerics: [&Numeric; N]) -> Result<Numeric> {
    let operands = numerics.map(Numeric::operand);
    if operands.iter().any(|operand| operand.number().is_none()) {
        return Array::map(function, &operands).map(Numeric::Array);
    }
    let numbers: SmallVec<[_; 2]> = operands.into_iter().filter_map(Operand::number).collect();
    Array::calculate(function, &numbers).map(Numeric::Number)
}

pub fn register(registry: &mut Registry) {
    for (symbol, function) in ARITHMETIC.into_iter().chain(COMPARISONS) {
        for types in [[ARRAY, ANY], [ANY, ARRAY]] {
            registry.function(symbol, function.names()[0], &types, move |call, x| {
                elementwise(call.host, function, &mut [x[0].take(), x[1].take()])
            });
        }
    }
    for (symbol, function) in [("-", Negative), ("+", Positive), ("!", Invert)] {
        registry.function(symbol, function.names()[0], &[ARRAY], move |_, x| {
            Ok(receiver(x[0]).apply(function)?.into())
        });
    }
    registry.function("@", "matmul", &[ANY, ANY], |call, x| {
        let runtime = convert::runtime_of(x.iter().map(|operand| &**operand));
        let runtime = runtime.unwrap_or_else(|| call.host.workspace.current());
        Ok(convert::array(x[0], None, &runtime)?
            .matmul(&convert::array(x[1], None, &runtime)?)?
            .into())
    });
    register_assignments(registry);
    register_equalities(registry);
}

fn register_assignments(registry: &mut Registry) {
    let numbers = [TypeId::of::<INT>(), TypeId::of::<FLOAT>(), TypeId::of::<bool>()];
    for (symbol, function) in ARITHMETIC {
        for types in [[ARRAY, ANY]].into_iter().chain(numbers.map(|number| [number, ARRAY])) {
            let (name, label) = (format!("{symbol}="), function.names()[0]);
            registry.admitting(&name, label, &types, Receiver::Written, move |call, x| {
                let result = elementwise(call.host, function, &mut [x[0].clone(), x[1].take()])?;
                *x[0] = result.finish()?;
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
