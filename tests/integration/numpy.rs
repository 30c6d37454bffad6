//! Compares scripts with the answers that `tests/numpy/generate.py` took from NumPy.

use arrhai::{DType, Session};

use crate::harness::{Contents, Number, attempt, contents, sessions};

const EXPECTED: &str = include_str!("../numpy/expected.txt");

macro_rules! groups {
    ($($group:ident)+) => {
        $(#[test]
        fn $group() {
            check(stringify!($group));
        })+

        #[test]
        fn every_case_is_in_a_group() {
            let groups = [$(stringify!($group)),+];
            assert!(cases().all(|case| groups.contains(&case[0])));
        }
    };
}

groups!(constructors operators maths casts promotion reductions shapes indexing products stdlib);

/// The group, script, dtype, shape, tolerance and values of each case.
fn cases() -> impl Iterator<Item = [&'static str; 6]> {
    EXPECTED.lines().map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

fn check(group: &str) {
    let (mut failures, mut count) = (Vec::new(), 0);
    for mut session in sessions() {
        for case in cases().filter(|case| case[0] == group) {
            count += 1;
            let failure = difference(&mut session, case).err();
            failures.extend(
                failure.map(|why| {
                    format!("on {}: {}\n  {why}", session.workspace().device(), case[1])
                }),
            );
        }
    }
    assert!(count > 0, "no case is in {group}");
    assert!(failures.is_empty(), "{} of {count} failed:\n{}", failures.len(), failures.join("\n"));
}

fn difference(session: &mut Session, case: [&str; 6]) -> Result<(), String> {
    let [_, script, dtype, shape, tolerance, values] = case;
    let outcome = attempt(session, script).map_err(|error| error.message().to_owned());
    let outcome = outcome.and_then(|value| contents(value).map_err(|error| error.to_string()));
    if dtype == "error" {
        let is_ours = |message: &str| {
            !["syntax error", "not found", "internal error"]
                .iter()
                .any(|other| message.contains(other))
        };
        return match outcome {
            Err(message) if is_ours(&message) => Ok(()),
            other => Err(format!("expected an error about the arrays, not {other:?}")),
        };
    }

    let Contents { dtype: got_dtype, shape: got_shape, numbers } = outcome?;
    let dtype: DType = dtype.parse().unwrap();
    let shape: Vec<usize> =
        shape.split_terminator(',').map(|extent| extent.parse().unwrap()).collect();
    if (got_dtype, &got_shape) != (dtype, &shape) {
        return Err(format!("{got_dtype} {got_shape:?}, expected {dtype} {shape:?}"));
    }
    let (rtol, atol) = tolerance.split_once(',').unwrap_or((tolerance, "0"));
    let [rtol, atol] = [rtol, atol].map(|text| text.parse::<f64>().unwrap());
    assert_eq!(values.split_whitespace().count(), numbers.len());
    for (at, (got, text)) in numbers.into_iter().zip(values.split_whitespace()).enumerate() {
        let want = match dtype {
            DType::F32 => Number::Real(text.parse::<f32>().unwrap().into()),
            DType::F64 => Number::Real(text.parse().unwrap()),
            _ => Number::Whole(text.parse().unwrap()),
        };
        let is_near = matches!((got, want), (Number::Real(got), Number::Real(want))
            if rtol > 0.0 && want.is_finite() && (got - want).abs() <= atol + rtol * want.abs().max(1e-30));
        if got != want && !is_near {
            return Err(format!("element {at} is {got:?}, expected {want:?}"));
        }
    }
    Ok(())
}
