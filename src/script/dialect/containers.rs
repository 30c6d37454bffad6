//! Equality of lists and maps. Rhai's own takes an array of comparisons for false.

use rhai::{Dynamic, Engine, EvalAltResult, Map, NativeCallContext};

use crate::script::RhaiResult;

type List = rhai::Array;

pub fn install(engine: &mut Engine) {
    for (symbol, if_equal) in [("==", true), ("!=", false)] {
        engine.register_fn(symbol, move |context: NativeCallContext, a: List, b: List| {
            let pairs = (a.len() == b.len()).then(|| a.into_iter().zip(b));
            all_equal(&context, pairs).map(|equal| equal == if_equal)
        });
        engine.register_fn(symbol, move |context: NativeCallContext, a: Map, b: Map| {
            let pairs = a.keys().eq(b.keys()).then(|| a.into_values().zip(b.into_values()));
            all_equal(&context, pairs).map(|equal| equal == if_equal)
        });
    }
    engine.register_fn(
        "contains",
        |context: NativeCallContext, list: &mut List, value: Dynamic| {
            let mut answers = list.iter().map(|item| equal(&context, item.clone(), value.clone()));
            answers.find(|answer| !matches!(answer, Ok(false))).unwrap_or(Ok(false))
        },
    );
}

/// `None` stands for containers that differ in form.
fn all_equal(
    context: &NativeCallContext,
    pairs: Option<impl Iterator<Item = (Dynamic, Dynamic)>>,
) -> RhaiResult<bool> {
    let Some(pairs) = pairs else { return Ok(false) };
    pairs
        .map(|(a, b)| equal(context, a, b))
        .find(|answer| !matches!(answer, Ok(true)))
        .unwrap_or(Ok(true))
}

fn equal(context: &NativeCallContext, a: Dynamic, b: Dynamic) -> RhaiResult<bool> {
    let are_alike = a.type_id() == b.type_id();
    match context.call_native_fn::<Dynamic>("==", (a, b)) {
        Ok(answer) => answer.as_bool().map_err(|_| {
            "an array in a list or map is neither equal nor unequal: write `all(a == b)`".into()
        }),
        Err(error) if !are_alike && matches!(*error, EvalAltResult::ErrorFunctionNotFound(..)) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}
