//! Operators, properties and text, for arrays and dtypes.

use std::any::TypeId;
use std::sync::atomic::Ordering::Relaxed;

use rhai::{Dynamic, FLOAT, INT, ImmutableString};
use smallvec::SmallVec;

use super::convert::{self, NewAxis, Numeric, Output, from_count};
use super::package::{ANY, ARRAY, Host, Package, Receiver, check_writable, thrown};
use crate::array::{Array, Operand};
use crate::display;
use crate::error::{Result, fail};
use crate::op::DType;
use crate::op::Elementwise::{self, *};

const DTYPE: TypeId = TypeId::of::<DType>();
const STRING: TypeId = TypeId::of::<ImmutableString>();

/// The operators that also have a form like `+=`.
pub const ARITHMETIC: [(&str, Elementwise); 11] = [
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

pub const COMPARISONS: [(&str, Elementwise); 6] = [
    ("==", Equal),
    ("!=", NotEqual),
    ("<", Less),
    ("<=", LessEqual),
    (">", Greater),
    (">=", GreaterEqual),
];

type Property = fn(&Array) -> Result<Output>;

pub const PROPERTIES: [(&str, Property); 10] = [
    ("shape", |a| {
        Output::plain(a.shape().iter().copied().map(from_count).collect::<rhai::Array>())
    }),
    ("ndim", |a| Output::plain(from_count(a.ndim()))),
    ("size", |a| Output::plain(from_count(a.size()))),
    ("dtype", |a| Output::plain(Dynamic::from(a.dtype()))),
    ("nbytes", |a| Output::plain(from_count(a.nbytes()))),
    ("device", |a| Output::plain(a.device())),
    ("T", |a| Ok(a.reversed_axes().into())),
    ("mT", |a| Ok(a.matrix_transpose()?.into())),
    ("real", |a| Ok(a.clone().into())),
    ("imag", |a| {
        Ok(Array::full(a.runtime(), a.shape().into(), crate::op::Scalar::Int(0), a.dtype())?.into())
    }),
];

/// The array that a function is called on. It is left in place: if it is a temporary in a chain,
/// Rhai may yet write it back.
pub fn receiver(argument: &Dynamic) -> Array {
    argument.read_lock::<Array>().expect("registered for arrays").clone()
}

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

pub fn register(package: &mut Package) {
    for (symbol, function) in ARITHMETIC.into_iter().chain(COMPARISONS) {
        for types in [[ARRAY, ANY], [ANY, ARRAY]] {
            package.function(symbol, function.names()[0], &types, move |call, x| {
                elementwise(call.host, function, &mut [x[0].take(), x[1].take()])
            });
        }
    }
    for (symbol, function) in [("-", Negative), ("+", Positive), ("!", Invert)] {
        package.function(symbol, function.names()[0], &[ARRAY], move |_, x| {
            Ok(receiver(x[0]).apply(function)?.into())
        });
    }
    package.function("@", "matmul", &[ANY, ANY], |call, x| {
        let runtime = convert::runtime_of(x.iter().map(|operand| &**operand));
        let runtime = runtime.unwrap_or_else(|| call.host.workspace.current());
        Ok(convert::array(x[0], None, &runtime)?
            .matmul(&convert::array(x[1], None, &runtime)?)?
            .into())
    });
    register_assignments(package);
    register_equalities(package);
    register_properties(package);
    register_text(package);
}

fn register_assignments(package: &mut Package) {
    let numbers = [TypeId::of::<INT>(), TypeId::of::<FLOAT>(), TypeId::of::<bool>()];
    for (symbol, function) in ARITHMETIC {
        for types in [[ARRAY, ANY]].into_iter().chain(numbers.map(|number| [number, ARRAY])) {
            package.raw(&format!("{symbol}="), &types, Receiver::Written, move |call, x| {
                let result = elementwise(call.host, function, &mut [x[0].clone(), x[1].take()]);
                let result = result.and_then(|output| call.finish(output));
                *x[0] = result.map_err(|error| thrown(function.names()[0], &error))?;
                Ok(Dynamic::UNIT)
            });
        }
    }
    package.function("+=", "+=", &[TypeId::of::<rhai::Array>(), ARRAY], |_, _| {
        fail!(
            Argument,
            "for a list and an array, write `list.push(a)` to append or `array(list) + a` to add"
        )
    });
}

fn register_equalities(package: &mut Package) {
    let unit = TypeId::of::<()>();
    for (symbol, if_equal) in [("==", true), ("!=", false)] {
        // `x == ()` is how a script asks whether it has a value at all.
        for types in [[ARRAY, unit], [unit, ARRAY]] {
            package.function(symbol, symbol, &types, move |_, _| Output::plain(!if_equal));
        }
        for types in [[DTYPE, DTYPE], [DTYPE, STRING], [STRING, DTYPE]] {
            package.function(symbol, symbol, &types, move |_, x| {
                Output::plain((convert::dtype(x[0])? == convert::dtype(x[1])?) == if_equal)
            });
        }
        let none = TypeId::of::<NewAxis>();
        package.function(symbol, symbol, &[none, none], move |_, _| Output::plain(if_equal));
    }
}

fn register_properties(package: &mut Package) {
    for (name, get) in PROPERTIES {
        package.function(&format!("get${name}"), name, &[ARRAY], move |_, x| get(&receiver(x[0])));
        // Rhai writes a property back after any chain that may have changed it, as `a.T[0] = 1`
        // does. Without a setter, that change would be lost in silence.
        package.raw(&format!("set${name}"), &[ARRAY, ANY], Receiver::Written, move |_, x| {
            let value = x[1].take();
            write_back(x[0], name, get, &value).map(Dynamic::from).map_err(|e| thrown(name, &e))
        });
    }
}

/// `T`, `mT` and `real` undo themselves. The other properties take only the value that they have.
fn write_back(variable: &mut Dynamic, name: &str, get: Property, value: &Dynamic) -> Result<()> {
    match (get(&receiver(variable))?, value.read_lock::<Array>()) {
        (Output::Plain(old), None) if old.to_string() == value.to_string() => {}
        (Output::Array(old), Some(new)) if old.handle().is_same_view(new.handle()) => {}
        (Output::Array(old), Some(new))
            if name != "imag"
                && (old.shape(), old.dtype()) == (new.shape(), new.dtype())
                && let Output::Array(restored) = get(&new)? =>
        {
            check_writable(variable)?;
            *variable = Dynamic::from(restored);
        }
        _ => fail!(Argument, "this property cannot be assigned"),
    }
    Ok(())
}

fn register_text(package: &mut Package) {
    for name in ["print", "debug"] {
        package
            .function(name, name, &[ARRAY], |_, x| Output::plain(display::show(&receiver(x[0]))?));
    }
    for name in ["to_string", "to_debug"] {
        package.raw(name, &[ARRAY], Receiver::Read, move |call, x| {
            display::show(&receiver(x[0])).map(Dynamic::from).map_err(|error| {
                *call.host.swallowed.lock() = Some((error.clone(), call.context.call_position()));
                call.host.has_swallowed.store(true, Relaxed);
                thrown(name, &error)
            })
        });
    }
    for name in ["print", "debug", "to_string", "to_debug"] {
        package.function(name, name, &[DTYPE], |_, x| Output::plain(convert::dtype(x[0])?.name()));
    }
    let text = |value: &Dynamic| {
        value.read_lock::<Array>().map_or_else(|| convert::text(value), |a| display::show(&a))
    };
    for types in [[ARRAY, STRING], [STRING, ARRAY]] {
        package.function("+", "+", &types, move |_, x| {
            Output::plain([text(x[0])?, text(x[1])?].concat())
        });
    }
}
