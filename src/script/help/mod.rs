//! What each function says of itself. Help, completion, the reference page and the definitions for
//! editors all come from this catalogue.
//!
//! A help text opens with a sentence that sums the function up, and ends with an example: entries
//! that start with `> `, each followed by what it shows.

#[cfg(feature = "cli")]
pub mod documents;
mod lookup;
mod topics;

use std::collections::BTreeSet;
use std::sync::LazyLock;

pub use lookup::{closest, describe};

use super::call::Signature;
use super::{functions, stdlib};

/// A function under each of its names, or a topic.
pub struct Entry {
    pub family: &'static str,
    pub names: Vec<String>,
    /// `None` for a topic.
    pub signature: Option<Signature>,
    description: String,
    example: String,
}

pub static CATALOGUE: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    topics::entries().chain(functions::entries()).chain(stdlib::entries()).collect()
});

/// The names of Rhai's own functions, for plain numbers, strings, lists and maps.
pub static STOCK_FUNCTIONS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let name = |function: rhai::FuncInfo| Some(function.metadata.name.to_string());
    let all = rhai::Engine::new().collect_fn_metadata(None, name, true).into_iter();
    let keywords = ["type_of", "call", "curry", "eval", "is_def_fn", "is_def_var"];
    all.filter(|name| rhai::is_valid_identifier(name)).chain(keywords.map(Into::into)).collect()
});

pub fn function(name: &str) -> Option<&'static Entry> {
    CATALOGUE.iter().find(|entry| entry.signature.is_some() && entry.is_named(name))
}

/// The names of arrhai's functions.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    let functions = CATALOGUE.iter().filter(|entry| entry.signature.is_some());
    functions.flat_map(|entry| entry.names.iter().map(String::as_str))
}

impl Entry {
    /// `help` is the lines of a doc comment.
    pub fn new(
        family: &'static str,
        names: &[&str],
        signature: Option<Signature>,
        help: &str,
    ) -> Entry {
        let lines: Vec<_> =
            help.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        let prose = lines.iter().take_while(|line| !line.starts_with("> ")).count();
        let [description, example] =
            [&lines[..prose], &lines[prose..]].map(|lines| lines.join("\n").trim().into());
        let names = names.iter().map(ToString::to_string).collect();
        Entry { family, names, signature, description, example }
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// Such as `sum(a, axis?)`.
    pub fn heading(&self) -> String {
        let name = &self.names[0];
        self.signature
            .as_ref()
            .map_or_else(|| name.clone(), |signature| format!("{name}({signature})"))
    }

    /// The first sentence.
    pub fn summary(&self) -> String {
        let text = self.description.replace('\n', " ");
        text.find(". ").map_or_else(|| text.clone(), |end| text[..=end].into())
    }

    /// The description, and any other names.
    fn prose(&self) -> String {
        match &self.names[1..] {
            [] => self.description.clone(),
            others => format!("{}\nAlso named `{}`.", self.description, others.join("`, `")),
        }
    }
}
