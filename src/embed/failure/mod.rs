//! A script's error, with the line that caused it.

mod habits;
mod names;
mod report;

use std::fmt;

use annotate_snippets::Level;
use rhai::{Engine, EvalAltResult, ParseError, Position, Scope, Token};

pub use names::{Defined, missing_key};

use super::limits;
use super::source::Source;
use super::sources::Sources;
use crate::array::Array;
use crate::error::Error;
use crate::script::contents::Named;
use crate::script::hooks::Warning;
use crate::script::lexer::{Lexeme, lex};
use crate::script::{dialect, thrown};
use report::{Place, render};

/// Why a script failed, and where. It displays as the message, then the line with its
/// cause marked, then the calls that led there.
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

/// The most calls that an error lists.
const LONGEST_TRACE: usize = 8;

/// A script's tokens, and the index of the one where it failed.
pub struct Spot {
    lexemes: Vec<Lexeme>,
    at: usize,
}

impl Spot {
    fn new(source: &Source, position: Position) -> Spot {
        let lexemes = lex(&source.text);
        let at = lexemes.partition_point(|lexeme| lexeme.position < position);
        Spot { lexemes, at }
    }

    fn token(&self, ahead: usize) -> Option<&Token> {
        self.lexemes.get(self.at + ahead).map(|lexeme| &lexeme.token)
    }

    fn name(&self) -> Option<&str> {
        self.lexemes.get(self.at)?.name()
    }
}

pub fn warning(warning: &Warning, sources: &Sources) -> String {
    let &Warning { message, advice, script, position, has_colour } = warning;
    let source = sources.dividing(script, position);
    match source.and_then(|source| Place::new(source, position, Some(advice.into()))) {
        Some(place) => render(Level::WARNING, message, &[place], has_colour),
        None => render(Level::WARNING, &format!("{message}: {advice}"), &[], has_colour),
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
            dialect::parse(engine, &[&source.text, *more].concat()).is_err_and(|same| same == error)
        };
        let kind = if ["\n{`", "\n}"].iter().all(is_unmoved) {
            ErrorKind::Syntax
        } else {
            ErrorKind::Incomplete
        };
        let error = EvalAltResult::from(error);
        let advice = habits::advise(&Spot::new(source, error.position()), &source.text);
        let places = Vec::from_iter(Place::new(source, error.position(), advice));
        match places.first().and_then(|place| limits::forbidden(place.onwards(), engine)) {
            Some(message) => ScriptError { message, places, kind: ErrorKind::Limit },
            None => ScriptError { message: thrown::message(&error), places, kind },
        }
    }

    /// Follows an error from `source` into functions and imports.
    pub(super) fn new<'a>(
        mut error: &EvalAltResult,
        mut source: Option<&'a Source>,
        sources: &'a Sources,
        defined: &Defined,
        engine: &Engine,
    ) -> ScriptError {
        let (mut calls, mut is_in_function) = (Vec::new(), false);
        loop {
            let (function, file, inner) = match error {
                EvalAltResult::ErrorInFunctionCall(name, file, inner, _) => {
                    (name.as_str(), file, inner)
                }
                EvalAltResult::ErrorInModule(file, inner, _) => ("", file, inner),
                _ => break,
            };
            calls.extend(source.map(|source| (source, error.position(), function)));
            (source, error) = (sources.find(file, function), inner);
            is_in_function = rhai::is_valid_identifier(function);
        }
        // Of a function that calls itself, one call is enough.
        calls.dedup_by_key(|call| (call.1, call.2));
        let callers =
            calls.into_iter().rev().take(LONGEST_TRACE).filter_map(|(source, position, name)| {
                let label = match name {
                    "" => "imported here".into(),
                    _ if rhai::is_valid_identifier(name) => format!("`{name}` is called here"),
                    _ => "the closure is called here".into(),
                };
                Place::new(source, position, Some(label))
            });
        let mut unplaced = ScriptError::unplaced(error, engine);
        let advice =
            source.and_then(|source| unplaced.advise(error, source, defined, is_in_function));
        let cause = source.and_then(|source| Place::new(source, error.position(), advice));
        ScriptError { places: cause.into_iter().chain(callers).collect(), ..unplaced }
    }

    fn advise(
        &mut self,
        error: &EvalAltResult,
        source: &Source,
        defined: &Defined,
        is_in_function: bool,
    ) -> Option<String> {
        let spot = || Spot::new(source, error.position());
        if self.message.ends_with("not ()") {
            let mut line = spot().lexemes;
            line.retain(|lexeme| lexeme.position.line() == error.position().line());
            if let Some(advice) = missing_key(&line, defined.variables) {
                return Some(advice);
            }
        }
        match (error, &self.kind) {
            (EvalAltResult::ErrorParsing(..), _) => habits::advise(&spot(), &source.text),
            (EvalAltResult::ErrorVariableNotFound(name, _), _) => {
                defined.advise_variable(name, &spot(), is_in_function)
            }
            (EvalAltResult::ErrorFunctionNotFound(call, _), _) => {
                let name = call.split(" (").next()?;
                if rhai::is_valid_identifier(name) && !defined.is_function(name) {
                    self.message = format!("unknown function `{name}`");
                }
                defined.advise_function(name)
            }
            (_, ErrorKind::Operation(Error::Argument(_))) => names::usage(spot().name()?),
            (_, ErrorKind::Operation(Error::Index(_))) => {
                let spot = spot();
                let is_property = spot.token(0) == Some(&Token::Period);
                names::advise_property(
                    spot.lexemes.get(spot.at + 1)?.name().filter(|_| is_property)?,
                )
            }
            _ => None,
        }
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

    /// The error as the program prints it: its display after `error:`, with or without ANSI colours.
    ///
    /// ```
    /// let error = arrhai::Session::new("cpu")?.eval::<()>("summ(ones(3))").unwrap_err();
    /// assert!(error.report(false).starts_with("error: unknown function `summ`"));
    /// assert!(error.report(false).ends_with("^^^^ did you mean `sum`?"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self, has_colour: bool) -> String {
        render(Level::ERROR, &self.message, &self.places, has_colour)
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
        f.write_str(&render(Level::ERROR.no_name(), &self.message, &self.places, false))
    }
}
