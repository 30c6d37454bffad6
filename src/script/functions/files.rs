//! `load`, `load_table` and `save`, within what the host has granted.

use std::path::{Path, PathBuf};

use rhai::{Dynamic, Map};

use super::{Function, functions};
use crate::error::{Error, Result, fail};
use crate::io::text::{self, Column, Types, Wanted};
use crate::io::{self, Contents, Entry, Format, Job, Limits, LoadOptions, SaveOptions};
use crate::script::call::Call;
use crate::script::convert::{self, LONGEST_LIST, Output, expected, one_or_more};
use crate::script::stack;

pub const FUNCTIONS: &[Function] = functions![
    /// Reads an array from a .npy, .csv, .tsv, .txt, .png or .jpg file, or a map from .npz, .safetensors or .wav.
    /// A text file's title, header, delimiter and decimal mark are found; an empty cell or NA is NaN.
    /// `usecols` picks its columns by name or position, and `names` picks the arrays of an archive.
    /// An image is [height, width] or [height, width, channels]. Sound is #{ data, rate }.
    /// > save("points.csv", #{ x: [1, 2], y: [3, 4] });
    /// > load("points.csv")
    /// [[1. 3.]
    ///  [2. 4.]]
    /// > load("points.csv", #{ usecols: "y", dtype: i32 })
    /// [3 4]
    (
        "load(path, *, dtype?, usecols?, delimiter?, decimal?, thousands?, header?, skiprows?, \
         max_rows?, encoding?, ndmin?, names?)",
        load,
    ),
    /// Reads the columns of a CSV or other text file into a map by name: numbers as arrays, and text as lists.
    /// `dtype` is one for all columns of numbers, or a map such as #{ zip: "str", price: f32 }.
    /// > save("people.csv", #{ name: ["Ann", "Bob"], age: [31, 45] });
    /// > let people = load_table("people.csv");
    /// > people.name
    /// ["Ann", "Bob"]
    /// > mean(people.age)
    /// 38.0
    (
        "load_table(path, *, dtype?, usecols?, delimiter?, decimal?, thousands?, header?, \
         skiprows?, max_rows?, encoding?)",
        load_table,
    ),
    /// Writes an array or a map to a file, in the format that the extension names.
    /// A map goes to .npz or .safetensors, or to .csv as columns, whose order `columns` gives.
    /// A float image runs from 0 to 1. A .wav file needs a `rate`. A failure leaves the old file whole.
    /// > save("model.npz", #{ weights: eye(2), bias: arange(3) }, #{ compress: true });
    /// > load("model.npz").bias
    /// [0 1 2]
    ("save(path, data, *, compress?, delimiter?, columns?, dtype?, quality?, rate?)", save),
];

/// Some options, and which formats they are for.
type Scope = (&'static [&'static str], fn(Format) -> bool);

const LOAD_SCOPES: &[Scope] = &[
    (&["dtype", "usecols", "delimiter", "decimal", "thousands"], is_text),
    (&["header", "skiprows", "max_rows", "encoding", "ndmin"], is_text),
    (&["names"], |format| matches!(format, Format::Npz | Format::Safetensors)),
];

const SAVE_SCOPES: &[Scope] = &[
    (&["compress"], |format| format == Format::Npz),
    (&["delimiter", "columns"], is_text),
    (&["dtype"], |format| format == Format::Png),
    (&["quality"], |format| format == Format::Jpeg),
    (&["rate"], |format| format == Format::Wav),
];

fn is_text(format: Format) -> bool {
    matches!(format, Format::Text(_))
}

fn load(call: &Call) -> Result<Output> {
    output(open(call, |job, path| {
        let format = format(call, LOAD_SCOPES)?;
        let options = LoadOptions {
            names: call.optional("names", |value| one_or_more(value, convert::text))?,
            text: text_options(call)?,
            ndmin: call.optional("ndmin", convert::size)?.unwrap_or(0),
        };
        io::load(job, path, format, &options)
    })?)
}

fn load_table(call: &Call) -> Result<Output> {
    output(open(call, |job, path| {
        if !is_text(format(call, &[])?) {
            fail!(Argument, "a table is one of {}: use load", Format::extensions(is_text));
        }
        io::load_table(job, path, &text_options(call)?)
    })?)
}

fn save(call: &Call) -> Result<Output> {
    Output::plain(open(call, |job, path| {
        let format = format(call, SAVE_SCOPES)?;
        let options = SaveOptions {
            compress: call.flag("compress")?,
            delimiter: call.optional("delimiter", delimiter)?,
            columns: call.optional("columns", |value| one_or_more(value, convert::text))?,
            dtype: call.optional("dtype", convert::dtype)?,
            quality: call.optional("quality", convert::integer)?,
            rate: call.optional("rate", convert::integer)?,
        };
        io::save(job, path, format, &contents(call)?, &options)
    })?)
}

fn path(call: &Call) -> Result<PathBuf> {
    call.get("path", convert::text).map(PathBuf::from)
}

fn open<T>(call: &Call, work: impl FnOnce(&Job, &Path) -> Result<T>) -> Result<T> {
    let (engine, runtime) = (call.context.engine(), call.runtime());
    // To Rhai, 0 means no limit.
    let most = |limit: usize| if limit == 0 { usize::MAX } else { limit };
    let limits = Limits {
        map_entries: most(engine.max_map_size()).min(LONGEST_LIST),
        list_items: most(engine.max_array_size()).min(LONGEST_LIST),
        string_bytes: most(engine.max_string_size()),
    };
    let job = Job::new(&runtime, limits);
    call.host.files.open(&path(call)?, |path| stack::outside(|| work(&job, path)))
}

/// The path's format. An option that it would ignore is an error.
fn format(call: &Call, scopes: &[Scope]) -> Result<Format> {
    let format = Format::of(&path(call)?)?;
    for (names, applies) in scopes.iter().filter(|(_, applies)| !applies(format)) {
        if let Some(name) = names.iter().find(|name| !convert::is_absent(call.value(name))) {
            fail!(Argument, "the option `{name}` is only for {}", Format::extensions(applies));
        }
    }
    Ok(format)
}

fn text_options(call: &Call) -> Result<text::Options> {
    Ok(text::Options {
        types: call.optional("dtype", types)?.unwrap_or(Types::Found),
        columns: call.optional("usecols", columns)?,
        delimiter: call.optional("delimiter", delimiter)?,
        decimal: call.optional("decimal", mark)?,
        thousands: call.optional("thousands", mark)?,
        header: call.optional("header", convert::flag)?,
        skipped_rows: call.optional("skiprows", convert::size)?.unwrap_or(0),
        most_rows: call.optional("max_rows", convert::size)?,
        encoding: call.optional("encoding", convert::text)?,
    })
}

fn columns(value: &Dynamic) -> Result<Vec<Column>> {
    one_or_more(value, |column| match convert::text(column) {
        Ok(name) => Ok(Column::Named(name)),
        Err(_) => convert::integer(column)
            .map(Column::At)
            .map_err(|_| expected("a column's name or position, or a list of them", column)),
    })
}

fn types(value: &Dynamic) -> Result<Types> {
    let wanted = |value: &Dynamic| match convert::text(value).as_deref() {
        Ok("str") => Ok(Wanted::Text),
        _ => convert::dtype(value).map(Wanted::Numbers),
    };
    let Ok(map) = value.as_map_ref() else { return wanted(value).map(Types::All) };
    let named = map.iter().map(|(name, value)| Ok((name.to_string(), wanted(value)?)));
    named.collect::<Result<_>>().map(Types::Named)
}

/// A character, or a string of one, that `is_allowed` accepts.
fn character(value: &Dynamic, what: &str, is_allowed: fn(u8) -> bool) -> Result<u8> {
    let text = value.as_char().map(String::from).or_else(|_| convert::text(value))?;
    match *text.as_bytes() {
        [byte] if is_allowed(byte) => Ok(byte),
        _ => fail!(Argument, "expected {what}, not {text:?}"),
    }
}

fn delimiter(value: &Dynamic) -> Result<u8> {
    character(value, "one character that no number has, such as \";\" or \"\\t\"", |byte| {
        !byte.is_ascii_alphanumeric() && !b"\"\r\n.+-".contains(&byte)
    })
}

fn mark(value: &Dynamic) -> Result<u8> {
    character(value, "\".\" or \",\"", |byte| matches!(byte, b'.' | b','))
}

fn contents(call: &Call) -> Result<Contents> {
    let Ok(map) = call.value("data").as_map_ref() else {
        return Ok(Contents::Array(call.array("data")?.clone()));
    };
    let entries = map.iter().map(|(name, value)| match entry(call, value) {
        Ok(entry) => Ok((name.to_string(), entry)),
        Err(Error::Argument(cause) | Error::Shape(cause)) => fail!(Argument, "`{name}`: {cause}"),
        Err(error) => Err(error),
    });
    entries.collect::<Result<_>>().map(Contents::Map)
}

fn entry(call: &Call, value: &Dynamic) -> Result<Entry> {
    match value.as_array_ref() {
        Ok(list) if list.first().is_some_and(Dynamic::is_string) => {
            list.iter().map(convert::text).collect::<Result<_>>().map(Entry::Texts)
        }
        _ => convert::array(value, None, &call.runtime()).map(Entry::Array),
    }
}

fn output(contents: Contents) -> Result<Output> {
    let entries = match contents {
        Contents::Array(array) => return Ok(array.into()),
        Contents::Map(entries) => entries,
    };
    let values = entries.into_iter().map(|(name, entry)| {
        let value = match entry {
            Entry::Array(array) => convert::from_array(array)?,
            Entry::Texts(texts) => texts.into(),
            Entry::Integer(integer) => integer.into(),
        };
        Ok((name.into(), value))
    });
    Output::plain(values.collect::<Result<Map>>()?)
}
