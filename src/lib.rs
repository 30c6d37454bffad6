//! NumPy-style array scripting on the GPU. A [Rhai](https://rhai.rs) interpreter gets one more type,
//! [`Array`]; what scripts do with it is recorded, then fused into CUDA, OpenCL or CPU kernels.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut session = arrhai::Session::new("auto")?;
//! let total: i64 = session.eval("let a = arange(1, 101); sum(a * a).item()")?;
//! assert_eq!(total, 338_350);
//! # Ok(()) }
//! ```
//!
//! Hosts start from [`Session`]. Inside, each module depends only on those after it:
//!
//! | Module | Its job |
//! |---|---|
//! | `script` | Rhai: functions, operators, the dialect, `Session` |
//! | `io`, `display` | Files and text |
//! | `array` | NumPy's operations: checks shapes and dtypes, and records nodes |
//! | `runtime` | The graph, when work runs, and the plan cache |
//! | `memory` | Buffers and the pool |
//! | `backend` | CUDA, OpenCL and the CPU, and the kernel cache |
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
mod display;
mod error;
mod io;
mod kernel;
mod memory;
mod op;
mod plan;
mod runtime;
mod script;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub use array::Array;
pub use backend::{DeviceInfo, devices};
pub use display::tables::device_table;
pub use error::{Error, Result};
pub use op::{DType, Element};
pub use rhai;
pub use script::{Interrupter, ScriptError, Session};
