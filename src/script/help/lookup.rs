//! Answers a question to `help`, and finds the name that a slip was meant to be.

use super::{CATALOGUE, Entry, STOCK_FUNCTIONS, function_names};
use crate::display::wrap;

const WIDTH: usize = 80;

const OVERVIEW: &str = r#"arrhai is Rhai with NumPy's arrays. `let` makes a variable, and options go in a
map at the end of a call:

  let t = load_table("data.csv");    // columns by name; `load` gives one array
  let x = t.height * 100;
  mean(x[1:], #{ keepdims: true })
  plot(x, #{ title: "Height" });     // also scatter, hist and imshow
  save("x.npy", x);

Ask for a function, for any word, or for one of these:"#;

/// The help for a function, a topic or a family; else a search of them all. No word gives an
/// overview.
pub fn describe(word: &str) -> String {
    let word = word.trim().trim_end_matches("()");
    if word.is_empty() {
        return overview();
    }
    if let Some(entry) = CATALOGUE.iter().find(|entry| entry.is_named(word)) {
        return page(entry);
    }
    let lower = word.to_lowercase();
    let family = list(|entry| entry.family.to_lowercase() == lower);
    let mentions = || {
        let text = |entry: &Entry| format!("{} {}", entry.heading(), entry.prose()).to_lowercase();
        list(|entry| lower.split_whitespace().all(|part| text(entry).contains(part)))
    };
    let stock = STOCK_FUNCTIONS.contains(word).then(|| {
        format!("`{word}` is Rhai's own, for plain values: see https://rhai.rs/book/ref/")
    });
    family.or(stock).or_else(mentions).unwrap_or_else(|| match closest(word, function_names()) {
        Some(name) => format!("There is no help for `{word}`. Did you mean `{name}`?"),
        None => format!("There is no help for `{word}`."),
    })
}

/// The candidate that takes the fewest edits, if those are few for the name's length.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let most = match name.len() {
        ..=1 => 0,
        2..=6 => 1,
        _ => 2,
    };
    let lower = name.to_lowercase();
    let near = candidates.into_iter().filter(|&other| other != name);
    near.filter(|other| other.len().abs_diff(name.len()) <= most)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|&(edits, _)| edits <= most)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, other)| other)
}

fn overview() -> String {
    let (topics, functions): (Vec<_>, Vec<_>) =
        CATALOGUE.iter().partition(|entry| entry.signature.is_none());
    let mut words: Vec<_> = topics.iter().map(|topic| topic.heading()).collect();
    words.extend(functions.iter().map(|function| function.family.to_lowercase()));
    words.dedup();
    format!("{OVERVIEW}\n\n{}", indented(&wrap(words, WIDTH - 2).join("\n")))
}

fn page(entry: &Entry) -> String {
    format!("{}\n\n{}\n\n{}", entry.heading(), entry.prose(), indented(&entry.example))
}

/// A line for each chosen entry, if there is any.
fn list(is_chosen: impl Fn(&Entry) -> bool) -> Option<String> {
    let chosen: Vec<_> = CATALOGUE.iter().filter(|entry| is_chosen(entry)).collect();
    let width = chosen.iter().map(|entry| entry.names[0].len()).max()?;
    let line = |entry: &&Entry| {
        let words = entry.summary().split(' ').map(Into::into).collect();
        let summary = wrap(words, WIDTH - width - 2).join(&format!("\n{:width$}  ", ""));
        format!("{:width$}  {summary}", entry.names[0])
    };
    Some(chosen.iter().map(line).collect::<Vec<_>>().join("\n"))
}

fn indented(text: &str) -> String {
    let lines: Vec<_> =
        text.lines().map(|line| format!("  {line}").trim_end().to_owned()).collect();
    lines.join("\n")
}
