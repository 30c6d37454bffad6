//! The functions of `stdlib/`, which are written in Rhai. Each is registered as a native function,
//! so it can be called as a method, takes options by name, reports errors at the caller's line, and
//! is untouched by a script's own functions of the same name as one that it calls.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rhai::{
    AST, Caches, Dynamic, Engine, EvalAltResult, EvalContext, FnAccess, Module, Position, Scope,
    Shared,
};

use super::RhaiResult;
use super::call::{Bound, Signature};
use super::convert::Output;
use super::help::Entry;
use super::host::Invocation;
use super::registry::{ANY, Held, Receiver, Registry, constants};
use super::thrown::{message, thrown};

/// The name that Rhai gives as the source of calls inside the stdlib.
pub const SOURCE: &str = "<stdlib>";

const TEXT: &str = include_str!("../../stdlib/learning.rhai");

thread_local! {
    // A syntax tree cannot be shared between threads unless Rhai's `sync` feature is on.
    static STDLIB: AST = {
        let mut parser = Engine::new_raw();
        parser.set_max_expr_depths(0, 0);
        // Constants are compiled in: under a namespace, their bare names would mean nothing.
        let mut scope = Scope::new();
        constants().for_each(|(name, value)| _ = scope.push_constant_dynamic(name, value));
        let mut ast = parser.compile_with_scope(&scope, TEXT).expect("it parses");
        ast.set_source(SOURCE);
        ast
    };
}

/// The public functions. The fewest parameters that one is defined with are its required ones.
fn signatures() -> impl Iterator<Item = (String, Signature)> {
    let mut overloads: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
    STDLIB.with(|ast| {
        for function in ast.iter_functions().filter(|f| f.access == FnAccess::Public) {
            let parameters = function.params.iter().map(ToString::to_string).collect();
            overloads.entry(function.name.into()).or_default().push(parameters);
        }
    });
    overloads.into_iter().map(|(name, mut overloads)| {
        overloads.sort_by_key(Vec::len);
        (name, Signature::new(overloads[overloads.len() - 1].clone(), overloads[0].len()))
    })
}

/// A function's help is the doc comment on its first definition.
pub fn entries() -> impl Iterator<Item = Entry> {
    signatures().map(|(name, signature)| {
        let before = TEXT.split(&format!("\nfn {name}(")).next().unwrap_or_default();
        let mut help: Vec<_> =
            before.lines().rev().map_while(|line| line.strip_prefix("///")).collect();
        help.reverse();
        Entry::new("Learning", &[&name], Some(signature), &help.join("\n"))
    })
}

/// `natives` gives the finished module, which the functions call into however the host has added it.
pub fn register(registry: &mut Registry, natives: impl Fn() -> Option<Shared<Module>> + Held) {
    for (name, signature) in signatures() {
        for count in signature.counts() {
            let (signature, natives) = (signature.clone(), natives.clone());
            registry.raw(&name, &vec![ANY; count], Receiver::Read, move |call, arguments| {
                let name = call.context.fn_name();
                let bound = call.step().and_then(|()| signature.bind(arguments));
                run(call, name, natives(), bound.map_err(|error| thrown(name, error))?)
            });
        }
    }
}

fn run(
    call: &Invocation,
    name: &str,
    natives: Option<Shared<Module>>,
    arguments: Bound,
) -> RhaiResult<Dynamic> {
    let engine = call.context.engine();
    let (mut global, mut caches, mut scope) =
        (engine.new_global_runtime_state(), Caches::new(), Scope::new());
    global.lib.extend(natives.into_iter().chain([STDLIB.with(|ast| ast.shared_lib().clone())]));
    let result: RhaiResult<Dynamic> =
        EvalContext::new(engine, &mut global, &mut caches, &mut scope, None)
            .call_fn(name, arguments.into_iter().map(Cow::into_owned).collect::<Vec<_>>());
    match result {
        Ok(value) => {
            let output = value.try_cast_result().map_or_else(Output::Plain, Output::Array);
            output.finish().map_err(|error| thrown(name, error))
        }
        Err(error) if error.unwrap_inner().is_system_exception() => Err(error),
        Err(error) => {
            let message = format!("{name}: {}", message(error.unwrap_inner()));
            Err(EvalAltResult::ErrorRuntime(message.into(), Position::NONE).into())
        }
    }
}
