//! What a host can do with a workspace.

use crate::array::Array;
use crate::display::profile_report;
use crate::error::Result;
use crate::memory::MemoryStats;
use crate::op::Element;
use crate::runtime::Workspace;

impl Workspace {
    /// The name of the device that new arrays go to.
    ///
    /// ```
    /// assert_eq!(arrhai::Session::new("cpu")?.workspace().device(), "cpu");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn device(&self) -> String {
        self.current().device_name().into()
    }

    /// Copies elements, in row-major order, to a new array on the current device.
    ///
    /// ```
    /// let session = arrhai::Session::new("auto")?;
    /// let a = session.workspace().array(&vec![0_u8; 6], &[2, 3])?;
    /// assert_eq!(a.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn array<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        self.check_open()?;
        Array::from_slice(&self.current(), elements, shape).map(Array::keep)
    }

    /// The current device's counters, as `mem_stats()` gives them. They can still be read after the
    /// session has ended.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// let workspace = session.workspace().clone();
    /// session.eval::<()>("let a = compute(ones(1000));")?;
    /// drop(session);
    /// assert_eq!(workspace.memory_stats()?.live_bytes, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn memory_stats(&self) -> Result<MemoryStats> {
        self.current().memory_stats()
    }

    /// Times every launch from now on, as `--profile` does. Each then waits for the device.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.workspace().start_profile();
    /// session.eval::<()>("compute(ones(1000, f32));")?;
    /// assert!(session.workspace().end_profile().contains("f32 [1000]"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start_profile(&self) {
        *self.journal.profile.lock() = Some(Default::default());
    }

    /// Stops timing launches, and gives the tables of their time by line and by kernel.
    ///
    /// ```
    /// let session = arrhai::Session::new("auto")?;
    /// session.workspace().start_profile();
    /// assert_eq!(session.workspace().end_profile(), "No kernel was launched.");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn end_profile(&self) -> String {
        let profile = self.journal.profile.lock().take();
        profile_report(&profile.unwrap_or_default())
    }

    /// Gives the pool of each device back to its driver, as `mem_trim()` does.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.eval::<()>("compute(ones(1000));")?;
    /// session.workspace().trim()?;
    /// assert_eq!(session.workspace().memory_stats()?.cached_bytes, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn trim(&self) -> Result<()> {
        self.runtimes().iter().try_for_each(|runtime| runtime.trim())
    }
}
