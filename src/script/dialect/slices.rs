//! The operators that the punctuation of an index becomes. Each joins what is on its two sides into
//! one flat [`Subscript`], so their precedence among themselves does not matter.

use std::any::TypeId;
use std::ops::Range;

use rhai::{Dynamic, Engine, FLOAT, INT, Token};

use crate::array::Array;
use crate::script::convert::{self, NewAxis};
use crate::script::indexing::{Piece, Subscript};
use crate::script::package::{ANY, ARRAY, thrown};

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Comma,
    Colon,
    DoubleColon,
}

/// Below any other operator.
const COMMA_PRECEDENCE: u8 = 2;

/// That of `..`.
const COLON_PRECEDENCE: u8 = 140;

impl Separator {
    const ALL: [Separator; 3] = [Separator::Comma, Separator::Colon, Separator::DoubleColon];

    fn pieces(self) -> &'static [Piece] {
        match self {
            Separator::Comma => &[Piece::Comma],
            Separator::Colon => &[Piece::Colon],
            Separator::DoubleColon => &[Piece::Colon, Piece::Colon],
        }
    }

    /// A colon is `..`, the one operator whose right side Rhai lets a script leave out.
    fn operator(self) -> &'static str {
        match self {
            Separator::Comma => ",,",
            Separator::Colon => "..",
            Separator::DoubleColon => ":::",
        }
    }

    fn keyword(self) -> &'static str {
        match self {
            Separator::Comma => "index_comma",
            Separator::Colon => "index_colon",
            Separator::DoubleColon => "index_colons",
        }
    }

    /// The token for this after an operand.
    pub fn infix(self) -> Token {
        match self {
            Separator::Colon => Token::ExclusiveRange,
            _ => Token::Custom(Box::new(self.operator().into())),
        }
    }

    /// The token for this where nothing is on its left.
    pub fn prefix(self) -> Token {
        Token::Custom(Box::new(self.keyword().into()))
    }

    fn join(self, left: Dynamic, right: Dynamic) -> Dynamic {
        let mut subscript = Subscript::of(left);
        subscript.0.extend_from_slice(self.pieces());
        subscript.0.append(&mut Subscript::of(right).0);
        Dynamic::from(subscript)
    }
}

pub fn install(engine: &mut Engine) {
    for (separator, precedence) in
        [(Separator::Comma, COMMA_PRECEDENCE), (Separator::DoubleColon, COLON_PRECEDENCE)]
    {
        engine
            .register_custom_operator(separator.operator(), precedence)
            .expect("an unused symbol");
        engine
            .register_fn(separator.operator(), move |a: Dynamic, b: Dynamic| separator.join(a, b));
    }
    for separator in Separator::ALL {
        engine.register_custom_syntax_with_state_raw(
            separator.keyword(),
            |symbols, next, _| Ok((symbols.len() == 1 && next != "]").then(|| "$expr$".into())),
            false,
            move |context, inputs, _| {
                let rest =
                    inputs.first().map(|rest| context.eval_expression_tree(rest)).transpose()?;
                Ok(separator.join(Dynamic::UNIT, rest.unwrap_or_default()))
            },
        );
    }

    // Two integers make Rhai's own range. Anything more is a slice.
    let parts = [TypeId::of::<Subscript>(), TypeId::of::<Range<INT>>()];
    for part in parts.into_iter().chain([TypeId::of::<NewAxis>(), TypeId::of::<FLOAT>()]) {
        for types in [[part, ANY], [ANY, part]] {
            engine.register_raw_fn("..", types, |_, x| {
                Ok(Separator::Colon.join(x[0].clone(), x[1].clone()))
            });
        }
    }
    for symbol in ["..", "..="] {
        let others = [ARRAY, TypeId::of::<INT>(), TypeId::of::<()>()];
        for types in others.into_iter().flat_map(|other| [[ARRAY, other], [other, ARRAY]]) {
            engine.register_raw_fn(symbol, types, move |context, x| {
                let bound = |value: &Dynamic| match value.is::<Array>() {
                    true => {
                        convert::integer(value).map(Dynamic::from).map_err(|e| thrown("range", &e))
                    }
                    false => Ok(value.clone()),
                };
                context.call_native_fn::<Dynamic>(symbol, (bound(x[0])?, bound(x[1])?))
            });
        }
    }
}
