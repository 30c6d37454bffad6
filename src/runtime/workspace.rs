//! What one session has of its own: a current device, a runtime on each device that it has used,
//! limits, counters, and a random stream.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Journal, Runtime, Site};
use crate::backend::Device;
use crate::error::{Result, fail};

/// Where a session's or a package's arrays are made and counted. Clones are the same workspace, so
/// a host's function or another thread can hold one.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// let workspace = session.workspace().clone();
/// session.register_fn("primes", move || Ok(workspace.array(&[2, 3, 5, 7], &[4])?));
/// assert_eq!(session.eval::<i64>("sum(primes())")?, 17);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Workspace {
    pub(crate) journal: Arc<Journal>,
    quota: Quota,
    state: Arc<Mutex<State>>,
}

/// What a session may use on each device. Without a limit on memory, it has the device's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    pub memory: Option<usize>,
    pub work: Option<usize>,
}

struct State {
    runtimes: Vec<Arc<Runtime>>,
    current: Arc<Runtime>,
    /// The seed, and how many numbers have been drawn.
    stream: [u64; 2],
    has_ended: bool,
}

impl Workspace {
    pub(crate) fn new(device: Arc<Device>, quota: Quota) -> Workspace {
        let journal = Arc::<Journal>::default();
        let current = Runtime::new(device, journal.clone(), quota);
        let (runtimes, stream) = (vec![current.clone()], [fastrand::u64(..), 0]);
        let state = State { runtimes, current, stream, has_ended: false };
        Workspace { journal, quota, state: Arc::new(Mutex::new(state)) }
    }

    /// Where new arrays go.
    pub(crate) fn current(&self) -> Arc<Runtime> {
        self.state.lock().current.clone()
    }

    pub(crate) fn set_current(&self, device: &str) -> Result<()> {
        let runtime = self.runtime(device)?;
        self.state.lock().current = runtime;
        Ok(())
    }

    /// The runtime on a named device. A host's own is known only to the sessions that it is in.
    pub(crate) fn runtime(&self, device: &str) -> Result<Arc<Runtime>> {
        let known = self.state.lock().find(device);
        known.map_or_else(|| self.runtime_on(Device::open(device)?), Ok)
    }

    pub(crate) fn runtime_on(&self, device: Arc<Device>) -> Result<Arc<Runtime>> {
        let state = &mut *self.state.lock();
        state.check_open()?;
        Ok(state.find(&device.name).unwrap_or_else(|| {
            let runtime = Runtime::new(device, self.journal.clone(), self.quota);
            state.runtimes.push(runtime.clone());
            runtime
        }))
    }

    pub(crate) fn runtimes(&self) -> Vec<Arc<Runtime>> {
        self.state.lock().runtimes.clone()
    }

    /// Called before each of a script's calls: flushes, if enough work has piled up.
    #[inline]
    pub(crate) fn step(&self, site: Site) -> Result<()> {
        if self.journal.has_backlog.load(Relaxed) { self.step_each(site) } else { Ok(()) }
    }

    fn step_each(&self, site: Site) -> Result<()> {
        self.journal.has_backlog.store(false, Relaxed);
        self.runtimes().iter().try_for_each(|runtime| runtime.step(site))
    }

    pub(crate) fn owns(&self, runtime: &Runtime) -> bool {
        Arc::ptr_eq(&self.journal, &runtime.journal)
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        self.state.lock().check_open()
    }

    /// Releases every array but those that the host keeps.
    pub(crate) fn end(&self) {
        self.state.lock().has_ended = true;
        for runtime in self.runtimes() {
            runtime.end();
            // A value that cannot be computed now stays pending, and says why when it is read.
            let _ = runtime.look();
        }
    }

    pub(crate) fn seed(&self, seed: u64) {
        self.state.lock().stream = [seed, 0];
    }

    /// Takes the next `count` numbers of the random stream: gives the seed, and the first's place.
    pub(crate) fn draw(&self, count: usize) -> [u64; 2] {
        let stream = &mut self.state.lock().stream;
        let drawn = *stream;
        stream[1] = drawn[1].wrapping_add(count as u64);
        drawn
    }
}

impl State {
    fn find(&self, device: &str) -> Option<Arc<Runtime>> {
        self.runtimes.iter().find(|known| known.device_name() == device).cloned()
    }

    fn check_open(&self) -> Result<()> {
        if self.has_ended {
            fail!(Gone, "the session has ended");
        }
        Ok(())
    }
}
