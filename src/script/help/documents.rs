//! The whole catalogue as a page of the manual, and as definitions for editors.

use super::{CATALOGUE, Entry};
use crate::script::properties::PROPERTIES;
use crate::script::registry::constants;

const PREFACE: &str = "\
# Reference

`arrhai --reference` writes this page, and `:help` shows the same text. `?` marks an optional
argument, which goes by position or by name in a last map. Those after `*` go by name only, and
`...` takes a list or loose values.
";

/// Markdown.
pub fn reference() -> String {
    let families = || CATALOGUE.chunk_by(|a, b| a.family == b.family);
    let mut page = format!("{PREFACE}\n| Family | Holds |\n|---|---|\n");
    for entries in families() {
        let link = |entry: &Entry| format!("[{0}](#{0})", entry.names[0]);
        let links: Vec<_> = entries.iter().map(link).collect();
        page += &format!("| {} | {} |\n", entries[0].family, links.join(" "));
    }
    for entries in families() {
        page += &format!("\n## {}\n", entries[0].family);
        for entry in entries {
            page += &format!("\n### {}\n\n", entry.names[0]);
            if entry.signature.is_some() {
                page += &format!("`{}`\n\n", entry.heading());
            }
            page += &format!("{}\n\n```text\n{}\n```\n", entry.prose(), entry.example);
        }
    }
    page.trim_end().into()
}

/// A `.d.rhai` file, with an overload for each count of arguments.
pub fn definitions() -> String {
    let mut items = vec!["module static;".to_owned()];
    items.extend(constants().map(|(name, _)| format!("const {name}: ?;")));
    items.extend(PROPERTIES.map(|(name, _)| format!("fn get {name}(a: ndarray) -> ?;")));
    for entry in CATALOGUE.iter() {
        let Some(signature) = &entry.signature else { continue };
        let text = format!(
            "`{}`\n\n{}\n\n```text\n{}\n```",
            entry.heading(),
            entry.prose(),
            entry.example
        );
        let comment: String =
            text.lines().map(|line| format!("/// {line}").trim_end().to_owned() + "\n").collect();
        for name in &entry.names {
            for parameters in signature.overloads() {
                let typed: Vec<_> = parameters.iter().map(|name| format!("{name}: ?")).collect();
                items.push(format!("{comment}fn {name}({}) -> ?;", typed.join(", ")));
            }
        }
    }
    items.join("\n\n")
}
