//! `load`, `load_table` and `save` in each format, and imports.

mod archives;
mod images;
mod imports;
mod npy;
mod safety;
mod sound;
mod tables;
mod text;

use std::fs;

use arrhai::{Builder, Session};
use tempfile::TempDir;

use crate::harness::{DEVICES, attempt, builder, run};

/// An empty folder, from which the relative paths of scripts start.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let folder = Folder::new();
        fs::write(folder.0.path().join(name), contents).unwrap();
        folder
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    fn builder(&self, device: &str) -> Builder {
        builder(device).allow_files(self.0.path())
    }

    fn session(&self) -> Session {
        self.builder("cpu").build().unwrap()
    }

    /// The script's value on the CPU, as it prints.
    #[track_caller]
    fn value(&self, script: &str) -> String {
        shown(&mut self.session(), script)
    }

    /// The script's value prints as `expected` on every device.
    #[track_caller]
    fn shows(&self, script: &str, expected: &str) {
        for device in DEVICES.iter() {
            let value = shown(&mut self.builder(device).build().unwrap(), script);
            assert_eq!(value, expected, "on {device}: {script}");
        }
    }

    #[track_caller]
    fn fails(&self, script: &str, expected: &str) {
        fails_in(self.builder("cpu"), script, expected);
    }
}

#[track_caller]
fn shown(session: &mut Session, script: &str) -> String {
    let value = run(session, script);
    session.show(value).unwrap()
}

/// The script fails with a message that holds `expected`. Gives the most memory that it took.
#[track_caller]
fn fails_in(builder: Builder, script: &str, expected: &str) -> usize {
    let mut session = builder.build().unwrap();
    let outcome = attempt(&mut session, script);
    let is_expected = outcome.as_ref().is_err_and(|error| error.message().contains(expected));
    assert!(is_expected, "{script}\ngave {outcome:?}, not {expected:?}");
    session.workspace().memory_stats().unwrap().peak_bytes
}

/// The script is refused under a limit of 1 MB, before it has allocated anything.
#[track_caller]
fn refused_early(folder: &Folder, script: &str, expected: &str) {
    assert_eq!(fails_in(folder.builder("cpu").memory_limit(1_000_000), script, expected), 0);
}
