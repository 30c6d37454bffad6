//! Tells titles, the header and data apart in a table's first lines, or finds that it cannot.

use super::cursor::SPACES;
use super::notation::Notation;
use super::sample::{Kind, Line, commonest};

/// The first lines of a table with `span` columns.
pub struct Survey<'a> {
    pub text: &'a str,
    pub lines: &'a [Line],
    pub span: usize,
    pub delimiter: u8,
}

impl Survey<'_> {
    /// How many lines at the top are titles by their shape alone.
    pub fn titles(&self) -> usize {
        let is_title = |line: &&Line| {
            let is_lone = line.kinds.len() == 1 && !line.has(Kind::Number);
            line.extent() < self.span && (is_lone || line.precedes_blank)
        };
        let count = self.lines.iter().take_while(is_title).count();
        if 2 * count < self.lines.len() { count } else { 0 }
    }

    /// How many lines are titles above rows that start with numbers and have no header.
    pub fn titles_above_numbers(&self) -> usize {
        let is_title = |line: &&Line| {
            let is_words = self.delimiter == SPACES || line.precedes_blank;
            let is_lone = line.filled() == 1 && self.span > 1;
            line.kinds[0] == Kind::Text && (is_lone || is_words && !line.fits(self.span))
        };
        let count = self.lines.iter().take_while(is_title).count();
        self.lines.get(count).filter(|line| line.kinds[0] == Kind::Number).map_or(0, |_| count)
    }

    /// The fullest line of words above the first that is surely data.
    pub fn header(&self) -> Option<usize> {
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
        let is_title = |at: usize| {
            lines[at].precedes_blank
                && (span == 1 || self.delimiter == SPACES || self.is_prose_above_names(at))
        };
        let header = (0..data).rev().filter(is_header);
        header.max_by_key(|&at| (lines[at].filled(), !is_title(at))).or_else(|| {
            self.titles_above_numbers().checked_sub(1).filter(|&at| self.omits_row_names(at))
        })
    }

    /// Whether a line has a space after its delimiter, as a sentence does, and the next has not.
    /// That one must be all words above rows with none, or it could be data.
    fn is_prose_above_names(&self, at: usize) -> bool {
        let [line, names, rows @ ..] = &self.lines[at..] else { return false };
        let pause = format!("{} ", char::from(self.delimiter));
        self.written(line).contains(&pause)
            && !self.written(names).contains(&pause)
            && names.count(Kind::Text) == self.span
            && !rows.iter().any(|row| row.has(Kind::Text))
    }

    /// Whether a line is a header as R writes it: with no cell above the rows' own quoted names.
    pub fn omits_row_names(&self, at: usize) -> bool {
        let [line, row, ..] = &self.lines[at..] else { return false };
        line.is_all_quoted
            && line.kinds.len() + 1 == self.span
            && (row.has_bare_number || self.delimiter == SPACES)
            && self.written(row).starts_with('"')
    }

    /// Whether quotes set some cells apart. In a file that quotes every cell they say nothing.
    pub fn quotes_mark_text(&self, header: usize) -> bool {
        self.lines[header].is_all_quoted
            && self.lines[header + 1..].iter().any(|row| row.has_bare_number)
    }

    /// The cell that shows that the line at `first` could as well be a header as data.
    pub fn may_be_header(&self, first: usize) -> Option<usize> {
        let (line, rows) = self.lines[first..].split_first()?;
        // A single column often starts at 0, but pandas gives every float a fraction.
        let are_floats = match self.span {
            1 => rows.iter().all(|row| row.has_fraction || row.filled() == 0),
            _ => rows.iter().any(|row| row.has_fraction),
        };
        let are_labelled = rows.iter().all(Line::starts_with_text);
        let is_unlike_rows = !rows.is_empty()
            && match line.kinds[0] {
                Kind::Empty => are_labelled,
                _ => line.counts && (are_floats || are_labelled),
            };
        // A label that comes again in other rows is no name.
        let recurs = |row: &Line| row.word == line.word && self.written(row) != self.written(line);
        let word = line.word.as_ref().filter(|_| !rows.iter().any(recurs)).map(|word| word.0);
        word.or(is_unlike_rows.then_some(0)).filter(|_| line.fits(self.span))
    }

    /// What to say if the line above `first` could as well be the header of a single column.
    pub fn may_be_one_column(&self, first: usize) -> Option<&'static str> {
        let name = self.lines[..first].last().filter(|line| !line.precedes_blank)?;
        let mut rows = self.lines[first..].iter().map(|line| self.written(line));
        let is_fraction = |row: &str| {
            row.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit() || byte == b',')
        };
        let is_grouped = |row: &str| Notation::any_reads(&row.replace(' ', "\u{a0}"));
        match (self.delimiter, self.span) {
            (b',', 2) if name.kinds.len() == 1 && rows.all(is_fraction) => Some(
                "the comma may part two columns or be a decimal mark: set #{ delimiter: \",\" } or \
                 #{ decimal: \",\" }",
            ),
            (SPACES, 2..) if rows.all(is_grouped) => Some(
                "the space may part columns or thousands: set #{ delimiter: \" \" }, or take the \
                 spaces out of the numbers",
            ),
            _ => None,
        }
    }

    fn written(&self, line: &Line) -> &str {
        self.text[line.start..line.end].trim()
    }
}
