//! The context and the one queue that all of a device's work goes through.

use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::cl_event;
use parking_lot::Mutex;

use crate::backend::threads::STACK_BYTES;
use crate::backend::{Mark, exit, stopwatch};
use crate::error::Result;

static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());

pub struct Queue {
    /// For launches that are timed. Keeping times slows a queue, and a host's may keep none.
    timed: Mutex<Option<CommandQueue>>,
    pub queue: CommandQueue,
    pub context: Context,
}

impl Queue {
    pub fn new(context: Context, queue: CommandQueue) -> Arc<Queue> {
        let queue = Arc::new(Queue { timed: Mutex::default(), queue, context });
        let mut queues = QUEUES.lock();
        queues.retain(|known| known.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        queue
    }

    /// An event that passes after the work so far.
    pub fn mark(&self) -> Result<Event> {
        // SAFETY: the list of events is empty.
        let end = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) }?;
        self.queue.flush()?;
        Ok(end)
    }

    /// Runs a launch alone, and reports its time to the stopwatch.
    pub fn time(
        &self,
        launch: impl FnOnce(&CommandQueue, *mut cl_event) -> opencl3::Result<()>,
    ) -> Result<()> {
        let timed = &mut *self.timed.lock();
        let timed = match timed {
            Some(timed) => timed,
            None => timed
                .insert(CommandQueue::create_default(&self.context, CL_QUEUE_PROFILING_ENABLE)?),
        };
        self.queue.finish()?;
        let mut event = std::ptr::null_mut();
        launch(timed, &mut event)?;
        let event = Event::new(event);
        event.wait()?;
        let (start, end) = (event.profiling_command_start()?, event.profiling_command_end()?);
        stopwatch::report(Duration::from_nanos(end.saturating_sub(start)));
        Ok(())
    }

    fn drain(&self, deadline: Instant) -> Result<()> {
        let end = self.mark()?;
        while end.command_execution_status()?.0 > CL_COMPLETE && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }
}

impl Mark for Event {
    fn has_passed(&self) -> Result<bool> {
        let _inside = exit::enter();
        match self.command_execution_status()?.0 {
            failure @ ..CL_COMPLETE => Err(ClError(failure).into()),
            status => Ok(status == CL_COMPLETE),
        }
    }
}

/// Waits for every queue's work, before an exit. A driver may compile a launched kernel on a thread
/// of its own, with a library that the exit is about to destroy.
pub fn drain(deadline: Instant) {
    let queues: Vec<_> = QUEUES.lock().iter().filter_map(Weak::upgrade).collect();
    if queues.is_empty() {
        return;
    }
    // The exiting thread has already destroyed any locals that a driver gave it.
    let wait = move || queues.iter().for_each(|queue| _ = queue.drain(deadline));
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(wait).map(JoinHandle::join);
}
