//! A script's error, with the line that caused it.

use std::fmt;

use rhai::{Engine, EvalAltResult, ParseError, Position, Scope};

use super::limits;
use super::source::Source;
use crate::array::Array;
use crate::error::Error;
use crate::script::contents::Named;
use crate::script::{dialect, thrown};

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
    kind: ErrorKind,
}

/// What kind of thing went wrong in a script.
///
/// ```
/// use arrhai::{Error, ErrorKind};
/// let error = arrhai::Session::new("cpu")?.eval::<()>("ones(3)[5];").unwrap_err();
/// assert!(matches!(error.kind(), ErrorKind::Operation(Error::Index(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text does not parse.
    Syntax,
    /// The text ends in the middle of a statement, so more lines could mend it.
    Incomplete,
    /// A `throw`, or one of Rhai's own errors, such as an unknown name.
    Script,
    /// The value is not of the type that the host asked for.
    Type,
    /// A function of arrhai's or of the host's failed.
    Operation(Error),
    /// The script went past a limit other than the one on memory.
    Limit,
    /// An [`Interrupter`](super::Interrupter) stopped it.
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

impl Place {
    fn new(source: &Source, position: Position) -> Option<Place> {
        let (line, column) = (position.line()?, position.position().unwrap_or(1));
        let text = source.text.lines().nth(line - 1).unwrap_or_default().into();
        Some(Place { script: source.name.clone(), line, column, text })
    }
}

impl From<Error> for ErrorKind {
    fn from(error: Error) -> ErrorKind {
        match error {
            Error::Limit(_) => ErrorKind::Limit,
            Error::Interrupted => ErrorKind::Interrupted,
            other => ErrorKind::Operation(other),
        }
    }
}

impl From<Error> for ScriptError {
    fn from(error: Error) -> ScriptError {
        let message = error.to_string();
        ScriptError::plain(error.into(), message)
    }
}

impl ScriptError {
    pub(super) fn plain(kind: ErrorKind, message: String) -> ScriptError {
        ScriptError { message, places: Vec::new(), kind }
    }

    pub(super) fn syntax(error: ParseError, source: &Source, engine: &Engine) -> ScriptError {
        // The text is cut short if what is wrong with it depends on what follows.
        let is_unmoved = |more: &&str| {
            dialect::compile(engine, &[&source.text, *more].concat())
                .is_err_and(|same| same == error)
        };
        let kind = if ["\n{`", "\n}"].iter().all(is_unmoved) {
            ErrorKind::Syntax
        } else {
            ErrorKind::Incomplete
        };
        let error = ScriptError {
            kind,
            ..ScriptError::new(&error.into(), Some(source), |_, _| None, engine)
        };
        let from_caret =
            |place: &Place| place.text.chars().skip(place.column - 1).collect::<String>();
        match error.places.first().and_then(|place| limits::forbidden(&from_caret(place), engine)) {
            Some(message) => ScriptError { message, kind: ErrorKind::Limit, ..error },
            None => error,
        }
    }

    /// Follows an error from `source` into functions and imports. `find` gives the text of an
    /// imported file or else of a function, by their names.
    pub(super) fn new<'a>(
        mut error: &EvalAltResult,
        mut source: Option<&'a Source>,
        find: impl Fn(&str, &str) -> Option<&'a Source>,
        engine: &Engine,
    ) -> ScriptError {
        let mut places = Vec::new();
        loop {
            places.extend(source.and_then(|source| Place::new(source, error.position())));
            (source, error) = match error {
                EvalAltResult::ErrorInFunctionCall(name, file, inner, _) => {
                    (find(file, name), &**inner)
                }
                EvalAltResult::ErrorInModule(file, inner, _) => (find(file, ""), &**inner),
                _ => break,
            };
        }
        places.reverse();
        places.truncate(LONGEST_TRACE);
        ScriptError { places, ..ScriptError::unplaced(error, engine) }
    }

    fn unplaced(error: &EvalAltResult, engine: &Engine) -> ScriptError {
        if let Some(message) = limits::passed(error, engine) {
            return Error::Limit(message).into();
        }
        if let EvalAltResult::ErrorTerminated(reason, _) = error
            && let Some(reason) = reason.read_lock::<Error>()
        {
            return reason.clone().into();
        }
        let message = thrown::message(error);
        let kind = match error {
            EvalAltResult::ErrorParsing(..) => ErrorKind::Syntax,
            _ => thrown::cause(&message).map_or(ErrorKind::Script, ErrorKind::from),
        };
        ScriptError::plain(kind, message)
    }

    /// If memory ran out, adds the names of the variables that hold most of it.
    pub(super) fn naming_holders(mut self, scope: &Scope) -> ScriptError {
        if let ErrorKind::Operation(Error::OutOfMemory(shortage)) = &mut self.kind {
            let (before, Named(arrays)) = (shortage.to_string(), Named::in_scope(scope));
            for holder in &mut shortage.holders {
                let holds =
                    |array: &Array| array.handle().buffer().is_some_and(|its| its.id == holder.id);
                holder.variable =
                    arrays.iter().find(|(_, array)| holds(array)).map(|(name, _)| name.clone());
            }
            self.message = self.message.replace(&before, &shortage.to_string());
        }
        self
    }

    /// What kind of error it is.
    ///
    /// ```
    /// # let mut session = arrhai::Session::new("cpu")?;
    /// let error = session.eval::<()>("let a = 1;\nthrow \"no\";").unwrap_err();
    /// assert!(matches!(error.kind(), arrhai::ErrorKind::Script));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// What went wrong.
    ///
    /// ```
    /// # let mut session = arrhai::Session::new("cpu")?;
    /// let error = session.eval::<()>("let a = 1;\nthrow \"no\";").unwrap_err();
    /// assert_eq!(error.message(), "no");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the script or file in which it went wrong.
    ///
    /// ```
    /// # let mut session = arrhai::Session::new("cpu")?;
    /// let error = session.eval::<()>("let a = 1;\nthrow \"no\";").unwrap_err();
    /// assert_eq!(error.script(), Some("<eval>"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn script(&self) -> Option<&str> {
        self.places.first().map(|place| place.script.as_str())
    }

    /// The line, counted from 1.
    ///
    /// ```
    /// # let mut session = arrhai::Session::new("cpu")?;
    /// let error = session.eval::<()>("let a = 1;\nthrow \"no\";").unwrap_err();
    /// assert_eq!(error.line(), Some(2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn line(&self) -> Option<usize> {
        self.places.first().map(|place| place.line)
    }

    /// The column, counted from 1.
    ///
    /// ```
    /// # let mut session = arrhai::Session::new("cpu")?;
    /// let error = session.eval::<()>("let a = 1;\nthrow \"no\";").unwrap_err();
    /// assert_eq!(error.column(), Some(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn column(&self) -> Option<usize> {
        self.places.first().map(|place| place.column)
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
