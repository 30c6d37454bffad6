//! What Tab offers.

use std::collections::BTreeSet;

use rhai::{LexError, Token};
use rustyline::Result;
use rustyline::completion::{FilenameCompleter, Pair};

use super::commands::{self, Argument, COMMANDS};
use crate::script::help::{self, CATALOGUE, Entry, STOCK_FUNCTIONS};
use crate::script::lexer::{Lexeme, callee, lex, open_brackets};
use crate::script::properties::PROPERTIES;
use crate::script::registry::constants;
use crate::{Array, Session};

const KEYWORDS: &str = "let const fn if else switch for while loop break continue return throw try \
                        catch import true false";

/// A name, and the sign that goes after it.
type Offers = BTreeSet<(String, &'static str)>;

fn offers<T: ToString>(names: impl IntoIterator<Item = T>, sign: &'static str) -> Offers {
    names.into_iter().map(|name| (name.to_string(), sign)).collect()
}

/// Where the word that ends `typed` begins, and what it could become.
pub fn candidates(session: &Session, typed: &str) -> Result<(usize, Vec<Pair>)> {
    let before = typed.trim_end_matches(|next: char| next.is_alphanumeric() || next == '_');
    let argument = typed.strip_prefix(':').and_then(|command| command.split_once(' '));
    let command = argument.and_then(|(name, _)| commands::find(name).ok());
    let lexemes = lex(before);
    let is_in_string = matches!(lexemes.last(), Some(Lexeme { token: Token::LexError(error), .. }) if **error == LexError::UnterminatedString);
    let paths = || FilenameCompleter::new().complete_path(typed, typed.len());
    let offers = match command.map(|command| command.argument) {
        _ if before == ":" => {
            let space = |argument| if argument == Argument::Nothing { "" } else { " " };
            COMMANDS.iter().map(|command| (command.name.into(), space(command.argument))).collect()
        }
        Some(Argument::Word) => subjects(),
        Some(Argument::Device) => {
            let available = crate::devices().into_iter().filter(|device| device.available);
            let start = typed.rfind(' ').map_or(0, |space| space + 1);
            return Ok(starting(typed, start, offers(available.map(|device| device.name), "")));
        }
        Some(Argument::File) => return paths(),
        _ if is_in_string && before.ends_with("help(\"") => subjects(),
        _ if is_in_string && let Some((start, keys)) = keys(session, &lexemes) => {
            return Ok(starting(typed, start, keys));
        }
        _ if is_in_string => return paths(),
        _ if typed.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) => {
            offers([""], "    ")
        }
        _ => in_code(session, &lexemes),
    };
    Ok(starting(typed, before.len(), offers))
}

fn starting(typed: &str, start: usize, offers: Offers) -> (usize, Vec<Pair>) {
    let fitting = offers.into_iter().filter(|(name, _)| name.starts_with(&typed[start..]));
    (
        start,
        fitting
            .map(|(name, sign)| Pair { replacement: name.clone() + sign, display: name })
            .collect(),
    )
}

/// Where the key begins in an unfinished `map["key`, and the map's keys.
fn keys(session: &Session, lexemes: &[Lexeme]) -> Option<(usize, Offers)> {
    let [.., name, Lexeme { token: Token::LeftBracket, .. }, key] = lexemes else { return None };
    let map = session.variables().get(name.name()?)?.as_map_ref().ok()?;
    Some((key.span.start + 1, offers(map.keys(), "\"]")))
}

fn subjects() -> Offers {
    let families = CATALOGUE.iter().map(|entry| entry.family.to_lowercase());
    offers(CATALOGUE.iter().flat_map(|entry| entry.names.clone()).chain(families), "")
}

/// What can follow some tokens.
fn in_code(session: &Session, lexemes: &[Lexeme]) -> Offers {
    let stock = || offers(STOCK_FUNCTIONS.iter(), "(");
    let ours = || offers(help::function_names(), "(");
    match lexemes {
        [.., receiver, Lexeme { token: Token::Period, .. }] => {
            let value = receiver.name().and_then(|name| session.variables().get(name));
            let of_arrays = || &ours() | &offers(PROPERTIES.map(|property| property.0), "");
            match value {
                Some(value) if value.is::<Array>() => of_arrays(),
                Some(value) if let Ok(map) = value.as_map_ref() => {
                    offers(map.keys().filter(|key| rhai::is_valid_identifier(key)), "")
                }
                _ => &of_arrays() | &stock(),
            }
        }
        [.., name, Lexeme { token: Token::DoubleColon, .. }]
            if let Some(module) = name.name().and_then(|name| session.modules().get(name)) =>
        {
            let functions = module.iter_script_fn_info().map(|function| function.2);
            &offers(functions, "(") | &offers(module.iter_var().map(|variable| variable.0), "")
        }
        [.., Lexeme { token: Token::MapStart | Token::Comma, .. }]
            if let [.., call, map] = open_brackets(lexemes)[..]
                && lexemes[map].token == Token::MapStart
                && let Some(Entry { signature: Some(signature), .. }) =
                    callee(lexemes, call).and_then(help::function) =>
        {
            offers(signature.options(), ": ")
        }
        _ => [
            offers(session.variables().iter_raw().map(|variable| variable.0), ""),
            offers(session.functions().map(|function| function.name), "("),
            offers(session.modules().keys(), "::"),
            offers(constants().map(|constant| constant.0).chain(KEYWORDS.split(' ')), ""),
            ours(),
            stock(),
        ]
        .into_iter()
        .flatten()
        .collect(),
    }
}

/// The function of arrhai's whose arguments are being typed.
pub fn current_call(typed: &str) -> Option<&'static Entry> {
    let lexemes = lex(typed);
    help::function(
        open_brackets(&lexemes).into_iter().rev().find_map(|bracket| callee(&lexemes, bracket))?,
    )
}
