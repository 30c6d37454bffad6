//! A host's functions, as scripts call them.

use std::sync::Arc;

use rhai::{Dynamic, Engine, Variant};

use super::values;
use crate::error::{Error, Result};

use crate::script::registry::ANY;
use crate::script::thrown::thrown;
use crate::script::{Host, stack};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A function or closure that [`Session::register_fn`](crate::Session::register_fn) takes, which has
/// an example. It has up to six parameters, taken by value, and returns
/// `Result<T, Box<dyn Error + Send + Sync>>`, so `?` works on any error.
pub trait HostFunction<Parameters>: sealed::Callable<Parameters> + Send + Sync + 'static {}

impl<P, F: sealed::Callable<P> + Send + Sync + 'static> HostFunction<P> for F {}

mod sealed {
    use super::{Dynamic, Engine, Failure};

    pub trait Callable<Parameters> {
        const COUNT: usize;
        fn call(&self, engine: &Engine, arguments: &[&mut Dynamic]) -> Result<Dynamic, Failure>;
    }
}

macro_rules! callable {
    ($count:literal $($parameter:ident $place:literal)*) => {
        impl<Function, Value: Variant + Clone, $($parameter: Variant + Clone),*>
            sealed::Callable<($($parameter,)*)> for Function
        where
            Function: Fn($($parameter),*) -> Result<Value, Failure>,
        {
            const COUNT: usize = $count;

            fn call(&self, _engine: &Engine, _given: &[&mut Dynamic]) -> Result<Dynamic, Failure> {
                self($(values::argument(_engine, _given[$place], $place)?),*).map(Dynamic::from)
            }
        }
    };
}

callable!(0);
callable!(1 A 0);
callable!(2 A 0 B 1);
callable!(3 A 0 B 1 C 2);
callable!(4 A 0 B 1 C 2 D 3);
callable!(5 A 0 B 1 C 2 D 3 E 4);
callable!(6 A 0 B 1 C 2 D 3 E 4 F 5);

pub fn register<P, F: HostFunction<P>>(
    engine: &mut Engine,
    host: Arc<Host>,
    name: &str,
    function: F,
) {
    engine.register_raw_fn(name, vec![ANY; F::COUNT], move |context, arguments| {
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
