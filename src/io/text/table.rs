//! A text file's columns by name. One pass finds what each holds, and a second reads it.

use rustc_hash::FxHashSet;

use super::body::{Body, Sink};
use super::cursor::Cursor;
use super::matrix::Parts;
use super::notation::Notation;
use super::value::{Conversion, Value};
use super::write::unguarded;
use super::{Options, Types, Wanted};
use crate::error::Error;
use crate::io::input::Input;
use crate::io::job::{Job, check_host_room};
use crate::io::{Entry, Outcome, excerpt, position, refuse};
use crate::op::{DType, Shape};

const ADVICE: &str = "to read a column as text, set `dtype` to a map such as #{ name: \"str\" }";

/// About what a string takes besides its text, once it is in a list.
const STRING_BYTES: usize = 96;

pub fn load_table(input: &Input, options: &Options) -> Outcome<Vec<(String, Entry)>> {
    let (job, bytes) = (input.job, input.whole()?);
    let text = super::decode(&bytes, options)?;
    let body = Body::find(job, &text, options)?;
    job.check_entries(body.picked.len())?;
    let (tallies, rows) = survey(&body)?;
    let names = names(&body)?;
    let conversions = conversions(&tallies, &names, &options.types)?;
    check_sizes(job, &conversions, rows, text.len())?;

    let mut columns: Vec<(Parts, Vec<String>)> = names.iter().map(|_| Default::default()).collect();
    let mut string_bytes = 0;
    let sink = || Cells {
        columns: vec![Default::default(); names.len()],
        conversions: &conversions,
        notation: body.notation,
    };
    body.scan(sink, |cells, _| {
        for ((parts, texts), (bytes, more)) in columns.iter_mut().zip(cells.columns) {
            string_bytes += more.iter().map(String::len).sum::<usize>();
            parts.push(bytes);
            texts.extend(more);
        }
        check_limit(string_bytes, job.limits.string_bytes, "bytes in strings")
    })?;

    let entry = |((parts, texts), conversion): ((Parts, _), &Option<Conversion>)| match conversion {
        Some(conversion) => {
            parts.upload(job, conversion.dtype, Shape::from_slice(&[rows])).map(Entry::Array)
        }
        None => Ok(Entry::Texts(texts)),
    };
    let entries = columns.into_iter().zip(&conversions).map(entry);
    names.into_iter().zip(entries).map(|(name, entry)| Ok((name, entry?))).collect()
}

/// A column with no name is called by its position, as in `column0`.
fn names(body: &Body) -> Outcome<Vec<String>> {
    let given = body.layout.names.as_ref();
    let mut seen = FxHashSet::default();
    let name = |&column: &usize| {
        let name = match given.map(|names| unguarded(&names[column])) {
            None | Some("") => format!("column{column}"),
            Some(name) => name.to_owned(),
        };
        if !seen.insert(name.clone()) {
            refuse!(
                "column {} of the header repeats the name {}: `usecols` picks columns by position",
                body.layout.columns.start + column + 1,
                excerpt(&name)
            );
        }
        Ok(name)
    };
    body.picked.iter().map(name).collect()
}

/// For each column, how it becomes numbers, unless it is text.
fn conversions(
    tallies: &[Tally],
    names: &[String],
    types: &Types,
) -> Outcome<Vec<Option<Conversion>>> {
    let conversion = |dtype, is_asked| Conversion { dtype, is_asked, advice: ADVICE };
    let asked = |wanted| match wanted {
        Wanted::Numbers(dtype) => Some(conversion(dtype, true)),
        Wanted::Text => None,
    };
    let found = tallies.iter().map(|tally| tally.dtype().map(|dtype| conversion(dtype, false)));
    let mut conversions: Vec<_> = found.collect();
    match types {
        Types::Found => {}
        Types::All(wanted) => {
            conversions.iter_mut().for_each(|each| *each = each.and(asked(*wanted)))
        }
        Types::Named(named) => {
            for (name, wanted) in named {
                conversions[position(name, names)?] = asked(*wanted);
            }
        }
    }
    Ok(conversions)
}

fn check_sizes(job: &Job, columns: &[Option<Conversion>], rows: usize, text: usize) -> Outcome<()> {
    let items = rows * columns.iter().filter(|column| column.is_none()).count();
    check_limit(items, job.limits.list_items, "items in lists")?;
    let bytes = rows * columns.iter().flatten().map(|column| column.dtype.size()).sum::<usize>();
    job.check_room(bytes)?;
    check_host_room(bytes + if items > 0 { items * STRING_BYTES + text } else { 0 })
}

fn check_limit(count: usize, most: usize, what: &str) -> Outcome<()> {
    if count > most {
        let message = format!(
            "the table's text is past the host's limit of {most} {what}: `usecols` and `max_rows` \
             read less"
        );
        return Err(Error::Limit(message).into());
    }
    Ok(())
}

/// Also counts the rows.
fn survey(body: &Body) -> Outcome<(Vec<Tally>, usize)> {
    let blank = || vec![Tally::default(); body.picked.len()];
    let (mut tallies, mut rows) = (blank(), 0);
    let (notation, quotes_mark_text) = (body.notation, body.layout.quotes_mark_text);
    body.scan(
        || Survey { tallies: blank(), notation, quotes_mark_text },
        |survey, more| {
            tallies.iter_mut().zip(survey.tallies).for_each(|(tally, later)| tally.add(later));
            rows += more;
            Ok(())
        },
    )?;
    Ok((tallies, rows))
}

/// What a column's cells are.
#[derive(Clone, Copy, Default)]
struct Tally {
    numbers: usize,
    flags: usize,
    texts: usize,
    is_marked_text: bool,
    has_leading_zero: bool,
    has_real: bool,
    has_missing: bool,
    /// Of its integers, and 0.
    least: i128,
    greatest: i128,
}

impl Tally {
    fn add(&mut self, other: Tally) {
        self.numbers += other.numbers;
        self.flags += other.flags;
        self.texts += other.texts;
        self.is_marked_text |= other.is_marked_text;
        self.has_leading_zero |= other.has_leading_zero;
        self.has_real |= other.has_real;
        self.has_missing |= other.has_missing;
        self.least = self.least.min(other.least);
        self.greatest = self.greatest.max(other.greatest);
    }

    /// A column that is mostly numbers is numbers, so that a stray word in it is an error.
    fn dtype(&self) -> Option<DType> {
        // Such as zip codes, whose zeros a number would lose.
        let is_codes = self.has_leading_zero && !self.has_real && self.texts == 0;
        if self.is_marked_text || is_codes || self.texts > self.numbers + self.flags {
            return None;
        }
        let holds =
            |dtype: &DType| dtype.bounds().0 <= self.least && self.greatest <= dtype.bounds().1;
        let exact = match (self.numbers, self.flags) {
            _ if self.has_real || self.has_missing => None,
            (0, 0) => None,
            (0, _) => Some(DType::Bool),
            _ => [DType::I64, DType::U64].into_iter().find(holds),
        };
        Some(exact.unwrap_or(DType::F64))
    }
}

struct Survey {
    tallies: Vec<Tally>,
    notation: Notation,
    quotes_mark_text: bool,
}

impl Sink for Survey {
    #[inline]
    fn take(&mut self, slot: usize, cursor: &mut Cursor) -> Outcome<()> {
        let tally = &mut self.tallies[slot];
        cursor.skip_padding();
        let written = cursor.rest();
        tally.is_marked_text |= self.quotes_mark_text && written.starts_with(b"\"");
        let mut integer = |integer: i128| {
            tally.numbers += 1;
            tally.has_leading_zero |=
                matches!(written, [b'0', b'0'..=b'9', ..] | [b'"', b'0', b'0'..=b'9', ..]);
            (tally.least, tally.greatest) = (tally.least.min(integer), tally.greatest.max(integer));
        };
        match Value::read(cursor, self.notation, DType::F64)? {
            Value::Whole(number) => integer((number as i64).into()),
            Value::Large { exact, .. } => integer(exact),
            Value::Real(_) => (tally.numbers, tally.has_real) = (tally.numbers + 1, true),
            Value::Missing => tally.has_missing = true,
            Value::Flag(_) => tally.flags += 1,
            // A number in another notation must not turn its column into text.
            Value::Text(cell) if Notation::any_reads(&cell.text) => tally.numbers += 1,
            Value::Text(_) => tally.texts += 1,
        }
        Ok(())
    }
}

struct Cells<'a> {
    /// Each has either elements or texts.
    columns: Vec<(Vec<u8>, Vec<String>)>,
    conversions: &'a [Option<Conversion>],
    notation: Notation,
}

impl Sink for Cells<'_> {
    #[inline]
    fn take(&mut self, slot: usize, cursor: &mut Cursor) -> Outcome<()> {
        let (bytes, texts) = &mut self.columns[slot];
        match self.conversions[slot] {
            Some(conversion) => {
                let bits =
                    conversion.bits(Value::read(cursor, self.notation, conversion.dtype)?)?;
                bytes.extend_from_slice(&bits.to_le_bytes()[..conversion.dtype.size()]);
            }
            None => texts.push(unguarded(&cursor.cell()?.text).to_owned()),
        }
        Ok(())
    }
}
