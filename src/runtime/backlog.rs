//! Keeps the host from running far ahead of a GPU. The driver's waits cannot be interrupted, so
//! they must never be for more than a moment's work; the longer waits are here, and can be.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::Journal;
use crate::backend::{Backend, Mark};
use crate::error::{Result, check_stop};

/// A batch has this many steps for each of the device's threads, which takes a GPU from one to a
/// hundred milliseconds. The queue holds about two batches.
const STEPS_PER_THREAD: usize = 1 << 17;

/// A batch has no more launches than this, however small they are.
const LAUNCHES: usize = 512;

/// Work of this many batches at once is waited for straight away.
const LONG: usize = 4;

pub struct Backlog {
    /// In steps.
    batch: usize,
    steps: usize,
    /// The end of the last batch.
    mark: Option<Box<dyn Mark>>,
    /// Whether a wait was given up, and left the device busy.
    is_behind: bool,
}

impl Backlog {
    pub fn new(backend: &dyn Backend) -> Backlog {
        let batch = backend.target(0).threads * STEPS_PER_THREAD;
        Backlog { batch, steps: 0, mark: None, is_behind: false }
    }

    pub fn is_batch(&self, steps: usize) -> bool {
        steps >= self.batch
    }

    /// Counts what has just been launched. At the end of a batch, waits for the one before.
    pub fn add(
        &mut self,
        backend: &dyn Backend,
        launches: usize,
        steps: usize,
        stop: &AtomicBool,
    ) -> Result<()> {
        self.steps = self.steps.saturating_add(steps.max(launches * (self.batch / LAUNCHES)));
        if !self.is_batch(self.steps) {
            return Ok(());
        }
        let is_long = std::mem::take(&mut self.steps) / LONG >= self.batch;
        let earlier = std::mem::replace(&mut self.mark, backend.mark()?);
        self.is_behind = true;
        wait(if is_long { &self.mark } else { &earlier }, stop)?;
        self.is_behind = false;
        Ok(())
    }

    /// Lets go of the driver's objects.
    pub fn clear(&mut self) {
        self.mark = None;
    }

    /// Waits for what an interrupt left running, if it left anything.
    pub fn catch_up(&mut self, journal: &Journal) -> Result<()> {
        if self.is_behind {
            wait(&self.mark, journal.stop_flag())?;
            self.is_behind = false;
        }
        Ok(())
    }
}

/// Looks ever less often, so as to be at most a hundredth late.
fn wait(mark: &Option<Box<dyn Mark>>, stop: &AtomicBool) -> Result<()> {
    /// A thread cannot sleep for less than about 50 µs.
    const NAPS: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(10)];

    let (Some(mark), start) = (mark, Instant::now()) else { return Ok(()) };
    while !mark.has_passed()? {
        check_stop(stop)?;
        match start.elapsed() / 100 {
            nap if nap < NAPS[0] => std::thread::yield_now(),
            nap => std::thread::sleep(nap.min(NAPS[1])),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;
    use crate::error::Error;

    struct Never;

    impl Mark for Never {
        fn has_passed(&self) -> Result<bool> {
            Ok(false)
        }
    }

    #[test]
    fn a_wait_for_a_busy_device_ends_when_it_is_stopped() {
        let stop = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| wait(&Some(Box::new(Never)), &stop));
            stop.store(true, Relaxed);
            assert!(matches!(waiter.join().unwrap(), Err(Error::Interrupted)));
        });
    }
}
