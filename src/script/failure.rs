//! A script's error, with the line that caused it.

use std::any::type_name;
use std::fmt;

use rhai::{AST, Engine, EvalAltResult, ParseError, Position};

use super::dialect;
use super::indexing::Subscript;
use crate::{Array, DType};

/// The text of a script, and the name that errors give it.
#[derive(Clone)]
pub struct Script {
    pub name: String,
    pub text: String,
}

/// Why a script failed, and where. It displays as the message, then the line with a caret.
///
/// ```
/// let mut session = arrhai::Session::new("cpu").unwrap();
/// let error = session.eval::<()>("let a = ones(3);\na + ones(4);").unwrap_err();
/// assert_eq!(error.message(), "add: shapes [3] and [4] do not broadcast together");
/// assert_eq!(error.line(), Some(2));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
pub struct ScriptError {
    message: String,
    /// The place of the error, then those of the calls that led to it.
    places: Vec<Place>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Failed,
    Incomplete,
    Interrupted,
}

#[derive(Clone, Debug)]
struct Place {
    script: String,
    line: usize,
    column: usize,
    text: String,
}

/// The most calls that an error lists.
const LONGEST_TRACE: usize = 8;

/// What the engine's watchdog ends a script with when the host interrupts it.
pub const INTERRUPTED: &str = "interrupted";

impl Place {
    fn new(script: &Script, position: Position) -> Option<Place> {
        let (line, column) = (position.line()?, position.position().unwrap_or(1));
        let text = script.text.lines().nth(line - 1).unwrap_or_default().into();
        Some(Place { script: script.name.clone(), line, column, text })
    }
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

impl ScriptError {
    pub(super) fn plain(message: String) -> ScriptError {
        ScriptError { message, places: Vec::new(), kind: Kind::Failed }
    }

    pub(super) fn syntax(error: ParseError, script: &Script, engine: &Engine) -> ScriptError {
        // The text is cut short if what is wrong with it depends on what follows.
        let is_unmoved = |more: &&str| {
            dialect::compile(engine, &[&script.text, *more].concat())
                .is_err_and(|same| same == error)
        };
        let kind =
            if ["\n{`", "\n}"].iter().all(is_unmoved) { Kind::Failed } else { Kind::Incomplete };
        ScriptError { kind, ..ScriptError::new(&error.into(), script, None, &[]) }
    }

    /// Follows an error into the functions of `ast` and of `imports`. Of a function from an earlier
    /// evaluation, whose text is gone, only the call is shown.
    pub(super) fn new(
        mut error: &EvalAltResult,
        main: &Script,
        ast: Option<&AST>,
        imports: &[Script],
    ) -> ScriptError {
        let (mut script, mut places) = (Some(main), Vec::new());
        loop {
            places.extend(script.and_then(|script| Place::new(script, error.position())));
            let imported = |name: &str| imports.iter().find(|import| import.name == name);
            let is_own =
                |name: &str| ast.is_some_and(|ast| ast.iter_functions().any(|f| f.name == name));
            (script, error) = match error {
                EvalAltResult::ErrorInFunctionCall(name, source, inner, _) => {
                    (imported(source).or(is_own(name).then_some(main)), &**inner)
                }
                EvalAltResult::ErrorInModule(path, inner, _) => (imported(path), &**inner),
                _ => break,
            };
        }
        places.reverse();
        places.truncate(LONGEST_TRACE);

        let message = message(error);
        let kind = match error {
            EvalAltResult::ErrorTerminated(..) if message == INTERRUPTED => Kind::Interrupted,
            _ => Kind::Failed,
        };
        ScriptError { message, places, kind }
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line on which it went wrong, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.places.first().map(|place| place.line)
    }

    /// The column, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.places.first().map(|place| place.column)
    }

    /// Whether an [`Interrupter`](super::Interrupter) stopped the script.
    pub fn is_interrupt(&self) -> bool {
        self.kind == Kind::Interrupted
    }

    /// Whether the text ended in the middle of a statement, so that more lines could mend it.
    pub fn is_incomplete(&self) -> bool {
        self.kind == Kind::Incomplete
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let Some((Place { script, line, column, text }, callers)) = self.places.split_first()
        else {
            return Ok(());
        };
        let gutter = " ".repeat(line.to_string().len());
        let blank = |character| if character == '\t' { '\t' } else { ' ' };
        let indent: String = text.chars().take(column - 1).map(blank).collect();
        write!(f, "\n{gutter}--> {script}:{line}:{column}\n{line} | {text}\n{gutter} | {indent}^")?;
        callers.iter().try_for_each(|Place { script, line, column, .. }| {
            write!(f, "\n{gutter} = called from {script}:{line}:{column}")
        })
    }
}
