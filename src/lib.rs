//! NumPy-style array scripting on the GPU. A [Rhai](https://rhai.rs) interpreter gets one more type,
//! [`Array`]; what scripts do with it is recorded, then fused into CUDA, OpenCL or CPU kernels.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut session = arrhai::Session::new("auto")?;
//! let total: i64 = session.eval("let a = arange(1, 101); sum(a * a)")?;
//! assert_eq!(total, 338_350);
//! # Ok(()) }
//! ```
//!
//! A host takes a ready [`Session`], or adds the [`Package`] to an engine of its own. [`interop`]
//! shares buffers with its own CUDA or OpenCL code. `docs/embedding.md` says who frees what, and when.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli`, a default | The `arrhai` program and its REPL, `files` and `plots` |
//! | `files` | `load` and `save`, with their formats |
//! | `plots` | `plot`, `scatter`, `hist` and `imshow`, and `files` |
//! | `ndarray` | Conversions to and from the `ndarray` crate |
//! | `sync` | Rhai's feature of that name, with which a `Session` is `Send` |
//!
//! Inside, each module depends only on those after it:
//!
//! | Module | Its job |
//! |---|---|
//! | `cli` | The program and its REPL |
//! | `embed` | `Session`, `Package`, their limits and their errors |
//! | `script` | Rhai: functions, operators and the dialect |
//! | `interop` | Exports and imports of buffers |
//! | `io`, `display`, `plot` | Files, text and plots |
//! | `array` | NumPy's operations: checks shapes and dtypes, and records nodes |
//! | `runtime` | The graph, when work runs, and the plan cache |
//! | `memory` | Buffers, the pool and the ledger |
//! | `backend` | CUDA, OpenCL and the CPU, and the kernel caches |
//! | `plan` | From a snapshot of the graph to kernels |
//! | `kernel` | The loop-nest IR |
//! | `op` | Dtypes, shapes, views and the table of operations |

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("arrhai needs a little-endian, 64-bit target");

mod array;
#[expect(unsafe_code, reason = "calls drivers and generated code")]
mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod display;
mod embed;
mod error;
#[expect(unsafe_code, reason = "takes the host's raw handles")]
pub mod interop;
#[cfg(feature = "files")]
mod io;
mod kernel;
mod memory;
mod op;
mod plan;
#[cfg(feature = "plots")]
mod plot;
mod runtime;
mod script;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub use array::Array;
pub use backend::{DeviceInfo, devices, set_kernel_cache};
pub use display::Terminal;
pub use display::tables::device_table;
pub use embed::{
    Builder, ErrorKind, HostFunction, Interrupter, Package, Script, ScriptError, Session,
};
pub use error::{Error, Holder, Result, Shortage};
pub use memory::MemoryStats;
pub use op::{DType, Element};
pub use rhai;
pub use runtime::Workspace;
pub use script::dialect::enable_dialect;
