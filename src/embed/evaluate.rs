//! Runs a script's statements after those of the scripts before it.

use std::collections::BTreeMap;

use rhai::{Caches, Dynamic, Engine, EvalAltResult, EvalContext, Locked, Module, Scope, Shared};

use super::Script;
use crate::script::RhaiResult;
use crate::script::contents::visible;

/// By the names that `import … as` gave them.
pub type Modules = BTreeMap<String, Shared<Module>>;

/// Gives the script's value, and what it has imported outside any block. Rhai's own `eval` would
/// drop those, and hide earlier scripts' constants from `global::`.
pub fn evaluate(
    engine: &Engine,
    scope: &mut Scope,
    script: &Script,
) -> RhaiResult<(Dynamic, Modules)> {
    let mut global = engine.new_global_runtime_state();
    global.source = Some(script.source.name.as_str().into());
    global.lib.push(script.functions.shared_lib().clone());
    if scope.iter_raw().any(|(_, is_constant, _)| is_constant) {
        let constants = visible(scope).into_iter().filter(|(_, value)| value.is_read_only());
        let constants = constants.map(|(name, value)| (name.into(), value.clone()));
        global.constants = Some(Shared::new(Locked::new(constants.collect())));
    }
    let value = EvalContext::new(engine, &mut global, &mut Caches::new(), scope, None)
        .eval_expression_tree_raw(&(&script.body).into(), false)
        .or_else(|error| match *error {
            EvalAltResult::Return(value, _) | EvalAltResult::Exit(value, _) => Ok(value),
            _ => Err(error),
        })?;
    let named = global.scan_imports_raw().filter(|(name, _)| !name.is_empty());
    Ok((value, named.map(|(name, module)| (name.to_string(), module.clone())).collect()))
}
