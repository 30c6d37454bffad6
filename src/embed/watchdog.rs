//! Ends a running script: when the host asks, or before it can bring the process down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rhai::{Dynamic, Engine};

use crate::backend::ram;
use crate::error::Error;
use crate::runtime::Journal;
use crate::script::{Host, stack};

/// The clock is read after this many of Rhai's operations, and spare memory measured this often.
const OPERATIONS_APART: u64 = 16;
const TIME_APART: Duration = Duration::from_millis(20);

/// Stops a session's running script from any thread. `try` cannot catch that, and the session stays
/// usable. The script stops between two operations or two kernels, or within a kernel on the CPU.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// let interrupter = session.interrupter();
/// session.register_fn("start_timer", move || {
///     let interrupter = interrupter.clone();
///     std::thread::spawn(move || interrupter.interrupt());
///     Ok(())
/// });
/// let error = session.eval::<()>("start_timer(); loop {}").unwrap_err();
/// assert!(matches!(error.kind(), arrhai::ErrorKind::Interrupted));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Interrupter(pub(super) Arc<Journal>);

impl Interrupter {
    /// Does nothing if no script is running.
    ///
    /// ```
    /// let mut session = arrhai::Session::new("auto")?;
    /// session.interrupter().interrupt();
    /// assert_eq!(session.eval::<i64>("1 + 1")?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn interrupt(&self) {
        self.0.interrupt();
    }
}

/// Rhai's limits bound each value, not their sum. With `watches_memory`, a script that is still
/// running when the machine's memory runs out is ended.
pub fn install(engine: &mut Engine, host: Arc<Host>, watches_memory: bool) {
    let measured = Mutex::new(Instant::now());
    let is_memory_short = move |operations| {
        let mut measured = measured.lock();
        if operations > OPERATIONS_APART && measured.elapsed() < TIME_APART {
            return false;
        }
        *measured = Instant::now();
        operations > OPERATIONS_APART && ram::measure().is_ok_and(|ram| ram.spare == 0)
    };
    engine.on_progress(move |operations| {
        let cause = if host.workspace.journal.is_interrupted() || host.has_swallowed() {
            Error::Interrupted
        } else if stack::is_low() {
            Error::Limit("calls nest too deeply for the stack".into())
        } else if watches_memory
            && operations % OPERATIONS_APART == 0
            && is_memory_short(operations)
        {
            Error::Limit("the machine's memory is running out".into())
        } else {
            return None;
        };
        Some(Dynamic::from(cause))
    });
}
