//! Walks a text cell by cell. The `csv` crate's reader cannot serve: it accepts a stray quote and runs
//! the rows after it together, knows no runs of spaces, and does not say which cells were quoted.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::io::{Outcome, refuse};

/// As a delimiter, it stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

pub struct Cursor<'a> {
    text: &'a str,
    pub at: usize,
    delimiter: u8,
    stop: &'a AtomicBool,
}

pub struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize, delimiter: u8, stop: &'a AtomicBool) -> Cursor<'a> {
        Cursor { text, at, delimiter, stop }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || byte == b'\t' && self.delimiter != b'\t'
    }

    #[inline]
    pub fn skip_padding(&mut self) {
        while self.peek().is_some_and(|byte| self.is_padding(byte)) {
            self.at += 1;
        }
    }

    /// Whether a bare cell ends after this many bytes.
    #[inline]
    pub fn ends_after(&self, length: usize) -> bool {
        self.rest().get(length).is_none_or(|&byte| {
            byte == self.delimiter || is_line_end(byte) || byte == b'\t' && self.delimiter == SPACES
        })
    }

    /// Moves to the next line, and gives what was left of this one.
    pub fn line(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let length = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        self.at += length;
        self.skip_line_end();
        &rest[..length]
    }

    #[inline]
    fn skip_line_end(&mut self) {
        self.at += usize::from(self.peek() == Some(b'\r'));
        self.at += usize::from(self.peek() == Some(b'\n'));
    }

    /// Whether this line has only delimiters and spaces.
    #[inline]
    pub fn is_blank(&self) -> bool {
        let is_filler = |byte| byte == self.delimiter || self.is_padding(byte);
        self.rest().iter().find(|&&byte| !is_filler(byte)).is_none_or(|&byte| is_line_end(byte))
    }

    /// Whether this line starts with `# `, or is `#` repeated. A cell such as `#N/A` is data.
    #[inline]
    pub fn is_comment(&self) -> bool {
        let after_marks = || self.rest().iter().find(|&&byte| byte != b'#');
        self.peek() == Some(b'#')
            && after_marks().is_none_or(|&byte| byte == b' ' || is_line_end(byte))
    }

    /// Passes a line that is blank, or a comment that cannot be a row of cells.
    #[inline]
    pub fn skip_empty_line(&mut self) -> bool {
        let (start, is_comment) = (self.at, self.is_comment());
        if !is_comment && !self.is_blank() {
            return false;
        }
        let has_cells =
            self.line().contains(char::from(self.delimiter)) && self.delimiter != SPACES;
        if is_comment && has_cells {
            self.at = start;
        }
        self.at > start
    }

    /// After a cell, moves to the next of its row, or else to the next line and gives false.
    #[inline]
    pub fn advance(&mut self) -> Outcome<bool> {
        self.check_stop()?;
        self.skip_padding();
        if self.peek().is_none_or(is_line_end) {
            self.skip_line_end();
            return Ok(false);
        }
        self.at += usize::from(self.delimiter != SPACES);
        Ok(true)
    }

    #[inline]
    pub fn check_stop(&self) -> Outcome<()> {
        if self.stop.load(Relaxed) { Err("interrupted".into()) } else { Ok(()) }
    }

    pub fn cell(&mut self) -> Outcome<Cell<'a>> {
        self.skip_padding();
        if self.peek() == Some(b'"') {
            return Ok(Cell { text: self.unquote()?, is_quoted: true });
        }
        let start = self.at;
        while !self.ends_after(0) {
            self.at += 1;
        }
        Ok(Cell { text: self.text[start..self.at].trim().into(), is_quoted: false })
    }

    fn unquote(&mut self) -> Outcome<Cow<'a, str>> {
        let (start, rest) = (self.at, self.rest());
        let mut quotes = memchr::memchr_iter(b'"', rest).skip(1);
        let close = loop {
            match quotes.next() {
                Some(at) if rest.get(at + 1) == Some(&b'"') => _ = quotes.next(),
                Some(at) => break at,
                None => refuse!("a quote is never closed"),
            }
        };
        self.at += close + 1;
        if self.delimiter != SPACES {
            self.skip_padding();
        }
        if !self.ends_after(0) {
            refuse!("a quote is left open, or has text after it");
        }
        let inside = &self.text[start + 1..start + close];
        Ok(if inside.contains('"') { inside.replace("\"\"", "\"").into() } else { inside.into() })
    }
}

#[inline]
fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
