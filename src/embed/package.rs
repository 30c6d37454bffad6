//! Arrays for an engine that the host made itself.

use std::sync::Arc;

use rhai::Engine;

use super::Builder;
use crate::error::Result;
use crate::runtime::Workspace;
use crate::script::{Host, registry};

/// The array type with its functions, for a host's own [`Engine`]. Every script that ran without it
/// means the same with it: it adds no syntax, and its functions give way to the
/// engine's. [`enable_dialect`](crate::enable_dialect) adds NumPy's slices.
///
/// Engines that share a package, on any threads, share its device, limit and random stream.
///
/// ```
/// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
/// package.register_into_engine(&mut engine);
/// let mut scope = arrhai::rhai::Scope::new();
/// scope.push("a", package.workspace().array(&[1, 2, 3, 4, 5, 6], &[2, 3])?);
/// let part: arrhai::Array = engine.eval_with_scope(&mut scope, "a[at(1, every(2))] * 10")?;
/// assert_eq!(part.to_vec::<i32>()?, [40, 60]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Package(pub(super) Arc<Host>);

impl Package {
    /// A package on the named device. [`Builder::package`] has more options.
    ///
    /// ```
    /// assert_eq!(arrhai::Package::new("cpu")?.workspace().device(), "cpu");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(device: &str) -> Result<Package> {
        Builder::default().device(device).package()
    }

    /// Adds the functions under their bare names. [`register_constants`](Package::register_constants)
    /// does that for `f32`, `newaxis`, `pi` and the rest.
    ///
    /// ```
    /// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
    /// package.register_into_engine(&mut engine);
    /// assert_eq!(engine.eval::<f64>(r#"sum(ones(3, "f32")).item()"#)?, 3.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register_into_engine(&self, engine: &mut Engine) {
        registry::install(engine, &self.0, None);
    }

    /// Adds the constants under their bare names, but for those that the engine already has.
    ///
    /// This is a call of its own because it can change a script: when Rhai's optimiser compiles one
    /// without its scope, it puts these in the place of any variables of the same names.
    ///
    /// ```
    /// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
    /// package.register_into_engine(&mut engine);
    /// package.register_constants(&mut engine);
    /// assert_eq!(engine.eval::<i64>("ones(3, f32)[newaxis].ndim")?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register_constants(&self, engine: &mut Engine) {
        registry::install_constants(engine);
    }

    /// Adds functions and constants under a namespace. Operators and methods work as ever.
    ///
    /// ```
    /// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
    /// package.register_into_engine_as(&mut engine, "np");
    /// assert_eq!(engine.eval::<f64>("(np::ones(3, np::f32) * 2).sum().item()")?, 6.0);
    /// assert!(engine.run("ones(3)").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register_into_engine_as(&self, engine: &mut Engine, namespace: &str) {
        registry::install(engine, &self.0, Some(namespace));
    }

    /// Makes arrays for this package's scripts, and counts their memory.
    ///
    /// ```
    /// assert_eq!(arrhai::Package::new("cpu")?.workspace().memory_stats()?.live_bytes, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// Releases every array but those that the workspace made or [`keep`](crate::Array::keep) has
    /// marked, as the end of a session does. That frees what scripts have caught in cycles of
    /// closures, which Rhai never drops. A drop cannot do this, because a package does not see
    /// which arrays the host has taken from its engine.
    ///
    /// ```
    /// let (mut engine, package) = (arrhai::rhai::Engine::new(), arrhai::Package::new("auto")?);
    /// package.register_into_engine(&mut engine);
    /// engine.run("let m = #{ w: compute(ones(1000)) }; m.read = || m.w;")?;
    /// assert_eq!(package.workspace().memory_stats()?.live_bytes, 8000);
    /// package.close();
    /// assert_eq!(package.workspace().memory_stats()?.live_bytes, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn close(&self) {
        self.0.workspace.end();
    }
}
