//! What the program and its REPL see of a session.

use rhai::{Engine, Scope, ScriptFnMetadata};

use super::Session;
use crate::embed::evaluate::Modules;
use crate::script::Host;

impl Session {
    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn host(&self) -> &Host {
        &self.host
    }

    pub(crate) fn variables(&self) -> &Scope<'static> {
        &self.scope
    }

    /// Those with names, in their order.
    pub(crate) fn functions(&self) -> impl Iterator<Item = ScriptFnMetadata<'_>> {
        let mut functions: Vec<_> = self.library.functions.iter_functions().collect();
        functions.sort();
        functions.into_iter().filter(|function| rhai::is_valid_identifier(function.name))
    }

    pub(crate) fn modules(&self) -> &Modules {
        &self.modules
    }
}
