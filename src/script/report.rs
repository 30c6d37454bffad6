//! `mem_report()`: finds the arrays that a script's variables hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{Dynamic, Engine, LexError, Position, Scope};

use super::package::{Host, thrown};
use crate::array::Array;
use crate::display::tables::memory_table;
use crate::error::Result;
use crate::runtime::Workspace;

/// The arrays in a value and in its lists and maps, each with its path from `name`.
pub fn arrays_in(name: &str, value: &Dynamic) -> Vec<(String, Array)> {
    fn visit(path: &dyn Fn() -> String, value: &Dynamic, found: &mut Vec<(String, Array)>) {
        if let Some(array) = value.read_lock::<Array>() {
            found.push((path(), array.clone()));
        } else if let Ok(list) = value.as_array_ref() {
            for (at, item) in list.iter().enumerate() {
                visit(&|| format!("{}[{at}]", path()), item, found);
            }
        } else if let Ok(map) = value.as_map_ref() {
            for (key, item) in map.iter() {
                visit(&|| format!("{}.{key}", path()), item, found);
            }
        }
    }

    let mut found = Vec::new();
    visit(&|| name.into(), value, &mut found);
    found
}

pub fn memory_report(workspace: &Workspace, scope: &Scope) -> Result<String> {
    // The last variable of each name is the visible one.
    let variables: BTreeMap<_, _> =
        scope.iter_raw().map(|(name, _, value)| (name, value)).collect();
    let arrays = variables.into_iter().flat_map(|(name, value)| arrays_in(name, value));
    memory_table(workspace, &arrays.collect::<Vec<_>>())
}

/// It is syntax, because a native function cannot see the scope.
pub fn install(engine: &mut Engine, host: Arc<Host>) {
    engine.register_custom_syntax_with_state_raw(
        "mem_report",
        |symbols, next, _| match (symbols.len(), next) {
            (1, "()") => Ok(Some("()".into())),
            (1, _) => {
                Err(LexError::Runtime("write `mem_report()`".into()).into_err(Position::NONE))
            }
            _ => Ok(None),
        },
        false,
        move |context, _, _| {
            let report = memory_report(&host.workspace, context.scope());
            context
                .call_native_fn("print", (report.map_err(|error| thrown("mem_report", &error))?,))
        },
    );
}
