//! Plain numbers: natural logarithms, exact comparisons, and bools that count.

use std::any::TypeId;
use std::cmp::Ordering;

use rhai::{Dynamic, Engine, EvalAltResult, FLOAT, FnPtr, INT, ImmutableString, NativeCallContext};

use crate::op::{DType, Scalar};
use crate::script::RhaiResult;
use crate::script::convert::{NewAxis, plain_number};

const BOOL: TypeId = TypeId::of::<bool>();
const NUMBERS: [TypeId; 3] = [BOOL, TypeId::of::<INT>(), TypeId::of::<FLOAT>()];
const TEXTS: [TypeId; 2] = [TypeId::of::<char>(), TypeId::of::<ImmutableString>()];
const OTHERS: [TypeId; 6] = [
    TypeId::of::<()>(),
    TypeId::of::<rhai::Array>(),
    TypeId::of::<rhai::Map>(),
    TypeId::of::<FnPtr>(),
    TypeId::of::<DType>(),
    TypeId::of::<NewAxis>(),
];

type Test = fn(Option<Ordering>) -> bool;

const EQUALITIES: [(&str, Test); 2] = [
    ("==", |order| order == Some(Ordering::Equal)),
    ("!=", |order| order != Some(Ordering::Equal)),
];

const ORDERINGS: [(&str, Test); 4] = [
    ("<", |order| order.is_some_and(Ordering::is_lt)),
    ("<=", |order| order.is_some_and(Ordering::is_le)),
    (">", |order| order.is_some_and(Ordering::is_gt)),
    (">=", |order| order.is_some_and(Ordering::is_ge)),
];

fn pairs(types: &[TypeId]) -> impl Iterator<Item = [TypeId; 2]> {
    types.iter().flat_map(move |&a| types.iter().map(move |&b| [a, b]))
}

pub fn install(engine: &mut Engine) {
    // Fast operators go straight to Rhai's own, past any that are registered.
    engine.set_fast_operators(false);
    engine.register_fn("log", FLOAT::ln);

    for (symbol, test) in EQUALITIES.into_iter().chain(ORDERINGS) {
        for types in pairs(&NUMBERS).filter(|types| *types != [TypeId::of::<INT>(); 2]) {
            engine.register_raw_fn(symbol, types, move |_, x| Ok(test(order(x[0], x[1]))));
        }
    }
    let all = [&NUMBERS[..], &TEXTS, &OTHERS].concat();
    let within = |group: &[TypeId], pair: &[TypeId; 2]| pair.iter().all(|of| group.contains(of));
    for types in pairs(&all).filter(|pair| !within(&NUMBERS, pair) && !within(&TEXTS, pair)) {
        for (symbol, _) in ORDERINGS {
            engine.register_raw_fn(symbol, types, |context, x| refuse_order(&context, x[0], x[1]));
        }
    }

    for symbol in ["+", "-", "*", "/", "%", "**"] {
        for types in pairs(&NUMBERS).filter(|types| types.contains(&BOOL)) {
            engine.register_raw_fn(symbol, types, move |context, x| {
                context.call_native_fn::<Dynamic>(symbol, (counted(x[0]), counted(x[1])))
            });
        }
    }
    engine.register_fn("-", |flag: bool| -INT::from(flag));
    engine
        .register_fn("to_int", <INT as From<bool>>::from)
        .register_fn("to_float", <FLOAT as From<bool>>::from);
}

/// An integer and a float compare by their true values, as in Python.
fn order(a: &Dynamic, b: &Dynamic) -> Option<Ordering> {
    let (a, b): (Scalar, Scalar) = (plain_number(a)?, plain_number(b)?);
    Some(a.as_f64().partial_cmp(&b.as_f64())?.then_with(|| a.as_i128().cmp(&b.as_i128())))
}

fn counted(value: &Dynamic) -> Dynamic {
    value.as_bool().map_or_else(|_| value.clone(), |flag| INT::from(flag).into())
}

fn refuse_order(context: &NativeCallContext, a: &Dynamic, b: &Dynamic) -> RhaiResult<bool> {
    let name = |value: &Dynamic| match value.is_array() {
        true => "list",
        false => context.engine().map_type_name(value.type_name()),
    };
    let message = format!("`{}` cannot order {} and {}", context.fn_name(), name(a), name(b));
    Err(EvalAltResult::ErrorRuntime(message.into(), context.call_position()).into())
}
