//! The native functions, each declared once.

mod create;
#[cfg(feature = "files")]
mod files;
mod maths;
pub mod memory;
mod reduce;
mod shapes;
mod system;
mod timing;

use super::call::{Call, Signature};
use super::convert::Output;
use super::registry::{ANY, Held, Registry};
use crate::error::Result;

pub struct Function {
    /// Its names, joined by `|`, and its [`Signature`].
    declaration: &'static str,
    help: &'static str,
    run: fn(&Call) -> Result<Output>,
}

/// Declares functions: each is a doc comment, which is its help, then its declaration and its body.
macro_rules! functions {
    ($($(#[doc = $help:literal])* ($declaration:literal, $run:expr $(,)?)),+ $(,)?) => {
        &[$(Function { declaration: $declaration, help: concat!($($help, "\n"),*), run: $run }),+]
    };
}
use functions;

pub fn register(registry: &mut Registry) {
    let groups = [
        create::FUNCTIONS,
        #[cfg(feature = "files")]
        files::FUNCTIONS,
        maths::FUNCTIONS,
        memory::FUNCTIONS,
        reduce::FUNCTIONS,
        shapes::FUNCTIONS,
        system::FUNCTIONS,
        timing::FUNCTIONS,
    ];
    for &Function { declaration, run, .. } in groups.into_iter().flatten() {
        let (names, parameters) =
            declaration.trim_end_matches(')').split_once('(').expect("a signature");
        for name in names.split('|') {
            declare(registry, name, parameters, run);
        }
    }
    maths::register(registry);
    memory::register(registry);
    reduce::register(registry);
    system::register(registry);
    timing::register(registry);
}

/// Every parameter takes any type, so Rhai's own functions of the same name, whose types are exact,
/// keep their meaning.
fn declare(
    registry: &mut Registry,
    name: &'static str,
    parameters: &str,
    run: impl Fn(&Call) -> Result<Output> + Copy + Held,
) {
    let signature = std::sync::Arc::new(Signature::parse(parameters));
    for count in signature.counts() {
        let signature = signature.clone();
        registry.function(name, name, &vec![ANY; count], move |invocation, arguments| {
            let values = signature.bind(arguments)?;
            run(&Call {
                host: invocation.host,
                context: invocation.context,
                signature: &signature,
                values,
            })
        });
    }
}
