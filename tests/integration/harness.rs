//! Finds the devices to test on, and runs scripts on them.

use std::ffi::OsString;
use std::io::Write;
use std::sync::LazyLock;

use arrhai::rhai::Dynamic;
use arrhai::{Array, DType, Session};

/// Back ends or devices, separated by commas, whose absence is a failure and not a skip.
const REQUIRED: &str = "ARRHAI_TEST_REQUIRE";

/// Back ends or devices, separated by commas, to leave out.
const SKIPPED: &str = "ARRHAI_TEST_SKIP";

/// The environment before any driver was loaded. Some OpenCL loaders cut `OCL_ICD_FILENAMES` short
/// as they read it, after which a child process would find fewer devices.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

pub static DEVICES: LazyLock<Vec<String>> = LazyLock::new(|| {
    LazyLock::force(&ENVIRONMENT);
    let [required, skipped] =
        [REQUIRED, SKIPPED].map(|name| std::env::var(name).unwrap_or_default());
    let names =
        |wanted: &str, device: &str| wanted == device || device.split(':').next() == Some(wanted);
    let mut devices = Vec::new();
    for device in arrhai::devices() {
        let is_used = device.available && !skipped.split(',').any(|name| names(name, &device.name));
        let verb = if is_used { "testing on" } else { "SKIPPING" };
        // Straight to the stream, which the test runner does not capture.
        let _ = writeln!(std::io::stderr(), "{verb} {}: {}", device.name, device.description);
        devices.extend(is_used.then_some(device.name));
    }
    for name in required.split_terminator(',') {
        assert!(
            devices.iter().any(|device| names(name, device)),
            "{REQUIRED} names {name}, which is missing"
        );
    }
    devices
});

pub fn sessions() -> impl Iterator<Item = Session> {
    DEVICES.iter().map(|device| session(device))
}

pub fn session(device: &str) -> Session {
    let mut session = Session::new(device).unwrap();
    session.allow_files();
    session
}

#[track_caller]
pub fn run(session: &mut Session, script: &str) -> Dynamic {
    session.run("test", script).unwrap_or_else(|error| panic!("on {}: {error}", session.device()))
}

/// The script's value prints as `expected`.
#[track_caller]
pub fn shows(script: &str, expected: &str) {
    for mut session in sessions() {
        let value = run(&mut session, script);
        assert_eq!(session.show(value).unwrap(), expected, "on {}: {script}", session.device());
    }
}

/// The script fails with a message that holds `expected`.
#[track_caller]
pub fn fails(script: &str, expected: &str) {
    for mut session in sessions() {
        let outcome = session.run("test", script);
        let is_expected = outcome.as_ref().is_err_and(|error| error.message().contains(expected));
        assert!(
            is_expected,
            "on {}: {script}\ngave {outcome:?}, not {expected:?}",
            session.device()
        );
    }
}

/// An element of any dtype, exactly.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl PartialEq for Number {
    /// NaN equals NaN.
    fn eq(&self, other: &Number) -> bool {
        match (self, other) {
            (Number::Whole(a), Number::Whole(b)) => a == b,
            (Number::Real(a), Number::Real(b)) => {
                a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
            }
            _ => false,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Contents {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub numbers: Vec<Number>,
}

/// Downloads an array, or takes the plain `bool` that stands for a 0-d one.
pub fn contents(value: Dynamic) -> arrhai::Result<Contents> {
    fn whole<T: arrhai::Element + Into<i128>>(array: &Array) -> arrhai::Result<Vec<Number>> {
        Ok(array.to_vec::<T>()?.into_iter().map(|number| Number::Whole(number.into())).collect())
    }
    fn real<T: arrhai::Element + Into<f64>>(array: &Array) -> arrhai::Result<Vec<Number>> {
        Ok(array.to_vec::<T>()?.into_iter().map(|number| Number::Real(number.into())).collect())
    }

    if let Ok(flag) = value.as_bool() {
        let numbers = vec![Number::Whole(flag.into())];
        return Ok(Contents { dtype: DType::Bool, shape: vec![], numbers });
    }
    let array: Array = value.cast();
    let read = match array.dtype() {
        DType::Bool => whole::<bool>,
        DType::U8 => whole::<u8>,
        DType::I8 => whole::<i8>,
        DType::U16 => whole::<u16>,
        DType::I16 => whole::<i16>,
        DType::U32 => whole::<u32>,
        DType::I32 => whole::<i32>,
        DType::U64 => whole::<u64>,
        DType::I64 => whole::<i64>,
        DType::F32 => real::<f32>,
        _ => real::<f64>,
    };
    Ok(Contents { dtype: array.dtype(), shape: array.shape().into(), numbers: read(&array)? })
}
