//! A host's functions, as scripts call them.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, Engine, Variant};

use super::values;
use crate::error::{Error, Result};

use crate::script::thrown::thrown;
use crate::script::{Host, stack};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A function or closure that [`Session::register_fn`](crate::Session::register_fn) takes, which has
/// an example. It has up to six parameters, taken by value, and returns
/// `Result<T, Box<dyn Error + Send + Sync>>`, so `?` works on any error.
pub trait HostFunction<Parameters>: sealed::Callable<Parameters> + Send + Sync + 'static {}

impl<P, F: sealed::Callable<P> + Send + Sync + 'static> HostFunction<P> for F {}

mod sealed {
    use super::{Dynamic, Engine, Failure, TypeId};

    pub trait Callable<Parameters> {
        fn types() -> Vec<TypeId>;
        fn call(&self, engine: &Engine, arguments: &[&mut Dynamic]) -> Result<Dynamic, Failure>;
    }
}

macro_rules! callable {
    ($($parameter:ident $place:literal)*) => {
        impl<Function, Value: Variant + Clone, $($parameter: Variant + Clone),*>
            sealed::Callable<($($parameter,)*)> for Function
        where
            Function: Fn($($parameter),*) -> Result<Value, Failure>,
        {
            fn types() -> Vec<TypeId> {
                vec![$(values::parameter_type::<$parameter>()),*]
            }

            fn call(&self, _engine: &Engine, _given: &[&mut Dynamic]) -> Result<Dynamic, Failure> {
                self($(values::argument(_engine, _given[$place], $place)?),*).map(Dynamic::from)
            }
        }
    };
}

callable!();
callable!(A 0);
callable!(A 0 B 1);
callable!(A 0 B 1 C 2);
callable!(A 0 B 1 C 2 D 3);
callable!(A 0 B 1 C 2 D 3 E 4);
callable!(A 0 B 1 C 2 D 3 E 4 F 5);

pub fn register<P, F: HostFunction<P>>(
    engine: &mut Engine,
    host: Arc<Host>,
    name: &str,
    function: F,
) {
    engine.register_raw_fn(name, F::types(), move |context, arguments| {
        host.invoke(&context, |_| {
            let admitted = arguments.iter_mut().try_for_each(|argument| host.admit(argument));
            admitted
                .and_then(|()| {
                    stack::outside(|| function.call(context.engine(), arguments).map_err(typed))
                })
                .and_then(|value| values::from_host(&host, value))
                .map_err(|error| thrown(context.fn_name(), error))
        })
    });
}

fn typed(failure: Failure) -> Error {
    failure.downcast().map_or_else(|other| Error::Host(Arc::from(other)), |own| *own)
}
