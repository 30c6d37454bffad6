//! Builds the Rhai module that holds every function, operator and constant.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rhai::{
    Dynamic, EvalAltResult, FuncRegistration, Module, NativeCallContext, Position, RhaiFunc, Shared,
};

use super::convert::{NewAxis, Output};
use super::{RhaiResult, functions, indexing, operators, properties, stdlib, text};
use crate::array::Array;
use crate::error::{Error, Result, fail};
use crate::op::DType;
use crate::runtime::{Site, Workspace};

/// What the functions of one package share.
pub struct Host {
    pub workspace: Workspace,
    pub may_use_files: AtomicBool,
    /// An error from turning an array into text, which Rhai would otherwise swallow.
    pub swallowed: Mutex<Option<(Error, Position)>>,
    pub has_swallowed: AtomicBool,
}

impl Host {
    pub fn check_file_access(&self) -> Result<()> {
        if !self.may_use_files.load(Relaxed) {
            fail!(Argument, "the host has not given this script access to files");
        }
        Ok(())
    }
}

/// How a function treats its first argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    /// It gets a copy. Given a reference, Rhai would write `a[0]` back after `a[0].sum()`.
    Read,
    /// It gets the variable, even a constant: Rhai also calls setters to write back what a chain
    /// such as `a[0].shape.len()` has only read. See [`check_writable`].
    Written,
}

pub type Arguments<'a, 'b> = &'a mut [&'b mut Dynamic];

/// One call of a native function.
pub struct Invocation<'a> {
    pub host: &'a Host,
    pub context: &'a NativeCallContext<'a>,
}

pub struct Package {
    pub module: Module,
    host: Arc<Host>,
}

pub const ANY: TypeId = TypeId::of::<Dynamic>();
pub const ARRAY: TypeId = TypeId::of::<Array>();
pub const DTYPE: TypeId = TypeId::of::<DType>();
pub const STRING: TypeId = TypeId::of::<rhai::ImmutableString>();

pub fn build(host: &Arc<Host>) -> Module {
    let mut package = Package { module: Module::new(), host: host.clone() };
    let module = &mut package.module;
    module.set_custom_type::<Array>("ndarray");
    module.set_custom_type::<DType>("dtype");
    module.set_custom_type::<NewAxis>("newaxis");
    for &dtype in DType::ALL {
        module.set_var(dtype.name(), dtype);
    }
    module
        .set_var("pi", std::f64::consts::PI)
        .set_var("inf", f64::INFINITY)
        .set_var("nan", f64::NAN);
    module.set_var("newaxis", NewAxis).set_var("None", NewAxis);

    operators::register(&mut package);
    properties::register(&mut package);
    text::register(&mut package);
    indexing::register(&mut package);
    functions::register(&mut package);
    stdlib::register(&mut package);
    package.module.build_index();
    package.module
}

impl Package {
    /// Adds a function that reads its arguments. An error's message starts with `label`.
    pub fn function(
        &mut self,
        name: &str,
        label: &'static str,
        types: &[TypeId],
        run: impl Fn(&Invocation, Arguments) -> Result<Output> + Send + Sync + 'static,
    ) {
        self.raw(name, types, Receiver::Read, move |call, arguments| {
            run(call, arguments)
                .and_then(|output| call.finish(output))
                .map_err(|e| thrown(label, &e))
        });
    }

    pub fn raw(
        &mut self,
        name: &str,
        types: &[TypeId],
        receiver: Receiver,
        run: impl Fn(&Invocation, Arguments) -> RhaiResult<Dynamic> + Send + Sync + 'static,
    ) {
        let host = self.host.clone();
        let func = Shared::new(move |context: Option<NativeCallContext>, arguments: Arguments| {
            let call =
                Invocation { host: &host, context: context.as_ref().expect("asked for below") };
            if let Some(site) = call.site() {
                host.workspace.journal.line.store(site.line, Relaxed);
            }
            run(&call, arguments)
        });
        // Volatile, or the optimiser could fold a call and pin its array in the syntax tree.
        let (has_context, is_pure, is_volatile) = (true, true, true);
        let function = match receiver {
            Receiver::Read => RhaiFunc::Pure { func, has_context, is_pure, is_volatile },
            Receiver::Written => RhaiFunc::Method { func, has_context, is_pure, is_volatile },
        };
        FuncRegistration::new(name).in_global_namespace().set_into_module_raw(
            &mut self.module,
            types,
            function,
        );
    }
}

impl Invocation<'_> {
    /// Where the user's script made this call. Calls inside the stdlib belong to their caller.
    fn site(&self) -> Option<Site> {
        let position = self.context.call_position();
        let [line, column] = [position.line(), position.position()].map(|n| n.unwrap_or(0) as u32);
        (self.context.call_source() != Some(stdlib::SOURCE)).then_some(Site { line, column })
    }

    /// Lets the runtime flush, if this call has piled up enough work.
    pub fn step(&self, array: &Array) -> Result<()> {
        self.site().map_or(Ok(()), |site| array.runtime().step(site))
    }

    /// A result as the script sees it: a 0-d boolean array is a plain `bool`.
    pub fn finish(&self, output: Output) -> Result<Dynamic> {
        match output {
            Output::Plain(value) => Ok(value),
            Output::Array(array) => {
                self.step(&array)?;
                super::convert::from_array(array)
            }
        }
    }
}

/// The array that a function is called on. It is left in place: if it is a temporary in a chain,
/// Rhai may yet write it back.
pub fn receiver(argument: &Dynamic) -> Array {
    argument.read_lock::<Array>().expect("registered for arrays").clone()
}

pub fn check_writable(variable: &Dynamic) -> Result<()> {
    if variable.is_read_only() {
        fail!(Argument, "a constant cannot be changed");
    }
    Ok(())
}

/// An error that a script can catch.
pub fn thrown(label: &str, error: &Error) -> Box<EvalAltResult> {
    EvalAltResult::ErrorRuntime(format!("{label}: {error}").into(), Position::NONE).into()
}
