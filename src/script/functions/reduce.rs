//! Reductions.

use std::any::TypeId;

use rhai::Dynamic;

use super::{Function, functions};
use crate::array::{Array, NormOrder};
use crate::error::{Result, fail};
use crate::op::{Elementwise, Reducer};
use crate::script::call::Call;
use crate::script::convert::{self, Output, dtype, integer, integers, number};
use crate::script::registry::{ARRAY, Registry};

pub const FUNCTIONS: &[Function] = functions![
    /// Adds up the elements, along some axes or all of them.
    /// > sum([[1, 2], [3, 4]])
    /// 10
    /// > sum([[1, 2], [3, 4]], #{ axis: 1, keepdims: true })
    /// [[3]
    ///  [7]]
    ("sum(a, axis?, dtype?, *, keepdims?)", |call| accumulate(call, Reducer::Sum)),
    /// Multiplies the elements together, along some axes or all of them.
    /// > prod([[1, 2], [3, 4]], 0)
    /// [3 8]
    ("prod(a, axis?, dtype?, *, keepdims?)", |call| accumulate(call, Reducer::Product)),
    /// The smallest element. The axis goes by name; see also `amin` and `minimum`.
    /// > min([[1, 2], [3, 4]], #{ axis: 1 })
    /// [1 3]
    ("min(a, *, axis?, keepdims?)", |call| extreme(call, Reducer::Min)),
    /// The largest element. The axis goes by name; see also `amax` and `maximum`.
    /// > max([[1, 2], [3, 4]], #{ axis: 1 })
    /// [2 4]
    ("max(a, *, axis?, keepdims?)", |call| extreme(call, Reducer::Max)),
    /// The smallest element, along some axes or all of them.
    /// > amin([[1, 2], [3, 4]], 0)
    /// [1 2]
    ("amin(a, axis?, *, keepdims?)", |call| extreme(call, Reducer::Min)),
    /// The largest element, along some axes or all of them.
    /// > amax([[1, 2], [3, 4]], 0)
    /// [3 4]
    ("amax(a, axis?, *, keepdims?)", |call| extreme(call, Reducer::Max)),
    /// The index of the first smallest element, along an axis or in the flattened array.
    /// > argmin([3, 1, 2])
    /// 1
    ("argmin(a, axis?, *, keepdims?)", |call| position(call, Reducer::ArgMin)),
    /// The index of the first largest element, along an axis or in the flattened array.
    /// > argmax([[3, 9], [8, 2]], 1)
    /// [1 0]
    ("argmax(a, axis?, *, keepdims?)", |call| position(call, Reducer::ArgMax)),
    /// Whether any element is true, along some axes or all of them.
    /// > any(arange(5) > 3)
    /// true
    ("any(a, axis?, *, keepdims?)", |call| over_axes(call, Array::any)),
    /// Whether every element is true, along some axes or all of them.
    /// > all(arange(5) > 3)
    /// false
    ("all(a, axis?, *, keepdims?)", |call| over_axes(call, Array::all)),
    /// The average, along some axes or all of them.
    /// > mean([[1, 2], [3, 4]], 0)
    /// [2. 3.]
    ("mean(a, axis?, dtype?, *, keepdims?)", |call| {
        over_axes(call, |a, axes, keepdims| a.mean(axes, call.optional("dtype", dtype)?, keepdims))
    }),
    /// NumPy's `var`: the sum of squared distances from the mean, over their count less `ddof`.
    /// > variance([1, 2, 3, 4])
    /// 1.25
    ("variance(a, axis?, dtype?, *, ddof?, keepdims?)", |call| spread(call, Elementwise::Positive)),
    /// The standard deviation. `ddof: 1` gives that of a sample.
    /// > std([2, 4, 6], #{ ddof: 1 })
    /// 2.0
    ("std(a, axis?, dtype?, *, ddof?, keepdims?)", |call| spread(call, Elementwise::Sqrt)),
    /// The length of a vector, or the norm of a matrix.
    /// `ord` is a number, `inf` or "fro". The matrix norms that need singular values are missing.
    /// > norm([3, 4])
    /// 5.0
    /// > norm([3, -4], 1)
    /// 7.0
    ("norm(a, ord?, axis?, keepdims?)", |call| {
        let order = call.optional("ord", norm_order)?.unwrap_or(NormOrder::Euclidean);
        over_axes(call, |a, axes, keepdims| a.norm(order, axes, keepdims))
    }),
];

/// `max(a, 0)` is an axis in NumPy and a bound in Rhai, so it is refused.
pub fn register(registry: &mut Registry) {
    let list = TypeId::of::<rhai::Array>();
    for name in ["min", "max"] {
        let refuse = move || {
            fail!(
                Argument,
                "a second argument is ambiguous: write `{name}imum(a, b)` for elements, \
                 or `a{name}(a, 0)` or `{name}(a, #{{ axis: 0 }})` for an axis"
            )
        };
        let others = [ARRAY, list, TypeId::of::<rhai::INT>(), TypeId::of::<rhai::FLOAT>()];
        for types in others.into_iter().flat_map(|other| [[ARRAY, other], [other, ARRAY]]) {
            registry.function(name, name, &types, move |_, _| refuse());
        }
    }
}

fn over_axes(
    call: &Call,
    reduce: impl Fn(&Array, Option<&[i64]>, bool) -> Result<Array>,
) -> Result<Output> {
    let axes = call.optional("axis", integers)?;
    Ok(reduce(&*call.array("a")?, axes.as_deref(), call.flag("keepdims")?)?.into())
}

fn accumulate(call: &Call, reducer: Reducer) -> Result<Output> {
    let dtype = call.optional("dtype", dtype)?;
    over_axes(call, |a, axes, keepdims| a.accumulate(reducer, axes, dtype, keepdims))
}

fn extreme(call: &Call, reducer: Reducer) -> Result<Output> {
    over_axes(call, |a, axes, keepdims| a.extreme(reducer, axes, keepdims))
}

fn position(call: &Call, reducer: Reducer) -> Result<Output> {
    call.optional("axis", integer)?;
    extreme(call, reducer)
}

/// A function of the variance.
fn spread(call: &Call, then: Elementwise) -> Result<Output> {
    let (dtype, ddof) = (call.optional("dtype", dtype)?, call.optional("ddof", number)?);
    let ddof = ddof.map_or(0.0, |ddof| ddof.as_f64());
    over_axes(call, |a, axes, keepdims| a.variance(axes, dtype, ddof, keepdims)?.apply(then))
}

fn norm_order(value: &Dynamic) -> Result<NormOrder> {
    match convert::text(value) {
        Ok(name) if name == "fro" => Ok(NormOrder::Frobenius),
        Ok(name) => fail!(Argument, "expected a number or \"fro\", not \"{name}\""),
        Err(_) => Ok(NormOrder::Power(number(value)?.as_f64())),
    }
}
