//! An array's properties, such as `a.shape` and `a.T`.

use rhai::Dynamic;

use super::convert::{Output, from_count};
use super::registry::{ANY, ARRAY, Receiver, Registry, check_writable, receiver};
use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::Scalar;

type Property = fn(&Array) -> Result<Output>;

pub const PROPERTIES: [(&str, Property); 10] = [
    ("shape", |a| {
        Output::plain(a.shape().iter().copied().map(from_count).collect::<rhai::Array>())
    }),
    ("ndim", |a| Output::plain(from_count(a.ndim()))),
    ("size", |a| Output::plain(from_count(a.size()))),
    ("dtype", |a| Output::plain(Dynamic::from(a.dtype()))),
    ("nbytes", |a| Output::plain(from_count(a.nbytes()))),
    ("device", |a| Output::plain(a.device())),
    ("T", |a| Ok(a.reversed_axes().into())),
    ("mT", |a| Ok(a.matrix_transpose()?.into())),
    ("real", |a| Ok(a.clone().into())),
    ("imag", |a| Ok(Array::full(a.runtime(), a.shape().into(), Scalar::Int(0), a.dtype())?.into())),
];

pub fn register(registry: &mut Registry) {
    for (name, get) in PROPERTIES {
        registry.getter(&format!("get${name}"), name, &[ARRAY], move |array, _| get(array));
        // Rhai writes a property back after any chain that may have changed it, as `a.T[0] = 1`
        // does. Without a setter, that change would be lost in silence.
        registry.admitting(
            &format!("set${name}"),
            name,
            &[ARRAY, ANY],
            Receiver::Written,
            move |_, x| {
                let value = x[1].take();
                write_back(x[0], name, get, &value).map(Dynamic::from)
            },
        );
    }
}

/// `T`, `mT` and `real` undo themselves. The other properties take only the value that they have.
fn write_back(variable: &mut Dynamic, name: &str, get: Property, value: &Dynamic) -> Result<()> {
    let old = get(&receiver(variable))?;
    match (old, value.read_lock::<Array>()) {
        (Output::Plain(old), None) if old.to_string() == value.to_string() => {}
        (Output::Array(old), Some(new)) if old.handle().is_same_view(new.handle()) => {}
        (Output::Array(old), Some(new))
            if name != "imag"
                && (old.shape(), old.dtype()) == (new.shape(), new.dtype())
                && let Output::Array(restored) = get(&new)? =>
        {
            check_writable(variable)?;
            *variable = Dynamic::from(restored);
        }
        _ => fail!(Argument, "this property cannot be assigned"),
    }
    Ok(())
}
