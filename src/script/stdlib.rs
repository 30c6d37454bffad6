//! The functions of `stdlib/`, which are written in Rhai. Each is registered as a native function,
//! so it can be called as a method, takes options by name, reports errors at the caller's line, and
//! is untouched by a script's own functions of the same name as one that it calls.

use std::collections::BTreeMap;

use rhai::{AST, CallFnOptions, Dynamic, Engine, EvalAltResult, FnAccess, Position, Scope};

use super::RhaiResult;
use super::call::{Bound, Signature};
use super::convert::Output;
use super::package::{ANY, Invocation, Package, Receiver, thrown};

/// The name that Rhai gives as the source of calls inside the stdlib.
pub const SOURCE: &str = "<stdlib>";

thread_local! {
    // A syntax tree cannot be shared between threads unless Rhai's `sync` feature is on.
    static STDLIB: AST = {
        let mut parser = Engine::new_raw();
        parser.set_max_expr_depths(0, 0);
        let mut ast = parser.compile(include_str!("../../stdlib/learning.rhai")).expect("it parses");
        ast.set_source(SOURCE);
        ast
    };
}

pub fn register(package: &mut Package) {
    let mut overloads: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
    STDLIB.with(|ast| {
        for function in ast.iter_functions().filter(|f| f.access == FnAccess::Public) {
            let parameters = function.params.iter().map(ToString::to_string).collect();
            overloads.entry(function.name.into()).or_default().push(parameters);
        }
    });
    for (name, mut overloads) in overloads {
        overloads.sort_by_key(Vec::len);
        let signature = Signature::new(overloads[overloads.len() - 1].clone(), overloads[0].len());
        for count in signature.counts() {
            let signature = signature.clone();
            package.raw(&name, &vec![ANY; count], Receiver::Read, move |call, arguments| {
                let name = call.context.fn_name();
                run(call, name, signature.bind(arguments).map_err(|error| thrown(name, &error))?)
            });
        }
    }
}

fn run(call: &Invocation, name: &str, arguments: Bound) -> RhaiResult<Dynamic> {
    let (engine, options) = (call.context.engine(), CallFnOptions::new().eval_ast(false));
    let result: RhaiResult<Dynamic> = STDLIB.with(|ast| {
        engine.call_fn_with_options(options, &mut Scope::new(), ast, name, arguments.into_vec())
    });
    match result {
        Ok(value) => {
            let output = value.try_cast_result().map_or_else(Output::Plain, Output::Array);
            call.finish(output).map_err(|error| thrown(name, &error))
        }
        Err(error) if error.unwrap_inner().is_system_exception() => Err(error),
        Err(error) => {
            let message = format!("{name}: {}", super::failure::message(error.unwrap_inner()));
            Err(EvalAltResult::ErrorRuntime(message.into(), Position::NONE).into())
        }
    }
}
