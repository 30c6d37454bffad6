//! Functions that rearrange and join arrays.

use super::{Function, functions};
use crate::array::{Array, Selector};
use crate::error::{Result, fail};
use crate::script::call::Call;
use crate::script::convert::{self, Output, integer, integers, shape};
use crate::script::indexing::Subscript;

pub const FUNCTIONS: &[Function] = functions![
    /// The same elements in another shape. One size may be -1, for what is left.
    /// > arange(6).reshape(2, -1)
    /// [[0 1 2]
    ///  [3 4 5]]
    ("reshape(a, shape...)", |call| {
        Ok(call.array("a")?.reshape(&call.get("shape", integers)?)?.into())
    }),
    /// Puts the axes in another order, by default the reverse, as `a.T` does.
    /// > transpose([[1, 2], [3, 4]])
    /// [[1 3]
    ///  [2 4]]
    ("transpose(a, axes?...)", |call| {
        let a = call.array("a")?;
        Ok(call
            .optional("axes", integers)?
            .map_or_else(|| Ok(a.reversed_axes()), |axes| a.transpose(&axes))?
            .into())
    }),
    /// Adds axes of size 1.
    /// > expand_dims([1, 2, 3], 0).shape
    /// [1, 3]
    ("expand_dims(a, axis)", |call| {
        Ok(call.array("a")?.expand_dims(&call.get("axis", integers)?)?.into())
    }),
    /// Removes axes of size 1: those given, or all of them.
    /// > squeeze(ones([1, 3, 1])).shape
    /// [3]
    ("squeeze(a, axis?)", |call| {
        Ok(call.array("a")?.squeeze(call.optional("axis", integers)?.as_deref())?.into())
    }),
    /// Repeats an array to fill a shape, without copying it.
    /// > broadcast_to([1, 2, 3], [2, 3])
    /// [[1 2 3]
    ///  [1 2 3]]
    ("broadcast_to(a, shape)", |call| {
        Ok(call.array("a")?.broadcast_to(&call.get("shape", shape)?)?.into())
    }),
    /// Reverses the order of elements, along some axes or all of them.
    /// > flip([[1, 2], [3, 4]], 1)
    /// [[2 1]
    ///  [4 3]]
    ("flip(a, axis?)", |call| {
        Ok(call.array("a")?.flip(call.optional("axis", integers)?.as_deref())?.into())
    }),
    /// Shifts elements along an axis. Those that leave one end enter at the other.
    /// > roll(arange(5), 2)
    /// [3 4 0 1 2]
    ("roll(a, shift, axis?)", |call| {
        let (shifts, axes) = (call.get("shift", integers)?, call.optional("axis", integers)?);
        Ok(call.array("a")?.roll(&shifts, axes.as_deref())?.into())
    }),
    /// A slice as a value, which a variable can hold. With one argument, that is the stop.
    /// > arange(10)[slice(1, None, 3)]
    /// [1 4 7]
    ("slice(start, stop?, step?)", |call| {
        let [start, stop, step] =
            ["start", "stop", "step"].map(|name| call.optional(name, integer));
        // As in Python, a lone bound is the stop.
        let is_lone = call.value("stop").is_unit() && call.value("step").is_unit();
        slice(if is_lone { [None, start?, None] } else { [start?, stop?, step?] })
    }),
    /// The slice `::step` as a value.
    /// > arange(10)[every(4)]
    /// [0 4 8]
    ("every(step?)", |call| slice([None, None, call.optional("step", integer)?])),
    /// An index of several parts as a value, which a variable can hold.
    /// > let corner = at(0..2, -1);
    /// > arange(12).reshape(3, 4)[corner]
    /// [3 7]
    ("at(parts...)"),
    /// Joins arrays of one shape along a new axis.
    /// > stack([arange(3), arange(3) * 10], 1)
    /// [[ 0  0]
    ///  [ 1 10]
    ///  [ 2 20]]
    ("stack(arrays, axis?)", |call| {
        Ok(Array::stack(&pieces(call)?, call.optional("axis", integer)?.unwrap_or(0))?.into())
    }),
    /// Joins arrays along an axis that they have.
    /// > concatenate([arange(3), [7, 8]])
    /// [0 1 2 7 8]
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
