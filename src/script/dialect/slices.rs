//! What the punctuation of an index becomes. After an operand, a separator is an operator that joins
//! its two sides into one flat [`Subscript`]. But each operator costs a call, so the first token that
//! can be spared becomes a keyword, whose syntax takes all the rest as one *list*.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use rhai::{Dynamic, Engine, EvalContext, Expression, FLOAT, INT, ImmutableString, Token};

use crate::script::RhaiResult;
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

/// The keyword that stands for each separator and each integer of a list.
const LIST: &str = "index_list";

thread_local! {
    /// What those keywords stand for, on its way from the tokens to the parser.
    static ITEMS: RefCell<VecDeque<Dynamic>> = RefCell::default();
}

/// The token that begins a list with an integer, or with a [`Separator::item`].
pub fn first_in_list(item: Dynamic) -> Token {
    ITEMS.set([item].into());
    Token::Custom(Box::new(LIST.into()))
}

/// The token for a later one. It ends any expression.
pub fn next_in_list(item: Dynamic) -> Token {
    ITEMS.with_borrow_mut(|items| items.push_back(item));
    Token::Reserved(Box::new(LIST.into()))
}

impl Separator {
    const ALL: [Separator; 3] = [Separator::Comma, Separator::Colon, Separator::DoubleColon];

    #[inline]
    fn append_to(self, Subscript(pieces): &mut Subscript) {
        match self {
            Separator::Comma => pieces.push(Piece::Comma),
            Separator::Colon => pieces.push(Piece::Colon),
            Separator::DoubleColon => pieces.extend([Piece::Colon, Piece::Colon]),
        }
    }

    fn operator(self) -> &'static str {
        match self {
            Separator::Comma => ",,",
            Separator::Colon => "<:>",
            Separator::DoubleColon => "<::>",
        }
    }

    /// The token for this after an operand.
    pub fn infix(self) -> Token {
        Token::Custom(Box::new(self.operator().into()))
    }

    /// Rhai hashes what a list holds, so this must be one of its own types.
    pub fn item(self) -> Dynamic {
        char::from(self as u8).into()
    }

    fn join(self, left: Option<Dynamic>, right: Option<Dynamic>) -> Dynamic {
        let mut subscript = left.map_or_else(Subscript::new, Subscript::of);
        self.append_to(&mut subscript);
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
    }
    engine.register_custom_syntax_with_state_raw(
        LIST,
        |symbols, next, list| Ok(parse_list(&symbols[symbols.len() - 1], next, list)),
        false,
        evaluate_list,
    );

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

/// Adds the last symbol's item to the list, or `()` for an expression, and says what comes next.
fn parse_list(last: &str, next: &str, list: &mut Dynamic) -> Option<ImmutableString> {
    let item = ITEMS.with_borrow_mut(|items| items.pop_front_if(|_| last == LIST));
    let is_separator = item.as_ref().is_some_and(Dynamic::is_char);
    let mut items = list.take().into_array().unwrap_or_default();
    items.push(item.unwrap_or_default());
    *list = items.into();
    match next {
        LIST => Some(LIST.into()),
        "]" => None,
        _ => is_separator.then(|| "$expr$".into()),
    }
}

fn evaluate_list(
    context: &mut EvalContext,
    inputs: &[Expression],
    list: &Dynamic,
) -> RhaiResult<Dynamic> {
    let (mut subscript, mut inputs) = (Subscript::new(), inputs.iter());
    for item in list.as_array_ref()?.iter() {
        if let Some(place) = item.read_lock::<char>() {
            Separator::ALL[*place as usize].append_to(&mut subscript);
        } else if let Some(integer) = item.read_lock() {
            subscript.0.push(Piece::Integer(*integer));
        } else if let Some(input) = inputs.next() {
            subscript.append(context.eval_expression_tree(input)?);
        }
    }
    Ok(Dynamic::from(subscript))
}
