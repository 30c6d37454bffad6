//! Scripts run on a large stack of their own, whatever thread the host calls from. Rhai clones,
//! prints and drops nested values by recursion, and a stack that overflows ends the process.

use std::cell::{Cell, RefCell};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{ScopedCoroutine, Yielder};
use send_wrapper::SendWrapper;

use crate::error::{Error, Result, contain};

/// Only what is used of it takes memory.
const STACK_BYTES: usize = 512 << 20;

/// A script is stopped while this much is left, for that recursion and for compilers and drivers.
const RESERVE: usize = STACK_BYTES / 2;

thread_local! {
    static IDLE: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    /// Where the reserve begins, while this thread is on such a stack.
    static FLOOR: Cell<Option<usize>> = const { Cell::new(None) };
}

scoped_tls::scoped_thread_local!(static WAY_BACK: Yielder<(), ()>);

/// Works on the large stack. A panic becomes an error.
pub fn run<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    if FLOOR.get().is_some() {
        return contain(work);
    }
    // A thread that is ending has no idle stacks any more.
    let idle = IDLE.try_with(|idle| idle.borrow_mut().pop()).ok().flatten();
    let mut stack = idle.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok).map_err(|cause| {
        Error::Limit(format!("no room for the stack that scripts run on: {cause}"))
    })?;
    FLOOR.set(Some(stack.limit().get() + RESERVE));
    let outcome = ScopedCoroutine::with_stack(&mut stack, |way_back, ()| {
        WAY_BACK.set(way_back, || contain(work))
    })
    .scope(|mut coroutine| coroutine.resume(()).as_return().expect("it never yields"));
    FLOOR.set(None);
    let _ = IDLE.try_with(|idle| idle.borrow_mut().push(stack));
    outcome
}

/// Works on the thread's own stack, for code that may look at its bounds, as parsers and language
/// runtimes do. A panic becomes an error.
pub fn outside<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(floor) = FLOOR.take() else { return contain(work) };
    let work = SendWrapper::new(work);
    let outcome = WAY_BACK.with(|way_back| way_back.on_parent_stack(|| contain(work.take())));
    FLOOR.set(Some(floor));
    outcome
}

#[inline]
pub fn is_low() -> bool {
    let here = 0_u8;
    FLOOR.get().is_some_and(|floor| (&raw const here).addr() < floor)
}
