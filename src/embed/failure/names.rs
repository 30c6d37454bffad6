//! What to write in the place of a name that means nothing.

use rhai::{Scope, Token};

use super::Spot;
use crate::op::DType;
use crate::script::help::{self, STOCK_FUNCTIONS, closest};
use crate::script::lexer::{Lexeme, open_brackets};
use crate::script::properties::PROPERTIES;
use crate::script::registry::constants;

/// What Python's libraries are imported as.
const MODULES: &[&str] =
    &["np", "numpy", "cp", "jnp", "torch", "math", "scipy", "pd", "pandas", "plt", "matplotlib"];

/// Python's functions, and what does their work here.
const TRANSLATIONS: &[(&str, &str)] = &[
    ("loadtxt genfromtxt imread", "write `load(path)`, which goes by the file's extension"),
    ("read_csv", "write `load_table(path)`"),
    ("savetxt savez imsave to_csv", "write `save(path, a)`, which goes by the file's extension"),
    ("show figure savefig", "a plot is drawn at once, to a file if it has `#{ file: \"a.png\" }`"),
    ("title xlabel ylabel legend", "these are a plot's options: `plot(y, #{ title: \"…\" })`"),
    ("copy clone", "arrays are values, so `let b = a;` is a copy"),
    ("enumerate", "write `for (item, index) in items`"),
    ("range", "write `0..n` for a loop, or `arange(n)` for an array"),
    ("random", "write `rand(shape)`"),
    ("float", "write `to_float(x)`, or `x.astype(f64)` for an array"),
    ("int", "write `to_int(x)`, or `x.astype(i64)` for an array"),
    ("str", "write `to_string(x)`"),
    ("type", "write `type_of(x)`"),
];

/// The names that a script has defined.
pub struct Defined<'a> {
    pub variables: &'a Scope<'a>,
    pub functions: Vec<&'a str>,
}

impl Defined<'_> {
    pub fn is_function(&self, name: &str) -> bool {
        self.all_functions().any(|function| function == name)
    }

    fn all_functions(&self) -> impl Iterator<Item = &str> {
        let others = help::function_names().chain(STOCK_FUNCTIONS.iter().map(String::as_str));
        self.functions.iter().copied().chain(others.map(|name| -> &str { name }))
    }

    pub fn advise_function(&self, name: &str) -> Option<String> {
        if PROPERTIES.iter().any(|property| property.0 == name) {
            return Some(format!("this is a property: write `a.{name}`"));
        }
        if self.variables.get(name).is_some_and(rhai::Dynamic::is_fnptr) {
            return Some(format!("this is a closure: write `{name}.call(…)`"));
        }
        let translation = TRANSLATIONS.iter().find(|row| row.0.split(' ').any(|word| word == name));
        match translation {
            Some(&(_, advice)) => Some(advice.into()),
            None if self.is_function(name) => usage(name),
            None => closest(name, self.all_functions()).map(did_you_mean),
        }
    }

    pub fn advise_variable(&self, name: &str, spot: &Spot, is_in_function: bool) -> Option<String> {
        let outer = || spot.declaration(name).or(self.variables.is_constant(name));
        Some(match name {
            _ if is_in_function && let Some(is_constant) = outer() => match is_constant {
                true => format!("a function reaches an outer constant as `global::{name}`"),
                false => format!("a function sees no outer variable: pass `{name}` as an argument"),
            },
            _ if spot.token(1) == Some(&Token::Equals) => {
                format!("a new variable needs `let`: write `let {name} = …`")
            }
            "True" | "False" => format!("write `{}`", name.to_lowercase()),
            _ if MODULES.contains(&name) => self.advise_module(name, spot),
            _ if let Ok(dtype) = name.parse::<DType>() => format!("write `{dtype}`"),
            _ if spot.at > 1 && spot.lexemes[spot.at - 2].name() == Some("help") => {
                format!("write `help(\"{name}\")`")
            }
            _ if self.is_function(name) => format!("this is a function: write `{name}(…)`"),
            _ => {
                let written = spot.lexemes[..spot.at].iter().filter_map(|lexeme| lexeme.name());
                let known = self.variables.iter_raw().map(|variable| variable.0);
                let candidates = known.chain(written.filter(|name| !self.is_function(name)));
                did_you_mean(closest(
                    name,
                    candidates.chain(constants().map(|constant| -> &str { constant.0 })),
                )?)
            }
        })
    }

    /// For `np.linalg.norm` and the like.
    fn advise_module(&self, module: &str, spot: &Spot) -> String {
        let links = spot.lexemes[spot.at..].get(1..).unwrap_or_default().chunks_exact(2);
        let path =
            links.map_while(|link| link[1].name().filter(|_| link[0].token == Token::Period));
        let Some(name) = path.last() else {
            return "every function is global, so there is nothing to import".into();
        };
        let is_constant = constants().any(|constant| constant.0 == name);
        let advice = match name.parse::<DType>() {
            Ok(dtype) => format!("write `{dtype}`"),
            _ if is_constant || help::function(name).is_some() => format!("write `{name}`"),
            _ => self.advise_function(name).unwrap_or_else(|| format!("and there is no `{name}`")),
        };
        format!("names are global, with no `{module}.`: {advice}")
    }
}

impl Spot {
    /// Whether a name is a constant, if the script declares it outside any block.
    fn declaration(&self, name: &str) -> Option<bool> {
        let declares = |&at: &usize| {
            self.lexemes[at].name() == Some(name)
                && matches!(self.lexemes[at - 1].token, Token::Let | Token::Const)
        };
        let at = (1..self.lexemes.len())
            .filter(declares)
            .take(MOST_DECLARATIONS)
            .find(|&at| open_brackets(&self.lexemes[..at]).is_empty())?;
        Some(self.lexemes[at - 1].token == Token::Const)
    }
}

/// Each one costs a pass over the script.
const MOST_DECLARATIONS: usize = 16;

/// Finds a `map.key` that gives `()` because the map has no such key.
pub fn missing_key(lexemes: &[Lexeme], variables: &Scope) -> Option<String> {
    lexemes.windows(3).enumerate().find_map(|(at, link)| {
        let is_call = lexemes
            .get(at + 3)
            .is_some_and(|next| matches!(next.token, Token::LeftParen | Token::Unit));
        let (name, key) = (
            link[0].name()?,
            link[2].name().filter(|_| link[1].token == Token::Period && !is_call)?,
        );
        let map = variables.get(name)?.as_map_ref().ok().filter(|map| !map.contains_key(key))?;
        let meant = closest(key, map.keys().map(|key| key.as_str()));
        let advice = meant.map_or_else(|| format!("see `{name}.keys()`"), did_you_mean);
        Some(format!("`{name}` has no `{key}`: {advice}"))
    })
}

/// How one of arrhai's functions is called.
pub fn usage(name: &str) -> Option<String> {
    let signature = help::function(name)?.signature.as_ref()?;
    Some(format!("it is `{name}({signature})`"))
}

/// For a name after a dot that is no property of an array.
pub fn advise_property(name: &str) -> Option<String> {
    match help::function(name) {
        Some(_) => Some(format!("this is a function: write `.{name}()`")),
        None => closest(name, PROPERTIES.map(|property| property.0)).map(did_you_mean),
    }
}

fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}
