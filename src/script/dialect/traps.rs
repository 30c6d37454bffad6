//! Spots, in the tokens of one bracket, expressions that Rhai and Python read differently.

use rhai::{INT, Position, Token};

use rhai::Token::*;

/// A syntax error of the dialect's.
#[derive(Clone)]
pub struct Refusal {
    pub message: String,
    pub position: Position,
}

#[derive(Default)]
pub struct Traps {
    /// The operand being read has a minus before it.
    is_negated: bool,
    /// The last comparison, if nothing that binds more loosely has come since.
    comparison: Option<Comparison>,
    ratio: Ratio,
    /// An operator that binds more loosely than `..` has been read.
    has_loose_operator: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Order,
    Equality,
}

/// How much has been read of one integer literal over another, at the start of a product.
#[derive(Default)]
enum Ratio {
    #[default]
    Start,
    Numerator(INT, Position),
    Slash(INT, Position),
    /// It leaves a remainder. Only the next token shows whether the denominator is complete.
    Lossy(Refusal),
    Elsewhere,
}

impl Traps {
    /// `after_operand` tells a binary minus from a sign, and a call's bracket from a group's.
    pub fn read(
        &mut self,
        token: &Token,
        position: Position,
        after_operand: bool,
    ) -> Result<(), Refusal> {
        let refuse = |message: &str| Err(Refusal { message: message.into(), position });
        self.follow_ratio(token, position, after_operand)?;
        self.has_loose_operator |=
            token.precedence().is_some_and(|p| Some(p) < ExclusiveRange.precedence());

        match token {
            PowerOf if self.is_negated => {
                return refuse(
                    "a minus before a power is ambiguous: write `-(x ** 2)` or `(-x) ** 2`",
                );
            }
            Reserved(word) if word.as_str() == "var" => {
                return refuse(
                    "`var` is reserved in Rhai: NumPy's var is `variance`, and `let` declares a variable",
                );
            }
            Minus | UnaryMinus => self.is_negated = !after_operand,
            Plus | UnaryPlus => self.is_negated &= !after_operand,
            QuestionBracket => {}
            IntegerConstant(number) => self.is_negated |= *number < 0,
            FloatConstant(number) => self.is_negated |= number.0.is_sign_negative(),
            Identifier(_) | Period | Elvis | DoubleColon | Unit | LeftParen | LeftBracket
            | True | False => {}
            Reserved(word) if rhai::is_valid_identifier(word) => {}
            _ => self.is_negated = false,
        }

        let comparison = match token {
            LessThan | LessThanEqualsTo | GreaterThan | GreaterThanEqualsTo => {
                Some(Comparison::Order)
            }
            EqualsTo | NotEqualsTo => Some(Comparison::Equality),
            _ if ends_comparison(token) => None,
            _ => return Ok(()),
        };
        if comparison.is_some() && comparison == self.comparison {
            return refuse("comparisons do not chain: write `0 < x & x < 1` for `0 < x < 1`");
        }
        self.comparison = comparison;
        Ok(())
    }

    /// Begins the next part of an index. A colon that has become `..` binds too tightly for some
    /// operators before it.
    pub fn separate(&mut self, is_range: bool, position: Position) -> Result<(), Refusal> {
        if is_range && self.has_loose_operator {
            let message = "put the start of this slice in parentheses".into();
            return Err(Refusal { message, position });
        }
        std::mem::take(self).end()
    }

    /// What is wrong if the text ends here.
    pub fn end(&mut self) -> Result<(), Refusal> {
        self.follow_ratio(&EOF, Position::NONE, true)
    }

    fn follow_ratio(
        &mut self,
        token: &Token,
        position: Position,
        after_operand: bool,
    ) -> Result<(), Refusal> {
        let binds_tighter = matches!(token, PowerOf | LeftShift | RightShift | Period | Elvis);
        self.ratio = match (std::mem::take(&mut self.ratio), token) {
            (Ratio::Lossy(refusal), _) if !binds_tighter && *token != LeftBracket => {
                return Err(refusal);
            }
            (Ratio::Start, &IntegerConstant(top)) => Ratio::Numerator(top, position),
            (Ratio::Numerator(top, position), Divide) => Ratio::Slash(top, position),
            (Ratio::Slash(top, position), &IntegerConstant(bottom))
                if top.checked_rem(bottom).is_some_and(|rest| rest != 0) =>
            {
                let message = format!(
                    "{top}/{bottom} divides integers, and is {}: write `{top}.0/{bottom}` or `floor_divide({top}, {bottom})`",
                    top / bottom
                );
                Ratio::Lossy(Refusal { message, position })
            }
            (Ratio::Start, Minus | UnaryMinus | Plus | UnaryPlus) => Ratio::Start,
            (_, Minus | UnaryMinus | Plus | UnaryPlus) if !after_operand => Ratio::Elsewhere,
            (_, Multiply | Divide | Modulo) => Ratio::Elsewhere,
            (_, Custom(symbol)) if symbol.as_str() == "@" => Ratio::Elsewhere,
            _ if binds_tighter => Ratio::Elsewhere,
            _ => Ratio::Start,
        };
        Ok(())
    }
}

/// Whether a token binds more loosely than `==`, or is no part of an expression.
fn ends_comparison(token: &Token) -> bool {
    match token.precedence() {
        Some(precedence) => Some(precedence) < LessThan.precedence(),
        None => {
            token.is_op_assignment()
                || (token.is_standard_keyword() && !matches!(token, True | False))
                || matches!(token, Comma | Colon | SemiColon | Equals | DoubleArrow | LeftBrace)
        }
    }
}
