//! An engine, its variables and its runtime, ready for a host to use.

#[cfg(feature = "cli")]
mod inspect;
mod run;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Dynamic, Engine, FuncArgs, OptimizationLevel, Position, Scope, Variant};

use super::evaluate::Modules;
use super::imports::Imports;
use super::limits::Limits;
use super::source::Source;
use super::sources::Sources;
use super::watchdog::Census;
use super::{Builder, ErrorKind, HostFunction, Interrupter, Package, Script, ScriptError};
use super::{failure, function, values, watchdog};
use crate::array::Array;
use crate::display::{Terminal, memory_report};
use crate::error::Result;
use crate::op::Element;
use crate::runtime::Workspace;
use crate::script::contents::Named;
use crate::script::dialect::enable_dialect;
use crate::script::{Access, Host, stack};
use run::Definitions;

/// Runs scripts on a device, with its own variables, functions, limits, counters and random stream.
///
/// When it is dropped, all of its memory is released, but for the arrays that the host still holds.
/// It stays on its thread unless Rhai's `sync` feature is on; its arrays can go anywhere.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// session.set("x", session.array(&[1.0_f32, 2.0, 3.0, 4.0], &[2, 2])?)?;
/// let sums: arrhai::Array = session.eval("sum(x * x, 1)")?;
/// drop(session);
/// assert_eq!(sums.to_vec::<f32>()?, [5.0, 25.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Session {
    engine: Engine,
    scope: Scope<'static>,
    /// The functions and imports that scripts have left.
    library: Script,
    modules: Modules,
    sources: Arc<Mutex<Sources>>,
    host: Arc<Host>,
    imports: Imports,
    census: Census,
}

impl Session {
    /// A session on the named device, with the defaults of [`Builder`].
    ///
    /// ```
    /// assert_eq!(arrhai::Session::new("cpu")?.eval::<i64>("6 * 7")?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(device: &str) -> Result<Session> {
        Session::builder().device(device).build()
    }

    /// Starts on a session with other options.
    ///
    /// ```
    /// let session = arrhai::Session::builder().device("cpu").memory_limit(1 << 30).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn assemble(package: Package, limits: Limits, imports: Access) -> Session {
        let sources = Arc::<Mutex<Sources>>::default();
        let (mut engine, imports) = (Engine::new(), Imports::new(imports, sources.clone()));
        // `compile` runs the optimiser itself.
        engine.set_optimization_level(OptimizationLevel::None).set_module_resolver(imports.clone());
        package.register_into_engine(&mut engine);
        package.register_constants(&mut engine);
        enable_dialect(&mut engine, &[]);
        let Package(host) = package;
        limits.install(&mut engine, &host.workspace.journal);
        let census = watchdog::install(&mut engine, host.clone(), limits.list_items.is_some());
        let (scope, library, modules) = (Scope::new(), Script::empty(), Modules::new());
        let mut session =
            Session { engine, scope, library, modules, sources, host, imports, census };
        session.on_warning(|report| _ = writeln!(io::stderr(), "{report}"));
        session
    }

    /// Makes this session's arrays and counts their memory, from any thread.
    ///
    /// ```
    /// assert_eq!(arrhai::Session::new("cpu")?.workspace().device(), "cpu");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn workspace(&self) -> &Workspace {
        &self.host.workspace
    }

    /// Short for [`Workspace::array`].
    ///
    /// ```
    /// assert_eq!(arrhai::Session::new("auto")?.array(&[true, false], &[2])?.nbytes(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn array<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        self.workspace().array(elements, shape)
    }

    /// Sets a variable, and releases any value that it had. Rust's numbers become Rhai's `i64` and
    /// `f64`. An array from another session is computed first, and stays charged to that one.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.set("n", 3)?;
    /// assert_eq!(session.eval::<f64>("sum(ones(n))")?, 3.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set(&mut self, name: &str, value: impl Variant + Clone) -> Result<()> {
        let value = values::from_host(&self.host, Dynamic::from(value))?;
        release(self.scope.remove::<Dynamic>(name));
        self.scope.push_dynamic(name, value);
        Ok(())
    }

    /// A variable's value, converted as by [`eval`](Session::eval).
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.eval::<()>("let total = sum(arange(5));")?;
    /// assert_eq!(session.get::<i64>("total")?, 10);
    /// assert!(session.get::<String>("total").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn get<T: Variant + Clone>(&self, name: &str) -> Result<T, ScriptError> {
        let missing =
            || ScriptError::plain(ErrorKind::Script, format!("there is no variable `{name}`"));
        let value = self.scope.get(name).ok_or_else(missing)?;
        self.supervised(|| self.hand_over(value.flatten_clone(), &format!("`{name}`")))
    }

    /// Runs code, keeps what it defines, and returns its last value. Code that fails defines
    /// nothing, but the assignments that it made stay.
    ///
    /// `T` is [`Array`], one of Rhai's types such as `bool` and `String`, [`Dynamic`] for any of
    /// them, or `()` to drop the value. A number or a 0-d array can be read as any of Rust's floats,
    /// and if it is an integer, as any integer that holds it.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.eval::<()>("let a = arange(4); fn square(x) { x * x }")?;
    /// assert_eq!(session.eval::<i64>("sum(square(a))")?, 14);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn eval<T: Variant + Clone>(&mut self, code: &str) -> Result<T, ScriptError> {
        self.run_and_keep(&self.compile("<eval>", code)?)
    }

    /// Compiles a script, which errors call `name`. It can call the functions that the session has
    /// now, and looks up variables when it runs.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let error = session.compile("formula", "1 +* 2").err().unwrap();
    /// assert_eq!((error.script(), error.line()), (Some("formula"), Some(1)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compile(&self, name: &str, code: &str) -> Result<Script, ScriptError> {
        self.compile_source(Source::new(name, code))
    }

    /// As [`compile`](Session::compile), for a file. Its imports resolve beside it.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, "sum(eye(3))")?;
    /// assert_eq!(session.run::<f64>(&session.compile_file(&file)?)?, 3.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Script, ScriptError> {
        self.compile_source(Source::read(path.as_ref())?)
    }

    /// Runs a script, and returns its last value as [`eval`](Session::eval) does. It can read and
    /// assign the session's variables, but its own go when it ends.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.set("count", 0)?;
    /// let script = session.compile("tick", "let step = 2; count += step; count")?;
    /// assert_eq!([session.run::<i64>(&script)?, session.run(&script)?], [2, 4]);
    /// assert!(session.get::<i64>("step").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run<T: Variant + Clone>(&mut self, script: &Script) -> Result<T, ScriptError> {
        self.run_script(script, Definitions::Dropped)
    }

    /// As [`run`](Session::run), but the session keeps the script's variables, constants,
    /// functions and imports.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.run_and_keep::<()>(&session.compile("setup", "let step = 2;")?)?;
    /// assert_eq!(session.get::<i64>("step")?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_and_keep<T: Variant + Clone>(&mut self, script: &Script) -> Result<T, ScriptError> {
        self.run_script(script, Definitions::Kept)
    }

    /// Calls a function that a script has defined, or any other that a script could call, with a
    /// tuple of arguments. They are converted as by [`set`](Session::set).
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.eval::<()>("fn scaled(x, by) { x * by }")?;
    /// let x = session.array(&[1.0, 2.0], &[2])?;
    /// let scaled: arrhai::Array = session.call("scaled", (x, 10))?;
    /// assert_eq!(session.call::<f64>("sum", (scaled,))?, 30.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call<T: Variant + Clone>(
        &mut self,
        name: &str,
        arguments: impl FuncArgs,
    ) -> Result<T, ScriptError> {
        let mut given = Vec::new();
        arguments.parse(&mut given);
        self.run_function(name, given)
    }

    /// Adds a function that scripts can call. Arguments are converted as by
    /// [`eval`](Session::eval), and the result as by [`set`](Session::set). An error or a panic
    /// becomes an error that the script can catch.
    ///
    /// Functions of one name are told apart by their parameters' types, as in Rhai, except that a
    /// number's place takes a value of any type.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let workspace = session.workspace().clone();
    /// session.register_fn("sorted", move |a: arrhai::Array| {
    ///     let mut elements = a.to_vec::<i64>()?;
    ///     elements.sort();
    ///     Ok(workspace.array(&elements, &[elements.len()])?)
    /// });
    /// assert_eq!(session.eval::<i64>("array([3, 1, 2]).sorted()[0]")?, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register_fn<Parameters>(&mut self, name: &str, function: impl HostFunction<Parameters>) {
        function::register(&mut self.engine, self.host.clone(), name, function);
    }

    /// Sends the lines of `print`, `debug` and `mem_report` to `sink`, and not to standard output.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let (sender, lines) = std::sync::mpsc::channel();
    /// session.on_print(move |line| _ = sender.send(line.to_owned()));
    /// session.eval::<()>("print(arange(3))")?;
    /// assert_eq!(lines.recv()?, "[0 1 2]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_print(&mut self, sink: impl Fn(&str) + Send + Sync + 'static) {
        let host = self.host.clone();
        let sink = Arc::new(move |line: &str| {
            let printed = stack::outside(|| {
                sink(line);
                Ok(())
            });
            printed.unwrap_or_else(|error| host.swallow(error, Position::NONE));
        });
        let debug = sink.clone();
        self.engine.on_print(move |line| sink(line)).on_debug(move |line, _, _| debug(line));
    }

    /// Sends warnings, each with its line, to `sink`, and not to standard error.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let (sender, warnings) = std::sync::mpsc::channel();
    /// session.on_warning(move |report| _ = sender.send(report.to_owned()));
    /// assert_eq!(session.eval::<i64>("let n = 7; n / 2")?, 3);
    /// assert!(warnings.recv()?.contains("7 / 2 divides integers"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_warning(&mut self, sink: impl Fn(&str) + Send + Sync + 'static) {
        let sources = self.sources.clone();
        self.host.hooks.lock().warn = Arc::new(move |warning| {
            let report = failure::warning(warning, &sources.lock());
            sink(&report);
        });
    }

    /// Says which terminal shows what is printed, if one does. [`Terminal`] has an example.
    pub fn set_terminal(&mut self, terminal: impl Into<Option<Terminal>>) {
        *self.host.terminal.lock() = terminal.into();
    }

    /// The Rhai engine, to register the host's own types and modules on. Its `on_progress` and
    /// `on_parse_token` are taken, and scripts should run through the session. A function that
    /// is registered here runs on the script's own stack, and an array that it holds on to needs
    /// [`Array::keep`] to outlast the session.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.engine_mut().register_fn("rank", |a: arrhai::Array| a.ndim() as i64);
    /// assert_eq!(session.eval::<i64>("rank(eye(2))")?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// A handle that stops this session's scripts. [`Interrupter`] has an example.
    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.workspace().journal.clone())
    }

    /// A value as `print` shows it.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let value = session.eval("#{ a: arange(3) }")?;
    /// assert_eq!(session.show(value)?, r#"#{"a": [0 1 2]}"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn show(&mut self, value: Dynamic) -> Result<String, ScriptError> {
        let script = Script::empty().followed_by(
            Source::new("", "`${value}`").into(),
            &self.engine,
            &Scope::new(),
        )?;
        let kept = std::mem::take(&mut self.scope);
        self.scope.push("value", value);
        let text = self.run(&script);
        self.scope = kept;
        text.map_err(|error| ScriptError::plain(error.kind().clone(), error.message().into()))
    }

    /// The tables of `mem_report()`: what each variable holds, what no variable does, and the totals.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.eval::<()>("let weights = compute(ones(1024));")?;
    /// assert!(session.memory_report()?.contains("weights"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn memory_report(&self) -> Result<String> {
        self.supervised(|| memory_report(self.workspace(), &Named::in_scope(&self.scope).0))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        release(std::mem::take(&mut self.scope));
        self.workspace().journal.run(|| self.workspace().end());
    }
}

/// Drops a script's values, however deeply they nest.
fn release(values: impl Sized) {
    let _: Result<()> = stack::run(|| {
        drop(values);
        Ok(())
    });
}
