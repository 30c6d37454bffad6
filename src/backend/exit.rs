//! Keeps other threads out of the drivers while the process exits. Their libraries destroy their
//! own state then, and a thread that is inside one crashes the process.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockReadGuard};

/// How long the exit waits for calls that are under way, and for queued work.
const PATIENCE: Duration = Duration::from_secs(10);

static GATE: RwLock<()> = RwLock::new(());

/// The exit has taken so long that it may be waiting for a thread which the gate holds up.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is past the gate. The one that exits stays so.
    static IS_PAST: Cell<bool> = const { Cell::new(false) };
}

pub struct Inside {
    _permit: RwLockReadGuard<'static, ()>,
}

/// To be held during each call to a driver or its libraries.
#[must_use]
pub fn enter() -> Option<Inside> {
    if IS_PAST.get() || IS_ABANDONED.load(Relaxed) {
        return None;
    }
    let Some(permit) = GATE.try_read_for(2 * PATIENCE) else {
        IS_ABANDONED.store(true, Relaxed);
        return None;
    };
    IS_PAST.set(true);
    Some(Inside { _permit: permit })
}

impl Drop for Inside {
    /// Handlers run in reverse order, and libraries add theirs as they go, so ours is added again
    /// now and then.
    fn drop(&mut self) {
        static CALLS: AtomicU64 = AtomicU64::new(1);

        IS_PAST.set(false);
        if CALLS.fetch_add(1, Relaxed).is_power_of_two() {
            // SAFETY: the handler can run on any thread, any number of times.
            unsafe { libc::atexit(close) };
        }
    }
}

/// Ends the process at once, where `exit` would first wait for the running kernel.
#[cfg(feature = "cli")]
pub fn abandon(status: u8) -> ! {
    // SAFETY: this only ends the process.
    unsafe { libc::_exit(status.into()) }
}

extern "C" fn close() {
    if !IS_PAST.replace(true) {
        let deadline = Instant::now() + PATIENCE;
        if let Some(closed) = GATE.try_write_until(deadline) {
            std::mem::forget(closed);
            super::opencl::drain(deadline);
        }
    }
}

/// No handler can come before those of a library that is still loading. But the destructors of the
/// exiting thread's locals do, so the main thread is given one as the program starts.
#[cfg(target_os = "linux")]
mod main_thread {
    struct Closer;

    impl Drop for Closer {
        fn drop(&mut self) {
            super::close();
        }
    }

    thread_local!(static CLOSER: Closer = const { Closer });

    extern "C" fn arm() {
        // SAFETY: this takes nothing and cannot fail.
        if unsafe { libc::gettid() } as u32 == std::process::id() {
            CLOSER.with(|_| ());
        }
    }

    #[used]
    #[unsafe(link_section = ".init_array")]
    static ARM: extern "C" fn() = arm;
}
