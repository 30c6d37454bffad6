//! An array as the grid of text that NumPy's `print` gives.

use super::number::{Decimal, minus, plain};
use crate::op::{DType, HostArray, Kind, Scalar};

/// How many entries an elided axis keeps at each end.
pub const EDGE: usize = 3;

const MAX_UNELIDED: usize = 1000;
/// NumPy's.
pub const LINE_WIDTH: usize = 75;
/// The most digits after the point.
const PRECISION: usize = 8;

/// Whether an array of this shape shows only the ends of its long axes.
pub fn is_elided(shape: &[usize]) -> bool {
    shape.iter().fold(1_usize, |size, &extent| size.saturating_mul(extent)) > MAX_UNELIDED
}

/// How a grid is laid out.
#[derive(Clone, Copy)]
pub struct Layout {
    pub width: usize,
    /// Only the first and last [`EDGE`] entries of each axis longer than `2 * EDGE` are shown.
    pub is_elided: bool,
}

/// The text of an array of `shape`, of which `shown` holds the elements that the layout shows.
pub fn grid(shown: &HostArray, shape: &[usize], layout: Layout) -> String {
    match shown.scalars().next() {
        None => "[]".to_owned(),
        Some(number) if shape.is_empty() => plain(number, shown.dtype),
        Some(_) => block(&mut cells(shown).into_iter(), shape, 1, layout),
    }
}

/// Lays out the next cells as an array of `shape`, whose entries are inside `depth` brackets.
fn block(
    cells: &mut impl Iterator<Item = String>,
    shape: &[usize],
    depth: usize,
    layout: Layout,
) -> String {
    let Some((&extent, inner)) = shape.split_first() else {
        return cells.next().unwrap_or_default();
    };
    let cut = layout.is_elided && extent > 2 * EDGE;
    let count = if cut { 2 * EDGE } else { extent };
    let mut entries: Vec<_> = (0..count).map(|_| block(cells, inner, depth + 1, layout)).collect();
    if cut {
        entries.insert(EDGE, "...".to_owned());
    }
    if inner.is_empty() {
        // Every line leaves room for all the brackets, both opening and closing.
        entries = wrap(entries, layout.width.saturating_sub(2 * depth));
    }
    let separator = "\n".repeat(inner.len().max(1)) + " ".repeat(depth).as_str();
    format!("[{}]", entries.join(&separator))
}

/// Joins words into lines of at most `width` bytes, if each fits.
pub fn wrap(words: Vec<String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => line.extend([" ", &word]),
            Some(line) => {
                line.truncate(line.trim_end().len());
                lines.push(word);
            }
            None => lines.push(word),
        }
    }
    lines
}

/// The text of each element, all of one width.
fn cells(array: &HostArray) -> Vec<String> {
    let texts = match array.dtype.kind() {
        Kind::Float => floats(array),
        _ => array.scalars().map(|number| plain(number, array.dtype)).collect(),
    };
    let least = if array.dtype == DType::Bool { "false".len() } else { 0 };
    let width = texts.iter().map(String::len).fold(least, usize::max);
    texts.iter().map(|text| format!("{text:>width$}")).collect()
}

/// The text of each float. The finite ones all have the same length after the point.
fn floats(array: &HostArray) -> Vec<String> {
    let numbers = array.scalars().map(Scalar::as_f64);
    let magnitudes: Vec<_> = numbers.clone().map(f64::abs).filter(|x| x.is_finite()).collect();
    let notation = if needs_exponents(&magnitudes, array.dtype) { scientific } else { positional };
    let mut finite = notation(&magnitudes, array.dtype).into_iter();
    let text = |number: f64| match number.is_finite().then(|| finite.next()).flatten() {
        Some(magnitude) => format!("{}{magnitude}", minus(number).unwrap_or_default()),
        None => plain(Scalar::Float(number), array.dtype),
    };
    numbers.map(text).collect()
}

fn needs_exponents(magnitudes: &[f64], dtype: DType) -> bool {
    let nonzero = magnitudes.iter().copied().filter(|&magnitude| magnitude != 0.0);
    let least = nonzero.clone().fold(f64::INFINITY, f64::min);
    let greatest = nonzero.fold(0.0, f64::max);
    let large = if dtype == DType::F32 { 1e6 } else { 1e8 };
    // NumPy works these out in the array's own precision, which matters at the thresholds.
    let narrow = |number| Scalar::Float(number).cast(dtype).as_f64();
    greatest >= large || least < narrow(1e-4) || narrow(greatest / least) > 1000.0
}

/// Such as `1.  ` and `0.25`.
fn positional(magnitudes: &[f64], dtype: DType) -> Vec<String> {
    let parts = |&magnitude: &f64| {
        let mut text = Decimal::shortest(magnitude, dtype).positional();
        if text.split_once('.').is_some_and(|(_, fraction)| fraction.len() > PRECISION) {
            text = format!("{magnitude:.PRECISION$}");
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        (whole.to_owned(), fraction.trim_end_matches('0').to_owned())
    };
    let parts: Vec<_> = magnitudes.iter().map(parts).collect();
    let places = parts.iter().map(|(_, fraction)| fraction.len()).fold(0, usize::max);
    parts.iter().map(|(whole, fraction)| format!("{whole}.{fraction:places$}")).collect()
}

/// Such as `1.00e+000` and `2.25e-100`.
fn scientific(magnitudes: &[f64], dtype: DType) -> Vec<String> {
    let briefest = |&magnitude: &f64| match Decimal::shortest(magnitude, dtype) {
        shortest if shortest.digits.len() <= 1 + PRECISION => shortest,
        _ => Decimal::rounded(magnitude, PRECISION).trimmed(),
    };
    let decimals: Vec<_> = magnitudes.iter().map(briefest).collect();
    let places = decimals.iter().map(|decimal| decimal.digits.len() - 1).fold(0, usize::max);
    let width = if decimals.iter().any(|decimal| decimal.exponent.abs() >= 100) { 4 } else { 3 };
    let text = |(mut decimal, &magnitude): (Decimal, &f64)| {
        // A short number is lengthened with its true digits, which need not be zeros.
        if decimal.digits.len() <= places {
            decimal = Decimal::rounded(magnitude, places);
        }
        let (first, rest) = decimal.digits.split_at(1);
        format!("{first}.{rest}e{:+0width$}", decimal.exponent)
    };
    decimals.into_iter().zip(magnitudes).map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(dtype: DType, shape: &[usize], numbers: &[f64]) -> String {
        let numbers: Vec<_> = numbers.iter().copied().map(Scalar::Float).collect();
        let shown = |&extent: &usize| if is_elided(shape) { extent.min(2 * EDGE) } else { extent };
        let shown = HostArray::from_scalars(dtype, shape.iter().map(shown).collect(), &numbers);
        grid(&shown, shape, Layout { width: LINE_WIDTH, is_elided: is_elided(shape) })
    }

    #[test]
    fn columns_line_up() {
        let numbers = [1.0, -0.25, f64::NAN, 1.0 / 3.0];
        let expected = "[[ 1.         -0.25      ]\n [        nan  0.33333333]]";
        assert_eq!(text(DType::F64, &[2, 2], &numbers), expected);
        assert_eq!(text(DType::I8, &[2], &[1.0, -20.0]), "[  1 -20]");
        assert_eq!(text(DType::Bool, &[2], &[1.0, 0.0]), "[ true false]");
    }

    #[test]
    fn a_wide_range_or_a_large_number_brings_exponents() {
        assert_eq!(text(DType::F64, &[2], &[1.0, 1500.0]), "[1.0e+00 1.5e+03]");
        assert_eq!(text(DType::F64, &[1], &[1e6]), "[1000000.]");
        assert_eq!(text(DType::F32, &[1], &[1e6]), "[1.e+06]");
    }

    #[test]
    fn long_rows_wrap_and_blocks_stand_apart() {
        let expected = format!("[{}\n 7]", ["7"; 37].join(" "));
        assert_eq!(text(DType::U8, &[38], &[7.0; 38]), expected);
        assert_eq!(text(DType::U8, &[2, 1, 1], &[1.0, 2.0]), "[[[1]]\n\n [[2]]]");
    }

    #[test]
    fn long_axes_are_elided_past_a_thousand_elements() {
        let ends = [1.0, 2.0, 3.0, 7.0, 8.0, 9.0];
        assert!(!is_elided(&[10, 100]));
        assert_eq!(text(DType::U8, &[1, 1001], &ends), "[[1 2 3 ... 7 8 9]]");
        assert_eq!(text(DType::U8, &[1001, 1], &ends), "[[1]\n [2]\n [3]\n ...\n [7]\n [8]\n [9]]");
    }

    #[test]
    fn no_axes_print_as_a_number_and_no_elements_as_brackets() {
        assert_eq!(text(DType::F64, &[], &[3.0]), "3.0");
        assert_eq!(text(DType::F32, &[], &[0.1]), "0.1");
        assert_eq!(text(DType::F64, &[], &[1e-20]), "1e-20");
        assert_eq!(text(DType::F64, &[2, 0], &[]), "[]");
    }
}
