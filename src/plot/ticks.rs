//! Picks the round values that an axis names, and writes them.

use super::axis::{Axis, Scale};

/// About so many ticks are tried first.
const MOST: usize = 8;

#[derive(Clone)]
pub struct Tick {
    /// As [`Axis::fraction`] gives it.
    pub fraction: f64,
    pub label: String,
}

impl Axis {
    /// As many ticks as fit along `length`, where each takes what `room` says of its label.
    pub fn ticks(&self, length: f64, room: impl Fn(&str) -> f64) -> Vec<Tick> {
        let fits = |ticks: &Vec<Tick>| {
            let is_apart = |[a, b]: &[Tick; 2]| {
                (a.fraction - b.fraction).abs() * length >= room(&a.label).midpoint(room(&b.label))
            };
            ticks.len() > 1 && ticks.array_windows().all(is_apart)
        };
        let mut choices: Vec<_> = (2..=MOST).rev().map(|count| self.about(count)).collect();
        let mut outermost = self.about(MOST / 2);
        if outermost.len() > 2 {
            outermost.drain(1..outermost.len() - 1);
        }
        choices.push(outermost.clone());
        outermost.truncate(1);
        choices.into_iter().find(fits).unwrap_or(outermost)
    }

    fn about(&self, count: usize) -> Vec<Tick> {
        let [start, end] = self.ends;
        let range = [start.min(end), start.max(end)];
        let named = match self.scale {
            Scale::Linear if self.is_discrete => {
                labelled(even(range, count).into_iter().filter(|at| at.fract() == 0.0).collect())
            }
            Scale::Linear => labelled(even(range, count)),
            Scale::Log => logarithmic(range, count),
        };
        let tick = |(value, label)| Tick { fraction: self.fraction(value), label };
        let is_inside = |tick: &Tick| (tick.fraction - 0.5).abs() <= 0.5 + 1e-9;
        named.into_iter().map(tick).filter(is_inside).collect()
    }
}

/// Multiples of 1, 2 or 5 times a power of ten. The first and last may be just out of range.
fn even([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    let unit = if (high - low).is_finite() { 1.0 } else { 10.0 };
    let ticks = axis_ticks::ticks(low / unit, high / unit, count);
    // Adding zero takes the sign from -0.
    ticks.into_iter().map(|tick| tick * unit + 0.0).collect()
}

/// Evenly spaced values, each with the digits that tell it from its neighbours.
fn labelled(values: Vec<f64>) -> Vec<(f64, String)> {
    let exponent = |value: f64| (value.abs().log10() + 1e-3).floor() as i32;
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let step = if let [first, second, ..] = values[..] { second - first } else { largest };
    let last_digit = if step == 0.0 { 0 } else { exponent(1.5 * step) };
    let fixed = |value: f64| format!("{value:.*}", (-last_digit).max(0) as usize);
    let scientific = |value: f64| match value {
        0.0 => "0".into(),
        _ => format!("{value:.*e}", (exponent(value) - last_digit).max(0) as usize),
    };
    let is_fixed =
        (1e-3..1e6).contains(&largest) || fixed(largest).len() <= scientific(largest).len();
    let label = |value| if is_fixed { fixed(value) } else { scientific(value) };
    values.into_iter().map(|value| (value, label(value))).collect()
}

/// Powers of ten; over few decades also 2 and 5 times those; within one, even steps.
fn logarithmic([low, high]: [f64; 2], count: usize) -> Vec<(f64, String)> {
    if high - low < 1.0 {
        return labelled(even([low, high].map(|power| 10_f64.powf(power).min(f64::MAX)), count));
    }
    let multiples: &[u8] = if 3.0 * (high - low) <= count as f64 { &[1, 2, 5] } else { &[1] };
    let decades = [low.floor(), high.ceil()];
    let powers = even(decades, count.min((decades[1] - decades[0]) as usize));
    let name = |power: f64, multiple: u8| {
        let written = format!("{multiple}e{power}");
        let value: f64 = written.parse().ok()?;
        Some((value, if low > -4.0 && high < 5.0 { value.to_string() } else { written }))
    };
    let decade = |power| multiples.iter().filter_map(move |&multiple| name(power, multiple));
    powers.into_iter().flat_map(decade).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::AxisOptions;

    fn labels(scale: Scale, extent: [f64; 2], length: f64) -> String {
        let options = AxisOptions { scale, limits: [None; 2] };
        let axis = Axis::fit(options, "limits", Some(extent), [0.0; 2]).unwrap();
        let ticks = axis.ticks(length, |label| label.len() as f64 + 2.0);
        ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn labels_have_the_digits_that_tell_them_apart() {
        let linear = |extent, length| labels(Scale::Linear, extent, length);
        assert_eq!(linear([-1.0, 1.0], 30.0), "-1.0 -0.5 0.0 0.5 1.0");
        assert_eq!(linear([0.0, 2e-7], 36.0), "0 5e-8 1.0e-7 1.5e-7 2.0e-7");
        assert_eq!(linear([1e9, 1e9 + 2.0], 26.0), "1000000000 1000000001 1000000002");
        assert_eq!(linear([f64::MIN, f64::MAX], 30.0), "-1e308 0 1e308");
        assert_eq!(linear([0.0, 0.0], 30.0), "-0.4 -0.2 0.0 0.2 0.4");
    }

    #[test]
    fn a_log_scale_names_powers_of_ten() {
        let log = |extent| labels(Scale::Log, extent, 80.0);
        assert_eq!(log([1.0, 100.0]), "1 2 5 10 20 50 100");
        assert_eq!(log([1e-6, 1e-2]), "1e-6 1e-5 1e-4 1e-3 1e-2");
        assert_eq!(log([1e-300, 1e300]), "1e-300 1e-200 1e-100 1e0 1e100 1e200 1e300");
        assert_eq!(log([1.9, 9.1]), "2 3 4 5 6 7 8 9");
    }

    #[test]
    fn any_range_gets_distinct_ticks() {
        let sizes = [5e-324, 1e-300, 3e-290, 1e-20, 0.3, 1.0, 1.0 + 1e-12, 7e15, 1e300, f64::MAX];
        for (at, &high) in sizes.iter().enumerate() {
            for &low in &sizes[..=at] {
                let ranges = [[low, high], [-low, high], [-high, -low]];
                let linear = ranges.map(|extent| labels(Scale::Linear, extent, 200.0));
                for text in linear.into_iter().chain([labels(Scale::Log, [low, high], 200.0)]) {
                    let words: Vec<_> = text.split(' ').collect();
                    let is_distinct = words.array_windows().all(|[a, b]| a != b);
                    assert!(words.len() > 1 && is_distinct, "{low:e} to {high:e}: {text}");
                }
            }
        }
    }
}
