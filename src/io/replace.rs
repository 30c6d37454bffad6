//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::{Error, Result};

/// Has `fill` write a temporary file beside `path`, then renames that over `path`. A file that is
/// replaced passes on its permissions.
pub fn atomically(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // A link must stay one, so it is its target that is replaced.
        let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = path.parent().unwrap_or(path);
        // Left to open the file itself, `tempfile` would make it private to its owner.
        let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Ok(old) = fs::metadata(path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        fill(draft.as_file_mut())?;
        // A full disk may not be reported until the data is flushed.
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| Error::File { path: path.to_owned(), cause: cause.to_string() })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failure_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        atomically(&path, |file| file.write_all(b"old")).unwrap();
        let failing = |file: &mut File| file.write_all(b"new").and(Err(io::Error::other("full")));
        assert!(atomically(&path, failing).unwrap_err().to_string().ends_with("file: full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [target, link] = ["target", "link"].map(|name| folder.path().join(name));
        fs::write(&target, "old").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        atomically(&link, |file| file.write_all(b"new")).unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"new");
    }

    #[test]
    #[cfg(unix)]
    fn permissions_are_ordinary_or_those_of_the_old_file() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let (ordinary, path) = (folder.path().join("ordinary"), folder.path().join("file"));
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        File::create(&ordinary).unwrap();
        atomically(&path, |_| Ok(())).unwrap();
        assert_eq!(mode(&path), mode(&ordinary));

        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        atomically(&path, |_| Ok(())).unwrap();
        assert_eq!(mode(&path), 0o640);
    }
}
