//! The ways in which numbers are written: the decimal mark, and marks between thousands.

use smallvec::SmallVec;

use super::value::Value;
use crate::op::DType;

/// Cells that stand for no value. `nan` is a number.
const MISSING: &[&str] = &["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "null", "NULL", "None"];

/// These can only be between thousands: no-break and thin spaces, and apostrophes.
const GROUP_MARKS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[derive(Clone, Copy, PartialEq)]
pub struct Notation {
    pub decimal: char,
    /// Whether the other of `.` and `,` is known to be between thousands, even in a whole number.
    pub has_groups: bool,
}

impl Notation {
    /// Between them, these read every number that any notation does.
    pub const POINT: Notation = Notation { decimal: '.', has_groups: true };
    pub const COMMA: Notation = Notation { decimal: ',', has_groups: true };

    pub fn any_reads(text: &str) -> bool {
        Notation::POINT.reads(text) || Notation::COMMA.reads(text)
    }

    pub fn reads(self, text: &str) -> bool {
        self.number(text.trim(), DType::F64).is_some()
    }

    /// Anything but text. A float is rounded once, to `dtype` if that is a float.
    pub fn value(self, text: &str, dtype: DType) -> Option<Value<'static>> {
        let text = text.trim();
        self.number(text, dtype).or_else(|| match text {
            "true" | "True" | "TRUE" => Some(Value::Flag(true)),
            "false" | "False" | "FALSE" => Some(Value::Flag(false)),
            _ => MISSING.contains(&text).then_some(Value::Missing),
        })
    }

    fn number(self, text: &str, dtype: DType) -> Option<Value<'static>> {
        let other = if self.decimal == '.' { ',' } else { '.' };
        let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
            Some(unsigned) => ("-", unsigned),
            None => text.strip_prefix('+').map_or(("", text), |unsigned| ("+", unsigned)),
        };
        if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == self.decimal) {
            // Only `inf` and `nan` are left.
            return Value::parse(text.as_bytes(), dtype).filter(|_| !text.contains(other));
        }
        let (whole, fraction) = match unsigned.split_once(self.decimal) {
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (unsigned, None),
        };
        let mut plain = SmallVec::<[u8; 64]>::from_slice(sign.as_bytes());
        match whole
            .chars()
            .find(|&mark| mark == other || mark == ' ' || GROUP_MARKS.contains(&mark))
        {
            None => plain.extend_from_slice(whole.as_bytes()),
            Some(mark) => {
                let is_certain = GROUP_MARKS.contains(&mark)
                    || fraction.is_some()
                    || mark == other && self.has_groups;
                if !is_certain || !is_grouped(whole, mark) {
                    return None;
                }
                plain.extend(whole.bytes().filter(u8::is_ascii_digit));
            }
        }
        if let Some(fraction) = fraction {
            plain.push(b'.');
            plain.extend_from_slice(fraction.as_bytes());
        }
        Value::parse(&plain, dtype)
    }
}

fn is_grouped(whole: &str, mark: char) -> bool {
    let is_group = |(at, group): (usize, &str)| {
        let fewest = if at == 0 { 1 } else { 3 };
        (fewest..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    !whole.starts_with('0') && whole.split(mark).enumerate().all(is_group)
}
