//! The first lines of a text, as kinds of cells, and the delimiter that suits them best.

use std::cmp::Reverse;

use super::cursor::{Cursor, SPACES};
use super::notation::Notation;
use super::value::Value;
use crate::io::Outcome;
use crate::op::DType;

/// A sample has this many lines, or fewer if they are long.
const MOST_LINES: usize = 200;
const FEWEST_LINES: usize = 8;
pub const SAMPLE_BYTES: usize = 64 << 10;

/// Of those that suit equally, the first wins: a comma may be a decimal mark.
const DELIMITERS: [u8; 4] = *b"\t;|,";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    /// A number, a bool or a mark such as `NA`.
    Number,
    /// Text that starts as a number does, such as a date.
    Numeral,
    Text,
}

#[derive(Default)]
pub struct Line {
    pub start: usize,
    pub end: usize,
    pub kinds: Vec<Kind>,
    pub is_all_quoted: bool,
    pub has_bare_number: bool,
    /// Its first cell of text, and that cell's column.
    pub word: Option<(usize, String)>,
    pub has_fraction: bool,
    /// Its cells are exactly 0, 1, 2 and so on.
    pub counts: bool,
    has_comma: bool,
    pub precedes_blank: bool,
}

pub struct Sample {
    pub delimiter: u8,
    /// The usual number of cells in a line.
    pub width: usize,
    /// Those that are not blank or comments.
    pub lines: Vec<Line>,
    /// Where the last comment above all those starts.
    pub comment: Option<usize>,
}

impl Kind {
    pub fn of(text: &str) -> Kind {
        let text = text.trim();
        match Notation::POINT.value(text, DType::F64) {
            Some(Value::Missing) if text.is_empty() => Kind::Empty,
            Some(_) => Kind::Number,
            None if Notation::COMMA.reads(text) => Kind::Number,
            None if text.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric) => {
                Kind::Numeral
            }
            None => Kind::Text,
        }
    }
}

impl Line {
    fn read(cursor: &mut Cursor) -> Line {
        let mut line =
            Line { start: cursor.at, is_all_quoted: true, counts: true, ..Line::default() };
        if line.read_cells(cursor).is_err() {
            // It counts as data, so that it is not passed over and its error comes later.
            line = Line { start: line.start, kinds: vec![Kind::Number], ..Line::default() };
            cursor.line();
        }
        Line { end: cursor.at, precedes_blank: cursor.is_blank() && !cursor.is_at_end(), ..line }
    }

    fn read_cells(&mut self, cursor: &mut Cursor) -> Outcome<()> {
        loop {
            let cell = cursor.cell()?;
            let kind = Kind::of(&cell.text);
            self.counts = self.counts && cell.text == self.kinds.len().to_string();
            if kind == Kind::Text && self.word.is_none() {
                self.word = Some((self.kinds.len(), cell.text.to_string()));
            }
            self.kinds.push(kind);
            self.is_all_quoted &= cell.is_quoted;
            self.has_comma |= cell.text.contains(',');
            if kind == Kind::Number {
                self.has_bare_number |= !cell.is_quoted;
                self.has_fraction |= cell.text.contains(['.', ',']);
            }
            if !cursor.advance()? {
                return Ok(());
            }
        }
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn starts_with_text(&self) -> bool {
        matches!(self.kinds[0], Kind::Text | Kind::Numeral)
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.kinds.iter().filter(|&&other| other == kind).count()
    }

    pub fn filled(&self) -> usize {
        self.kinds.len() - self.count(Kind::Empty)
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1)
    }

    /// Whether it could be a row of a table with this many columns.
    pub fn fits(&self, columns: usize) -> bool {
        (self.extent()..=self.kinds.len()).contains(&columns)
    }
}

impl Sample {
    pub fn take(mut cursor: Cursor, delimiter: u8) -> Sample {
        let (mut lines, mut comment) = (Vec::<Line>::new(), None);
        let is_enough = |lines: &[Line], at: usize| {
            lines.len() >= MOST_LINES
                || lines.len() >= FEWEST_LINES && at - lines[0].start > SAMPLE_BYTES
        };
        while !cursor.is_at_end() && !is_enough(&lines, cursor.at) && cursor.check_stop().is_ok() {
            if cursor.is_comment() && lines.is_empty() {
                let start = cursor.at;
                if !cursor.line().trim_matches(['#', ' ']).is_empty() {
                    comment = Some(start);
                }
            } else if !cursor.skip_empty_line() {
                lines.push(Line::read(&mut cursor));
            }
        }
        let mut sample = Sample { delimiter, width: 1, lines, comment };
        sample.width = commonest(sample.lines.iter().map(|line| line.kinds.len())).unwrap_or(1);
        sample
    }

    /// Tries each delimiter but the decimal mark.
    pub fn best<'a>(cursor: impl Fn(u8) -> Cursor<'a>, decimal: Option<u8>) -> Sample {
        let take = |delimiter| Sample::take(cursor(delimiter), delimiter);
        let spaced = take(SPACES);
        let start = cursor(SPACES);
        let seen = &start.rest()[..spaced.lines.last().map_or(0, |last| last.end - start.at)];
        let is_possible = |mark: &u8| Some(*mark) != decimal && seen.contains(mark);
        let marked = DELIMITERS.into_iter().filter(is_possible).map(take);
        let scored = marked.chain([spaced]).filter_map(Sample::scored);
        match scored.min_by_key(|(score, _)| Reverse(*score)) {
            Some((_, best)) if best.width > 1 => best,
            // A single column, whose cells may have spaces.
            _ => Sample { width: 1, ..take(if decimal == Some(b',') { b';' } else { b',' }) },
        }
    }

    /// Fewer lines of an odd width are better, then fewer cells that are nearly numbers, then more numbers.
    fn scored(mut self) -> Option<(impl Ord + Copy + use<>, Sample)> {
        // Any words have spaces between them, so only lines with numbers or quotes speak for those.
        let speaks = |line: &&Line| match self.delimiter {
            SPACES if line.is_all_quoted => line.kinds.len() > 1,
            SPACES => line.has_bare_number && (line.kinds.len() > 1 || !line.has_comma),
            _ => line.kinds.len() > 1,
        };
        let width = commonest(self.lines.iter().filter(speaks).map(|line| line.kinds.len()))?;
        let rows = || self.lines.iter().filter(speaks).filter(|line| line.kinds.len() == width);
        let cells = |kind| rows().map(|line| line.count(kind)).sum::<usize>();
        let misfits = self.lines.len() - rows().count();
        let score = (Reverse(misfits), Reverse(cells(Kind::Numeral)), cells(Kind::Number));
        self.width = width;
        Some((score, self))
    }
}

/// Of those that are equally common, the greatest.
pub fn commonest(numbers: impl Iterator<Item = usize>) -> Option<usize> {
    let mut numbers: Vec<_> = numbers.collect();
    numbers.sort_unstable();
    numbers.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0])
}
