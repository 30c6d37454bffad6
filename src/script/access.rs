//! The files that a script may reach.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result, fail};

#[derive(Clone, Debug, Default)]
pub enum Access {
    #[default]
    Denied,
    /// Relative paths start from this folder, and no path or link leads out of it.
    Under(PathBuf),
    Anywhere,
}

impl Access {
    /// Fixes the folder, so that a change of the working directory does not move it.
    pub fn settled(&self) -> Result<Access> {
        let Access::Under(folder) = self else { return Ok(self.clone()) };
        let refuse = |cause: String| Error::File { path: folder.clone(), cause };
        match folder.canonicalize().map_err(|cause| refuse(cause.to_string()))? {
            real if real.is_dir() => Ok(Access::Under(real)),
            _ => Err(refuse("not a folder".into())),
        }
    }

    /// Calls `work` with the file's real path. Its errors give the path as the script wrote it.
    pub fn open<T>(&self, path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let refuse = |cause: String| Error::File { path: path.into(), cause };
        let real = match self {
            Access::Denied => fail!(Argument, "the host has not given this script access to files"),
            Access::Anywhere => path.into(),
            Access::Under(folder) => within(folder, path)
                .ok_or_else(|| refuse("outside the folder that the host has granted".into()))?,
        };
        work(&real).map_err(|error| match error {
            Error::File { cause, .. } => refuse(cause),
            other => other,
        })
    }
}

/// Follows a path from `folder` one step at a time, and gives up at the first that leaves it: a
/// script must not even learn what exists outside.
fn within(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut real = folder.to_owned();
    for step in path.strip_prefix(folder).unwrap_or(path).components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => real.push(name),
            Component::RootDir | Component::Prefix(_) => return None,
        }
        if real.is_symlink() {
            real = real.canonicalize().ok()?;
        }
        if !real.starts_with(folder) {
            return None;
        }
    }
    // Saving over the folder itself would put a temporary file beside it.
    (real != folder).then_some(real)
}
