//! Values as they pass between a host and its scripts.

use std::any::{TypeId, type_name};

use rhai::{Dynamic, Engine, Variant};

use crate::array::Array;
use crate::display;
use crate::error::{Result, fail};
use crate::op::Scalar;
use crate::script::contents::change_arrays;
use crate::script::registry::{ANY, STRING};
use crate::script::{Host, convert};

/// Rhai would take a Rust `i32` or `f32` for a type of its own, unequal to every number. So numbers
/// are converted, both ways.
struct Number {
    id: TypeId,
    read: fn(&Dynamic) -> Option<Scalar>,
    /// Gives `None` if the type cannot hold the number.
    write: fn(Scalar) -> Option<Dynamic>,
}

macro_rules! numbers {
    ($($integer:ty),+; $($float:ty),+) => {
        &[
            $(Number {
                id: TypeId::of::<$integer>(),
                read: |value| Some(Scalar::Int(*value.read_lock::<$integer>()? as i128)),
                write: |number| match number {
                    Scalar::Int(whole) => <$integer>::try_from(whole).ok().map(Dynamic::from),
                    _ => None,
                },
            },)+
            $(Number {
                id: TypeId::of::<$float>(),
                read: |value| Some(Scalar::Float(*value.read_lock::<$float>()? as f64)),
                write: |number| Some(Dynamic::from(number.as_f64() as $float)),
            },)+
        ]
    };
}

const NUMBERS: &[Number] = numbers!(i64, i32, i16, i8, isize, u64, u32, u16, u8, usize; f64, f32);

fn number_type(id: TypeId) -> Option<&'static Number> {
    NUMBERS.iter().find(|number| number.id == id)
}

/// The type that Rhai is to look for in the place of a host function's parameter.
pub fn parameter_type<T: 'static>() -> TypeId {
    match TypeId::of::<T>() {
        id if number_type(id).is_some() => ANY,
        id if id == TypeId::of::<String>() => STRING,
        id => id,
    }
}

pub fn from_host(host: &Host, mut value: Dynamic) -> Result<Dynamic> {
    match number_type(value.type_id()).and_then(|of| (of.read)(&value)) {
        Some(number) => convert::from_number(number),
        None => host.admit(&mut value).map(|()| value),
    }
}

/// Marks the value's arrays as the host's. Where a number is wanted, a 0-d array gives its element.
/// A value that is not a `T` gives the words for that.
pub fn to_host<T: Variant + Clone>(engine: &Engine, value: Dynamic) -> Result<Result<T, String>> {
    let is_unwanted = TypeId::of::<T>() == TypeId::of::<()>();
    let (mut value, wanted) = (
        if is_unwanted { Dynamic::UNIT } else { value.flatten() },
        engine.map_type_name(type_name::<T>()),
    );
    let is_scalar = value.is_int()
        || value.is_float()
        || value.read_lock::<Array>().is_some_and(|array| array.ndim() == 0);
    if is_scalar && let Some(of) = number_type(TypeId::of::<T>()) {
        let number = convert::number(&value)?;
        let refusal = || {
            format!(
                "{}, which {wanted} cannot hold",
                display::format_number(number, "").unwrap_or_default()
            )
        };
        return Ok((of.write)(number).and_then(Dynamic::try_cast).ok_or_else(refusal));
    }
    change_arrays(&mut value, &mut |array| {
        *array = array.clone().keep();
        Ok(())
    })?;
    let refusal = |value: Dynamic| {
        format!("of type {}, not {wanted}", engine.map_type_name(value.type_name()))
    };
    Ok(value.try_cast_result().map_err(refusal))
}

/// As `to_host`, for the argument in the given place.
pub fn argument<T: Variant + Clone>(engine: &Engine, value: &Dynamic, place: usize) -> Result<T> {
    to_host(engine, value.clone())?
        .or_else(|types| fail!(Argument, "argument {} is {types}", place + 1))
}
