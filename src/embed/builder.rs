//! The options of a session.

use std::path::PathBuf;
use std::sync::Arc;

use super::limits::Limits;
use super::{Package, Session};
use crate::backend::Device;
use crate::error::Result;
use crate::interop::Attached;
use crate::runtime::{Quota, Workspace};
use crate::script::{Access, Host};

/// The device, grants and limits of a [`Session`]. By default a script reaches no files, and its
/// memory, strings, lists and calls are bounded, but not its time. A builder can be cloned and sent
/// to other threads.
///
/// ```
/// let mut session = arrhai::Session::builder()
///     .device("cpu")
///     .memory_limit(256 << 20)
///     .max_operations(1_000_000)
///     .max_kernel_steps(1 << 32)
///     .build()?;
/// assert_eq!(session.eval::<f64>("sum(ones(10))")?, 10.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    device: Choice,
    quota: Quota,
    limits: Limits,
    files: Access,
    imports: Access,
    seed: Option<u64>,
}

#[derive(Clone)]
enum Choice {
    Named(String),
    Attached(Attached),
}

impl Default for Choice {
    fn default() -> Choice {
        Choice::Named("auto".into())
    }
}

impl Builder {
    /// `auto`, `cpu`, `cuda[:N]` or `opencl[:N]`. The default, `auto`, takes CUDA, else an OpenCL
    /// GPU, else the CPU; any other device that is missing is an error.
    ///
    /// ```
    /// assert!(arrhai::Session::builder().device("cuda:99").build().is_err());
    /// ```
    pub fn device(self, name: &str) -> Builder {
        Builder { device: Choice::Named(name.into()), ..self }
    }

    /// Works on a context and queue of the host's. [`Attached`] has an example.
    pub fn on(self, device: Attached) -> Builder {
        Builder { device: Choice::Attached(device), ..self }
    }

    /// The most bytes that the session's arrays may take on each device. The default is all of a
    /// GPU's memory, and three quarters of the machine's for the CPU.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().memory_limit(1 << 20).build()?;
    /// let error = session.eval::<()>("compute(ones(1 << 20));").unwrap_err();
    /// assert!(error.message().contains("out of memory"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn memory_limit(mut self, bytes: impl Into<Option<usize>>) -> Builder {
        self.quota.memory = bytes.into();
        self
    }

    /// The most of Rhai's operations in one run of a script. By default there is no limit.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().max_operations(1000).build()?;
    /// let error = session.eval::<()>("loop {}").unwrap_err();
    /// assert!(error.message().contains("limit"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_operations(mut self, operations: impl Into<Option<u64>>) -> Builder {
        self.limits.operations = operations.into();
        self
    }

    /// The most steps in one kernel, counting about one for each arithmetic operation on each
    /// element. One operation of a script can start any amount of work that needs no memory, and a
    /// GPU cannot be interrupted within a kernel. By default there is no limit.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().max_kernel_steps(1 << 30).build()?;
    /// let error = session.eval::<()>("print(sum(arange(1 << 50)));").unwrap_err();
    /// assert!(error.message().contains("limit"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_kernel_steps(mut self, steps: impl Into<Option<usize>>) -> Builder {
        self.quota.work = steps.into();
        self
    }

    /// The most bytes in a string, or in all the strings of a list or map. The default is 16 MiB.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().max_string_bytes(100).build()?;
    /// let error = session.eval::<()>(r#"let s = "ab"; loop { s += s; }"#).unwrap_err();
    /// assert!(error.message().contains("limit"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_string_bytes(mut self, bytes: impl Into<Option<usize>>) -> Builder {
        self.limits.string_bytes = bytes.into();
        self
    }

    /// The most items in a list, map or blob, counting those nested in it. The default is 100,000.
    ///
    /// It also bounds the closures that are alive, and turns off `curry`, whose values Rhai does not
    /// count. With this limit or the one on strings, Rhai counts a list's items at each call on it,
    /// so long lists are slow. Arrays are not affected.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().max_list_items(100).build()?;
    /// let error = session.eval::<()>("let list = [1]; loop { list += list; }").unwrap_err();
    /// assert!(error.message().contains("limit"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_list_items(mut self, items: impl Into<Option<usize>>) -> Builder {
        self.limits.list_items = items.into();
        self
    }

    /// How deeply calls may nest. The default is 2,000.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().max_call_depth(10).build()?;
    /// let error = session.eval::<()>("fn deep(n) { deep(n + 1) } deep(0)").unwrap_err();
    /// assert!(error.message().contains("limit"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_call_depth(mut self, depth: usize) -> Builder {
        self.limits.call_depth = depth;
        self
    }

    /// Lets scripts `load` and `save` under a folder. Their paths start from it, and neither `..`
    /// nor a link leads out of it. Those two functions need the feature `files`.
    ///
    /// ```
    /// # if !cfg!(feature = "files") { return Ok(()); }
    /// let folder = tempfile::tempdir()?;
    /// let mut session = arrhai::Session::builder().allow_files(folder.path()).build()?;
    /// session.eval::<()>(r#"save("a.npy", ones(3))"#)?;
    /// assert!(folder.path().join("a.npy").exists());
    /// assert!(session.eval::<()>(r#"save("../a.npy", ones(3))"#).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn allow_files(self, folder: impl Into<PathBuf>) -> Builder {
        Builder { files: Access::Under(folder.into()), ..self }
    }

    /// Lets scripts `import` from under a folder, by the same rules.
    ///
    /// ```
    /// let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("units.rhai"), "export const INCH = 2.54;")?;
    /// let mut session = arrhai::Session::builder().allow_imports(folder.path()).build()?;
    /// assert_eq!(session.eval::<f64>(r#"import "units" as units; units::INCH"#)?, 2.54);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn allow_imports(self, folder: impl Into<PathBuf>) -> Builder {
        Builder { imports: Access::Under(folder.into()), ..self }
    }

    /// For the host's own scripts, as on the command line: grants every file that the process can
    /// reach, and lifts the limits on strings and lists.
    ///
    /// ```
    /// let mut session = arrhai::Session::builder().trusted().build()?;
    /// assert_eq!(session.eval::<i64>("zeros(200000).to_list().len()")?, 200_000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn trusted(self) -> Builder {
        let granted = Builder { files: Access::Anywhere, imports: Access::Anywhere, ..self };
        granted.max_string_bytes(None).max_list_items(None)
    }

    /// Starts the random stream as `seed(n)` does. Without it, each session's stream differs.
    ///
    /// ```
    /// let builder = arrhai::Session::builder().seed(7);
    /// assert_eq!(builder.build()?.eval::<f64>("rand()")?, builder.build()?.eval::<f64>("rand()")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn seed(self, seed: u64) -> Builder {
        Builder { seed: Some(seed), ..self }
    }

    /// Opens the device, if no session has yet, and makes a session on it.
    ///
    /// ```
    /// let builder = arrhai::Session::builder().device("cpu");
    /// let worker = std::thread::spawn(move || builder.build()?.eval::<i64>("sum(arange(5))"));
    /// assert_eq!(worker.join().unwrap()?, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn build(&self) -> Result<Session> {
        Ok(Session::assemble(self.package()?, self.limits, self.imports.settled()?))
    }

    /// Makes a package with this device, seed, grant of files, and limits on memory and kernels.
    /// Imports and the other limits are settings of the host's own engine.
    ///
    /// ```
    /// let package = arrhai::Session::builder().memory_limit(1 << 20).package()?;
    /// assert_eq!(package.workspace().memory_stats()?.limit_bytes, 1 << 20);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn package(&self) -> Result<Package> {
        let device = match &self.device {
            Choice::Named(name) => Device::open(name)?,
            Choice::Attached(device) => device.0.clone(),
        };
        let workspace = Workspace::new(device, self.quota);
        if let Some(seed) = self.seed {
            workspace.seed(seed);
        }
        Ok(Package(Arc::new(Host::new(workspace, self.files.settled()?))))
    }
}
