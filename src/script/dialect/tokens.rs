//! Maps tokens one for one as Rhai reads them, so positions in errors stay exact.

use std::cell::RefCell;
use std::iter::once;
use std::mem::replace;
use std::rc::Rc;

use rhai::{
    AST, Dynamic, Engine, LexError, ParseError, ParseErrorType, Position, Token, TokenizerControl,
};

use super::memory::FREE;
use super::slices::{Separator, first_in_list, next_in_list};
use super::traps::{Refusal, Traps};
use crate::script::indexing::ELLIPSIS;

thread_local! {
    static READER: RefCell<Reader> = RefCell::default();
    /// The lines of the text that `parse` is reading.
    static LINES: RefCell<Vec<String>> = RefCell::default();
}

#[derive(Default)]
struct Reader {
    /// Tells one parse from the next: the mapper hears of neither the start nor the end.
    parse: Option<TokenizerControl>,
    /// The innermost bracket, and those around it.
    bracket: Bracket,
    outer: Vec<Bracket>,
    previous: Previous,
    /// The host's namespaces and those of `import … as`, after which `::` is a path and not a slice.
    modules: Vec<String>,
    refusal: Option<Refusal>,
}

#[derive(Default)]
struct Bracket {
    is_index: bool,
    /// A keyword has begun a list, which takes the rest of the index.
    is_list: bool,
    traps: Traps,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    Operand,
    Module,
    /// The start of an index, or one of its separators.
    Separator,
    /// A `..` in an index.
    Range,
    As,
    /// What makes the next name a property, a part of a path or a new function.
    Qualifier,
    #[default]
    Other,
}

pub fn install(engine: &mut Engine, namespaces: &[&str]) {
    let modules: Vec<_> = namespaces.iter().chain(&["global"]).map(ToString::to_string).collect();
    #[expect(deprecated, reason = "Rhai marks its volatile interfaces so")]
    engine.on_parse_token(move |token, position, state| {
        READER.with_borrow_mut(|reader| {
            let parse = &state.tokenizer_control;
            if !reader.parse.as_ref().is_some_and(|known| Rc::ptr_eq(known, parse)) {
                *reader = Reader {
                    parse: Some(parse.clone()),
                    modules: modules.clone(),
                    ..Reader::default()
                };
            }
            reader.map(token, position)
        })
    });
}

/// Parses with the two things that a mapper alone lacks: a look ahead, and the end of the text.
pub fn parse(engine: &Engine, text: &str) -> Result<AST, ParseError> {
    READER.take();
    LINES.set(text.lines().map(Into::into).collect());
    let compiled = engine.compile(text);
    LINES.take();
    let mut reader = READER.take();
    match reader.refusal.or_else(|| reader.bracket.traps.end().err()) {
        Some(Refusal { message, position })
            if !compiled.as_ref().is_err_and(|e| e.1 < position) =>
        {
            Err(ParseError(
                Box::new(ParseErrorType::BadInput(LexError::Runtime(message))),
                position,
            ))
        }
        _ => compiled,
    }
}

/// Searches the text from a position on. `None` if the script is not at hand.
fn look_ahead<T>(
    position: Position,
    search: impl FnOnce(&mut dyn Iterator<Item = char>) -> Option<T>,
) -> Option<T> {
    LINES.with_borrow(|lines| {
        let (line, column) = (position.line()?, position.position()?);
        search(&mut lines.iter().skip(line - 1).flat_map(|line| line.chars()).skip(column - 1))
    })
}

/// The first character, but for spaces, after a token's text.
fn next_character(token: &str, position: Position) -> Option<char> {
    look_ahead(position, |text| text.skip(token.len()).find(|next| !next.is_whitespace()))
}

fn is_at_hand() -> bool {
    LINES.with_borrow(|lines| !lines.is_empty())
}

/// The operator for a separator that follows an operand.
fn infix(separator: Separator, next: Option<char>) -> Token {
    match (separator, next) {
        // `a[1::]` is `a[1:]`. A slash can only begin a comment, behind which may be anything.
        (Separator::DoubleColon, Some(']')) | (Separator::Colon, Some(']' | '/') | None) => {
            Token::ExclusiveRange
        }
        _ => separator.infix(),
    }
}

impl Reader {
    fn map(&mut self, token: Token, position: Position) -> Token {
        if matches!(token, Token::Comment(_)) {
            return token;
        }
        let separator = self.separator(&token);
        let after_operand = matches!(self.previous, Previous::Operand | Previous::Module);
        let token = match (separator, token) {
            (Some(separator), token) => self.punctuate(separator, &token, position),
            (_, Token::Reserved(dots)) if self.bracket.is_index && dots.as_str() == ELLIPSIS => {
                Token::StringConstant(dots)
            }
            (_, Token::Identifier(name))
                if name.as_str() == "free"
                    && self.previous != Previous::Qualifier
                    && next_character(&name, position)
                        .map_or(!is_at_hand(), |next| next == '(') =>
            {
                Token::Custom(Box::new(FREE.into()))
            }
            (_, token) => token,
        };

        let traps = &mut self.bracket.traps;
        let checked = match separator {
            Some(_) => traps.separate(token == Token::ExclusiveRange, position),
            None => traps.read(&token, position, after_operand),
        };
        if let Err(refusal) = checked {
            let error = LexError::Runtime(refusal.message.clone());
            self.refusal.get_or_insert(refusal);
            return Token::LexError(error.into());
        }
        if separator.is_some() {
            self.previous = Previous::Separator;
            return token;
        }
        let is_first_in_part = self.previous == Previous::Separator;
        self.previous = self.note(&token, after_operand);
        match token {
            Token::IntegerConstant(integer) if is_first_in_part && self.can_list(position) => {
                self.list(integer.into())
            }
            token => token,
        }
    }

    /// Whether the integer at a position is all of its part, in an index that is more than Rhai's own
    /// `a[1]` or `a[1:]`.
    fn can_list(&self, position: Position) -> bool {
        let found = look_ahead(position, |text| {
            let mut rest = text.skip(1).skip_while(char::is_ascii_digit);
            let end = rest.next().filter(|end| matches!(end, ':' | ',' | ']'))?;
            let next = once(end).chain(rest).find(|&next| next != ':' && !next.is_whitespace())?;
            Some(self.bracket.is_list || !matches!(next, ']' | '/'))
        });
        found.unwrap_or(false)
    }

    fn list(&mut self, item: Dynamic) -> Token {
        match replace(&mut self.bracket.is_list, true) {
            true => next_in_list(item),
            false => first_in_list(item),
        }
    }

    fn punctuate(&mut self, separator: Separator, token: &Token, position: Position) -> Token {
        match self.previous {
            // The rest of the index is the range's right side, and so a list of its own.
            Previous::Range => self.bracket.is_list = false,
            Previous::Separator => {}
            _ if self.bracket.is_list => {}
            _ => return infix(separator, next_character(token.literal_syntax(), position)),
        }
        self.list(separator.item())
    }

    fn separator(&self, token: &Token) -> Option<Separator> {
        match token {
            _ if !self.bracket.is_index => None,
            Token::Comma => Some(Separator::Comma),
            Token::Colon => Some(Separator::Colon),
            Token::DoubleColon if self.previous == Previous::Module => None,
            Token::DoubleColon => Some(Separator::DoubleColon),
            _ => None,
        }
    }

    /// Follows brackets and imports, and says what kind of token this is.
    fn note(&mut self, token: &Token, after_operand: bool) -> Previous {
        use Token::*;
        match token {
            LeftBracket | QuestionBracket | LeftParen | LeftBrace | MapStart => {
                let is_index = after_operand && matches!(token, LeftBracket | QuestionBracket);
                let inner = Bracket { is_index, ..Bracket::default() };
                self.outer.push(replace(&mut self.bracket, inner));
                if is_index { Previous::Separator } else { Previous::Other }
            }
            RightBracket | RightParen | RightBrace => {
                self.bracket = self.outer.pop().unwrap_or_default();
                if *token == RightBrace { Previous::Other } else { Previous::Operand }
            }
            ExclusiveRange if self.bracket.is_index => Previous::Range,
            As => Previous::As,
            Period | Elvis | DoubleColon | Fn => Previous::Qualifier,
            Identifier(name) => {
                if self.previous == Previous::As {
                    self.modules.push(name.to_string());
                }
                let is_module = self.modules.iter().any(|m| m == name.as_str());
                if is_module { Previous::Module } else { Previous::Operand }
            }
            Reserved(word) if word.as_str() == "this" => Previous::Operand,
            IntegerConstant(_) | FloatConstant(_) | StringConstant(_) | CharConstant(_) => {
                Previous::Operand
            }
            Unit | True | False => Previous::Operand,
            _ => Previous::Other,
        }
    }
}
