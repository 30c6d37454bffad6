//! Translates the Python that a syntax error shows.

use rhai::{LexError, Token};

use super::Spot;
use crate::script::lexer::{callee, open_brackets};

/// Words and signs that Rhai stumbles on, or just after.
const WORDS: &[(&str, &str)] = &[
    ("~", "write `!` for NumPy's `~`"),
    ("#", "a comment starts with `//`"),
    ("def", "write `fn name(x) { … }`"),
    ("lambda", "write `|x| …`"),
    ("elif", "write `else if`"),
    ("and", "write `&&` for bools, or `&` for arrays"),
    ("or", "write `||` for bools, or `|` for arrays"),
    ("not", "write `!`"),
    ("del", "write `free(a)`"),
    ("from", "every function is global, so there is nothing to import"),
];

pub fn advise(spot: &Spot, text: &str) -> Option<String> {
    let Spot { lexemes, at } = spot;
    let written = |at: usize| lexemes.get(at).map(|lexeme| text[lexeme.span.clone()].trim());
    let (this, previous) = (written(*at), at.checked_sub(1).and_then(written));
    if let Some(row) = WORDS.iter().find(|row| [this, previous].contains(&Some(row.0))) {
        return Some(row.1.into());
    }
    let bracket = open_brackets(&lexemes[..*at]).pop();
    let is_call = bracket.is_some_and(|bracket| callee(lexemes, bracket).is_some());
    let advice = match (spot.token(0)?, bracket.map(|bracket| &lexemes[bracket].token)) {
        (Token::Equals, _) if is_call => {
            let is_single = matches!(spot.token(2), Some(Token::Comma | Token::RightParen));
            let (name, value) = (previous?, written(at + 1).filter(|_| is_single).unwrap_or("…"));
            return Some(format!("options go in a last map: write `#{{ {name}: {value} }}`"));
        }
        (Token::Comma, Some(Token::LeftParen)) if !is_call => {
            "there are no tuples: write a list, such as `[2, 3]`"
        }
        (Token::Modulo, _) if *at == 0 => "the REPL's commands start with a colon, as `:time` does",
        (Token::For, Some(Token::LeftBracket)) => "write `items.map(|x| …)`",
        (Token::Colon, Some(Token::LeftBrace)) if bracket == at.checked_sub(2) => {
            "a map starts with `#{`"
        }
        (Token::Colon, None | Some(Token::LeftBrace)) => "a block goes in braces: `{ … }`",
        (Token::Period, _) if matches!(spot.token(1), Some(Token::IntegerConstant(_))) => {
            "a number starts with a digit, as in `0.5`"
        }
        (Token::LexError(error), _) if matches!(**error, LexError::MalformedChar(_)) => {
            "a string goes in double quotes"
        }
        (Token::StringConstant(_), _) if previous == Some("f") => {
            "a string with values in it goes in backticks: `x is ${x}`"
        }
        _ => return None,
    };
    Some(advice.into())
}
