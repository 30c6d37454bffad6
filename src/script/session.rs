//! An engine, its variables and its runtime, ready for a host to use.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rhai::{AST, Dynamic, Engine, EvalAltResult, OptimizationLevel, Scope, Variant};

use super::failure::{INTERRUPTED, Script, ScriptError};
use super::imports::Imports;
use super::package::{self, Host};
use super::{dialect, limits, report};
use crate::array::Array;
use crate::error::Result;
use crate::op::Element;
use crate::runtime::Workspace;

/// How deeply expressions may nest. Each term of a long sum counts as a level.
const EXPRESSION_DEPTH: usize = 256;

const CALL_DEPTH: usize = 2000;

/// A script is stopped while this much of the thread's stack is left, for compilers and drivers.
const STACK_RESERVE: usize = 512 << 10;

/// Runs scripts on a device. Variables and functions last from one [`eval`](Session::eval) to the
/// next. Scripts have no access to files until [`allow_files`](Session::allow_files) gives it.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let mut session = arrhai::Session::new("auto")?;
/// let x = session.array(&[1.0_f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// session.set("x", x);
/// let sums: arrhai::Array = session.eval("sum(x * x, 1)")?;
/// assert_eq!(sums.to_vec::<f32>()?, [5.0, 25.0]);
/// # Ok(()) }
/// ```
pub struct Session {
    engine: Engine,
    scope: Scope<'static>,
    functions: AST,
    host: Arc<Host>,
    imports: Imports,
    interrupter: Interrupter,
}

/// Stops a session's running script from another thread, between two of its operations.
#[derive(Clone, Debug, Default)]
pub struct Interrupter(Arc<AtomicBool>);

impl Interrupter {
    /// Does nothing if no script is running.
    pub fn interrupt(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Whether a script's variables and functions outlast it.
#[derive(Clone, Copy, PartialEq)]
enum Definitions {
    Kept,
    Dropped,
}

impl Session {
    /// Opens `auto`, `cpu`, `cuda[:N]` or `opencl[:N]`. `auto` takes CUDA, else an OpenCL GPU, else
    /// the CPU; any other device that is missing is an error.
    pub fn new(device: &str) -> Result<Session> {
        let host = Arc::new(Host {
            workspace: Workspace::new(device)?,
            may_use_files: false.into(),
            swallowed: None.into(),
            has_swallowed: false.into(),
        });
        let (imports, interrupter) = (Imports::new(host.clone()), Interrupter::default());

        let mut engine = Engine::new();
        engine.set_optimization_level(OptimizationLevel::Simple);
        engine
            .set_max_expr_depths(EXPRESSION_DEPTH, EXPRESSION_DEPTH)
            .set_max_call_levels(CALL_DEPTH);
        engine.register_global_module(package::build(&host).into());
        engine.set_module_resolver(imports.clone());
        dialect::install(&mut engine);
        limits::install(&mut engine);
        report::install(&mut engine, host.clone());
        let (watched, interrupted) = (host.clone(), interrupter.0.clone());
        engine.on_progress(move |_| {
            if interrupted.load(Relaxed) || watched.has_swallowed.load(Relaxed) {
                return Some(INTERRUPTED.into());
            }
            let is_deep = stacker::remaining_stack().is_some_and(|left| left < STACK_RESERVE);
            is_deep.then(|| "calls nest too deeply for this thread's stack".into())
        });
        Ok(Session {
            engine,
            scope: Scope::new(),
            functions: AST::empty(),
            host,
            imports,
            interrupter,
        })
    }

    /// Lets scripts `load`, `save` and `import` any file that this process can.
    pub fn allow_files(&mut self) {
        self.host.may_use_files.store(true, Relaxed);
    }

    /// The Rhai engine, to register functions on or to capture `print`.
    pub fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// A handle that stops this session's scripts.
    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// The name of the device that new arrays go to.
    pub fn device(&self) -> String {
        self.host.workspace.current().device.name.clone()
    }

    /// Copies elements, in row-major order, to a new array on the current device.
    pub fn array<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        Array::from_slice(&self.host.workspace.current(), elements, shape)
    }

    /// Sets a variable, and releases any value that it had.
    pub fn set(&mut self, name: &str, value: impl Variant + Clone) {
        drop(self.scope.remove::<Dynamic>(name));
        self.scope.push(name, value);
    }

    /// A variable's value, if it has one of this type.
    pub fn get<T: Variant + Clone>(&self, name: &str) -> Option<T> {
        self.scope.get_value(name)
    }

    /// Runs code, keeps what it defines, and returns its last value. [`Dynamic`] takes a value of
    /// any type. Code that fails defines nothing, but the assignments that it made stay.
    pub fn eval<T: Variant + Clone>(&mut self, code: &str) -> Result<T, ScriptError> {
        let value = self.evaluate(&Script::new("<eval>", code), Definitions::Kept)?;
        value.try_cast_result().map_err(|value| {
            let [found, wanted] = [value.type_name(), std::any::type_name::<T>()]
                .map(|name| self.engine.map_type_name(name));
            ScriptError::plain(format!("the script's value is of type {found}, not {wanted}"))
        })
    }

    /// Runs a whole script, which errors call `name`, and returns its last value. It sees the
    /// session's variables and functions, but its own go when it ends.
    pub fn run(&mut self, name: &str, code: &str) -> Result<Dynamic, ScriptError> {
        self.evaluate(&Script::new(name, code), Definitions::Dropped)
    }

    /// As [`run`](Session::run), for a file. Its imports resolve beside it.
    pub fn run_file(&mut self, path: impl AsRef<Path>) -> Result<Dynamic, ScriptError> {
        let script =
            Script::read(path.as_ref()).map_err(|error| ScriptError::plain(error.to_string()))?;
        self.evaluate(&script, Definitions::Dropped)
    }

    /// A value as `print` shows it.
    pub fn show(&mut self, value: Dynamic) -> Result<String, ScriptError> {
        let kept = std::mem::take(&mut self.scope);
        self.scope.push("value", value);
        let text = self.run("<show>", "`${value}`");
        self.scope = kept;
        text.map(|text| text.to_string())
            .map_err(|error| ScriptError::plain(error.message().into()))
    }

    /// The table of `mem_report()`: the arrays that variables hold, and each device's totals.
    pub fn memory_report(&self) -> Result<String> {
        report::memory_report(&self.host.workspace, &self.scope)
    }

    fn evaluate(
        &mut self,
        script: &Script,
        definitions: Definitions,
    ) -> Result<Dynamic, ScriptError> {
        self.interrupter.0.store(false, Relaxed);
        let variables = self.scope.len();
        let outcome = catch_unwind(AssertUnwindSafe(|| self.interpret(script, definitions)));
        let outcome = outcome.unwrap_or_else(|_| {
            Err(ScriptError::plain("an internal error stopped the script".into()))
        });

        if outcome.is_err() || definitions == Definitions::Dropped {
            self.scope.rewind(variables);
        } else if self.scope.len() > variables {
            // A second `let` leaves the first one's value in the scope, out of sight.
            self.scope = self.scope.clone_visible();
        }
        self.imports.scripts.lock().clear();
        let looked = self.host.workspace.runtimes().iter().try_for_each(|runtime| {
            runtime.forget_sites();
            runtime.look()
        });
        outcome
            .and_then(|value| looked.map(|()| value).map_err(|e| ScriptError::plain(e.to_string())))
    }

    fn interpret(
        &mut self,
        script: &Script,
        definitions: Definitions,
    ) -> Result<Dynamic, ScriptError> {
        let own = dialect::compile(&self.engine, &script.text)
            .map_err(|error| ScriptError::syntax(error, script, &self.engine))?;
        let mut ast = self.functions.merge(&own);
        ast.set_source(script.name.as_str());

        let outcome = self.engine.eval_ast_with_scope(&mut self.scope, &ast);
        self.host.has_swallowed.store(false, Relaxed);
        let swallowed = self.host.swallowed.lock().take();
        let value = swallowed.map_or(outcome, |(error, position)| {
            Err(EvalAltResult::ErrorRuntime(error.to_string().into(), position).into())
        });
        let value = value
            .map_err(|e| ScriptError::new(&e, script, Some(&own), &self.imports.scripts.lock()))?;
        if definitions == Definitions::Kept {
            self.functions = ast.clone_functions_only();
        }
        Ok(value)
    }
}
