//! What the native functions of one session or package share, and what surrounds each call.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rhai::{Dynamic, EvalAltResult, NativeCallContext, Position};

use super::convert::runtime_of;
use super::hooks::Hooks;
use super::{Access, RhaiResult, contents, stdlib};
use crate::display::Terminal;
use crate::error::{Error, Result, contain};
use crate::runtime::{Runtime, Site, Workspace};

pub struct Host {
    pub workspace: Workspace,
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only `load` and `save` ask"))]
    pub files: Access,
    /// `None` if printed text goes to a pipe, a file or a host.
    pub terminal: Mutex<Option<Terminal>>,
    pub hooks: Mutex<Hooks>,
    /// An error from turning an array into text or printing, which Rhai cannot pass on.
    swallowed: Mutex<Option<(Error, Position)>>,
    has_swallowed: AtomicBool,
}

/// One call of a native function.
pub struct Invocation<'a> {
    pub host: &'a Host,
    pub context: &'a NativeCallContext<'a>,
    site: Option<Site>,
}

impl Host {
    pub fn new(workspace: Workspace, files: Access) -> Host {
        let (terminal, hooks, swallowed) = Default::default();
        Host { workspace, files, terminal, hooks, swallowed, has_swallowed: false.into() }
    }

    /// Notes the script's line, and stops any panic.
    #[inline]
    pub fn invoke(
        &self,
        context: &NativeCallContext,
        run: impl FnOnce(&Invocation) -> RhaiResult<Dynamic>,
    ) -> RhaiResult<Dynamic> {
        let call = Invocation { host: self, context, site: site(context) };
        if let Some(site) = call.site {
            self.workspace.journal.line.store(site.line, Relaxed);
        }
        contain(|| run(&call))
    }

    /// Makes the arrays in a value this session's own, and refuses any that has been freed.
    pub fn admit(&self, value: &mut Dynamic) -> Result<()> {
        contents::change_arrays(value, &mut |array| array.admit(&self.workspace))
    }

    /// Where a call's lists and numbers become arrays: beside its arrays, or on the current device.
    pub fn place<'a>(&self, arguments: impl IntoIterator<Item = &'a Dynamic>) -> Arc<Runtime> {
        runtime_of(arguments.into_iter()).unwrap_or_else(|| self.workspace.current())
    }

    /// Leaves an error for the session's watchdog to end the script with.
    pub fn swallow(&self, error: Error, position: Position) {
        *self.swallowed.lock() = Some((error, position));
        self.has_swallowed.store(true, Relaxed);
    }

    pub fn has_swallowed(&self) -> bool {
        self.has_swallowed.load(Relaxed)
    }

    pub fn take_swallowed(&self) -> Option<Box<EvalAltResult>> {
        self.has_swallowed.store(false, Relaxed);
        let (error, position) = self.swallowed.lock().take()?;
        let mut error = Box::<EvalAltResult>::from(error);
        error.set_position(position);
        Some(error)
    }
}

/// Where the user's script made a call. Calls inside the stdlib belong to their caller.
#[inline]
fn site(context: &NativeCallContext) -> Option<Site> {
    let position = context.call_position();
    let (line, column) = (position.line().unwrap_or(0), position.position().unwrap_or(0));
    let site = Site { line: line as u32, column: column as u32 };
    (context.call_source() != Some(stdlib::SOURCE)).then_some(site)
}

impl Invocation<'_> {
    /// Admits the arguments, and then takes a step.
    pub fn prepare(&self, arguments: &mut [&mut Dynamic]) -> Result<()> {
        arguments.iter_mut().try_for_each(|argument| self.host.admit(argument))?;
        self.step()
    }

    /// Flushes, if earlier calls have piled up enough work.
    #[inline]
    pub fn step(&self) -> Result<()> {
        self.site.map_or(Ok(()), |site| self.host.workspace.step(site))
    }
}
