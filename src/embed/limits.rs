//! Bounds on what a script does with Rhai's own values.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rhai::{Blob, Dynamic, Engine, EvalAltResult, FLOAT, FuncRegistration, INT, ImmutableString};

use crate::error::Error;
use crate::runtime::Journal;
use crate::script::RhaiResult;
use crate::script::convert::LONGEST_LIST;

/// How deeply expressions may nest. Each term of a long sum counts as a level.
const EXPRESSION_DEPTH: usize = 256;

/// Rhai does not count curried values, so `f = f.curry(f)` would double without a bound.
const CURRY: &str = "curry";

/// How soon a sleeping script notices an interrupt.
const NAP: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub operations: Option<u64>,
    pub string_bytes: Option<usize>,
    pub list_items: Option<usize>,
    pub call_depth: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            operations: None,
            string_bytes: Some(16 << 20),
            list_items: Some(100_000),
            call_depth: 2000,
        }
    }
}

impl Limits {
    pub fn install(self, engine: &mut Engine, journal: &Arc<Journal>) {
        // To Rhai, 0 means no limit.
        let [string, list] =
            [self.string_bytes, self.list_items].map(|most| most.map_or(0, |most| most.max(1)));
        engine
            .set_max_operations(self.operations.map_or(0, |most| most.max(1)))
            .set_max_string_size(string)
            .set_max_array_size(list)
            .set_max_map_size(list)
            .set_max_call_levels(self.call_depth)
            .set_max_expr_depths(EXPRESSION_DEPTH, EXPRESSION_DEPTH);
        if self.list_items.is_none() {
            bound_lists(engine);
        } else {
            engine.disable_symbol(CURRY);
        }
        bound_strings(engine, self.string_bytes.unwrap_or(usize::MAX));
        let (journal, is_timed) = (journal.clone(), self.operations.is_some());
        let sleep = move |seconds: FLOAT| sleep(&journal, is_timed, seconds);
        engine.register_fn("sleep", sleep.clone());
        engine.register_fn("sleep", move |seconds: INT| sleep(seconds as FLOAT));
    }
}

/// Says which limit one of Rhai's errors is about, if it is about one.
pub fn passed(error: &EvalAltResult, engine: &Engine) -> Option<String> {
    Some(match error {
        EvalAltResult::ErrorTooManyOperations(_) => {
            format!("the script is past the host's limit of {} operations", engine.max_operations())
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("stack overflow: calls nest past the limit of {}", engine.max_call_levels())
        }
        EvalAltResult::ErrorDataTooLarge(what, _) if what.contains("string") => {
            too_long(engine.max_string_size())
        }
        EvalAltResult::ErrorDataTooLarge(..) => {
            format!("a list or map is past the host's limit of {} items", engine.max_array_size())
        }
        _ => return None,
    })
}

/// Explains a syntax error at the start of `text`, if a limit is its cause.
pub fn forbidden(text: &str, engine: &Engine) -> Option<String> {
    (text.starts_with(CURRY) && engine.is_symbol_disabled(CURRY))
        .then(|| "`curry` is off under the host's limit on lists: write a closure".into())
}

fn too_long(most: usize) -> String {
    format!("a string is past the host's limit of {most} bytes")
}

/// With no limit set, these allocate any size in one call, and abort the process if they cannot.
fn bound_lists(engine: &mut Engine) {
    let pad = || FuncRegistration::new("pad").with_purity(false);
    pad().register_into_engine(engine, grow::<Dynamic>);
    pad().register_into_engine(engine, |blob: &mut Blob, length, byte: INT| {
        grow(blob, length, byte as u8)
    });
    engine.register_fn("blob", blob).register_fn("blob", |length| blob(length, 0));
}

fn blob(length: INT, byte: INT) -> RhaiResult<Blob> {
    let mut blob = Blob::new();
    grow(&mut blob, length, byte as u8).map(|()| blob)
}

fn grow<T: Clone>(items: &mut Vec<T>, length: INT, item: T) -> RhaiResult<()> {
    let length = usize::try_from(length).unwrap_or(0);
    if length > LONGEST_LIST {
        let message = format!("a length of {length} is too large: the limit is 2^27");
        return Err(Error::Limit(message).into());
    }
    items.resize(length.max(items.len()), item);
    Ok(())
}

/// `replace` can square a string's length, and Rhai checks only afterwards.
fn bound_strings(engine: &mut Engine, most: usize) {
    let replace = move |text: &mut ImmutableString, old: &str, new: &str| -> RhaiResult<()> {
        let growth = text.matches(old).count().saturating_mul(new.len().saturating_sub(old.len()));
        if text.len().saturating_add(growth) > most {
            return Err(Error::Limit(too_long(most)).into());
        }
        if !text.is_empty() {
            *text = text.replace(old, new).into();
        }
        Ok(())
    };
    let named = || FuncRegistration::new("replace").with_purity(false);
    named().register_into_engine(engine, replace);
    named().register_into_engine(
        engine,
        move |text: &mut ImmutableString, old: char, new: &str| {
            replace(text, &old.to_string(), new)
        },
    );
}

fn sleep(journal: &Journal, is_timed: bool, seconds: FLOAT) -> RhaiResult<()> {
    if is_timed {
        return Err(Error::Limit("a script with a limit on operations may not sleep".into()).into());
    }
    let (start, length) =
        (Instant::now(), Duration::try_from_secs_f64(seconds).unwrap_or_default());
    while let Some(left) = length.checked_sub(start.elapsed()) {
        if journal.is_interrupted() {
            return Err(Error::Interrupted.into());
        }
        std::thread::sleep(left.min(NAP));
    }
    Ok(())
}
