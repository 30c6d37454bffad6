//! One number as text: Python's format mini-language, and the decimal digits that grids share.

use std::str::Chars;

use crate::error::{Result, fail};
use crate::op::{DType, Scalar};

/// The greatest width or precision, so that a short spec cannot ask for gigabytes of text.
const LIMIT: usize = 1000;

/// What Python's `format(number, spec)` gives, except that a bare bool is `true` or `false`.
pub fn format_number(number: Scalar, spec: &str) -> Result<String> {
    if spec.is_empty() {
        return Ok(plain(number, number.dtype()));
    }
    let parsed = Spec::parse(spec)?;
    let is_float = matches!(number, Scalar::Float(_));
    let mut magnitude = match parsed.style {
        Some(style @ ('d' | 'x' | 'X' | 'b' | 'o')) if is_float => {
            fail!(Argument, "the format type '{style}' is for integers, not floats")
        }
        None | Some('d' | 'x' | 'X' | 'b' | 'o') if !is_float => {
            if parsed.precision.is_some() {
                fail!(Argument, "the format {spec:?} gives an integer a precision; use type 'f'");
            }
            parsed.integer(number.as_i128().unsigned_abs())
        }
        _ => parsed.float(number.as_f64().abs()),
    };
    if matches!(parsed.style, Some('E' | 'F' | 'G' | 'X')) {
        magnitude.make_ascii_uppercase();
    }
    Ok(parsed.pad(minus(number.as_f64()).unwrap_or(parsed.plus), &magnitude))
}

/// What NumPy prints for a scalar of `dtype`: the fewest digits that identify it.
pub fn plain(number: Scalar, dtype: DType) -> String {
    let number = match number {
        Scalar::Bool(flag) => return flag.to_string(),
        Scalar::Int(number) => return number.to_string(),
        Scalar::Float(number) => number,
    };
    let large = if dtype == DType::F32 { 1e6 } else { 1e16 };
    let magnitude = match number.abs() {
        size if !size.is_finite() => size.to_string().to_lowercase(),
        size if size != 0.0 && !(1e-4..large).contains(&size) => {
            Decimal::shortest(size, dtype).scientific()
        }
        size => with_point(Decimal::shortest(size, dtype).positional()),
    };
    format!("{}{magnitude}", minus(number).unwrap_or_default())
}

/// Negative zero shows its sign, and NaN never does.
pub(super) fn minus(number: f64) -> Option<&'static str> {
    (number.is_sign_negative() && !number.is_nan()).then_some("-")
}

fn with_point(text: String) -> String {
    if text.contains('.') { text } else { text + ".0" }
}

/// The significant digits of a finite magnitude, and the power of ten of the first.
pub(super) struct Decimal {
    pub digits: String,
    pub exponent: i32,
}

impl Decimal {
    /// The fewest digits that read back as the same float of `dtype`.
    pub fn shortest(magnitude: f64, dtype: DType) -> Decimal {
        let single = dtype == DType::F32;
        let text =
            if single { format!("{:e}", magnitude as f32) } else { format!("{magnitude:e}") };
        let shortest = Decimal::parse(&text);
        // Of two that are equally short and near, Rust takes the greater and Python the even one.
        let even = format!("{magnitude:.*e}", shortest.digits.len() - 1);
        let read_back = if single { even.parse::<f32>().map(f64::from) } else { even.parse() };
        if read_back == Ok(magnitude) { Decimal::parse(&even) } else { shortest }
    }

    /// Rounded to so many digits after the first.
    pub fn rounded(magnitude: f64, places: usize) -> Decimal {
        Decimal::parse(&format!("{magnitude:.places$e}"))
    }

    fn parse(text: &str) -> Decimal {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        Decimal { digits: mantissa.replace('.', ""), exponent: exponent.parse().unwrap_or(0) }
    }

    /// Without trailing zeros.
    pub fn trimmed(mut self) -> Decimal {
        self.digits.truncate(self.digits.trim_end_matches('0').len().max(1));
        self
    }

    /// Such as `0.015` or `1500`.
    pub fn positional(&self) -> String {
        let (digits, distance) = (&self.digits, self.exponent.unsigned_abs() as usize);
        if self.exponent < 0 {
            return format!("0.{}{digits}", "0".repeat(distance - 1));
        }
        match digits.split_at_checked(distance + 1) {
            Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
            _ => format!("{digits:0<width$}", width = distance + 1),
        }
    }

    /// Such as `1.5e-02` or `1e+20`.
    fn scientific(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{first}{point}{rest}e{:+03}", self.exponent)
    }
}

/// `[[fill]align][sign][0][width][,|_][.precision][type]`
struct Spec {
    fill: char,
    align: char,
    /// What stands where a negative number has its minus.
    plus: &'static str,
    width: usize,
    separator: Option<char>,
    precision: Option<usize>,
    style: Option<char>,
}

impl Spec {
    fn parse(spec: &str) -> Result<Spec> {
        let rest = &mut spec.chars();
        let has_fill = spec.chars().nth(1).is_some_and(|second| "<>^=".contains(second));
        let fill = if has_fill { rest.next() } else { None };
        let align = take_one_of(rest, "<>^=");
        let plus = match take_one_of(rest, "+- ") {
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        };
        let zero = take_one_of(rest, "0");
        let width = take_count(rest, "width")?.unwrap_or(0);
        let separator = take_one_of(rest, ",_");
        let point = take_one_of(rest, ".");
        let precision = if point.is_some() { take_count(rest, "precision")? } else { None };
        let style = take_one_of(rest, "dfFeEgG%xXbo");

        if point.is_some() && precision.is_none() {
            fail!(Argument, "the format {spec:?} has no precision after its point");
        }
        if let Some(stray) = rest.next() {
            fail!(
                Argument,
                "unexpected {stray:?} in the format {spec:?}; a format is \
                 [[fill]align][sign][0][width][,|_][.precision][d|f|F|e|E|g|G|%|x|X|b|o]"
            );
        }
        if let (Some(','), Some(style @ ('x' | 'X' | 'b' | 'o'))) = (separator, style) {
            fail!(Argument, "the format type '{style}' groups digits with '_', not ','");
        }
        let fill = fill.or(zero).unwrap_or(' ');
        let align = align.unwrap_or(if zero.is_some() { '=' } else { '>' });
        Ok(Spec { fill, align, plus, width, separator, precision, style })
    }

    fn integer(&self, magnitude: u128) -> String {
        match self.style {
            Some('x' | 'X') => format!("{magnitude:x}"),
            Some('o') => format!("{magnitude:o}"),
            Some('b') => format!("{magnitude:b}"),
            _ => magnitude.to_string(),
        }
    }

    fn float(&self, magnitude: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        match self.style {
            Some('%') => format!("{:.precision$}%", magnitude * 100.0).to_lowercase(),
            Some('f' | 'F') if magnitude.is_finite() => format!("{magnitude:.precision$}"),
            Some('e' | 'E') if magnitude.is_finite() => {
                Decimal::rounded(magnitude, precision).scientific()
            }
            style if magnitude.is_finite() && (style.is_some() || self.precision.is_some()) => {
                let places = precision.saturating_sub(1);
                let decimal = Decimal::rounded(magnitude, places).trimmed();
                // With no type the text must look like a float, and its `.0` counts as a digit.
                match (style, decimal.exponent) {
                    (Some(_), -4..) if decimal.exponent <= places as i32 => decimal.positional(),
                    (None, -4..) if decimal.exponent < places as i32 => {
                        with_point(decimal.positional())
                    }
                    _ => decimal.scientific(),
                }
            }
            _ => plain(Scalar::Float(magnitude), DType::F64),
        }
    }

    fn pad(&self, sign: &str, magnitude: &str) -> String {
        let room = self.width.saturating_sub(sign.len());
        let magnitude = self.group(magnitude, room);
        let missing = room.saturating_sub(magnitude.len());
        let (before, between, after) = match self.align {
            '<' => (0, 0, missing),
            '^' => (missing / 2, 0, missing.div_ceil(2)),
            '=' => (0, missing, 0),
            _ => (missing, 0, 0),
        };
        let fill = |count| self.fill.to_string().repeat(count);
        format!("{}{sign}{}{magnitude}{}", fill(before), fill(between), fill(after))
    }

    /// Separates the whole part's digits. Leading zeros that fill the `room` are separated too.
    fn group(&self, magnitude: &str, room: usize) -> String {
        let (radix, run) = match self.style {
            Some('x' | 'X' | 'b' | 'o') => (16, 4),
            _ => (10, 3),
        };
        let tail = magnitude.trim_start_matches(|digit: char| digit.is_digit(radix));
        let whole = &magnitude[..magnitude.len() - tail.len()];
        let Some(separator) = self.separator.filter(|_| !whole.is_empty()) else {
            return magnitude.to_owned();
        };
        let zero_filled = (self.fill, self.align) == ('0', '=');
        let columns = if zero_filled { room.saturating_sub(tail.len()) } else { 0 };
        let count = whole.len().max(columns - columns.saturating_sub(1) / (run + 1));
        let mut grouped = format!("{whole:0>count$}");
        for behind in (run..count).step_by(run) {
            grouped.insert(count - behind, separator);
        }
        grouped + tail
    }
}

fn take_one_of(rest: &mut Chars, choices: &str) -> Option<char> {
    rest.as_str().starts_with(|next| choices.contains(next)).then(|| rest.next())?
}

fn take_count(rest: &mut Chars, name: &str) -> Result<Option<usize>> {
    let digits: String = std::iter::from_fn(|| take_one_of(rest, "0123456789")).collect();
    match digits.parse() {
        Ok(count @ ..=LIMIT) => Ok(Some(count)),
        _ if digits.is_empty() => Ok(None),
        _ => fail!(Argument, "the format's {name} {digits} is too large: the limit is {LIMIT}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::{Bool, Float, Int};

    fn text(number: Scalar, spec: &str) -> String {
        format_number(number, spec).unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn each_type_gives_pythons_text() {
        assert_eq!(text(Float(1234.5), ".3e"), "1.234e+03");
        assert_eq!(text(Float(0.125), ".1%"), "12.5%");
        assert_eq!(text(Float(1e-5), "G"), "1E-05");
        assert_eq!(text(Float(f64::NEG_INFINITY), "F"), "-INF");
        assert_eq!(text(Int(-255), "X"), "-FF");
        assert_eq!(text(Int(3), ".2f"), "3.00");
        assert_eq!(text(Bool(true), "d"), "1");
    }

    #[test]
    fn a_float_with_no_type_still_looks_like_a_float() {
        assert_eq!(text(Float(12.0), ".3"), "12.0");
        assert_eq!(text(Float(123.0), ".3"), "1.23e+02");
        assert_eq!(text(Float(123.0), ".3g"), "123");
    }

    #[test]
    fn a_tie_between_shortest_texts_goes_to_the_even_digit() {
        assert_eq!(text(Float(1.0 / 33554432.0), ""), "2.9802322387695312e-08");
    }

    #[test]
    fn padding_surrounds_the_sign_and_leading_zeros_are_grouped() {
        assert_eq!(text(Int(42), "·^+6"), "·+42··");
        assert_eq!(text(Int(-42), "=6"), "-   42");
        assert_eq!(text(Int(1234), "08,"), "0,001,234");
        assert_eq!(text(Int(0xfffff), "_x"), "f_ffff");
    }

    #[test]
    fn a_bad_spec_names_its_cause() {
        assert!(text(Float(1.0), "d").contains("for integers"));
        assert!(text(Int(1), ".2").contains("gives an integer a precision"));
        assert!(text(Int(1), "5q").contains("unexpected 'q'"));
        assert!(text(Int(1), "1001").contains("width 1001 is too large"));
        assert!(text(Float(1.0), ".99999999999999999999f").contains("too large"));
    }
}
