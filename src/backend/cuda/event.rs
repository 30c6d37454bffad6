//! Events, and the timing of launches with them.

use std::ffi::c_void;
use std::ptr;
use std::time::Duration;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUevent_flags};

use super::Stream;
use crate::backend::{Mark, stopwatch};
use crate::error::Result;

pub struct Event {
    event: sys::CUevent,
    stream: Stream,
}

// SAFETY: the driver's handles can be used from any thread on which their context is current.
unsafe impl Send for Event {}

impl Event {
    pub fn new(stream: Stream, flags: CUevent_flags) -> Result<Event> {
        Ok(Event { event: stream.run(|_| result::event::create(flags))?, stream })
    }

    pub fn record(&self) -> Result<()> {
        // SAFETY: the event and the stream are of one context.
        Ok(self.stream.run(|stream| unsafe { result::event::record(self.event, stream) })?)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is ours.
        Ok(self.stream.run(|_| unsafe { result::event::synchronize(self.event) })?)
    }

    fn milliseconds_since(&self, earlier: &Event) -> Result<f32> {
        // SAFETY: both events are ours.
        Ok(self.stream.run(|_| unsafe { result::event::elapsed(earlier.event, self.event) })?)
    }
}

impl Mark for Event {
    fn has_passed(&self) -> Result<bool> {
        // SAFETY: the event is ours.
        Ok(self.stream.run(|_| match unsafe { sys::cuEventQuery(self.event) } {
            sys::CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => status.result().map(|()| true),
        })?)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and destroyed once.
        let _ = self.stream.run(|_| unsafe { result::event::destroy(self.event) });
    }
}

/// Reports the time of what `launch` puts on the stream to the stopwatch.
pub fn time(stream: Stream, launch: impl FnOnce() -> Result<()>) -> Result<()> {
    /// Holds the stream back until all is queued, so that the host's own time is not counted.
    extern "C" fn pause(_: *mut c_void) {
        std::thread::sleep(Duration::from_micros(50));
    }

    let event = || Event::new(stream, CUevent_flags::CU_EVENT_DEFAULT);
    let (before, start, end) = (event()?, event()?, event()?);
    // SAFETY: the function ignores its argument, and does not call the driver.
    let hold = |raw| unsafe { sys::cuLaunchHostFunc(raw, Some(pause), ptr::null_mut()) }.result();
    stream.run(hold)?;
    before.record()?;
    start.record()?;
    launch()?;
    end.record()?;
    end.wait()?;
    // An event takes about as long as a small kernel.
    let milliseconds = end.milliseconds_since(&start)? - start.milliseconds_since(&before)?;
    stopwatch::report(Duration::from_secs_f32(milliseconds.max(0.0) / 1000.0));
    Ok(())
}
