//! Errors on their way through Rhai. A script catches them as text, and a host gets them back typed.

use std::any::type_name;
use std::cell::RefCell;

use rhai::{EvalAltResult, Position};

use super::indexing::Subscript;
use crate::array::Array;
use crate::error::Error;
use crate::op::DType;

thread_local! {
    static LAST: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// An error that a script can catch, and whose message starts with `label`.
pub fn thrown(label: &str, error: Error) -> Box<EvalAltResult> {
    throw(format!("{label}: {error}"), error)
}

fn throw(message: String, error: Error) -> Box<EvalAltResult> {
    LAST.set(Some(error));
    EvalAltResult::ErrorRuntime(message.into(), Position::NONE).into()
}

/// So that `?` works in a function that a host registers with Rhai itself.
impl From<Error> for Box<EvalAltResult> {
    fn from(error: Error) -> Box<EvalAltResult> {
        throw(error.to_string(), error)
    }
}

/// The error that a message came from, if it is the last that this thread threw.
pub fn cause(message: &str) -> Option<Error> {
    LAST.take().filter(|error| message.ends_with(&error.to_string()))
}

/// An error's own words, without its position.
pub fn message(error: &EvalAltResult) -> String {
    let array = type_name::<Array>();
    let text = match error {
        EvalAltResult::ErrorRuntime(value, _) | EvalAltResult::ErrorTerminated(value, _)
            if !value.is_unit() =>
        {
            value.to_string()
        }
        EvalAltResult::ErrorParsing(cause, _) => format!("syntax error: {cause}"),
        EvalAltResult::ErrorVariableNotFound(name, _) => format!("unknown variable `{name}`"),
        EvalAltResult::ErrorFunctionNotFound(call, _)
            if let Some((name, types)) = call.split_once(" (") =>
        {
            let types = types.replace("&str | ImmutableString | String", "string");
            let types = types
                .strip_suffix(')')
                .unwrap_or(&types)
                .split(", ")
                .map(|of| if of == "array" { "list" } else { of });
            format!("`{name}` does not take ({})", types.collect::<Vec<_>>().join(", "))
        }
        EvalAltResult::ErrorMismatchDataType(wanted, found, _) if found == array => {
            let advice = match wanted.as_str() {
                "bool" => "reduce it with `any` or `all`, and join masks with `&` and `|`",
                _ => "take its element with `.item()`",
            };
            format!("Rhai needs a plain {wanted} here, not an array: {advice}")
        }
        other => {
            let (text, position) = (other.to_string(), format!(" ({})", other.position()));
            text.strip_suffix(&position).unwrap_or(&text).into()
        }
    };
    // Some of Rhai's messages give a type's name in Rust.
    let names =
        [(array, "ndarray"), (type_name::<Subscript>(), "slice"), (type_name::<DType>(), "dtype")];
    names.into_iter().fold(text, |text, (rust, ours)| text.replace(rust, ours))
}
