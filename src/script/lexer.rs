//! A script's tokens with their places in its text, by Rhai's own tokenizer. It takes any text,
//! finished or not.

use std::ops::Range;

use rhai::{InputStream, Position, Token, TokenizeState, get_next_token};

pub struct Lexeme {
    pub token: Token,
    /// In bytes.
    pub span: Range<usize>,
    pub position: Position,
}

struct Stream<'a> {
    text: &'a str,
    at: usize,
}

impl InputStream for Stream<'_> {
    fn unget(&mut self, character: char) {
        self.at -= character.len_utf8();
    }

    fn get_next(&mut self) -> Option<char> {
        self.peek_next().inspect(|next| self.at += next.len_utf8())
    }

    fn peek_next(&mut self) -> Option<char> {
        self.text[self.at..].chars().next()
    }
}

/// Every token but comments, which are what lies between them.
pub fn lex(text: &str) -> Vec<Lexeme> {
    let (mut stream, mut place) = (Stream { text, at: 0 }, Position::new(1, 0));
    let mut state = TokenizeState { include_comments: true, ..TokenizeState::default() };
    // For each open brace, whether it interrupts a string.
    let mut braces = Vec::new();
    let mut lexemes: Vec<Lexeme> = Vec::new();
    while stream.at < text.len() {
        let (from, is_in_text) = (stream.at, state.is_within_text_terminated_by.is_some());
        let (token, position) = get_next_token(&mut stream, &mut state, &mut place);
        let start = if is_in_text { from } else { text.len() - text[from..].trim_start().len() };
        match token {
            _ if stream.at == from => _ = stream.get_next(),
            Token::Comment(_) | Token::EOF => continue,
            Token::LeftBrace | Token::MapStart => {
                let last = lexemes.last().map(|lexeme| &lexeme.token);
                braces.push(matches!(last, Some(Token::InterpolatedString(_))));
            }
            Token::RightBrace if braces.pop() == Some(true) => {
                state.is_within_text_terminated_by = Some("`".into());
            }
            _ => {}
        }
        lexemes.push(Lexeme { token, span: start.min(stream.at)..stream.at, position });
    }
    lexemes
}

impl Lexeme {
    pub fn name(&self) -> Option<&str> {
        match &self.token {
            Token::Identifier(name) => Some(name),
            _ => None,
        }
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one, else 0.
    pub fn nesting(&self) -> i32 {
        use Token::*;
        match self.token {
            LeftParen | LeftBracket | QuestionBracket | LeftBrace | MapStart => 1,
            RightParen | RightBracket | RightBrace => -1,
            _ => 0,
        }
    }
}

/// The indices of the brackets that are still open after some tokens, innermost last.
pub fn open_brackets(lexemes: &[Lexeme]) -> Vec<usize> {
    let mut open = Vec::new();
    for (at, lexeme) in lexemes.iter().enumerate() {
        match lexeme.nesting() {
            1 => open.push(at),
            -1 => _ = open.pop(),
            _ => {}
        }
    }
    open
}

/// The name of the function whose arguments the bracket at an index opens.
pub fn callee(lexemes: &[Lexeme], bracket: usize) -> Option<&str> {
    lexemes[..bracket].last().filter(|_| lexemes[bracket].token == Token::LeftParen)?.name()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<&str> {
        lex(text).into_iter().map(|lexeme| &text[lexeme.span]).collect()
    }

    #[test]
    fn spans_cover_their_tokens_and_skip_comments() {
        assert_eq!(
            pieces("f( \"é(\" /* ) */, 1..2) // x"),
            ["f", "(", "\"é(\"", ",", "1", "..", "2", ")"]
        );
        assert_eq!(pieces("`a ${ #{} } b` c"), ["`a $", "{", "#{", "}", "}", " b`", "c"]);
    }

    #[test]
    fn any_text_gives_ordered_spans() {
        let alphabet: Vec<_> = "\"'`${}#/*\\1e._-x é\n\r\u{a0}(".chars().collect();
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(..12)).filter_map(|_| rng.choice(&alphabet)).collect();
            let mut end = 0;
            for Lexeme { span, .. } in lex(&text) {
                assert!(end <= span.start && text.get(span.clone()).is_some(), "{text:?}");
                end = span.end;
            }
        }
    }
}
