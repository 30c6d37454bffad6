//! From arrays to plain numbers, lists and text.

use std::any::TypeId;

use rhai::{Dynamic, INT};

use super::{Function, functions};
use crate::array::Array;
use crate::display;
use crate::error::{Result, fail};
use crate::op::Scalar;
use crate::script::convert::{self, Numeric, Output, from_count, number, text};
use crate::script::registry::{ARRAY, Receiver, Registry, receiver};
use crate::script::thrown::thrown;

pub const FUNCTIONS: &[Function] = functions![
    /// The plain number in an array of one element.
    /// > ["a", "b", "c"][argmax([1, 9, 2]).item()]
    /// b
    ("item(a)", |call| match convert::plain_number(call.value("a")) {
        Some(number) => Numeric::Number(number).output(),
        None => Numeric::Number(call.array("a")?.item()?).output(),
    }),
    /// The elements as nested lists of plain numbers.
    /// > eye(2, 2, 0, i64).to_list()
    /// [[1, 0], [0, 1]]
    ("to_list(a)", |call| Output::plain(convert::to_list(
        &*call.array("a")?,
        call.context.engine()
    )?)),
    /// A number as text, by one of Python's specs, but for `#`, `z`, `n` and `c`.
    /// > format(1234.5678, ",.2f")
    /// 1,234.57
    ("format(x, spec?)", |call| {
        let spec = call.optional("spec", text)?.unwrap_or_default();
        Output::plain(display::format_number(call.get("x", number)?, &spec)?)
    }),
    /// The size of the first axis.
    /// > len(ones([4, 2]))
    /// 4
    ("len(a)"),
    /// A 0-d array as a plain integer, rounded towards zero.
    /// > to_int(mean([1, 2]))
    /// 1
    ("to_int(a)"),
    /// A 0-d array as a plain float.
    /// > to_float(sum([1, 2]))
    /// 3.0
    ("to_float(a)"),
    /// Shows a value on a line of its own. An array past 1,000 elements shows only its corners,
    /// and only those are computed.
    /// > print(arange(2000));
    /// [   0    1    2 ... 1997 1998 1999]
    ("print(value)"),
];

/// Rhai's own functions, extended to arrays.
pub fn register(registry: &mut Registry) {
    registry.function("len", "len", &[ARRAY], |_, x| match receiver(x[0]).shape() {
        [rows, ..] => Output::plain(from_count(*rows)),
        [] => fail!(Shape, "a 0-d array has no length"),
    });
    register_ranges(registry);
    registry
        .function("to_float", "to_float", &[ARRAY], |_, x| Output::plain(number(x[0])?.as_f64()));
    registry.function("to_int", "to_int", &[ARRAY], |_, x| match number(x[0])? {
        Scalar::Float(float) if !float.is_finite() => fail!(Argument, "{float} is not an integer"),
        number => Numeric::Number(Scalar::Int(number.as_i128())).output(),
    });
}

/// A 0-d array is a bound or a step of a range.
fn register_ranges(registry: &mut Registry) {
    let kinds = [ARRAY, TypeId::of::<INT>(), TypeId::of::<()>()];
    let pairs = kinds.into_iter().flat_map(|a| kinds.map(|b| vec![a, b]));
    let triples = pairs.clone().flat_map(|pair| kinds.map(|c| [&pair[..], &[c]].concat()));
    let calls = pairs.flat_map(|pair| ["..", "..=", "range"].map(|name| (name, pair.clone())));
    for (name, types) in
        calls.chain(triples.map(|types| ("range", types))).filter(|call| call.1.contains(&ARRAY))
    {
        registry.raw(name, &types, Receiver::Read, move |call, x| {
            let plain = |value: &&mut Dynamic| match value.is::<Array>() {
                true => convert::integer(value).map(Dynamic::from),
                false => Ok(Dynamic::clone(value)),
            };
            let plain: Result<Vec<_>> = x.iter().map(plain).collect();
            call.context.call_native_fn(name, plain.map_err(|error| thrown("range", error))?)
        });
    }
}
