//! Finds a table in a text: its delimiter, its header, and where its rows start. A line is passed over
//! only if it cannot be one of the rows. Any other is left to them, where it may be an error.

use std::sync::atomic::AtomicBool;

use super::cursor::{Cursor, SPACES};
use super::sample::{Kind, Line, Sample};
use super::survey::Survey;
use super::{Options, row_number};
use crate::io::{Outcome, refuse};

pub struct Layout {
    pub delimiter: u8,
    /// Where the rows start: below the header, or else at the first of them.
    pub start: usize,
    /// Where the first row starts, past any blank lines.
    pub first_row: usize,
    /// The cells of a row that hold the table. A spreadsheet may save empty ones on both sides.
    pub columns: std::ops::Range<usize>,
    /// One for each column, if there is a header.
    pub names: Option<Vec<String>>,
    /// The file quotes its text and not its numbers, so a number in quotes is text.
    pub quotes_mark_text: bool,
    /// The first column is text, so a line that starts with `# ` may be a row.
    starts_with_text: bool,
}

impl Layout {
    pub fn find(text: &str, options: &Options, stop: &AtomicBool) -> Outcome<Layout> {
        let sample = sample(text, options, stop)?;
        let Sample { delimiter, width, ref lines, .. } = sample;
        let usual = lines.iter().filter(|line| line.kinds.len() == width);
        let span = usual.map(Line::extent).max().unwrap_or(width).max(1);
        let survey = Survey { text, lines, span, delimiter };

        let header = match options.header {
            Some(true) if survey.omits_row_names(0) => Some(0),
            Some(true) => Some(survey.titles()),
            Some(false) => None,
            None if is_numbering(&text[lines[0].start..lines[0].end], delimiter) => Some(0),
            None => survey.header(),
        };
        let first = header.map_or_else(|| survey.titles_above_numbers(), |header| header + 1);
        let cursor = |at| Cursor::new(text, at, delimiter, stop);
        let names = match (header, sample.comment) {
            (Some(header), _) => Some(header_cells(&survey, header, cursor(lines[header].start))?),
            (None, Some(comment)) if options.header.is_none() => commented(cursor(comment), span),
            _ => None,
        };
        if header.is_none() {
            check_doubts(&survey, first, options, names.is_some())?;
        }

        let rows = &lines[first..];
        let first_row = rows.first().map_or(text.len(), |row| row.start);
        let is_vacant = |column: &usize| {
            let is_empty = |line: &Line| line.kinds.get(*column) == Some(&Kind::Empty);
            header.is_some_and(|header| lines[header..].iter().all(is_empty))
        };
        let margin = (0..span - 1).take_while(is_vacant).count();
        Ok(Layout {
            delimiter,
            start: header.map_or(first_row, |header| lines[header].end),
            first_row,
            columns: margin..span,
            names: names.map(|names| names[margin..].to_vec()),
            quotes_mark_text: header.is_some_and(|header| survey.quotes_mark_text(header)),
            starts_with_text: rows.is_empty() || rows.iter().any(Line::starts_with_text),
        })
    }

    /// Whether a line that looks like a comment has the cells of a row.
    pub fn is_row(&self, line: Cursor) -> bool {
        self.starts_with_text && line.is_comment() && cells(line, self.columns.end).is_ok()
    }
}

/// Refuses rows with no header above them that can be read in two ways, unless an option picks one.
fn check_doubts(survey: &Survey, first: usize, options: &Options, is_named: bool) -> Outcome<()> {
    let row = || row_number(survey.text, survey.lines[first].start);
    if options.delimiter.is_none()
        && let Some(doubt) = survey.may_be_one_column(first)
    {
        refuse!("row {}, column 1: {doubt}", row());
    }
    if options.header.is_none()
        && !is_named
        && let Some(cell) = survey.may_be_header(first)
    {
        refuse!(
            "row {}, column {}: this row may be names or data: set #{{ header: true }} or \
             #{{ header: false }}, or `skiprows` if it is a title",
            row(),
            cell + 1
        );
    }
    Ok(())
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

fn header_cells(survey: &Survey, header: usize, cursor: Cursor) -> Outcome<Vec<String>> {
    let (start, unnamed) = (cursor.at, usize::from(survey.omits_row_names(header)));
    let names = cells(cursor, survey.span - unnamed)
        .map_err(|cause| format!("row {}: {cause}", row_number(survey.text, start)))?;
    Ok([vec![String::new(); unnamed], names].concat())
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
