//! The threads that large kernels, copies and compilations are shared among.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::error::{Result, fail};

/// Compilers recurse deeply. Only what is used of it takes memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs work that uses rayon, and blocks until it ends.
///
/// The caller holds locks that a host's own rayon tasks may want. So the work has a pool of its own,
/// and a rayon thread, which would wait by taking such a task, sends a plain thread in its place.
pub fn parallel<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
        ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .thread_name(|at| format!("arrhai-{at}"))
            .build()
    });

    let pool = match &*POOL {
        Ok(pool) => pool,
        Err(cause) => fail!(Device, "could not start threads: {cause}"),
    };
    if rayon::current_thread_index().is_none() {
        return Ok(pool.install(work));
    }
    let joined = thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    Ok(joined.unwrap_or_else(|panic| resume_unwind(panic)))
}
