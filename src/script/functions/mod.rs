//! The native functions, each declared once.

mod create;
mod maths;
mod reduce;
mod shapes;
mod system;

use super::call::{Call, Signature};
use super::convert::Output;
use super::package::{ANY, Package};
use crate::error::Result;

/// A [`Signature`] with its name, and what it does.
type Function = (&'static str, fn(&Call) -> Result<Output>);

pub fn register(package: &mut Package) {
    let groups = [
        create::FUNCTIONS,
        maths::FUNCTIONS,
        reduce::FUNCTIONS,
        shapes::FUNCTIONS,
        system::FUNCTIONS,
    ];
    for &(declaration, run) in groups.into_iter().flatten() {
        let (names, parameters) =
            declaration.trim_end_matches(')').split_once('(').expect("a signature");
        for name in names.split('|') {
            declare(package, name, parameters, move |call| run(call));
        }
    }
    maths::register(package);
    reduce::register(package);
    system::register(package);
}

/// Every parameter takes any type, so Rhai's own functions of the same name, whose types are exact,
/// keep their meaning.
fn declare(
    package: &mut Package,
    name: &'static str,
    parameters: &str,
    run: impl Fn(&mut Call) -> Result<Output> + Copy + Send + Sync + 'static,
) {
    let signature = std::sync::Arc::new(Signature::parse(parameters));
    for count in signature.counts() {
        let signature = signature.clone();
        package.function(name, name, &vec![ANY; count], move |invocation, arguments| {
            let values = signature.bind(arguments)?;
            run(&mut Call { host: invocation.host, signature: &signature, values })
        });
    }
}
