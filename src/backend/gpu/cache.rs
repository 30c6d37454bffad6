//! Compiled kernels on disk, shared between processes. Any failure here only costs a compilation.
//!
//! A file is named by the hash of its key, and holds a checksum, then the binary. It is written under
//! another name and renamed. The files are spread over shards, each with an equal part of the bound,
//! so that making room lists few of them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use etcetera::BaseStrategy;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::backend::Origin;
use crate::error::Result;

/// Names the folder, or is `off`.
const VARIABLE: &str = "ARRHAI_KERNEL_CACHE";

const SHARDS: u8 = 32;
const SHARD_BYTES: u64 = 8 << 20;

/// What the smallest file takes on disk.
const BLOCK: u64 = 4096;

/// Files that do not end in this are never removed.
const SUFFIX: &str = ".arrhai-kernel";

static FOLDER: LazyLock<Mutex<Option<PathBuf>>> = LazyLock::new(|| {
    Mutex::new(match std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => (value != "off").then(|| value.into()),
        None => etcetera::choose_base_strategy().ok().map(|user| user.cache_dir().join("arrhai")),
    })
});

/// Sets the folder in which this process keeps compiled GPU kernels, or with `None` keeps none on
/// disk. It overrides `ARRHAI_KERNEL_CACHE`. Whoever can write to the folder can run code here.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// arrhai::set_kernel_cache(Some(folder.path()));
/// assert_eq!(arrhai::Session::new("auto")?.eval::<i64>("sum(arange(5))")?, 10);
/// arrhai::set_kernel_cache(None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn set_kernel_cache(folder: Option<&Path>) {
    *FOLDER.lock() = folder.map(Path::to_owned);
}

/// Takes a kernel's binary.
pub type Keep<'a> = &'a dyn Fn(&[u8]);

pub trait Compiler {
    type Built;

    /// All but the source that a binary depends on: the prelude, options, device and versions.
    fn identity(&self) -> &str;

    /// Takes source that is written against the preludes of `kernels/`.
    fn compile(&self, source: &str, keep: Option<Keep>) -> Result<Self::Built>;

    fn load(&self, source: &str, binary: &[u8]) -> Result<Self::Built>;

    fn build(&self, source: &str) -> Result<(Self::Built, Origin)> {
        let folder = FOLDER.lock().clone();
        let Some(entry) = folder.map(|folder| Entry::new(&folder, self.identity(), source)) else {
            return Ok((self.compile(source, None)?, Origin::Compiler));
        };
        match entry.read().and_then(|binary| self.load(source, &binary).ok()) {
            Some(built) => Ok((built, Origin::Disk)),
            None => {
                let keep = |binary: &[u8]| _ = entry.write(binary);
                Ok((self.compile(source, Some(&keep))?, Origin::Compiler))
            }
        }
    }
}

type Hash = [u8; 32];

/// The first part's own hash keeps the two from running together.
fn hash(first: &[u8], second: &[u8]) -> Hash {
    Sha256::new().chain_update(Sha256::digest(first)).chain_update(second).finalize().into()
}

struct Entry {
    key: Hash,
    shard: PathBuf,
    path: PathBuf,
}

impl Entry {
    fn new(folder: &Path, identity: &str, source: &str) -> Entry {
        let key = hash(identity.as_bytes(), source.as_bytes());
        let shard = folder.join(format!("{:02}", key[0] % SHARDS));
        let name: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        Entry { key, path: shard.join(name + SUFFIX), shard }
    }

    fn read(&self) -> Option<Vec<u8>> {
        let contents = fs::read(&self.path).ok()?;
        let (checksum, binary) = contents.split_first_chunk()?;
        let file = File::options().write(true).open(&self.path);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        (*checksum == hash(&self.key, binary)).then(|| binary.into())
    }

    fn write(&self, binary: &[u8]) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.shard)?;
        // One that a killed process leaves behind is removed in its turn.
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.shard)?;
        file.write_all(&[&hash(&self.key, binary), binary].concat())?;
        file.persist(&self.path)?;
        self.make_room()
    }

    /// Removes the shard's files that have gone unused longest.
    fn make_room(&self) -> io::Result<()> {
        let ours = |file: io::Result<fs::DirEntry>| {
            let file = file.ok().filter(|f| f.file_name().to_string_lossy().ends_with(SUFFIX))?;
            let facts = file.metadata().ok()?;
            Some((facts.modified().ok()?, facts.len().next_multiple_of(BLOCK), file.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.shard)?.filter_map(ours).collect();
        files.sort();
        let mut total = 0;
        for (_, bytes, path) in files.iter().rev() {
            total += bytes;
            if total > SHARD_BYTES {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_full_shard_drops_what_went_unused_longest_and_nothing_of_another_program() {
        let folder = tempfile::tempdir().unwrap();
        let entries = (0..).map(|number| Entry::new(folder.path(), "", &number.to_string()));
        let entries: Vec<_> = entries.filter(|entry| entry.shard.ends_with("00")).take(3).collect();
        let (binary, stranger) =
            (vec![7; SHARD_BYTES as usize / 3], entries[0].shard.join("notes"));
        for (entry, seconds) in entries.iter().zip([1, 2]) {
            entry.write(&binary).unwrap();
            let file = File::options().write(true).open(&entry.path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        fs::write(&stranger, binary.repeat(4)).unwrap();
        assert!(entries[0].read().is_some_and(|read| read == binary));
        entries[2].write(&binary).unwrap();
        let kept: Vec<_> = entries.iter().map(|entry| entry.read().is_some()).collect();
        assert_eq!((kept, stranger.exists()), (vec![true, false, true], true));
    }

    #[test]
    fn a_binary_serves_only_its_own_compiler_and_source() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, others @ ..] = [("ab", "c"), ("a", "bc"), ("ab", "d"), ("b", "c")]
            .map(|(identity, source)| Entry::new(folder.path(), identity, source));
        ours.write(b"code").unwrap();
        for other in others {
            assert_eq!(other.read(), None);
            other.write(b"").unwrap();
            fs::copy(&ours.path, &other.path).unwrap();
            assert_eq!(other.read(), None);
        }
    }
}
