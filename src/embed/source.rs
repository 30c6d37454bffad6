//! The text of scripts, and what it compiles to.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rhai::{AST, Engine, Expr, Position, Scope, StmtBlock};

use super::ScriptError;
use super::compile::compile;
use crate::error::{Error, Result};

/// The text of a script, and the name that errors give it.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Source> {
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Error::File { path: path.into(), cause: cause.to_string() })?;
        Ok(Source::new(&path.to_string_lossy(), &text))
    }

    /// Drops a byte-order mark, and makes a `#!` line a comment.
    pub fn new(name: &str, text: &str) -> Source {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = text.strip_prefix("#!").map_or_else(|| text.into(), |rest| format!("//{rest}"));
        Source { name: name.into(), text }
    }
}

/// Where each function was written.
pub type Origins = Arc<BTreeMap<String, Arc<Source>>>;

/// A compiled script, to be run many times. It holds no arrays.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// let formula = session.compile("formula", "sqrt(x * x + 9)")?;
/// for (x, expected) in [(0.0, 3.0), (4.0, 5.0)] {
///     session.set("x", session.array(&[x], &[1])?)?;
///     assert_eq!(session.run::<arrhai::Array>(&formula)?.to_vec::<f64>()?, [expected]);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Script {
    pub(super) source: Arc<Source>,
    /// Its statements, as one block.
    pub(super) body: Expr,
    /// Its own, and those of the scripts before it.
    pub(super) functions: AST,
    pub(super) origins: Origins,
    /// The constants that are compiled in, and that a later variable of the same name would hide.
    pub(super) folded: Vec<&'static str>,
}

impl Script {
    pub(super) fn empty() -> Script {
        Script {
            source: Source::new("", "").into(),
            body: Expr::Unit(Position::NONE),
            functions: AST::empty(),
            origins: Origins::default(),
            folded: Vec::new(),
        }
    }

    /// Compiles a script that can call this one's functions.
    pub(super) fn followed_by(
        &self,
        source: Arc<Source>,
        engine: &Engine,
        scope: &Scope,
    ) -> Result<Script, ScriptError> {
        let (own, folded) = compile(engine, &source.text, scope)
            .map_err(|error| ScriptError::syntax(error, &source, engine))?;
        let mut origins = self.origins.clone();
        for function in own.iter_functions() {
            Arc::make_mut(&mut origins).insert(function.name.into(), source.clone());
        }
        let block =
            StmtBlock::new(own.statements().iter().cloned(), Position::NONE, Position::NONE);
        let mut functions = self.functions.clone();
        functions.combine(own.clone_functions_only()).set_source(source.name.as_str());
        Ok(Script { source, body: Expr::Stmt(block.into()), functions, origins, folded })
    }

    /// Takes over the functions that another script defines itself. Its closures are needed only
    /// by those: one that is a value already carries its code.
    pub(super) fn absorb(&mut self, other: &Script) {
        let is_own = |name: &str| {
            other.origins.get(name).is_some_and(|origin| Arc::ptr_eq(origin, &other.source))
        };
        if !other.origins.keys().any(|name| is_own(name) && rhai::is_valid_identifier(name)) {
            return;
        }
        self.functions.combine(
            other.functions.clone_functions_only_filtered(|_, _, _, name, _| is_own(name)),
        );
        Arc::make_mut(&mut self.origins).extend(
            other
                .origins
                .iter()
                .filter(|(name, _)| is_own(name))
                .map(|(name, origin)| (name.clone(), origin.clone())),
        );
    }
}
