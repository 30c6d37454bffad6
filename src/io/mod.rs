//! Arrays in files. The extension picks the format.

mod format;
mod input;
mod job;
mod jpeg;
mod npy;
mod npz;
mod picture;
mod png;
mod replace;
mod safetensors;
pub mod text;
mod wav;

use std::path::Path;

pub use format::Format;
pub use job::{Job, Limits};

use self::input::Input;
use crate::array::Array;
use crate::error::{Error, Result};
use crate::op::DType;

/// Why a file cannot be read or written, before its path is attached.
type Cause = Box<dyn std::error::Error + Send + Sync>;
type Outcome<T> = Result<T, Cause>;

/// Returns early with a formatted [`Cause`].
macro_rules! refuse {
    ($($message:tt)+) => { return Err(format!($($message)+).into()) };
}
use refuse;

/// Carries a cause through code that knows only [`Error`]. [`Job::on`] gives it its path.
fn flaw(cause: impl ToString) -> Error {
    Error::File { path: Default::default(), cause: cause.to_string() }
}

/// What a file holds.
pub enum Contents {
    Array(Array),
    Map(Vec<(String, Entry)>),
}

pub enum Entry {
    Array(Array),
    Texts(Vec<String>),
    Integer(i64),
}

#[derive(Default)]
pub struct LoadOptions {
    /// The arrays to take from an archive.
    pub names: Option<Vec<String>>,
    pub text: text::Options,
    /// The fewest axes that a text file's array has.
    pub ndmin: usize,
}

#[derive(Default)]
pub struct SaveOptions {
    pub compress: bool,
    pub delimiter: Option<u8>,
    pub columns: Option<Vec<String>>,
    /// The depth of a PNG made from floats.
    pub dtype: Option<DType>,
    pub quality: Option<i64>,
    pub rate: Option<i64>,
}

pub fn load(job: &Job, path: &Path, format: Format, options: &LoadOptions) -> Result<Contents> {
    let names = options.names.as_deref();
    job.on(path, || {
        let input = &Input::open(job, path)?;
        Ok(match format {
            Format::Npy => Contents::Array(npy::load(input)?),
            Format::Npz => Contents::of_arrays(npz::load(input, names)?),
            Format::Safetensors => Contents::of_arrays(safetensors::load(input, names)?),
            Format::Text(_) => Contents::Array(text::load(input, &options.text, options.ndmin)?),
            Format::Png | Format::Jpeg => Contents::Array(picture::load(input)?),
            Format::Wav => wav::load(input)?,
        })
    })
}

pub fn load_table(job: &Job, path: &Path, options: &text::Options) -> Result<Contents> {
    job.on(path, || Ok(Contents::Map(text::load_table(&Input::open(job, path)?, options)?)))
}

/// If this fails, a file already at `path` is left whole.
pub fn save(
    job: &Job,
    path: &Path,
    format: Format,
    contents: &Contents,
    options: &SaveOptions,
) -> Result<()> {
    let fill = |draft: &mut replace::Draft| match format {
        Format::Npy => npy::save(&mut job.stoppable(draft), contents.array()?),
        Format::Npz => npz::save(job, draft, &contents.arrays()?, options.compress),
        Format::Safetensors => safetensors::save(&mut job.stoppable(draft), contents.arrays()?),
        Format::Text(usual) => {
            let delimiter = options.delimiter.unwrap_or(usual);
            text::save(&mut job.stoppable(draft), contents, delimiter, options.columns.as_deref())
        }
        Format::Png => png::save(job, draft, contents.array()?, options.dtype),
        Format::Jpeg => jpeg::save(&mut job.stoppable(draft), contents.array()?, options.quality),
        Format::Wav => wav::save(job, draft, contents, options.rate),
    };
    job.on(path, || replace::atomically(path, job.stop, fill))
}

/// As `save`, for a file that is already encoded.
#[cfg(feature = "plots")]
pub fn write(path: &Path, bytes: &[u8], stop: &std::sync::atomic::AtomicBool) -> Result<()> {
    let fill = |draft: &mut replace::Draft| Ok(std::io::Write::write_all(draft, bytes)?);
    job::naming(path, stop, replace::atomically(path, stop, fill))
}

impl Contents {
    fn of_arrays(arrays: Vec<(String, Array)>) -> Contents {
        Contents::Map(arrays.into_iter().map(|(name, array)| (name, Entry::Array(array))).collect())
    }

    fn array(&self) -> Outcome<&Array> {
        match self {
            Contents::Array(array) => Ok(array),
            Contents::Map(_) => {
                refuse!("this format holds one array: save a map as .npz or .safetensors")
            }
        }
    }

    fn arrays(&self) -> Outcome<Vec<(&str, &Array)>> {
        let Contents::Map(entries) = self else {
            refuse!(
                "this format holds a map of arrays, such as #{{ x: a }}: save one array as .npy"
            )
        };
        let arrays = entries.iter().map(|(name, entry)| match entry {
            Entry::Array(array) => Ok((name.as_str(), array)),
            _ => refuse!("`{name}` is text, which this format cannot hold: save a table as .csv"),
        });
        arrays.collect()
    }
}

/// Where a name is among those that a file has.
fn position(name: &str, known: &[String]) -> Outcome<usize> {
    known.iter().position(|other| other == name).ok_or_else(|| unknown(name, known))
}

fn unknown(name: &str, known: &[String]) -> Cause {
    const MOST_LISTED: usize = 20;

    let listed: Vec<_> = known.iter().take(MOST_LISTED).map(|name| excerpt(name)).collect();
    let more = if known.len() > MOST_LISTED { ", ..." } else { "" };
    format!("nothing is named {}; the names are {}{more}", excerpt(name), listed.join(", ")).into()
}

/// A file's text, made fit for a message.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// For an error about one array of an archive.
fn in_member(name: &str, cause: Cause) -> Cause {
    match job::describe(cause) {
        Ok(cause) => {
            format!("{}: {cause}; the option `names` picks other arrays", excerpt(name)).into()
        }
        Err(error) => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Device;
    use crate::op::Scalar;
    use crate::runtime::{Quota, Workspace};

    #[test]
    fn an_interrupt_stops_the_load_of_every_format() {
        let runtime = &Workspace::new(Device::open("cpu").unwrap(), Quota::default()).current();
        let limits = Limits { map_entries: 9, list_items: 9, string_bytes: 9 };
        let array = || Array::full(runtime, [8, 8][..].into(), Scalar::Int(1), DType::U8).unwrap();
        let folder = tempfile::tempdir().unwrap();
        for extension in Format::extensions(|_| true).split(' ') {
            let path = &folder.path().join(format!("a{extension}"));
            let format = Format::of(path).unwrap();
            let contents = match format {
                Format::Npz | Format::Safetensors => {
                    Contents::of_arrays(vec![("x".into(), array())])
                }
                _ => Contents::Array(array()),
            };
            let options = SaveOptions { rate: Some(8000), ..SaveOptions::default() };
            save(&Job::new(runtime, limits), path, format, &contents, &options).unwrap();
            let outcome = runtime.journal.run(|| {
                runtime.journal.interrupt();
                load(&Job::new(runtime, limits), path, format, &LoadOptions::default())
            });
            assert!(matches!(outcome, Err(Error::Interrupted)), "{extension}");
        }
    }
}
