//! `load` and `save`, within what the host has granted.

use std::path::Path;

use super::{Function, functions};
use crate::error::Result;
use crate::io;
use crate::script::call::Call;
use crate::script::convert::{Output, text};
use crate::script::stack;

pub const FUNCTIONS: &[Function] = functions![
    /// Reads an array from a file.
    /// > save("a.npy", arange(3));
    /// > load("a.npy")
    /// [0 1 2]
    ("load(path)", |call| {
        Ok(open(call, |path| io::load(&call.host.workspace.current(), path))?.into())
    }),
    /// Writes an array to a file.
    /// > save("a.npy", arange(3));
    ("save(path, a)", |call| Output::plain(open(call, |path| io::save(&*call.array("a")?, path))?)),
];

fn open<T>(call: &Call, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    call.host.files.open(call.get("path", text)?.as_ref(), |path| stack::outside(|| work(path)))
}
