//! Arrays in files. The extension picks the format.

mod npy;
mod replace;

use std::path::Path;
use std::sync::Arc;

use crate::array::Array;
use crate::error::{Error, Result};
use crate::runtime::Runtime;

pub fn load(runtime: &Arc<Runtime>, path: &Path) -> Result<Array> {
    check_format(path)?;
    let stored = npy::read(path, runtime.pool.limit)?;
    let array = Array::upload(runtime, &stored.array)?;
    Ok(if stored.transposed { array.reversed_axes() } else { array })
}

pub fn save(array: &Array, path: &Path) -> Result<()> {
    check_format(path)?;
    npy::write(path, &array.download()?)
}

fn check_format(path: &Path) -> Result<()> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        return Ok(());
    }
    Err(Error::File { path: path.into(), cause: "the name must end in .npy".into() })
}
