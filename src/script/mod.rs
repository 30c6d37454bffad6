//! Arrays in Rhai: the package of functions and operators, the numeric dialect, and the `Session`
//! that puts them into an engine.

mod call;
mod convert;
mod dialect;
mod failure;
mod functions;
mod imports;
mod indexing;
mod limits;
mod operators;
mod package;
mod properties;
mod report;
mod session;
mod stdlib;
mod text;

pub use failure::ScriptError;
pub use session::{Interrupter, Session};

type RhaiResult<T> = Result<T, Box<rhai::EvalAltResult>>;
