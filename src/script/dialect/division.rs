//! Integer division, which warns the first time that a line drops a remainder.

use std::hash::BuildHasher;
use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Engine, EvalAltResult, INT, NativeCallContext, Position};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::script::RhaiResult;
use crate::script::hooks::WARN;

const ADVICE: &str =
    "write `1.0 / …` or `x.to_float() / …` for a float, or `floor_divide` to round down";

/// Past this many, lines may warn again.
const MOST_LINES: usize = 100_000;

/// A hash of the script's name and the number of each line that has warned.
#[derive(Clone, Default)]
struct Warned(Arc<Mutex<FxHashSet<u64>>>);

pub fn install(engine: &mut Engine) {
    let (warned, again) = {
        let warned = Warned::default();
        (warned.clone(), warned)
    };
    engine.register_fn("/", move |context: NativeCallContext, a: INT, b: INT| {
        divide(&context, &warned, a, b)
    });
    engine.register_fn("/=", move |context: NativeCallContext, a: &mut INT, b: INT| {
        divide(&context, &again, *a, b).map(|quotient| *a = quotient)
    });
}

fn divide(context: &NativeCallContext, warned: &Warned, a: INT, b: INT) -> RhaiResult<INT> {
    let Some(quotient) = a.checked_div(b) else {
        let cause = if b == 0 { "by zero" } else { "overflow" };
        let message = format!("Division {cause}: {a} / {b}");
        return Err(EvalAltResult::ErrorArithmetic(message, Position::NONE).into());
    };
    if quotient * b != a && warned.is_first(context) {
        let message = format!("{a} / {b} divides integers, and is {quotient}");
        context.call_native_fn::<()>(WARN, (message, ADVICE))?;
    }
    Ok(quotient)
}

impl Warned {
    fn is_first(&self, context: &NativeCallContext) -> bool {
        let mut lines = self.0.lock();
        if lines.len() == MOST_LINES {
            lines.clear();
        }
        lines
            .insert(FxBuildHasher.hash_one((context.call_source(), context.call_position().line())))
    }
}
