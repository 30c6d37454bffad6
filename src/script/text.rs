//! Arrays and dtypes in `print`, in interpolation and beside strings.

use std::sync::atomic::Ordering::Relaxed;

use rhai::Dynamic;

use super::convert::{self, Output};
use super::package::{ARRAY, DTYPE, Package, Receiver, STRING, receiver, thrown};
use crate::array::Array;
use crate::display;

pub fn register(package: &mut Package) {
    for name in ["print", "debug"] {
        package
            .function(name, name, &[ARRAY], |_, x| Output::plain(display::show(&receiver(x[0]))?));
    }
    for name in ["to_string", "to_debug"] {
        package.raw(name, &[ARRAY], Receiver::Read, move |call, x| {
            display::show(&receiver(x[0])).map(Dynamic::from).map_err(|error| {
                *call.host.swallowed.lock() = Some((error.clone(), call.context.call_position()));
                call.host.has_swallowed.store(true, Relaxed);
                thrown(name, &error)
            })
        });
    }
    for name in ["print", "debug", "to_string", "to_debug"] {
        package.function(name, name, &[DTYPE], |_, x| Output::plain(convert::dtype(x[0])?.name()));
    }
    let text = |value: &Dynamic| {
        value.read_lock::<Array>().map_or_else(|| convert::text(value), |a| display::show(&a))
    };
    for types in [[ARRAY, STRING], [STRING, ARRAY]] {
        package.function("+", "+", &types, move |_, x| {
            Output::plain([text(x[0])?, text(x[1])?].concat())
        });
    }
}
