//! For scripts that check themselves.

use super::{Function, functions};
use crate::array::Array;
use crate::display;
use crate::error::{Result, fail};
use crate::op::{Elementwise, Reducer, Scalar, shape};
use crate::script::call::Call;
use crate::script::convert::{Output, flag, number, text};

pub const FUNCTIONS: &[Function] = functions![
    /// Fails, with the message, unless the condition is true.
    /// > try { assert(1 > 2, "too small"); } catch (error) { print(error); }
    /// assert: too small
    ("assert(condition, message?)", |call| match call.get("condition", flag)? {
        true => Output::plain(()),
        false if call.value("message").is_unit() => fail!(Argument, "the condition is false"),
        false => fail!(Argument, "{}", call.get("message", text)?),
    }),
    /// Fails unless each element is within `atol + rtol * abs(desired)` of the desired one.
    /// `rtol` is 1e-7 and `atol` 0, and NaN equals NaN, as in NumPy's `assert_allclose`.
    /// > assert_close(sqrt([2, 3]) ** 2, [2, 3]);
    ("assert_close(actual, desired, rtol?, atol?, equal_nan?)", assert_close),
];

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
