//! The `arrhai` program.

/// A debug build keeps the system's allocator, into which valgrind can see.
#[cfg(not(debug_assertions))]
#[global_allocator]
static ALLOCATOR: arrhai::cli::Allocator = arrhai::cli::Allocator;

fn main() -> std::process::ExitCode {
    arrhai::cli::main()
}
