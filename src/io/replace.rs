//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::job::check_regular;
use super::{Outcome, refuse};
use crate::error::check_stop;

/// Nothing can interrupt a wait for the disk, so about this much at most is left for one.
const MOST_UNSYNCED: usize = 32 << 20;

pub type Draft = BufWriter<Output>;

/// Has `fill` write a temporary file beside `path`, then renames that over `path`. A file that is
/// replaced passes on its permissions.
pub fn atomically(
    path: &Path,
    stop: &AtomicBool,
    fill: impl FnOnce(&mut Draft) -> Outcome<()>,
) -> Outcome<()> {
    // A link must stay one, so it is its target that is replaced.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(path);
    // Left to open the file itself, `tempfile` would make it private to its owner.
    let temporary = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    let (file, name) = temporary.into_parts();
    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        // A rename would replace these, where a write would not.
        check_regular(old)?;
        if old.permissions().readonly() {
            refuse!("the file is read-only");
        }
        file.set_permissions(old.permissions())?;
    }
    // Only an old file is worth the wait for the disk: a power cut must leave either it or the new.
    let mut draft = BufWriter::new(Output { file, unsynced: old.is_some().then_some(0) });
    fill(&mut draft)?;
    let Output { file, unsynced } = draft.into_inner().map_err(|error| error.into_error())?;
    if unsynced.is_some() {
        file.sync_all()?;
    }
    // A full disk on a network may not be reported until now.
    #[cfg(unix)]
    nix::unistd::close(file)?;
    check_stop(stop)?;
    name.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

pub struct Output {
    file: File,
    /// The bytes since the last wait for the disk, if the file is to be waited for.
    unsynced: Option<usize>,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(unsynced) = &mut self.unsynced else { return self.file.write(bytes) };
        if *unsynced >= MOST_UNSYNCED {
            self.file.sync_data()?;
            *unsynced = 0;
        }
        self.file.write(bytes).inspect(|count| *unsynced += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) -> Outcome<()> {
        atomically(path, &AtomicBool::new(false), |draft| Ok(draft.write_all(text.as_bytes())?))
    }

    #[test]
    fn a_failure_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, "old").unwrap();
        let stop = AtomicBool::new(false);
        let failing = |draft: &mut Draft| draft.write_all(b"new").map(|()| Err("full".into()))?;
        assert_eq!(atomically(&path, &stop, failing).unwrap_err().to_string(), "full");
        let interrupted = |draft: &mut Draft| {
            draft.write_all(b"new")?;
            stop.store(true, std::sync::atomic::Ordering::Relaxed);
            Ok(())
        };
        assert_eq!(atomically(&path, &stop, interrupted).unwrap_err().to_string(), "interrupted");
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
        write(&link, "new").unwrap();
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
        write(&path, "").unwrap();
        assert_eq!(mode(&path), mode(&ordinary));

        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        write(&path, "").unwrap();
        assert_eq!(mode(&path), 0o640);

        fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
        assert_eq!(write(&path, "").unwrap_err().to_string(), "the file is read-only");
    }
}
