//! Arrays in Rhai: the module of functions and operators, and the numeric dialect.

mod access;
mod call;
pub mod contents;
pub mod convert;
pub mod dialect;
mod functions;
pub mod help;
pub mod hooks;
mod host;
mod indexing;
pub mod lexer;
mod operators;
pub mod properties;
pub mod registry;
pub mod stack;
mod stdlib;
mod text;
pub mod thrown;

pub use access::Access;
pub use host::Host;

pub type RhaiResult<T> = Result<T, Box<rhai::EvalAltResult>>;
