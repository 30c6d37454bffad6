//! For the person at the terminal: `help`, and `for i in progress(0..n)`.

use std::any::TypeId;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rhai::{Dynamic, INT};

use super::{Function, functions};
use crate::array::Array;
use crate::error::Result;
use crate::script::convert::{Output, expected, text};
use crate::script::registry::Registry;
use crate::script::{Host, help, indexing};

/// What a loop goes through.
#[derive(Clone)]
struct Progress(Dynamic);

type Items = Box<dyn Iterator<Item = Result<Dynamic>>>;

pub const FUNCTIONS: &[Function] = functions![
    /// Prints the help for a function, a topic or a family, or else searches it for a word.
    /// > help("square root")
    /// sqrt  The square root.
    ("help(word?)", |call| {
        call.print(help::describe(&call.optional("word", text)?.unwrap_or_default()))
    }),
    /// Shows a bar, on a terminal, while a `for` loop goes through a range, a list or an array.
    /// > let total = 0;
    /// > for i in progress(0..100) { total += i; }
    /// > total
    /// 4950
    ("progress(items)", |call| {
        call.get("items", |value| items(call.host, value.clone()).map(drop))?;
        Output::plain(Dynamic::from(Progress(call.value("items").clone())))
    }),
];

pub fn register(registry: &mut Registry) {
    let host = Arc::clone(&registry.host);
    registry.module.set_custom_type::<Progress>("progress");
    registry.module.set_iter_result(TypeId::of::<Progress>(), move |progress| {
        indexing::turns(items(&host, progress.cast::<Progress>().0).map(|items| {
            let mut step = host.hooks.lock().start_loop(items.size_hint().0);
            items.inspect(move |_| step())
        }))
    });
}

fn items(host: &Host, value: Dynamic) -> Result<Items> {
    fn each(items: impl IntoIterator<Item: Into<Dynamic>> + 'static) -> Result<Items> {
        Ok(Box::new(items.into_iter().map(|item| Ok(item.into()))))
    }
    match value {
        _ if value.is::<Range<INT>>() => each(value.cast::<Range<INT>>()),
        _ if value.is::<RangeInclusive<INT>>() => each(value.cast::<RangeInclusive<INT>>()),
        _ if value.is_array() => each(value.cast::<rhai::Array>()),
        _ if value.is::<Array>() => Ok(Box::new(indexing::rows(host, value)?)),
        _ => Err(expected("a range such as 0..n, a list or an array", &value)),
    }
}
