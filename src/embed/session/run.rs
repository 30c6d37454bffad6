//! What surrounds each run of a script: what it keeps, what it releases, and its errors.

use std::sync::Arc;

use rhai::{CallFnOptions, Dynamic, Scope, Variant};
use rustc_hash::FxHashSet;

use super::Session;
use crate::embed::evaluate::{Modules, evaluate};
use crate::embed::failure::Defined;
use crate::embed::source::Source;
use crate::embed::{ErrorKind, Script, ScriptError, values};
use crate::error::{Error, Result, contain};
use crate::script::contents::visible;
use crate::script::{RhaiResult, dialect, stack};

/// Whether a script's variables, functions and imports outlast it.
#[derive(Clone, Copy, PartialEq)]
pub enum Definitions {
    Kept,
    Dropped,
}

impl Session {
    /// Works where it can be interrupted and cannot panic.
    pub(crate) fn supervised<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.workspace().journal.run(|| stack::run(work))
    }

    pub(super) fn compile_source(&self, source: Source) -> Result<Script, ScriptError> {
        stack::run(|| self.library.followed_by(source.into(), &self.engine, &self.scope))
    }

    pub(super) fn run_script<T: Variant + Clone>(
        &mut self,
        script: &Script,
        definitions: Definitions,
    ) -> Result<T, ScriptError> {
        if script.folded.iter().any(|name| self.scope.contains(name)) {
            let again = stack::run(|| {
                script.followed_by(script.source.clone(), &self.engine, &self.scope)
            })?;
            return self.run_script(&again, definitions);
        }
        let mut modules = Modules::new();
        let value = self.run_and_tidy(definitions, |session| {
            session.begin(script);
            let outcome = evaluate(&session.engine, &mut session.scope, script);
            let (value, imported) = session.conclude(outcome, script, Some(&script.source))?;
            if definitions == Definitions::Kept && !imported.is_empty() {
                session.sources.lock().keep_imports();
                modules = imported;
            }
            Ok(value)
        })?;
        if definitions == Definitions::Kept {
            self.library.absorb(script);
            self.keep(modules);
        }
        Ok(value)
    }

    pub(super) fn run_function<T: Variant + Clone>(
        &mut self,
        name: &str,
        given: Vec<Dynamic>,
    ) -> Result<T, ScriptError> {
        self.run_and_tidy(Definitions::Dropped, |session| {
            let Session { engine, library, host, .. } = &*session;
            session.begin(library);
            let given = given.into_iter().map(|value| values::from_host(host, value));
            let options = CallFnOptions::new().eval_ast(false).in_all_namespaces(true);
            let (given, scope) = (given.collect::<Result<Vec<_>>>()?, &mut Scope::new());
            let outcome =
                engine.call_fn_with_options(options, scope, &library.functions, name, given);
            session.conclude(outcome, library, library.origins.get(name))
        })
    }

    fn begin(&self, script: &Script) {
        self.census.include(&script.functions);
        self.sources.lock().begin(script);
    }

    /// Makes imports the engine's own, which every later script sees.
    fn keep(&mut self, mut modules: Modules) {
        if modules.is_empty() {
            return;
        }
        modules.iter().for_each(|(name, module)| {
            _ = self.engine.register_static_module(name, module.clone())
        });
        self.modules.append(&mut modules);
        let names: Vec<_> = self.modules.keys().map(String::as_str).collect();
        dialect::name_modules(&mut self.engine, &names);
    }

    /// Supervises a script, then releases what it has left.
    fn run_and_tidy<T: Variant + Clone>(
        &mut self,
        definitions: Definitions,
        work: impl FnOnce(&mut Session) -> Result<Dynamic, ScriptError>,
    ) -> Result<T, ScriptError> {
        let (journal, variables) = (self.workspace().journal.clone(), self.scope.len());
        let tidied = || {
            let outcome = contain(|| {
                work(self).and_then(|value| self.hand_over(value, "the script's value"))
            });
            let is_kept = outcome.is_ok() && definitions == Definitions::Kept;
            if is_kept {
                drop_shadowed(&mut self.scope, variables);
            } else {
                self.scope.rewind(variables);
            }
            self.imports.forget();
            self.sources.lock().end();
            let looked = self.workspace().runtimes().iter().try_for_each(|runtime| {
                runtime.forget_sites();
                runtime.look()
            });
            // Definitions cannot be taken back now. What was not computed fails when it is read.
            if is_kept { outcome } else { outcome.and_then(|value| Ok(looked.map(|()| value)?)) }
        };
        journal.run(|| stack::run(tidied))
    }

    /// Gives an error its places and its advice, while the variables that it may name are still there.
    fn conclude<T>(
        &self,
        outcome: RhaiResult<T>,
        script: &Script,
        start: Option<&Arc<Source>>,
    ) -> Result<T, ScriptError> {
        self.host.take_swallowed().map_or(outcome, Err).map_err(|error| {
            let functions = script.origins.keys().map(String::as_str).collect();
            let defined = Defined { variables: &self.scope, functions };
            ScriptError::new(
                &error,
                start.map(Arc::as_ref),
                &self.sources.lock(),
                &defined,
                &self.engine,
            )
            .naming_holders(&self.scope)
        })
    }

    pub(super) fn hand_over<T: Variant + Clone>(
        &self,
        value: Dynamic,
        what: &str,
    ) -> Result<T, ScriptError> {
        values::to_host(&self.engine, value)?
            .map_err(|types| ScriptError::plain(ErrorKind::Type, format!("{what} is {types}")))
    }
}

/// A second `let` leaves the first one's value in the scope, out of sight. Those from `first_new` on
/// are the latest script's.
fn drop_shadowed(scope: &mut Scope, first_new: usize) {
    let names: FxHashSet<_> = scope.iter_raw().skip(first_new).map(|(name, ..)| name).collect();
    if scope.iter_raw().filter(|(name, ..)| names.contains(name)).count() > names.len() {
        let visible = visible(scope).into_iter();
        *scope = visible.map(|(name, value)| (name, value.is_read_only(), value.clone())).collect();
    }
}
