//! Elementwise functions and products. Plain numbers give plain numbers.

use super::{Function, declare, functions};
use crate::error::Result;
use crate::op::Elementwise;
use crate::script::call::Call;
use crate::script::convert::{self, Numeric, Output, dtype, integer};
use crate::script::operators::{apply, elementwise};
use crate::script::registry::Registry;

pub const FUNCTIONS: &[Function] = functions![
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
    ("clip(a, min?, max?)", clip),
    ("round(a, decimals?)", |call| {
        let rounded = call.array("a")?.round(call.optional("decimals", integer)?.unwrap_or(0))?;
        match convert::plain_number(call.value("a")) {
            Some(_) => Numeric::Number(rounded.item()?).output(),
            None => Ok(rounded.into()),
        }
    }),
    ("astype(a, dtype)", |call| Ok(call.array("a")?.astype(call.get("dtype", dtype)?).into())),
    ("matmul(a, b)", |call| Ok(call.array("a")?.matmul(&*call.array("b")?)?.into())),
    ("dot(a, b)", |call| Ok(call.array("a")?.dot(&*call.array("b")?)?.into())),
];

/// Declares every named row of the table of elementwise functions.
pub fn register(registry: &mut Registry) {
    for &function in Elementwise::ALL {
        for name in function.names() {
            let parameters = if function.arity() == 1 { "x" } else { "x1, x2" };
            declare(registry, name, parameters, move |call| {
                elementwise(call.host, function, &call.values)
            });
        }
    }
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
