//! Runs scripts on every device, and reads their results.

use arrhai::rhai::Dynamic;
use arrhai::{Array, Builder, DType, DeviceInfo, ScriptError, Session, Workspace};

pub use crate::devices::DEVICES;

pub fn info(device: &str) -> DeviceInfo {
    arrhai::devices().into_iter().find(|info| info.name == device).unwrap()
}

/// A simulator runs few threads, and runs them slowly.
pub fn is_simulated(device: &str) -> bool {
    info(device).description.contains("Oclgrind")
}

pub fn sessions() -> impl Iterator<Item = Session> {
    DEVICES.iter().map(|device| session(device))
}

pub fn builder(device: &str) -> Builder {
    Session::builder().device(device).trusted()
}

/// It drops warnings, since scripts here divide their sizes as integers on purpose.
pub fn session(device: &str) -> Session {
    let mut session = builder(device).build().unwrap();
    session.on_warning(|_| ());
    session
}

/// Runs a script, whose definitions go when it ends.
pub fn attempt(session: &mut Session, script: &str) -> Result<Dynamic, ScriptError> {
    session.run(&session.compile("test", script)?)
}

#[track_caller]
pub fn run(session: &mut Session, script: &str) -> Dynamic {
    attempt(session, script)
        .unwrap_or_else(|error| panic!("on {}: {error}", session.workspace().device()))
}

pub fn live_bytes(workspace: &Workspace) -> usize {
    workspace.memory_stats().unwrap().live_bytes
}

/// The script's value prints as `expected`.
#[track_caller]
pub fn shows(script: &str, expected: &str) {
    for mut session in sessions() {
        let value = run(&mut session, script);
        assert_eq!(
            session.show(value).unwrap(),
            expected,
            "on {}: {script}",
            session.workspace().device()
        );
    }
}

/// The script fails with a message that holds `expected`.
#[track_caller]
pub fn fails(script: &str, expected: &str) {
    for mut session in sessions() {
        let outcome = attempt(&mut session, script);
        let is_expected = outcome.as_ref().is_err_and(|error| error.message().contains(expected));
        assert!(
            is_expected,
            "on {}: {script}\ngave {outcome:?}, not {expected:?}",
            session.workspace().device()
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
