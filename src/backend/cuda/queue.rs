//! Collects launches, and submits them at the end of a plan, or before anything else uses the stream.
//! All threads share the one list, so work still runs in the order that it was given.

use cudarc::driver::sys::{CUevent_flags, CUstream};
use cudarc::driver::{DriverError, result};
use parking_lot::Mutex;

use super::Stream;
use super::event::Event;
use super::graph::Graphs;
use super::list::List;
use crate::backend::exit;
use crate::error::{Error, Result};

pub struct Queue {
    pub stream: Stream,
    /// Whoever holds this while calling the driver has passed the exit's gate first.
    state: Mutex<State>,
}

struct State {
    list: List,
    graphs: Graphs,
    /// A collected launch failed. Its results already count as stored, so nothing can be trusted.
    failure: Option<Error>,
}

impl Queue {
    pub fn new(stream: Stream, overlaps: bool) -> Queue {
        let (list, graphs) = (List::default(), Graphs::new(stream, overlaps));
        let state = State { list, graphs, failure: None };
        Queue { stream, state: Mutex::new(state) }
    }

    /// `push` adds one launch.
    pub fn collect(&self, push: impl FnOnce(&mut List)) -> Result<()> {
        loop {
            let mut state = self.state.lock();
            if !state.list.is_full() {
                push(&mut state.list);
                return Ok(());
            }
            drop(state);
            self.submit()?;
        }
    }

    pub fn submit(&self) -> Result<()> {
        let _inside = exit::enter();
        let mut state = self.state.lock();
        let State { list, graphs, failure } = &mut *state;
        if !list.steps.is_empty() && failure.is_none() {
            let run = |_| if graphs.replay(list) { Ok(()) } else { launch(self.stream, list) };
            *failure = self.stream.run(run).err();
        }
        list.clear();
        failure.clone().map_or(Ok(()), Err)
    }

    pub fn mark(&self) -> Result<Event> {
        self.submit()?;
        let event = Event::new(self.stream, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        event.record().map(|()| event)
    }

    /// Calls the driver, after all that has been collected.
    pub fn run<T>(&self, call: impl FnOnce(CUstream) -> Result<T, DriverError>) -> Result<T> {
        self.submit()?;
        Ok(self.stream.run(call)?)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.run(|stream| unsafe { result::stream::synchronize(stream) })
    }

    pub fn forget_graphs(&self) {
        let _inside = exit::enter();
        self.state.lock().graphs.clear();
    }
}

/// Launches a list one by one, now.
pub fn launch(stream: Stream, list: &List) -> Result<()> {
    Ok(stream.run(|stream| {
        list.launches().try_for_each(|launch| {
            let (grid, block) = ((launch.groups(), 1, 1), (launch.step.group_size, 1, 1));
            let (function, mut pointers) = (launch.step.function as _, launch.pointers());
            // SAFETY: the arguments are those that the kernel declares; the driver only reads them.
            unsafe { result::launch_kernel(function, grid, block, 0, stream, &mut pointers) }
        })
    })?)
}
