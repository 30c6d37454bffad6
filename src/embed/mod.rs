//! What a host holds: a [`Session`], or a [`Package`] for an engine of its own.

mod builder;
mod compile;
mod evaluate;
mod failure;
mod function;
mod imports;
mod limits;
mod package;
mod session;
mod source;
mod sources;
mod values;
mod watchdog;
mod workspace;

pub use builder::Builder;
#[cfg(feature = "cli")]
pub(crate) use failure::missing_key;
pub use failure::{ErrorKind, ScriptError};
pub use function::HostFunction;
pub use package::Package;
pub use session::Session;
pub use source::Script;
pub use watchdog::Interrupter;
