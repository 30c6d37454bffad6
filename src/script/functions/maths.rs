//! Elementwise functions and products. Plain numbers give plain numbers.

use super::{Function, declare, functions};
use crate::error::Result;
use crate::op::Elementwise;
use crate::script::call::{Call, Signature};
use crate::script::convert::{self, Numeric, Output, dtype, integer};
use crate::script::help::Entry;
use crate::script::operators::{apply, elementwise};
use crate::script::registry::Registry;

pub const FUNCTIONS: &[Function] = functions![
    /// Elements of `x` where the condition holds, and of `y` elsewhere.
    /// > let a = arange(5);
    /// > where(a > 2, a, -1)
    /// [-1 -1 -1  3  4]
    ("where(condition, x, y)", |call| {
        let (yes, no) = (call.numeric("x")?, call.numeric("y")?);
        if let (Numeric::Number(condition), Numeric::Number(yes), Numeric::Number(no)) =
            (call.numeric("condition")?, &yes, &no)
        {
            let chosen = if condition.as_f64() != 0.0 { yes } else { no };
            return Numeric::Number(chosen.cast(yes.promote(no.dtype()))).output();
        }
        Ok(call.array("condition")?.choose(yes.operand(), no.operand())?.into())
    }),
    /// Limits elements to a range.
    /// > clip(arange(6), 1, 4)
    /// [1 1 2 3 4 4]
    ("clip(a, min?, max?)", clip),
    /// Rounds to some decimals, with halves going to the even digit.
    /// `round(x)` of a plain float is Rhai's, whose halves go away from zero.
    /// > round([0.5, 1.5, 2.567], 0)
    /// [0. 2. 3.]
    ("round(a, decimals?)", |call| {
        let rounded = call.array("a")?.round(call.optional("decimals", integer)?.unwrap_or(0))?;
        match convert::plain_number(call.value("a")) {
            Some(_) => Numeric::Number(rounded.item()?).output(),
            None => Ok(rounded.into()),
        }
    }),
    /// Converts to another dtype.
    /// A float outside the range of an integer dtype saturates, and NaN gives 0.
    /// > array([1.7, -2.5, 300.0]).astype(u8)
    /// [  1   0 255]
    ("astype(a, dtype)", |call| Ok(call.array("a")?.astype(call.get("dtype", dtype)?).into())),
    /// The matrix product, also written `a @ b`. Leading axes are batches.
    /// > array([[1, 2], [3, 4]]) @ [1, 10]
    /// [21 43]
    ("matmul(a, b)", |call| Ok(call.array("a")?.matmul(&*call.array("b")?)?.into())),
    /// The sum of products over the last axis of `a` and the last but one of `b`, or its only one.
    /// > dot([1, 2, 3], [4, 5, 6])
    /// 32
    ("dot(a, b)", |call| Ok(call.array("a")?.dot(&*call.array("b")?)?.into())),
];

/// Declares every named row of the table of elementwise functions.
pub fn register(registry: &mut Registry) {
    for &function in Elementwise::ALL {
        for name in function.names() {
            declare(registry, name, signature(function), move |call| {
                elementwise(call.host, function, &call.values)
            });
        }
    }
}

pub fn entries() -> impl Iterator<Item = Entry> {
    let named = Elementwise::ALL.iter().filter(|function| !function.names().is_empty());
    named.map(|&row| Entry::new("Elementwise", row.names(), Some(signature(row)), row.help()))
}

fn signature(function: Elementwise) -> Signature {
    Signature::parse(if function.arity() == 1 { "x" } else { "x1, x2" })
}

fn clip(call: &Call) -> Result<Output> {
    let mut clipped = call.numeric("a")?;
    for (name, function, outward) in
        [("min", Elementwise::Maximum, -1), ("max", Elementwise::Minimum, 1)]
    {
        let Some(bound) = call.optional(name, |_| call.numeric(name))? else { continue };
        // An integer bound beyond the dtype's range clips nothing, and is no error.
        if let (Some(array), Numeric::Number(bound)) = (clipped.operand().array(), &bound)
            && !bound.fits(array.dtype())
            && bound.as_i128().signum() == outward
        {
            continue;
        }
        clipped = apply(function, [&clipped, &bound])?;
    }
    clipped.output()
}
