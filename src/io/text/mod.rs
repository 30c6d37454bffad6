//! Tables in text: CSV and its kin, as programs, people and spreadsheets save them.
//!
//! The first lines show the delimiter (`sample`) and where the data starts (`survey`, `layout`). Then
//! threads share the rows (`body`), to make one array (`matrix`) or a column for each name (`table`).

mod body;
mod cursor;
mod decimal;
mod layout;
mod matrix;
mod notation;
mod sample;
mod survey;
mod table;
mod value;
mod write;

use std::borrow::Cow;

use encoding_rs::Encoding;

pub use matrix::load;
pub use table::load_table;
pub use write::save;

use super::{Outcome, excerpt, refuse};
use crate::op::DType;

/// What is not given is found from the file.
#[derive(Default)]
pub struct Options {
    pub types: Types,
    pub columns: Option<Vec<Column>>,
    pub delimiter: Option<u8>,
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
    pub header: Option<bool>,
    pub skipped_rows: usize,
    pub most_rows: Option<usize>,
    pub encoding: Option<String>,
}

#[derive(Default)]
pub enum Types {
    #[default]
    Found,
    All(Wanted),
    Named(Vec<(String, Wanted)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Numbers(DType),
    Text,
}

pub enum Column {
    Named(String),
    /// A negative position counts from the end.
    At(i64),
}

/// A byte-order mark overrides the encoding.
fn decode<'a>(bytes: &'a [u8], options: &Options) -> Outcome<Cow<'a, str>> {
    let label = options.encoding.as_deref().unwrap_or("utf-8");
    let Some(encoding) = Encoding::for_label(label.as_bytes()) else {
        refuse!("unknown encoding {}: try \"windows-1252\" or \"utf-16le\"", excerpt(label));
    };
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let row = row_number(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        refuse!(
            "row {row} is not {} text: name the file's encoding, as in #{{ encoding: \"windows-1252\" }}",
            encoding.name()
        );
    }
    Ok(text)
}

/// The line that an offset is on, as an editor counts.
fn row_number(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset]);
    1 + ends.filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}
