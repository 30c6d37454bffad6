//! The formats, and the extensions that name them.

use std::path::Path;

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    /// With the delimiter that it is saved with.
    Text(u8),
    Png,
    Jpeg,
    Wav,
}

const EXTENSIONS: &[(&str, Format)] = &[
    (".npy", Format::Npy),
    (".npz", Format::Npz),
    (".safetensors", Format::Safetensors),
    (".csv", Format::Text(b',')),
    (".tsv", Format::Text(b'\t')),
    (".txt", Format::Text(b' ')),
    (".png", Format::Png),
    (".jpg", Format::Jpeg),
    (".jpeg", Format::Jpeg),
    (".wav", Format::Wav),
];

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let found = EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension));
        found.map(|&(_, format)| format).ok_or_else(|| {
            let known = Format::extensions(|_| true);
            Error::File { path: path.into(), cause: format!("the name must end in one of {known}") }
        })
    }

    /// The extensions of some formats, for a message.
    pub fn extensions(is_wanted: impl Fn(Format) -> bool) -> String {
        let wanted = EXTENSIONS.iter().filter(|(_, format)| is_wanted(*format));
        wanted.map(|(extension, _)| *extension).collect::<Vec<_>>().join(" ")
    }
}
