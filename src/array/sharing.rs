//! Arrays that pass between a host and its sessions.

use std::sync::Arc;

use super::Array;
use crate::error::Result;
use crate::memory::Buffer;
use crate::runtime::{Handle, Workspace};

impl Array {
    /// Marks this array and its clones as the host's, so that they stay valid when their session
    /// ends or their package is closed.
    ///
    /// All that [`Session`](crate::Session) and [`Workspace`] hand over is marked already. Only an
    /// array that comes straight from Rhai needs this, and then only if it is to last that long.
    ///
    /// ```
    /// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
    /// package.register_into_engine(&mut engine);
    /// let kept = engine.eval::<arrhai::Array>("arange(3)")?.keep();
    /// let unmarked = engine.eval::<arrhai::Array>("arange(3)")?;
    /// package.close();
    /// assert_eq!(kept.to_vec::<i64>()?, [0, 1, 2]);
    /// assert!(unmarked.to_vec::<i64>().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn keep(self) -> Array {
        self.kept(true)
    }

    fn kept(self, is_kept: bool) -> Array {
        let fault = self.fault.map(|fault| Arc::new(Handle::clone(&fault).kept(is_kept)));
        Array { handle: self.handle.kept(is_kept), grain: self.grain, fault }
    }

    /// Whether [`Array::admit`] has nothing to do or to refuse.
    #[inline]
    pub(crate) fn is_admitted(&self, workspace: &Workspace) -> bool {
        let is_whole = self.handle.node().fate.get().is_none();
        is_whole && workspace.owns(self.runtime()) && !self.handle.is_kept()
    }

    /// Makes this a value of a workspace's scripts. One from another session is computed first.
    pub(crate) fn admit(&mut self, workspace: &Workspace) -> Result<()> {
        self.handle.node().check()?;
        if !workspace.owns(self.runtime()) {
            self.check_fault()?;
            let runtime = workspace.runtime_on(self.runtime().pool.device()?)?;
            (self.handle, self.fault) = (self.handle.enter(&runtime)?, None);
        } else if self.handle.is_kept() {
            *self = self.clone().kept(false);
        }
        Ok(())
    }

    /// Lets go of the value. Any later use is an error.
    pub(crate) fn free(&mut self, workspace: &Workspace) {
        if self.handle.node().check().is_ok() {
            *self = Array::new(self.handle.freed(&workspace.current()));
        }
    }

    /// Gives this array a row-major buffer that no other value sees. An empty array has none.
    pub(crate) fn make_writable(&mut self) -> Result<Option<Arc<Buffer>>> {
        self.check_fault()?;
        self.handle.make_writable()
    }

    pub(crate) fn into_handle(self) -> Handle {
        self.handle
    }
}
