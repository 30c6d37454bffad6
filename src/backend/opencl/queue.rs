//! The context and the one queue that all of a device's work goes through.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::event::{CL_COMPLETE, Event};
use parking_lot::Mutex;

use crate::backend::stopwatch;
use crate::error::Result;

/// The queue holds at most twice this many launches.
const BATCH: usize = 256;

static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());

pub struct Queue {
    backlog: Mutex<Backlog>,
    /// For launches that are timed. Keeping times slows a queue, and a host's may keep none.
    timed: Mutex<Option<CommandQueue>>,
    pub queue: CommandQueue,
    pub context: Context,
}

#[derive(Default)]
struct Backlog {
    /// The launches of this batch.
    count: usize,
    end_of_last_batch: Option<Event>,
}

impl Queue {
    pub fn new(context: Context, queue: CommandQueue) -> Arc<Queue> {
        let queue =
            Arc::new(Queue { backlog: Mutex::default(), timed: Mutex::default(), queue, context });
        let mut queues = QUEUES.lock();
        queues.retain(|known| known.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        queue
    }

    /// Keeps the host from running further and further ahead of the device.
    pub fn launched(&self, event: Event) -> Result<()> {
        let backlog = &mut *self.backlog.lock();
        backlog.count = (backlog.count + 1) % BATCH;
        if backlog.count == 0
            && let Some(earlier) = backlog.end_of_last_batch.replace(event)
        {
            earlier.wait()?;
        }
        Ok(self.queue.flush()?)
    }

    /// Runs a launch alone, and reports its time to the stopwatch.
    pub fn time(&self, launch: impl FnOnce(&CommandQueue) -> opencl3::Result<Event>) -> Result<()> {
        let timed = &mut *self.timed.lock();
        let timed = match timed {
            Some(timed) => timed,
            None => timed
                .insert(CommandQueue::create_default(&self.context, CL_QUEUE_PROFILING_ENABLE)?),
        };
        self.queue.finish()?;
        let event = launch(timed)?;
        event.wait()?;
        let (start, end) = (event.profiling_command_start()?, event.profiling_command_end()?);
        stopwatch::report(Duration::from_nanos(end.saturating_sub(start)));
        Ok(())
    }

    fn drain(&self, deadline: Instant) -> Result<()> {
        // SAFETY: the list of events is empty.
        let end = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) }?;
        self.queue.flush()?;
        while end.command_execution_status()?.0 > CL_COMPLETE && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }
}

/// Waits for every queue's work, before an exit. A driver may compile a launched kernel on a thread
/// of its own, with a library that the exit is about to destroy.
pub fn drain(deadline: Instant) {
    QUEUES.lock().iter().filter_map(Weak::upgrade).for_each(|queue| _ = queue.drain(deadline));
}
