//! NumPy-style array scripting on the GPU.

mod error;
mod op;

pub use error::{Error, Result};
pub use op::{DType, Element};
