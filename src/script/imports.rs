//! Reads script files, and resolves `import` beside the file that asks.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Engine, EvalAltResult, Module, ModuleResolver, Position, Scope, Shared};

use super::failure::Script;
use super::package::Host;
use super::{RhaiResult, dialect};
use crate::error::{Error, Result};

impl Script {
    pub fn read(path: &Path) -> Result<Script> {
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Error::File { path: path.into(), cause: cause.to_string() })?;
        Ok(Script::new(&path.to_string_lossy(), &text))
    }

    /// Drops a byte-order mark, and makes a `#!` line a comment.
    pub fn new(name: &str, text: &str) -> Script {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = text.strip_prefix("#!").map_or_else(|| text.into(), |rest| format!("//{rest}"));
        Script { name: name.into(), text }
    }
}

#[derive(Clone)]
pub struct Imports {
    host: Arc<Host>,
    /// What this evaluation has imported, for its errors to quote.
    pub scripts: Arc<Mutex<Vec<Script>>>,
    /// The files whose import is under way.
    open: Arc<Mutex<Vec<std::path::PathBuf>>>,
}

impl Imports {
    pub fn new(host: Arc<Host>) -> Imports {
        Imports { host, scripts: Arc::default(), open: Arc::default() }
    }

    fn run(engine: &Engine, script: &Script) -> RhaiResult<Module> {
        let mut ast = dialect::compile(engine, &script.text)?;
        ast.set_source(script.name.as_str());
        Module::eval_ast_as_new(Scope::new(), &ast, engine)
    }
}

impl ModuleResolver for Imports {
    fn resolve(
        &self,
        engine: &Engine,
        source: Option<&str>,
        path: &str,
        position: Position,
    ) -> RhaiResult<Shared<Module>> {
        let refuse = |cause: String| {
            Box::new(EvalAltResult::ErrorRuntime(format!("import: {cause}").into(), position))
        };
        self.host.check_file_access().map_err(|error| refuse(error.to_string()))?;
        let folder = source.and_then(|source| Path::new(source).parent()).unwrap_or(Path::new(""));
        let path = folder.join(format!("{}.rhai", path.trim_end_matches(".rhai")));
        let script = Script::read(&path).map_err(|error| refuse(error.to_string()))?;
        let identity = path.canonicalize().unwrap_or(path);
        if self.open.lock().contains(&identity) {
            return Err(refuse(format!("{} imports itself", script.name)));
        }

        self.open.lock().push(identity);
        let module = Imports::run(engine, &script);
        self.open.lock().pop();
        let name = script.name.clone();
        let mut scripts = self.scripts.lock();
        scripts.retain(|known| known.name != name);
        scripts.push(script);
        module
            .map(Shared::new)
            .map_err(|error| EvalAltResult::ErrorInModule(name, error, position).into())
    }
}
