//! Builds the Rhai module that holds every function, operator and constant, and adds it to engines.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{
    Dynamic, DynamicReadLock, Engine, FnNamespace, FuncRegistration, Module, NativeCallContext,
    RhaiFunc, Shared, Variant,
};

use super::contents::Named;
use super::convert::{ArrayRef, NewAxis, Output};
use super::functions::memory::Freeing;
use super::host::Invocation;
use super::indexing::{ELLIPSIS, Subscript};
use super::thrown::thrown;
use super::{Host, RhaiResult, functions, hooks, indexing, operators, properties, stdlib, text};
use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::DType;

pub const ANY: TypeId = TypeId::of::<Dynamic>();
pub const ARRAY: TypeId = TypeId::of::<Array>();
pub const DTYPE: TypeId = TypeId::of::<DType>();
pub const STRING: TypeId = TypeId::of::<rhai::ImmutableString>();

/// The types that only this module makes. A function of one cannot change what a script meant.
const OWN_TYPES: [TypeId; 6] = [
    ARRAY,
    DTYPE,
    TypeId::of::<NewAxis>(),
    TypeId::of::<Subscript>(),
    TypeId::of::<Named>(),
    TypeId::of::<Freeing>(),
];

/// Rhai searches named modules last, in the order of their names. Under this one, a function gives
/// way to any other that fits a call as well.
const LAST_RESORT: &str = "~arrhai";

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

/// What Rhai can hold: `Send + Sync` exactly if its `sync` feature is on.
pub trait Held: Variant + Clone {}
impl<T: Variant + Clone> Held for T {}

pub struct Registry {
    pub module: Module,
    pub host: Arc<Host>,
    is_namespaced: bool,
}

pub fn constants() -> impl Iterator<Item = (&'static str, Dynamic)> {
    let others = [
        ("pi", std::f64::consts::PI.into()),
        ("inf", f64::INFINITY.into()),
        ("nan", f64::NAN.into()),
        ("newaxis", Dynamic::from(NewAxis)),
        ("None", Dynamic::from(NewAxis)),
        ("Ellipsis", ELLIPSIS.into()),
    ];
    DType::ALL.iter().map(|&dtype| (dtype.name(), Dynamic::from(dtype))).chain(others)
}

/// Gives the constants their bare names, but for those that the engine already has.
pub fn install_constants(engine: &mut Engine) {
    let mut globals = Module::new();
    for (name, value) in constants() {
        if engine.eval_expression::<Dynamic>(name).is_err() {
            globals.set_var(name, value);
        }
    }
    engine.register_global_module(globals.into());
}

/// Under a namespace, only operators, properties and methods of arrays are global.
pub fn install(engine: &mut Engine, host: &Arc<Host>, namespace: Option<&str>) {
    let name = namespace.unwrap_or(LAST_RESORT);
    let module = Shared::new_cyclic(|this| {
        let (this, is_namespaced) = (this.clone(), namespace.is_some());
        let mut registry = Registry { module: Module::new(), host: host.clone(), is_namespaced };
        operators::register(&mut registry);
        properties::register(&mut registry);
        hooks::register(&mut registry);
        text::register(&mut registry);
        indexing::register(&mut registry);
        functions::register(&mut registry);
        stdlib::register(&mut registry, move || this.upgrade());

        let mut module = registry.module;
        module.set_custom_type::<Array>("ndarray").set_custom_type::<DType>("dtype");
        module.set_custom_type::<NewAxis>("newaxis").set_custom_type::<Subscript>("slice");
        for (name, value) in constants() {
            module.set_var(name, value);
        }
        module.set_id(name).build_index();
        module
    });
    engine.register_static_module(name, module);
}

impl Registry {
    /// Adds a function that reads its arguments. An error's message starts with `label`.
    pub fn function(
        &mut self,
        name: &str,
        label: &'static str,
        types: &[TypeId],
        run: impl Fn(&Invocation, Arguments) -> Result<Output> + Held,
    ) {
        self.admitting(name, label, types, Receiver::Read, move |call, arguments| {
            run(call, arguments).and_then(Output::finish)
        });
    }

    /// As `function`, for a property, an index or an operator on the array that comes first. Rhai
    /// writes nothing back after these, so the array is copied only if it must be admitted.
    pub fn getter(
        &mut self,
        name: &str,
        label: &'static str,
        types: &[TypeId],
        run: impl Fn(&Array, Arguments) -> Result<Output> + Held,
    ) {
        let get = move |call: &Invocation, arguments: Arguments| {
            let (first, rest) = arguments.split_first_mut().expect("registered for arrays");
            let mut array = ArrayRef::Borrowed(receiver(first));
            if !array.is_admitted(&call.host.workspace) {
                let mut copy = array.clone();
                copy.admit(&call.host.workspace)?;
                array = ArrayRef::Owned(copy);
            }
            call.prepare(rest)?;
            run(&array, rest)?.finish()
        };
        self.raw(name, types, Receiver::Written, move |call, arguments| {
            get(call, arguments).map_err(|error| thrown(label, error))
        });
    }

    /// Adds a function whose arrays are all this session's own, and none freed.
    pub fn admitting(
        &mut self,
        name: &str,
        label: &'static str,
        types: &[TypeId],
        receiver: Receiver,
        run: impl Fn(&Invocation, Arguments) -> Result<Dynamic> + Held,
    ) {
        self.raw(name, types, receiver, move |call, arguments| {
            let ready = call.prepare(arguments);
            ready.and_then(|()| run(call, arguments)).map_err(|error| thrown(label, error))
        });
    }

    pub fn raw(
        &mut self,
        name: &str,
        types: &[TypeId],
        receiver: Receiver,
        run: impl Fn(&Invocation, Arguments) -> RhaiResult<Dynamic> + Held,
    ) {
        let host = self.host.clone();
        let func = Shared::new(move |context: Option<NativeCallContext>, arguments: Arguments| {
            host.invoke(&context.expect("asked for below"), |call| run(call, arguments))
        });
        // Volatile, or the optimiser could fold a call and pin its array in the syntax tree.
        let (has_context, is_pure, is_volatile) = (true, true, true);
        let function = match receiver {
            Receiver::Read => RhaiFunc::Pure { func, has_context, is_pure, is_volatile },
            Receiver::Written => RhaiFunc::Method { func, has_context, is_pure, is_volatile },
        };
        let is_global = !self.is_namespaced
            || !rhai::is_valid_identifier(name)
            || types.iter().any(|of| OWN_TYPES.contains(of));
        let mut set = |namespace, types: &[TypeId], function| {
            let registration = FuncRegistration::new(name).with_namespace(namespace);
            registration.set_into_module_raw(&mut self.module, types, function);
        };
        if !is_global && let Some(rest) = types.strip_prefix(&[ANY]) {
            set(FnNamespace::Global, &[&[ARRAY], rest].concat(), function.clone());
        }
        set(if is_global { FnNamespace::Global } else { FnNamespace::Internal }, types, function);
    }
}

/// The array that a function is called on. It is left in place: if it is a temporary in a chain,
/// Rhai may yet write it back.
pub fn receiver(argument: &Dynamic) -> DynamicReadLock<'_, Array> {
    argument.read_lock().expect("registered for arrays")
}

pub fn check_writable(variable: &Dynamic) -> Result<()> {
    if variable.is_read_only() {
        fail!(Argument, "a constant cannot be changed");
    }
    Ok(())
}
