//! Finds a table in a text: its delimiter, its header, and where its rows start. A line is passed over
//! only if it cannot be one of the rows. Any other is left to them, where it may be an error.

use std::sync::atomic::AtomicBool;

use super::cursor::{Cursor, SPACES};
use super::sample::{Kind, Line, Sample, commonest};
use super::{Options, row_number};
use crate::io::{Outcome, refuse};

pub struct Layout {
    pub delimiter: u8,
    /// Where the first row of data starts.
    pub start: usize,
    /// The cells of a row that hold the table. A spreadsheet may save empty ones on both sides.
    pub columns: std::ops::Range<usize>,
    /// One for each column, if there is a header.
    pub names: Option<Vec<String>>,
    /// The file quotes its text and not its numbers, so a number in quotes is text.
    pub quotes_mark_text: bool,
    /// The first row has text, so it might be a header.
    pub opens_with_text: bool,
}

impl Layout {
    pub fn find(text: &str, options: &Options, stop: &AtomicBool) -> Outcome<Layout> {
        let sample = sample(text, options, stop)?;
        let Sample { delimiter, width, ref lines, .. } = sample;
        let usual = lines.iter().filter(|line| line.kinds.len() == width);
        let span = usual.map(Line::extent).max().unwrap_or(width).max(1);
        let survey = Survey { lines, span, delimiter };

        let header = match options.header {
            Some(true) => Some(survey.titles()),
            Some(false) => None,
            None if is_numbering(&text[lines[0].start..lines[0].end], delimiter) => Some(0),
            None => survey.header(),
        };
        let first = header.map_or_else(|| survey.titles_above_numbers(), |header| header + 1);
        let start = match header {
            Some(header) => lines[header].end,
            None => lines[first].start,
        };
        if header.is_none() && options.delimiter.is_none() && survey.may_be_one_column(first, text)
        {
            refuse!(
                "row {}, column 1: the comma may part two columns or be a decimal mark: set \
                 #{{ delimiter: \",\" }} or #{{ decimal: \",\" }}",
                row_number(text, start)
            );
        }

        let cursor = |at| Cursor::new(text, at, delimiter, stop);
        let names = match (header, sample.comment) {
            (Some(header), _) => Some(header_cells(text, cursor(lines[header].start), span)?),
            (None, Some(comment)) if options.header.is_none() => commented(cursor(comment), span),
            _ => None,
        };
        let rows = &lines[first..];
        let is_vacant = |column: &usize| {
            let is_empty = |line: &Line| line.kinds.get(*column) == Some(&Kind::Empty);
            header.is_some_and(|header| lines[header..].iter().all(is_empty))
        };
        let margin = (0..span - 1).take_while(is_vacant).count();
        Ok(Layout {
            delimiter,
            start,
            columns: margin..span,
            names: names.map(|names| names[margin..].to_vec()),
            quotes_mark_text: header.is_some_and(|header| lines[header].is_all_quoted)
                && rows.iter().any(|line| line.has_bare_number),
            opens_with_text: rows.first().is_some_and(|line| line.has(Kind::Text)),
        })
    }
}

fn sample(text: &str, options: &Options, stop: &AtomicBool) -> Outcome<Sample> {
    let mut cursor = Cursor::new(text, 0, SPACES, stop);
    for _ in 0..options.skipped_rows {
        cursor.check_stop()?;
        if cursor.is_at_end() {
            break;
        }
        cursor.line();
    }
    // Excel takes the delimiter from such a line.
    let (start, declared) = match (cursor.at, cursor.line().as_bytes()) {
        (_, &[b's', b'e', b'p', b'=', mark]) if mark != b'"' => (cursor.at, Some(mark)),
        (start, _) => (start, None),
    };
    let cursor = |delimiter| Cursor::new(text, start, delimiter, stop);
    let sample = match options.delimiter.or(declared) {
        Some(delimiter) => Sample::take(cursor(delimiter), delimiter),
        None => Sample::best(cursor, options.decimal),
    };
    if sample.lines.is_empty() {
        refuse!("the file has no rows");
    }
    Ok(sample)
}

/// Whether a line is `,0,1,2` or the like: the header that pandas gives an array.
fn is_numbering(line: &str, delimiter: u8) -> bool {
    let delimiter = char::from(delimiter);
    let counts =
        |rest: &str| rest.split(delimiter).enumerate().all(|(at, cell)| cell == at.to_string());
    delimiter != char::from(SPACES) && line.trim_end().strip_prefix(delimiter).is_some_and(counts)
}

fn header_cells(text: &str, cursor: Cursor, span: usize) -> Outcome<Vec<String>> {
    let start = cursor.at;
    cells(cursor, span).map_err(|cause| format!("row {}: {cause}", row_number(text, start)).into())
}

/// The cells of a line, which must have this many.
fn cells(mut cursor: Cursor, span: usize) -> Outcome<Vec<String>> {
    let mut cells = vec![cursor.cell()?.text.into_owned()];
    while cursor.advance()? {
        cells.push(cursor.cell()?.text.into_owned());
    }
    if cells.len() < span || cells[span..].iter().any(|cell| !cell.is_empty()) {
        refuse!("the header ends at column {}, but other rows at column {span}", cells.len());
    }
    cells.truncate(span);
    Ok(cells)
}

/// The names in a comment such as `# x y`, which is how NumPy writes a header.
fn commented(mut cursor: Cursor, span: usize) -> Option<Vec<String>> {
    cursor.at += cursor.rest().iter().take_while(|&&byte| byte == b'#').count();
    cells(cursor, span).ok()
}

/// The first lines of a table with `span` columns.
struct Survey<'a> {
    lines: &'a [Line],
    span: usize,
    delimiter: u8,
}

impl Survey<'_> {
    /// How many lines at the top are titles by their shape alone.
    fn titles(&self) -> usize {
        let is_title = |line: &&Line| {
            let is_lone = line.kinds.len() == 1 && !line.has(Kind::Number);
            line.extent() < self.span && (is_lone || line.precedes_blank)
        };
        let count = self.lines.iter().take_while(is_title).count();
        if 2 * count < self.lines.len() { count } else { 0 }
    }

    /// How many lines are titles above rows that start with numbers and have no header.
    fn titles_above_numbers(&self) -> usize {
        let is_title = |line: &&Line| {
            let is_words = self.delimiter == SPACES || line.precedes_blank;
            let is_lone = line.filled() == 1 && self.span > 1;
            line.kinds[0] == Kind::Text && (is_lone || is_words && !line.fits(self.span))
        };
        let count = self.lines.iter().take_while(is_title).count();
        self.lines.get(count).filter(|line| line.kinds[0] == Kind::Number).map_or(0, |_| count)
    }

    /// The fullest line of words above the first that is surely data.
    fn header(&self) -> Option<usize> {
        let Survey { lines, span, .. } = *self;
        let bare = lines.iter().position(|line| line.has_bare_number).unwrap_or(0);
        // Above bare numbers, those in quotes are names.
        let has_number =
            |at: usize| lines[at].has(Kind::Number) && !(at < bare && lines[at].is_all_quoted);
        let usual = commonest(lines.iter().filter(|line| line.fits(span)).map(Line::extent))?;
        let is_data = |&at: &usize| {
            let line = &lines[at];
            let is_full = line.fits(span) && line.extent() >= usual;
            match (line.has(Kind::Text), line.has(Kind::Numeral)) {
                (false, false) => has_number(at),
                (false, true) => is_full && (has_number(at) || span == 1),
                (true, _) => is_full && has_number(at),
            }
        };
        let Some(data) = (0..lines.len()).find(is_data) else { return Some(self.titles()) };

        let is_numeric = |column: usize| {
            lines[data..].iter().any(|line| matches!(line.kinds.get(column), Some(Kind::Number)))
        };
        let names_numbers = |line: &Line| {
            let mut named = (0..span).filter(|&column| line.kinds[column] != Kind::Empty);
            span == 1 || line.kinds[0] == Kind::Empty || named.any(is_numeric)
        };
        let is_header = |&at: &usize| {
            let line = &lines[at];
            let is_wide = line.filled() > 1 || line.extent() == span;
            line.fits(span) && is_wide && !has_number(at) && names_numbers(line)
        };
        // In one column, or between spaces, a title can have the shape of the header below it.
        let may_be_title = span == 1 || self.delimiter == SPACES;
        let rank = |&at: &usize| (lines[at].filled(), !(may_be_title && lines[at].precedes_blank));
        (0..data).rev().filter(is_header).max_by_key(rank)
    }

    /// Whether the line above `first` could as well be the header of numbers with decimal commas.
    fn may_be_one_column(&self, first: usize, text: &str) -> bool {
        let is_fraction = |line: &Line| {
            let cells = text[line.start..line.end].trim().trim_start_matches('-');
            cells.bytes().all(|byte| byte.is_ascii_digit() || byte == b',')
        };
        let is_name = |line: &Line| line.kinds.len() == 1 && !line.precedes_blank;
        (self.delimiter, self.span) == (b',', 2)
            && self.lines[..first].last().is_some_and(is_name)
            && self.lines[first..].iter().all(is_fraction)
    }
}
