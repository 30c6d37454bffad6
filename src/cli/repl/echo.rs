//! A value as the prompt shows it: fitted to the terminal, and with what each array is.

use console::{measure_text_width, style, truncate_str};
use rhai::{Dynamic, Engine};

use super::{Outcome, rows};
use crate::cli::output;
use crate::{Array, Session, Terminal, display};

/// For output that goes to no terminal.
const PAGE: Terminal = Terminal { columns: 80, rows: usize::MAX, has_colour: false };

/// A longer list or map shows only this many items at each end.
const MOST_ITEMS: usize = 100;
const EDGE: usize = 3;

const INDENT: &str = "    ";

/// The width of a value in the table of variables.
const BRIEF: usize = 48;

pub fn text(session: &Session, value: &Dynamic) -> Outcome<String> {
    if let Ok(text) = value.as_immutable_string_ref() {
        return Ok(text.to_string());
    }
    let terminal = output::terminal().unwrap_or(PAGE);
    Ok(session.supervised(|| match rows::table(value, terminal)? {
        Some(table) => Ok(table),
        None => layout(session.engine(), value, terminal),
    })?)
}

fn layout(engine: &Engine, value: &Dynamic, terminal: Terminal) -> crate::Result<String> {
    if let Some(array) = value.read_lock::<Array>() {
        let grid = display::fit(&array, terminal)?;
        let note = style(format!("// {}", describe(&array))).dim().to_string();
        let is_beside =
            !grid.contains('\n') && grid.len() + 2 + measure_text_width(&note) <= terminal.columns;
        return Ok([grid, note].join(if is_beside { "  " } else { "\n" }));
    }
    if let Ok(list) = value.as_array_ref() {
        let items = list.iter().map(|item| (None, item));
        return container(engine, ["[", "]"], items, terminal);
    }
    if let Ok(map) = value.as_map_ref() {
        let items = map.iter().map(|(key, item)| (Some(key.as_str()), item));
        return container(engine, ["#{", "}"], items, terminal);
    }
    Ok(plain(engine, value))
}

/// On one line if it fits and holds no array; else with each item on its own.
fn container<'a>(
    engine: &Engine,
    [open, close]: [&str; 2],
    items: impl ExactSizeIterator<Item = (Option<&'a str>, &'a Dynamic)>,
    terminal: Terminal,
) -> crate::Result<String> {
    let (count, columns) = (items.len(), terminal.columns.saturating_sub(INDENT.len()));
    let hidden = if count > MOST_ITEMS { EDGE..count - EDGE } else { 0..0 };
    let (mut texts, mut are_simple) = (Vec::new(), true);
    for (_, (key, item)) in items.enumerate().filter(|(at, _)| !hidden.contains(at)) {
        let key = key.map_or_else(String::new, |key| match rhai::is_valid_identifier(key) {
            true => format!("{key}: "),
            false => format!("{key:?}: "),
        });
        let inner = Terminal { columns: columns.saturating_sub(key.len()), ..terminal };
        let text = layout(engine, item, inner)?;
        are_simple &= !item.is::<Array>() && !text.contains('\n');
        texts.push(format!("{key}{}", text.replace('\n', &format!("\n{:1$}", "", key.len()))));
    }
    if !hidden.is_empty() {
        texts.insert(EDGE, style(format!("... {} more", hidden.len())).dim().to_string());
    }
    let line = format!("{open}{}{close}", texts.join(", "));
    if are_simple && (count == 0 || measure_text_width(&line) <= terminal.columns) {
        return Ok(line);
    }
    if are_simple && open == "[" {
        texts = display::wrap(texts.into_iter().map(|text| text + ",").collect(), columns);
    }
    let body = texts.join("\n").replace('\n', &format!("\n{INDENT}"));
    Ok(format!("{open}\n{INDENT}{body}\n{close}"))
}

/// What holds no other values.
fn plain(engine: &Engine, value: &Dynamic) -> String {
    let value = value.flatten_clone();
    match value.is_variant() {
        true => engine.eval_fn_call::<String>("to_debug", None, (value,)).unwrap_or_default(),
        false => format!("{value:?}"),
    }
}

fn describe(array: &Array) -> String {
    format!("{} {:?} on {}", array.dtype(), array.shape(), array.device())
}

/// A value's type, and a few words on it that compute nothing.
pub fn brief(engine: &Engine, value: &Dynamic) -> (String, String) {
    let (kind, text) = if let Some(array) = value.read_lock::<Array>() {
        ("ndarray", describe(&array))
    } else if let Ok(list) = value.as_array_ref() {
        ("list", format!("{} items", list.len()))
    } else if let Ok(map) = value.as_map_ref() {
        ("map", map.keys().take(BRIEF).map(|key| key.as_str()).collect::<Vec<_>>().join(", "))
    } else {
        (engine.map_type_name(value.type_name()), plain(engine, value))
    };
    (kind.into(), truncate_str(&text, BRIEF, "…").into())
}
