//! Times launches by a device's own clock. While a thread's stopwatch runs, each of its launches
//! waits for the device, and reports here. Compiling and loading libraries are never counted.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::error::Result;

scoped_tls::scoped_thread_local!(static ELAPSED: Cell<Duration>);

/// The time that the device spends on what `work` launches.
pub fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let elapsed = Cell::default();
    ELAPSED.set(&elapsed, work).map(|()| elapsed.get())
}

pub(super) fn is_running() -> bool {
    ELAPSED.is_set()
}

pub(super) fn report(duration: Duration) {
    ELAPSED.with(|elapsed| elapsed.set(elapsed.get() + duration));
}

/// For a launch that has ended when it returns.
pub(super) fn by_host_clock(launch: impl FnOnce() -> Result<()>) -> Result<()> {
    let start = is_running().then(Instant::now);
    launch()?;
    start.inspect(|start| report(start.elapsed()));
    Ok(())
}
