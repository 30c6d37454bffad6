//! Values as they pass between a host and its scripts.

use std::any::{TypeId, type_name};

use rhai::{Dynamic, Engine, FLOAT, INT, Variant};

use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::Scalar;
use crate::script::contents::change_arrays;
use crate::script::{Host, convert};

/// Rhai would take a Rust `i32` or `f32` for a type of its own, unequal to every number.
pub fn from_host(host: &Host, mut value: Dynamic) -> Result<Dynamic> {
    macro_rules! widen {
        ($($integer:ty),+) => {$(
            if let Some(number) = value.read_lock::<$integer>() {
                return convert::from_number(Scalar::Int(*number as i128));
            }
        )+};
    }
    if !value.is::<Array>() {
        widen!(i8, i16, i32, isize, u8, u16, u32, u64, usize);
        if let Some(number) = value.read_lock::<f32>() {
            return Ok(FLOAT::from(*number).into());
        }
    }
    host.admit(&mut value)?;
    Ok(value)
}

/// Marks the value's arrays as the host's. Where a plain number is wanted, a 0-d array gives its
/// element, and an integer serves for a float. A value of another type gives the two types' names.
pub fn to_host<T: Variant + Clone>(engine: &Engine, value: Dynamic) -> Result<Result<T, String>> {
    let (mut value, wanted) = (value.flatten(), TypeId::of::<T>());
    let is_scalar =
        value.is_int() || value.read_lock::<Array>().is_some_and(|array| array.ndim() == 0);
    if is_scalar && wanted == TypeId::of::<FLOAT>() {
        value = convert::number(&value)?.as_f64().into();
    } else if is_scalar && wanted == TypeId::of::<INT>() {
        value = convert::from_number(convert::number(&value)?)?;
    }
    change_arrays(&mut value, &mut |array| {
        *array = array.clone().keep();
        Ok(())
    })?;
    Ok(value.try_cast_result().map_err(|value| {
        let [found, wanted] =
            [value.type_name(), type_name::<T>()].map(|name| engine.map_type_name(name));
        format!("of type {found}, not {wanted}")
    }))
}

/// As `to_host`, for the argument in the given place.
pub fn argument<T: Variant + Clone>(engine: &Engine, value: &Dynamic, place: usize) -> Result<T> {
    to_host(engine, value.clone())?
        .or_else(|types| fail!(Argument, "argument {} is {types}", place + 1))
}
