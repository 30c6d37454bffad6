//! The operators that the punctuation of an index becomes. Each joins what is on its two sides into
//! one flat [`Subscript`], so their precedence among themselves does not matter.

use std::any::TypeId;
use std::ops::Range;

use rhai::{Dynamic, Engine, FLOAT, INT, Token};

use crate::script::convert::NewAxis;
use crate::script::indexing::{Piece, Subscript};
use crate::script::registry::ANY;

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Comma,
    Colon,
    DoubleColon,
}

/// Below any other operator.
const PRECEDENCE: u8 = 2;

impl Separator {
    const ALL: [Separator; 3] = [Separator::Comma, Separator::Colon, Separator::DoubleColon];

    fn pieces(self) -> &'static [Piece] {
        match self {
            Separator::Comma => &[Piece::Comma],
            Separator::Colon => &[Piece::Colon],
            Separator::DoubleColon => &[Piece::Colon, Piece::Colon],
        }
    }

    fn operator(self) -> &'static str {
        match self {
            Separator::Comma => ",,",
            Separator::Colon => "<:>",
            Separator::DoubleColon => "<::>",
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
        Token::Custom(Box::new(self.operator().into()))
    }

    /// The token for this where nothing is on its left.
    pub fn prefix(self) -> Token {
        Token::Custom(Box::new(self.keyword().into()))
    }

    fn join(self, left: Option<Dynamic>, right: Option<Dynamic>) -> Dynamic {
        let mut subscript = left.map_or_else(Subscript::default, Subscript::of);
        subscript.0.extend_from_slice(self.pieces());
        right.into_iter().for_each(|right| subscript.append(right));
        Dynamic::from(subscript)
    }
}

pub fn install(engine: &mut Engine) {
    for separator in Separator::ALL {
        engine
            .register_custom_operator(separator.operator(), PRECEDENCE)
            .expect("an unused symbol");
        engine.register_fn(separator.operator(), move |a: Dynamic, b: Dynamic| {
            separator.join(Some(a), Some(b))
        });
        engine.register_custom_syntax_with_state_raw(
            separator.keyword(),
            |symbols, next, _| Ok((symbols.len() == 1 && next != "]").then(|| "$expr$".into())),
            false,
            move |context, inputs, _| {
                let rest =
                    inputs.first().map(|rest| context.eval_expression_tree(rest)).transpose()?;
                Ok(separator.join(None, rest))
            },
        );
    }

    // A colon that ends an index is `..`, the one operator whose right side Rhai lets a script
    // leave out. Two integers make Rhai's own range; anything more is a slice.
    let parts = [TypeId::of::<Subscript>(), TypeId::of::<Range<INT>>()];
    for part in parts.into_iter().chain([TypeId::of::<NewAxis>(), TypeId::of::<FLOAT>()]) {
        for types in [[part, ANY], [ANY, part]] {
            engine.register_raw_fn("..", types, |_, x| {
                let given = |value: &Dynamic| (!value.is_unit()).then(|| value.clone());
                Ok(Separator::Colon.join(given(x[0]), given(x[1])))
            });
        }
    }
}
