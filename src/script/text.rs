//! Arrays and dtypes in `print`, in interpolation and beside strings.

use rhai::Dynamic;

use super::convert::{self, Output};
use super::registry::{ARRAY, DTYPE, Receiver, Registry, STRING, receiver};
use crate::array::Array;
use crate::display;

pub fn register(registry: &mut Registry) {
    for name in ["print", "debug"] {
        registry.function(name, name, &[ARRAY], |call, x| {
            let terminal = *call.host.terminal.lock();
            Output::plain(display::show_on(&receiver(x[0]), terminal)?)
        });
    }
    // Rhai would put the type's name in the place of an error from these.
    for name in ["to_string", "to_debug"] {
        registry.raw(name, &[ARRAY], Receiver::Read, move |call, x| {
            let text = call.host.admit(x[0]).and_then(|()| display::show(&receiver(x[0])));
            Ok(Dynamic::from(text.unwrap_or_else(|error| {
                let text = display::unreadable(&error);
                call.host.swallow(error, call.context.call_position());
                text
            })))
        });
    }
    for name in ["print", "debug", "to_string", "to_debug"] {
        registry.function(name, name, &[DTYPE], |_, x| Output::plain(convert::dtype(x[0])?.name()));
    }
    let text = |value: &Dynamic| {
        value.read_lock::<Array>().map_or_else(|| convert::text(value), |a| display::show(&a))
    };
    for types in [[ARRAY, STRING], [STRING, ARRAY]] {
        registry.function("+", "+", &types, move |_, x| {
            Output::plain([text(x[0])?, text(x[1])?].concat())
        });
    }
}
