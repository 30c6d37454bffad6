//! What a cell holds, and the element of a dtype that it stands for.

use super::cursor::{Cell, Cursor};
use super::notation::Notation;
use crate::io::{Outcome, excerpt, refuse};
use crate::op::{DType, Scalar};

/// Every integer below this is an `f64`.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub enum Value<'a> {
    Missing,
    Flag(bool),
    /// Written as an integer, and small enough to be exact.
    Whole(f64),
    /// Any other integer. One beyond `i128` has its greatest value.
    Large {
        exact: i128,
        nearest: f64,
    },
    Real(f64),
    Text(Cell<'a>),
}

/// How a column's values become elements.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub dtype: DType,
    /// The script named the dtype, so a large integer may be rounded to it.
    pub is_asked: bool,
    /// What to do about a cell of text.
    pub advice: &'static str,
}

impl<'a> Value<'a> {
    /// Reads the next cell.
    #[inline(always)]
    pub fn read(cursor: &mut Cursor<'a>, notation: Notation, dtype: DType) -> Outcome<Value<'a>> {
        cursor.skip_padding();
        // Nearly every cell is a plain number, whose end is found by reading it.
        if let Some((number, length)) = parse_start(cursor.rest(), dtype)
            && number.abs() < EXACT
            && cursor.ends_after(length)
        {
            let text = &cursor.rest()[..length];
            if notation.decimal == '.' || !text.contains(&b'.') {
                cursor.at += length;
                return Ok(if is_integer(text) {
                    Value::Whole(number)
                } else {
                    Value::Real(number)
                });
            }
        }
        let cell = cursor.cell()?;
        Ok(notation.value(&cell.text, dtype).unwrap_or(Value::Text(cell)))
    }

    /// A number in plain notation, unless it is too large for a float.
    pub fn parse(text: &[u8], dtype: DType) -> Option<Value<'a>> {
        let (nearest, _) = parse_start(text, dtype).filter(|&(_, length)| length == text.len())?;
        if nearest.is_infinite() && text.iter().any(u8::is_ascii_digit) {
            return None;
        }
        Some(match is_integer(text) {
            false => Value::Real(nearest),
            true if nearest.abs() < EXACT => Value::Whole(nearest),
            true => {
                let exact = str::from_utf8(text).ok()?.parse().unwrap_or(i128::MAX);
                Value::Large { exact, nearest }
            }
        })
    }
}

#[inline(always)]
fn parse_start(text: &[u8], dtype: DType) -> Option<(f64, usize)> {
    if dtype == DType::F32 {
        let (number, length) = fast_float2::parse_partial::<f32, _>(text).ok()?;
        return Some((number.into(), length));
    }
    fast_float2::parse_partial(text).ok()
}

#[inline]
fn is_integer(number: &[u8]) -> bool {
    number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+'))
}

impl Conversion {
    /// The element, in the low bytes.
    #[inline(always)]
    pub fn bits(self, value: Value) -> Outcome<u64> {
        match value {
            Value::Whole(number) | Value::Real(number) if self.dtype == DType::F64 => {
                Ok(number.to_bits())
            }
            _ => Ok(self.scalar(value)?.to_bits(self.dtype)),
        }
    }

    fn scalar(self, value: Value) -> Outcome<Scalar> {
        let Conversion { dtype, is_asked, advice } = self;
        let integer = match value {
            Value::Text(cell) => return Err(complaint(&cell.text, dtype, advice).into()),
            Value::Flag(flag) => return Ok(Scalar::Bool(flag)),
            Value::Missing if dtype.is_float() => return Ok(Scalar::Float(f64::NAN)),
            Value::Missing => refuse!("{dtype} cannot hold a missing value: use a float dtype"),
            Value::Whole(number) | Value::Real(number) if dtype.is_float() => {
                return Ok(Scalar::Float(number));
            }
            Value::Large { exact, nearest } if dtype.is_float() => {
                if !is_asked && (nearest as i128 != exact || exact == i128::MAX) {
                    refuse!(
                        "{dtype} would round this integer: set `dtype` to i64 or u64 to keep it, \
                         to f64 to round it, or in load_table to \"str\""
                    );
                }
                return Ok(Scalar::Float(nearest));
            }
            Value::Large { exact: i128::MAX, .. } => refuse!("this is out of range for {dtype}"),
            Value::Large { exact, .. } => exact,
            Value::Whole(number) => (number as i64).into(),
            Value::Real(number) if number.fract() == 0.0 && number.abs() < EXACT => number as i128,
            Value::Real(number) => refuse!("{dtype} cannot hold {number:?} exactly"),
        };
        let (least, greatest) = dtype.bounds();
        if !(least..=greatest).contains(&integer) {
            refuse!("{integer} is out of range for {dtype}");
        }
        Ok(Scalar::Int(integer))
    }
}

fn complaint(text: &str, dtype: DType, advice: &str) -> String {
    let shown = excerpt(text);
    if text.parse::<f32>().is_ok_and(f32::is_infinite) {
        format!("{shown} is out of range for {dtype}")
    } else if Notation::any_reads(text) {
        format!("{shown} is not written as the other numbers are: set `decimal` or `thousands`")
    } else {
        format!("{shown} is not a number: {advice}")
    }
}
