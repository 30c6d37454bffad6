//! Finds whether a table's decimal mark is a point or a comma.

use super::Options;
use super::body::{Body, Fault, Sink};
use super::cursor::Cursor;
use super::notation::Notation;
use super::sample::SAMPLE_BYTES;
use crate::io::{Cause, Outcome, refuse};

impl Body<'_> {
    pub fn find_notation(&self, options: &Options) -> Outcome<Notation> {
        let has_groups = options.thousands.is_some();
        let decimal = match (options.decimal, options.thousands) {
            (Some(decimal), Some(thousands)) if decimal == thousands => {
                refuse!("`decimal` and `thousands` must differ")
            }
            (Some(decimal), _) => decimal.into(),
            (None, Some(b'.')) => ',',
            (None, Some(_)) => '.',
            (None, None) => self.find_decimal()?,
        };
        Ok(Notation { decimal, has_groups })
    }

    /// Goes by the numbers that can be read in only one way: the first few, or failing those, all.
    fn find_decimal(&self) -> Outcome<char> {
        let (delimiter, has) = (self.layout.delimiter, |byte| self.has(byte));
        // Semicolons are the delimiter where a comma is the decimal mark, and a point parts thousands.
        let is_continental = delimiter == b';';
        if !(has(if delimiter == b',' { b'"' } else { b',' }) || is_continental && has(b'.')) {
            return Ok('.');
        }
        let mut marks = self.first_rows(SAMPLE_BYTES, usize::MAX, Marks::default())?.sink;
        if marks.certain == [0, 0] {
            marks = Marks::default();
            self.scan(Marks::default, |more, _| {
                marks.add(more);
                Ok(())
            })?;
        }
        match (marks.certain, marks.doubtful) {
            ([points, commas], _) if points + commas > 0 => {
                Ok(if commas > points { ',' } else { '.' })
            }
            (_, [None, Some(_)]) if is_continental => Ok(','),
            (_, [Some(doubt), _]) if is_continental => Err(self.ambiguous(doubt, '.')),
            (_, [_, Some(doubt)]) => Err(self.ambiguous(doubt, ',')),
            _ => Ok('.'),
        }
    }

    fn ambiguous(&self, Doubt { at, slot, text }: Doubt, mark: char) -> Cause {
        let cause = format!(
            "{text:?} can be read in two ways: set #{{ decimal: \"{mark}\" }} or \
             #{{ thousands: \"{mark}\" }}"
        );
        let cell = self.layout.columns.start + self.picked[slot];
        self.explain(Fault { row: at, cell, cause: cause.into() })
    }
}

/// For the point and then the comma: the numbers whose decimal mark it must be, and the first in
/// which it may be that or part thousands.
#[derive(Default)]
struct Marks {
    certain: [usize; 2],
    doubtful: [Option<Doubt>; 2],
}

struct Doubt {
    at: usize,
    slot: usize,
    text: String,
}

impl Marks {
    fn add(&mut self, later: Marks) {
        for (mark, doubt) in later.doubtful.into_iter().enumerate() {
            self.certain[mark] += later.certain[mark];
            self.doubtful[mark] = self.doubtful[mark].take().or(doubt);
        }
    }
}

impl Sink for Marks {
    fn take(&mut self, slot: usize, cursor: &mut Cursor) -> Outcome<()> {
        let (at, text) = (cursor.at, cursor.cell()?.text);
        let notations = [Notation::POINT, Notation::COMMA];
        for (mark, notation) in notations.into_iter().enumerate() {
            if !text.contains(notation.decimal) || !notation.reads(&text) {
                continue;
            }
            if notations[1 - mark].reads(&text) {
                self.doubtful[mark].get_or_insert_with(|| Doubt {
                    at,
                    slot,
                    text: text.to_string(),
                });
            } else {
                self.certain[mark] += 1;
            }
        }
        Ok(())
    }
}
