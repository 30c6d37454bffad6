//! Functions that rearrange and join arrays.

use super::{Function, functions};
use crate::array::{Array, Selector};
use crate::error::{Result, fail};
use crate::script::call::Call;
use crate::script::convert::{self, Output, integer, integers, shape};
use crate::script::indexing::Subscript;

pub const FUNCTIONS: &[Function] = functions![
    ("reshape(a, shape...)", |call| {
        Ok(call.array("a")?.reshape(&call.get("shape", integers)?)?.into())
    }),
    ("transpose(a, axes?...)", |call| {
        let a = call.array("a")?;
        Ok(call
            .optional("axes", integers)?
            .map_or_else(|| Ok(a.reversed_axes()), |axes| a.transpose(&axes))?
            .into())
    }),
    ("expand_dims(a, axis)", |call| {
        Ok(call.array("a")?.expand_dims(&call.get("axis", integers)?)?.into())
    }),
    ("squeeze(a, axis?)", |call| {
        Ok(call.array("a")?.squeeze(call.optional("axis", integers)?.as_deref())?.into())
    }),
    ("broadcast_to(a, shape)", |call| {
        Ok(call.array("a")?.broadcast_to(&call.get("shape", shape)?)?.into())
    }),
    ("flip(a, axis?)", |call| {
        Ok(call.array("a")?.flip(call.optional("axis", integers)?.as_deref())?.into())
    }),
    ("roll(a, shift, axis?)", |call| {
        let (shifts, axes) = (call.get("shift", integers)?, call.optional("axis", integers)?);
        Ok(call.array("a")?.roll(&shifts, axes.as_deref())?.into())
    }),
    ("slice(start, stop?, step?)", |call| {
        let [start, stop, step] =
            ["start", "stop", "step"].map(|name| call.optional(name, integer));
        // As in Python, a lone bound is the stop.
        let is_lone = call.value("stop").is_unit() && call.value("step").is_unit();
        slice(if is_lone { [None, start?, None] } else { [start?, stop?, step?] })
    }),
    ("every(step?)", |call| slice([None, None, call.optional("step", integer)?])),
    ("stack(arrays, axis?)", |call| {
        Ok(Array::stack(&pieces(call)?, call.optional("axis", integer)?.unwrap_or(0))?.into())
    }),
    ("concatenate|concat(arrays, axis?)", |call| {
        let mut pieces = pieces(call)?;
        // Here NumPy's `None` is not the default: it flattens.
        if call.value("axis").is::<convert::NewAxis>() {
            pieces = pieces
                .iter()
                .map(|piece| piece.reshape(&[piece.size() as i64]))
                .collect::<Result<_>>()?;
        }
        Ok(Array::concatenate(&pieces, call.optional("axis", integer)?.unwrap_or(0))?.into())
    }),
];

fn slice(bounds: [Option<i64>; 3]) -> Result<Output> {
    Output::plain(rhai::Dynamic::from(Subscript::slice(bounds)))
}

/// The most rows of one array that can be joined.
const MOST_ROWS: usize = 1 << 20;

/// A list's items, or an array's rows.
fn pieces(call: &Call) -> Result<Vec<Array>> {
    if let Ok(list) = call.value("arrays").as_array_ref() {
        let runtime = convert::runtime_of(list.iter()).unwrap_or_else(|| call.runtime());
        return list.iter().map(|piece| convert::array(piece, None, &runtime)).collect();
    }
    let whole = call.array("arrays")?;
    match whole.shape() {
        [rows @ ..=MOST_ROWS, ..] => {
            (0..*rows as i64).map(|row| whole.index(&[Selector::At(row)])).collect()
        }
        _ => {
            fail!(Argument, "expected a list of arrays, not one array of shape {:?}", whole.shape())
        }
    }
}
