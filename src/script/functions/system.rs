//! Reading results, checking them, devices and counters.

use std::any::TypeId;
use std::sync::atomic::Ordering::Relaxed;

use rhai::{Dynamic, INT};

use super::memory::counters;
use super::{Function, functions};
use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::{Elementwise, Reducer, Scalar, shape};
use crate::script::call::Call;
use crate::script::contents::change_arrays;
use crate::script::convert::{self, Numeric, Output, flag, from_count, number, text};
use crate::script::registry::{ARRAY, Receiver, Registry, receiver};
use crate::script::thrown::thrown;
use crate::{backend, display};

pub const FUNCTIONS: &[Function] = functions![
    ("item(a)", |call| match convert::plain_number(call.value("a")) {
        Some(number) => Numeric::Number(number).output(),
        None => Numeric::Number(call.array("a")?.item()?).output(),
    }),
    ("to_list(a)", |call| Output::plain(convert::to_list(
        &*call.array("a")?,
        call.context.engine()
    )?)),
    ("format(x, spec?)", |call| {
        let spec = call.optional("spec", text)?.unwrap_or_default();
        Output::plain(display::format_number(call.get("x", number)?, &spec)?)
    }),
    ("assert(condition, message?)", |call| match call.get("condition", flag)? {
        true => Output::plain(()),
        false if call.value("message").is_unit() => fail!(Argument, "the condition is false"),
        false => fail!(Argument, "{}", call.get("message", text)?),
    }),
    ("assert_close(actual, desired, rtol?, atol?, equal_nan?)", assert_close),
    ("compute(value)", |call| {
        let mut value = call.value("value").clone();
        compute(&mut value)?;
        Output::plain(value)
    }),
    ("devices()", |_| {
        let available = backend::devices().into_iter().filter(|device| device.available);
        Output::plain(available.map(|device| Dynamic::from(device.name)).collect::<rhai::Array>())
    }),
    ("device(a?)", |call| match call.optional("a", |_| call.array("a"))? {
        Some(array) => Output::plain(array.device()),
        None => Output::plain(call.host.workspace.current().device_name()),
    }),
    ("set_device(name)", |call| {
        Output::plain(call.host.workspace.set_current(&call.get("name", text)?)?)
    }),
    ("to(a, device)", |call| {
        Ok(call.array("a")?.to(&call.host.workspace.runtime(&call.get("device", text)?)?)?.into())
    }),
    ("kernel_stats()", |call| {
        let journal = &call.host.workspace.journal;
        let hits = journal.disk_cache_hits.load(Relaxed);
        counters([
            ("launches", journal.launches.load(Relaxed)),
            ("compiles", journal.compiles.load(Relaxed).saturating_sub(hits)),
            ("disk_cache_hits", hits),
            ("bytes_uploaded", journal.bytes_uploaded.load(Relaxed)),
            ("bytes_downloaded", journal.bytes_downloaded.load(Relaxed)),
        ])
    }),
];

/// Stores every array in a value, and waits for the device.
pub fn compute(value: &mut Dynamic) -> Result<()> {
    let mut arrays = Vec::new();
    change_arrays(value, &mut |array| {
        arrays.push(array.clone());
        Ok(())
    })?;
    Array::compute(arrays.iter().collect())
}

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

/// NumPy's `assert_allclose`, with its defaults.
fn assert_close(call: &Call) -> Result<Output> {
    let (actual, desired) = (call.array("actual")?, call.array("desired")?);
    let tolerance = |name, default| {
        Ok::<_, crate::Error>(call.optional(name, number)?.map_or(default, Scalar::as_f64))
    };
    let (rtol, atol) = (tolerance("rtol", 1e-7)?, tolerance("atol", 0.0)?);
    if actual.shape() != desired.shape() && actual.ndim().min(desired.ndim()) > 0 {
        fail!(Shape, "the shapes {:?} and {:?} differ", actual.shape(), desired.shape());
    }
    let equal_nan = call.optional("equal_nan", flag)?.unwrap_or(true);
    let far = actual.is_close(&desired, rtol, atol, equal_nan)?.apply(Elementwise::Invert)?;
    let count = far.accumulate(Reducer::Sum, None, None, false)?.item()?.as_i128();
    if count == 0 {
        return Output::plain(());
    }

    let first = far.extreme(Reducer::ArgMax, None, false)?.item()?.as_i128() as usize;
    let index = shape::unravel(first, far.shape());
    let selectors: Vec<_> = index.iter().map(|&at| crate::array::Selector::At(at as i64)).collect();
    let shown = |array: &Array| display::show(&array.broadcast_to(far.shape())?.index(&selectors)?);
    let (ours, theirs, size) = (shown(&actual)?, shown(&desired)?, far.size());
    fail!(
        Argument,
        "{count} of {size} values differ by more than rtol {rtol:e} and atol {atol:e}; \
         the first is at {index:?}: {ours}, expected {theirs}"
    )
}
