//! Ends a running script: when the host asks, or before it can bring the process down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rhai::{AST, Dynamic, Engine, Locked, Module, Shared, locked_read, locked_write};

use crate::backend::ram;
use crate::error::Error;
use crate::runtime::Journal;
use crate::script::{Host, stack};

/// The clock is read after this many of Rhai's operations, and spare memory measured this often.
const OPERATIONS_APART: u64 = 16;
const TIME_APART: Duration = Duration::from_millis(20);

/// Rhai drops a chain of closures by recursion, and the stack has room for one this long.
const MOST_CLOSURES: usize = 250_000;

/// Stops a session's running script from any thread. `try` cannot catch that, and the session stays
/// usable. A GPU still finishes the kernels that it has been given.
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

/// Counts closures by their references to the functions of the scripts that made them.
#[derive(Clone, Default)]
pub struct Census(Shared<Locked<Vec<Shared<Module>>>>);

impl Census {
    /// Adds a script that is about to run, and forgets those that have left few closures.
    pub fn include(&self, ast: &AST) {
        const FEW: usize = 8;
        if let Some(mut known) = locked_write(&self.0) {
            known.retain(|other| {
                Shared::strong_count(other) > FEW && !Shared::ptr_eq(other, ast.shared_lib())
            });
            known.push(ast.shared_lib().clone());
        }
    }

    fn count(&self) -> usize {
        locked_read(&self.0).map_or(0, |known| known.iter().map(Shared::strong_count).sum())
    }
}

/// With `is_bounded`, this also watches what Rhai's limits on each value leave open: chains of
/// closures, and the sum of all values.
pub fn install(engine: &mut Engine, host: Arc<Host>, is_bounded: bool) -> Census {
    let (census, measured) = (Census::default(), Mutex::new(Instant::now()));
    let closures = census.clone();
    let excess = move |is_first: bool| {
        if closures.count() > MOST_CLOSURES {
            return Some(format!("more than {MOST_CLOSURES} closures are alive"));
        }
        let mut measured = measured.lock();
        if is_first || measured.elapsed() > TIME_APART {
            *measured = Instant::now();
            if !is_first && ram::measure().is_ok_and(|ram| ram.spare == 0) {
                return Some("the machine's memory is running out".into());
            }
        }
        None
    };
    let journal = host.workspace.journal.clone();
    engine.on_progress(move |operations| {
        let is_stopped = journal.is_interrupted() || host.has_swallowed();
        let is_due = is_bounded && operations % OPERATIONS_APART == 0;
        if !is_stopped && !is_due && !stack::is_low() {
            return None;
        }
        verdict(is_stopped, || excess(operations == OPERATIONS_APART))
    });
    census
}

/// Why the script must end, if it must. This is apart so that the check of each operation is tiny.
#[cold]
#[inline(never)]
fn verdict(is_stopped: bool, excess: impl FnOnce() -> Option<String>) -> Option<Dynamic> {
    Some(Dynamic::from(if is_stopped {
        Error::Interrupted
    } else if stack::is_low() {
        Error::Limit("calls nest too deeply for the stack".into())
    } else {
        Error::Limit(excess()?)
    }))
}
