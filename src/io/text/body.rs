//! A table's rows: the columns to read, and sharing the rows among threads.

use std::ops::Range;

use rayon::prelude::*;

use super::cursor::Cursor;
use super::layout::Layout;
use super::notation::Notation;
use super::{Column, Options, row_number};
use crate::backend::threads::parallel;
use crate::io::job::Job;
use crate::io::{Cause, Outcome, excerpt, position, refuse};
use crate::op::shape;

/// The text that one thread takes at a time, and how many of those are read before they are gathered.
const CHUNK_BYTES: usize = 512 << 10;
const CHUNKS_PER_BATCH: usize = 64;

pub struct Body<'a> {
    job: &'a Job<'a>,
    text: &'a str,
    pub layout: Layout,
    pub notation: Notation,
    /// The columns to read, in the order that they were asked for. A place in this is a *slot*.
    pub picked: Vec<usize>,
    /// For each cell of a row.
    slots: Vec<Option<usize>>,
}

/// Takes in the cells of some rows.
pub trait Sink: Send {
    /// Must read one cell.
    fn take(&mut self, slot: usize, cursor: &mut Cursor) -> Outcome<()>;

    fn start_row(&mut self) {}
}

struct Skip;

impl Sink for Skip {
    fn take(&mut self, _: usize, cursor: &mut Cursor) -> Outcome<()> {
        cursor.cell().map(drop)
    }
}

/// An error in the row at an offset. Its line is counted only if it is reported.
pub struct Fault {
    pub row: usize,
    pub cell: usize,
    pub cause: Cause,
}

/// What came of reading the rows that start in a range.
pub struct Chunk<S> {
    pub sink: S,
    rows: usize,
    end: usize,
}

impl<'a> Body<'a> {
    pub fn find(job: &'a Job, text: &'a str, options: &Options) -> Outcome<Body<'a>> {
        let layout = Layout::find(text, options, job.stop)?;
        let picked = pick(&layout, options.columns.as_deref())?;
        let mut slots = vec![None; layout.columns.end];
        for (slot, column) in picked.iter().enumerate() {
            if slots[layout.columns.start + column].replace(slot).is_some() {
                refuse!("`usecols` has column {column} twice");
            }
        }
        let mut body = Body { job, text, layout, notation: Notation::POINT, picked, slots };
        if let Some(most) = options.most_rows {
            body.text = &text[..body.first_rows(text.len(), most, Skip)?.end];
        }
        body.notation = body.find_notation(options)?;
        Ok(body)
    }

    /// Reads, on this thread, at most so many of the rows that start within so many bytes.
    pub fn first_rows<S: Sink>(&self, bytes: usize, most: usize, sink: S) -> Outcome<Chunk<S>> {
        let start = self.layout.start;
        let range = start..self.text.len().min(start + bytes);
        self.read(range, most, sink).map_err(|fault| self.explain(fault))
    }

    /// Whether any row has this byte.
    pub fn has(&self, byte: u8) -> bool {
        memchr::memchr(byte, &self.text.as_bytes()[self.layout.start..]).is_some()
    }

    /// Reads every row, and hands `gather` the sinks in order, each with its count of rows.
    pub fn scan<S: Sink>(
        &self,
        sink: impl Fn() -> S + Sync,
        mut gather: impl FnMut(S, usize) -> Outcome<()>,
    ) -> Outcome<()> {
        let read = |range: &Range<usize>| self.read(range.clone(), usize::MAX, sink());
        let mut at = self.layout.start;
        while at < self.text.len() {
            let ranges = self.batch(at);
            let chunks = match &ranges[..] {
                [only] => vec![read(only)],
                _ => parallel(|| ranges.par_iter().map(read).collect())?,
            };
            for (range, chunk) in ranges.iter().zip(chunks) {
                // The line that a chunk was started at may have been within quotes.
                let chunk = if range.start == at { chunk } else { read(&(at..range.end)) };
                let Chunk { sink, rows, end } = chunk.map_err(|fault| self.explain(fault))?;
                gather(sink, rows)?;
                at = end;
            }
        }
        Ok(())
    }

    /// Cuts the next of the text at the ends of lines.
    fn batch(&self, start: usize) -> Vec<Range<usize>> {
        let mut cursor = self.cursor(start);
        let next = |_| {
            let start = cursor.at;
            cursor.at = self.text.ceil_char_boundary(start + CHUNK_BYTES);
            cursor.line();
            (cursor.at > start).then_some(start..cursor.at)
        };
        (0..CHUNKS_PER_BATCH).map_while(next).collect()
    }

    fn cursor(&self, at: usize) -> Cursor<'a> {
        Cursor::new(self.text, at, self.layout.delimiter, self.job.stop)
    }

    fn read<S: Sink>(
        &self,
        range: Range<usize>,
        most: usize,
        mut sink: S,
    ) -> Result<Chunk<S>, Fault> {
        let (mut cursor, mut rows) = (self.cursor(range.start), 0);
        while cursor.at < range.end && rows < most {
            let (row, mut cell) = (cursor.at, 0);
            let outcome = match cursor.skip_empty_line() && !self.takes_back(&mut cursor, row) {
                true => cursor.check_stop(),
                false => self.read_row(&mut cursor, &mut sink, &mut cell).map(|()| rows += 1),
            };
            outcome.map_err(|cause| Fault { row, cell, cause })?;
        }
        Ok(Chunk { sink, rows, end: cursor.at })
    }

    /// Goes back to a line that was passed over, if it is a row after all.
    #[cold]
    fn takes_back(&self, cursor: &mut Cursor, line: usize) -> bool {
        let is_row = self.layout.is_row(self.cursor(line));
        if is_row {
            cursor.at = line;
        }
        is_row
    }

    /// After an error, `cell` is where it is.
    #[inline(always)]
    fn read_row(&self, cursor: &mut Cursor, sink: &mut impl Sink, cell: &mut usize) -> Outcome<()> {
        sink.start_row();
        loop {
            match self.slots.get(*cell) {
                Some(&Some(slot)) => sink.take(slot, cursor)?,
                _ if cursor.cell()?.text.is_empty() || self.layout.columns.contains(cell) => {}
                _ => return Err(self.ragged("a cell lies outside the table")),
            }
            *cell += 1;
            if !cursor.advance()? {
                let is_short = *cell < self.slots.len();
                return if is_short { Err(self.ragged("the row ends early")) } else { Ok(()) };
            }
        }
    }

    #[cold]
    fn ragged(&self, what: &str) -> Cause {
        let (count, delimiter) = (self.layout.columns.len(), char::from(self.layout.delimiter));
        match count {
            1 => {
                format!("{what}, which has one column; a decimal comma needs #{{ decimal: \",\" }}")
            }
            _ => format!("{what}: the other rows have {count} cells, parted by {delimiter:?}"),
        }
        .into()
    }

    pub fn explain(&self, Fault { row, cell, cause }: Fault) -> Cause {
        let Layout { first_row, ref columns, ref names, .. } = self.layout;
        let name = || names.as_ref()?.get(cell.checked_sub(columns.start)?);
        let name = name().map_or(String::new(), |name| format!(" ({})", excerpt(name)));
        let advice = if row == first_row {
            "; `skiprows` and `header` say where the data starts"
        } else {
            ""
        };
        let (row, column) = (row_number(self.text, row), cell + 1);
        format!("row {row}, column {column}{name}: {cause}{advice}").into()
    }
}

fn pick(layout: &Layout, columns: Option<&[Column]>) -> Outcome<Vec<usize>> {
    let count = layout.columns.len();
    let find = |column: &Column| match (column, &layout.names) {
        (&Column::At(at), _) => Ok(shape::from_end(at, count)
            .ok_or(format!("`usecols` has {at}, but there are {count} columns"))?),
        (Column::Named(name), Some(names))
            if names.iter().filter(|other| *other == name).count() > 1 =>
        {
            refuse!("several columns are named {}: pick one by its position", excerpt(name))
        }
        (Column::Named(name), Some(names)) => position(name, names),
        (Column::Named(_), None) => refuse!("no header was found, so `usecols` needs positions"),
    };
    match columns {
        Some([]) => refuse!("`usecols` is empty"),
        Some(columns) => columns.iter().map(find).collect(),
        None => Ok((0..count).collect()),
    }
}
