//! Finds whether a table's decimal mark is a point or a comma.

use rustc_hash::FxHashSet;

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
            (None, None) => return self.infer(),
        };
        Ok(Notation { decimal, has_groups })
    }

    /// Goes by the numbers that can be read in only one way: the first few, or failing those, all.
    fn infer(&self) -> Outcome<Notation> {
        let (delimiter, has) = (self.layout.delimiter, |byte| self.has(byte));
        // Semicolons are the delimiter where a comma is the decimal mark, and a point parts thousands.
        let is_continental = delimiter == b';';
        if !(has(if delimiter == b',' { b'"' } else { b',' }) || is_continental && has(b'.')) {
            return Ok(Notation { decimal: '.', has_groups: false });
        }
        let mut marks = self.first_rows(SAMPLE_BYTES, usize::MAX, Marks::default())?.sink;
        if marks.certain == [0, 0] {
            marks = Marks::default();
            self.scan(Marks::default, |more, _| {
                marks.add(more);
                Ok(())
            })?;
        }
        let has_groups = [0, 1].map(|decimal| marks.has_groups(decimal));
        let is_comma = match (marks.certain, marks.doubtful) {
            ([points, commas], _) if points + commas > 0 => commas > points,
            (_, [None, Some(_)]) if is_continental => true,
            (_, [Some(doubt), _]) if is_continental => return Err(self.ambiguous(doubt, '.')),
            (_, [_, Some(doubt)]) => return Err(self.ambiguous(doubt, ',')),
            _ => false,
        };
        let has_groups = has_groups[usize::from(is_comma)];
        Ok(Notation { decimal: if is_comma { ',' } else { '.' }, has_groups })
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

/// What is known of the point, and then of the comma.
#[derive(Default)]
struct Marks {
    /// The numbers whose decimal mark it must be.
    certain: [usize; 2],
    /// Whether one of those has the other mark between its thousands.
    has_both: [bool; 2],
    /// The first number in which it may be either.
    doubtful: [Option<Doubt>; 2],
    /// The columns that have a number of either sort.
    slots: [FxHashSet<usize>; 2],
}

struct Doubt {
    at: usize,
    slot: usize,
    text: String,
}

impl Marks {
    /// Whether, with this decimal mark, the other is between thousands. In a column that has both,
    /// as in `1,5` above `1.234`, it may as well be a slip.
    fn has_groups(&self, decimal: usize) -> bool {
        let other = 1 - decimal;
        let only_groups = self.certain[other] == 0 && self.doubtful[other].is_some();
        self.has_both[decimal] || only_groups && self.slots[0].is_disjoint(&self.slots[1])
    }

    fn add(&mut self, later: Marks) {
        for (mark, doubt) in later.doubtful.into_iter().enumerate() {
            self.certain[mark] += later.certain[mark];
            self.has_both[mark] |= later.has_both[mark];
            self.slots[mark].extend(&later.slots[mark]);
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
            self.slots[mark].insert(slot);
            if notations[1 - mark].reads(&text) {
                self.doubtful[mark].get_or_insert_with(|| Doubt {
                    at,
                    slot,
                    text: text.to_string(),
                });
            } else {
                self.certain[mark] += 1;
                self.has_both[mark] |= text.contains(notations[1 - mark].decimal);
            }
        }
        Ok(())
    }
}
