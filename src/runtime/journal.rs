//! What a session's runtimes share: the script's place, the counters of `kernel_stats`, the
//! profile, and the means to stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::Profile;

/// For work that must not be given up halfway.
pub static NEVER_STOP: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Default)]
pub struct Journal {
    pub line: AtomicU32,
    /// Whether a runtime has so much pending that the next call may be the place to flush it.
    pub has_backlog: AtomicBool,
    pub launches: AtomicUsize,
    /// Kernels that were not in memory, and those of them that were on disk.
    pub compiles: AtomicUsize,
    pub disk_cache_hits: AtomicUsize,
    pub bytes_uploaded: AtomicUsize,
    pub bytes_downloaded: AtomicUsize,
    /// While there is one, launches are timed.
    pub profile: Mutex<Option<Profile>>,
    /// The thread that is running a script.
    runner: Mutex<Option<ThreadId>>,
    stop: AtomicBool,
}

pub fn count(counter: &AtomicUsize, more: usize) {
    counter.fetch_add(more, Relaxed);
}

impl Journal {
    /// Runs a script, which can be interrupted meanwhile. The work must not unwind.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        *self.runner.lock() = Some(thread::current().id());
        let outcome = work();
        let mut runner = self.runner.lock();
        *runner = None;
        self.stop.store(false, Relaxed);
        self.line.store(0, Relaxed);
        outcome
    }

    pub fn interrupt(&self) {
        let runner = self.runner.lock();
        self.stop.store(runner.is_some(), Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// What stops this thread's kernels. Other threads that read the session's arrays go on.
    pub fn stop_flag(&self) -> &AtomicBool {
        let is_runner = *self.runner.lock() == Some(thread::current().id());
        if is_runner { &self.stop } else { &NEVER_STOP }
    }
}
