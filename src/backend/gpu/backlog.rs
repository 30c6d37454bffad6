//! Keeps the host from running further and further ahead of the device, so that a script which is
//! stopped leaves little work behind.

use crate::error::Result;

/// A queue holds about twice this many launches at most.
const BATCH: usize = 512;

pub struct Backlog<Event> {
    /// The launches of this batch.
    count: usize,
    end_of_last_batch: Option<Event>,
}

impl<Event> Backlog<Event> {
    pub fn new() -> Self {
        Backlog { count: 0, end_of_last_batch: None }
    }

    /// Counts launches, and now and then gives an event to wait for. `mark` queues a new one.
    pub fn add(
        &mut self,
        launches: usize,
        mark: impl Fn() -> Result<Event>,
    ) -> Result<Option<Event>> {
        self.count += launches;
        if self.count < BATCH {
            return Ok(None);
        }
        self.count = 0;
        Ok(self.end_of_last_batch.replace(mark()?))
    }
}
