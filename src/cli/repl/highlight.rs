//! Colours an entry, and marks the bracket at the cursor with its partner.

use std::fmt::Write;

use console::{Style, style};
use rhai::{LexError, Token};

use super::commands;
use crate::script::help;
use crate::script::lexer::{Lexeme, lex, open_brackets};
use crate::script::registry::constants;

pub fn paint(entry: &str, cursor: Option<usize>) -> String {
    let (lexemes, mut painted, mut end) = (lex(entry), String::new(), 0);
    if entry.starts_with(':') {
        end = entry.find(char::is_whitespace).unwrap_or(entry.len());
        painted = style(&entry[..end]).magenta().to_string();
        if commands::code(entry).is_none() {
            return painted + &entry[end..];
        }
    }
    let pair = cursor.and_then(|cursor| matching(&lexemes, cursor)).unwrap_or([usize::MAX; 2]);
    for (at, lexeme) in lexemes.iter().enumerate() {
        if let Some(gap) = entry.get(end..lexeme.span.start) {
            let ink = if pair.contains(&at) { Style::new().bold().reverse() } else { ink(lexeme) };
            let _ =
                write!(painted, "{}{}", comment(gap), ink.apply_to(&entry[lexeme.span.clone()]));
            end = lexeme.span.end;
        }
    }
    painted + comment(&entry[end..]).as_str()
}

fn comment(gap: &str) -> String {
    if gap.trim().is_empty() { gap.into() } else { style(gap).dim().to_string() }
}

fn ink(lexeme: &Lexeme) -> Style {
    use Token::*;
    let plain = Style::new();
    match &lexeme.token {
        IntegerConstant(_) | FloatConstant(_) | True | False => plain.yellow(),
        Identifier(name) if constants().any(|constant| constant.0 == name.as_str()) => {
            plain.yellow()
        }
        Identifier(name) | Reserved(name) if help::function(name).is_some() => plain.cyan(),
        StringConstant(_) | InterpolatedString(_) | CharConstant(_) => plain.green(),
        LexError(error) if **error == self::LexError::UnterminatedString => plain.green(),
        token if token.is_standard_keyword() => plain.magenta(),
        _ => plain,
    }
}

/// The indices of a bracket that touches the cursor, and of its partner.
fn matching(lexemes: &[Lexeme], cursor: usize) -> Option<[usize; 2]> {
    let touches = |lexeme: &Lexeme| {
        lexeme.nesting() != 0 && (lexeme.span.start..=lexeme.span.end).contains(&cursor)
    };
    let at = lexemes.iter().rposition(touches)?;
    if lexemes[at].nesting() < 0 {
        return Some([open_brackets(&lexemes[..at]).pop()?, at]);
    }
    let mut depth = 0;
    let length = lexemes[at..].iter().position(|lexeme| {
        depth += lexeme.nesting();
        depth == 0
    })?;
    Some([at, at + length])
}
