//! The native functions, each declared once.

mod check;
mod create;
mod devices;
#[cfg(feature = "files")]
mod files;
mod maths;
pub mod memory;
#[cfg(feature = "plots")]
mod plots;
mod prompt;
mod read;
mod reduce;
mod shapes;
mod timing;

use super::call::{Call, Signature};
use super::convert::Output;
use super::help::Entry;
use super::registry::{ANY, Held, Registry};
use crate::error::Result;

pub struct Function {
    /// Its names, joined by `|`, and its [`Signature`].
    declaration: &'static str,
    help: &'static str,
    /// `None` if it needs more of Rhai than a [`Call`] gives, and so is registered by hand.
    run: Option<fn(&Call) -> Result<Output>>,
}

/// Declares functions: each is a doc comment, which is its help, then its declaration and its body.
macro_rules! functions {
    (@) => { None };
    (@ $run:expr) => { Some($run) };
    ($($(#[doc = $help:literal])+ ($declaration:literal $(, $run:expr)? $(,)?)),+ $(,)?) => {
        &[$(Function {
            declaration: $declaration,
            help: concat!($($help, "\n"),+),
            run: functions!(@ $($run)?),
        }),+]
    };
}
use functions;

const FAMILIES: &[(&str, &[Function])] = &[
    #[cfg(feature = "files")]
    ("Files", files::FUNCTIONS),
    #[cfg(feature = "plots")]
    ("Plots", plots::FUNCTIONS),
    ("Making", create::FUNCTIONS),
    ("Shapes", shapes::FUNCTIONS),
    ("Reductions", reduce::FUNCTIONS),
    ("Maths", maths::FUNCTIONS),
    ("Reading", read::FUNCTIONS),
    ("Checking", check::FUNCTIONS),
    ("Devices", devices::FUNCTIONS),
    ("Memory", memory::FUNCTIONS),
    ("Timing", timing::FUNCTIONS),
    ("Prompt", prompt::FUNCTIONS),
];

impl Function {
    fn parse(&self) -> (Vec<&'static str>, Signature) {
        let parts = self.declaration.trim_end_matches(')').split_once('(');
        let (names, parameters) = parts.expect("a signature");
        (names.split('|').collect(), Signature::parse(parameters))
    }
}

pub fn register(registry: &mut Registry) {
    for function in FAMILIES.iter().flat_map(|family| family.1) {
        if let Some(run) = function.run {
            let (names, signature) = function.parse();
            names.iter().for_each(|name| declare(registry, name, signature.clone(), run));
        }
    }
    maths::register(registry);
    memory::register(registry);
    prompt::register(registry);
    read::register(registry);
    reduce::register(registry);
    timing::register(registry);
}

pub fn entries() -> impl Iterator<Item = Entry> {
    let declared = FAMILIES.iter().flat_map(|&(family, functions)| {
        functions.iter().map(move |function| {
            let (names, signature) = function.parse();
            Entry::new(family, &names, Some(signature), function.help)
        })
    });
    declared.chain(maths::entries())
}

/// Every parameter takes any type, so Rhai's own functions of the same name, whose types are exact,
/// keep their meaning.
fn declare(
    registry: &mut Registry,
    name: &'static str,
    signature: Signature,
    run: impl Fn(&Call) -> Result<Output> + Copy + Held,
) {
    let signature = std::sync::Arc::new(signature);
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
