//! `a[...]`, to read and to assign, and `for row in a`.

use std::ops::{Range, RangeInclusive};

use rhai::{Dynamic, INT};
use smallvec::{SmallVec, smallvec};

use super::convert::{self, NewAxis, Numeric, Output};
use super::properties::PROPERTIES;
use super::registry::{ANY, ARRAY, Receiver, Registry, check_writable};
use super::thrown::thrown;
use super::{Host, RhaiResult};
use crate::array::{Array, Selector};
use crate::error::{Error, Result, fail};
use crate::op::shape::MAX_AXES;
use crate::runtime::Site;

/// What stands between the brackets, in the order written.
#[derive(Clone)]
pub struct Subscript(pub Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    Integer(INT),
    /// Anything else.
    Value(Dynamic),
    Colon,
    Comma,
}

/// The constant `Ellipsis`, and how the dialect passes on `...`.
pub const ELLIPSIS: &str = "...";

/// Room for three slices.
const USUAL_PIECES: usize = 12;

impl Subscript {
    pub fn new() -> Subscript {
        Subscript(Vec::with_capacity(USUAL_PIECES))
    }

    /// `start:stop:step`, each of which may be absent.
    pub fn slice(bounds: [Option<INT>; 3]) -> Subscript {
        let part = |bound: Option<INT>| Vec::from_iter(bound.map(Piece::Integer));
        Subscript::joined(bounds.map(part), Piece::Colon)
    }

    fn joined(parts: impl IntoIterator<Item = Vec<Piece>>, separator: Piece) -> Subscript {
        Subscript(Vec::from_iter(parts).join(&separator))
    }

    pub fn of(value: Dynamic) -> Subscript {
        value.try_cast_result().unwrap_or_else(|value| {
            let mut subscript = Subscript::new();
            subscript.append(value);
            subscript
        })
    }

    /// A Rhai range is a slice.
    pub fn append(&mut self, value: Dynamic) {
        if !value.is_variant() {
            let integer = value.read_lock().map(|integer| Piece::Integer(*integer));
            return self.0.push(integer.unwrap_or(Piece::Value(value)));
        }
        let open = value.read_lock::<Range<INT>>();
        let open = open.map(|range| (range.start, Some(range.end).filter(|&end| end != INT::MAX)));
        let closed = || {
            let range = value.read_lock::<RangeInclusive<INT>>()?;
            Some((*range.start(), range.end().checked_add(1).filter(|&end| end != 0)))
        };
        if let Some((start, stop)) = open.or_else(closed) {
            self.0.extend([Piece::Integer(start), Piece::Colon]);
            return self.0.extend(stop.map(Piece::Integer));
        }
        match value.try_cast_result() {
            Ok(Subscript(pieces)) => self.0.extend(pieces),
            Err(value) => self.0.push(Piece::Value(value)),
        }
    }
}

type Selectors = SmallVec<[Selector; 4]>;

fn selectors(index: Dynamic) -> Result<Selectors> {
    if let Some(position) = index.read_lock() {
        return Ok(smallvec![Selector::At(*position)]);
    }
    let Subscript(pieces) = Subscript::of(index);
    let mut selectors = Selectors::new();
    // The last part may end with a comma too.
    for part in pieces.split_inclusive(|piece| matches!(piece, Piece::Comma)) {
        let ([part @ .., Piece::Comma] | part) = part;
        selectors.push(selector(part)?);
    }
    Ok(selectors)
}

fn selector(pieces: &[Piece]) -> Result<Selector> {
    match pieces {
        [] => fail!(Index, "a part of the index is empty"),
        &[Piece::Integer(position)] => return Ok(Selector::At(position)),
        [Piece::Value(value)] => return single(value),
        _ => {}
    }
    let mut parts = pieces.split(|piece| matches!(piece, Piece::Colon));
    let mut bound = || match parts.next() {
        Some(&[Piece::Integer(bound)]) => Ok(Some(bound)),
        Some([Piece::Value(value)]) if !value.is::<NewAxis>() => convert::integer(value).map(Some),
        _ => Ok(None),
    };
    let slice = Selector::Slice { start: bound()?, stop: bound()?, step: bound()? };
    if parts.next().is_some() {
        fail!(Index, "a slice has at most three parts, start:stop:step");
    }
    Ok(slice)
}

fn single(value: &Dynamic) -> Result<Selector> {
    match value.as_immutable_string_ref() {
        Ok(text) if *text == ELLIPSIS => Ok(Selector::Ellipsis),
        Ok(name) => {
            let known = PROPERTIES.map(|property| property.0).join(", ");
            fail!(Index, "an array has no property `{}`; it has {known}", *name)
        }
        _ if value.read_lock::<Array>().is_some_and(|array| array.ndim() > 0) => {
            fail!(
                Index,
                "a mask or an array of indices is no index: `where(mask, a, 0)` picks elements"
            )
        }
        _ if value.is::<NewAxis>() => Ok(Selector::NewAxis),
        _ => convert::integer(value).map(Selector::At).map_err(|error| match error {
            Error::Argument(_) => convert::expected("an integer, a slice, `...` or newaxis", value),
            other => other,
        }),
    }
}

/// Integers in a list must fit the target's dtype, as one on its own must.
fn assigned<'a>(value: &'a Dynamic, target: &Array) -> Result<Numeric<'a>> {
    if !value.is_array() {
        return Numeric::new(value, || target.runtime().clone());
    }
    let mut array = convert::array(value, None, target.runtime())?;
    if array.dtype().is_integer() && array.dtype() != target.dtype() {
        array = convert::array(value, Some(target.dtype()), target.runtime())?;
    }
    Ok(array.into())
}

fn assign(variable: &mut Dynamic, index: Dynamic, value: Dynamic) -> Result<()> {
    let writable = check_writable(variable);
    let mut array = variable.write_lock::<Array>().expect("registered for arrays");
    let (selectors, numeric) = (selectors(index)?, assigned(&value, &array)?);
    if numeric.operand().array().is_some_and(|part| array.has_part(&selectors, part)) {
        return Ok(());
    }
    writable?;
    array.assign(&selectors, numeric.operand())
}

pub fn register(registry: &mut Registry) {
    registry.getter("index$get$", "index", &[ARRAY, ANY], |array, x| {
        Ok(array.index(&selectors(x[0].take())?)?.into())
    });
    registry.admitting(
        "index$set$",
        "assignment",
        &[ARRAY, ANY, ANY],
        Receiver::Written,
        |_, x| {
            let (index, value) = (x[1].take(), x[2].take().flatten());
            assign(x[0], index, value).map(Dynamic::from)
        },
    );
    // One part for each axis, each `newaxis` and an ellipsis.
    for count in 0..=MAX_AXES + 1 {
        registry.function("at", "at", &vec![ANY; count], |_, parts| {
            let parts = parts.iter().map(|part| Subscript::of(part.flatten_clone()).0);
            Output::plain(Dynamic::from(Subscript::joined(parts, Piece::Comma)))
        });
    }
    let host = registry.host.clone();
    registry.module.set_iter_result(ARRAY, move |array| turns(rows(&host, array)));
}

/// What a `for` loop goes through. A failure to start is its only item.
pub fn turns(
    items: Result<impl Iterator<Item = Result<Dynamic>> + 'static>,
) -> Box<dyn Iterator<Item = RhaiResult<Dynamic>>> {
    match items {
        Ok(items) => Box::new(items.map(|item| item.map_err(|error| thrown("for", error)))),
        Err(error) => Box::new(std::iter::once(Err(thrown("for", error)))),
    }
}

pub fn rows(
    host: &Host,
    mut array: Dynamic,
) -> Result<impl Iterator<Item = Result<Dynamic>> + use<>> {
    host.admit(&mut array)?;
    let array: Array = array.cast();
    let Some(&count) = array.shape().first() else { fail!(Shape, "a 0-d array has no rows") };
    let workspace = host.workspace.clone();
    Ok((0..count).map(move |at| {
        workspace.step(Site::default())?;
        convert::from_array(array.index(&[Selector::At(at as i64)])?)
    }))
}
