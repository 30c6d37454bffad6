//! Runs a test in a child process, and counts that process's memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::devices::ENVIRONMENT;

/// Tells the child which case to run.
const CASE: &str = "ARRHAI_TEST_CASE";

struct Counting(AtomicIsize);

#[global_allocator]
static HEAP: Counting = Counting(AtomicIsize::new(0));

// SAFETY: this passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size() as isize, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size() as isize, Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that Rust code has allocated and not freed.
pub fn heap_bytes() -> isize {
    HEAP.0.load(Relaxed)
}

/// The whole process's, with the drivers'.
pub fn resident_bytes() -> isize {
    use sysinfo::{ProcessesToUpdate, System};
    let (mut system, own) = (System::new().unwrap(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(ProcessesToUpdate::Some(&[own]), false);
    let bytes = system.process(own).unwrap().memory() as isize;
    assert!(bytes > 1 << 20, "this system does not report resident memory");
    bytes
}

pub fn isolated(test: impl FnOnce()) {
    each_isolated(|| vec![String::new()], &[], |_| test());
}

/// Runs the calling test again for each case, in a process with these variables that must exit with 0.
pub fn each_isolated(
    cases: impl FnOnce() -> Vec<String>,
    variables: &[(&str, &str)],
    test: impl FnOnce(&str),
) {
    /// A GPU's free memory is one figure for all processes.
    static ALONE: Mutex<()> = Mutex::new(());

    if let Ok(case) = std::env::var(CASE) {
        return test(&case);
    }
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let environment = ENVIRONMENT.iter().cloned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.envs(environment).envs(variables.iter().copied());
    for case in cases() {
        let output = command.env(CASE, &case).output().unwrap();
        let [out, err] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            output.status.success() && out.contains("1 passed"),
            "{case}: {}\n{out}{err}",
            output.status
        );
        print!("{err}");
    }
}
