//! Resolves `import` beside the file that asks, within what the host has granted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Engine, EvalAltResult, Module, ModuleResolver, Position, Scope, Shared};

use super::compile::compile;
use super::source::Source;
use super::sources::Sources;
use crate::error::{Error, Result};
use crate::script::thrown::thrown;
use crate::script::{Access, RhaiResult};

#[derive(Clone)]
pub struct Imports {
    access: Access,
    sources: Arc<Mutex<Sources>>,
    /// The files whose import is under way.
    open: Arc<Mutex<Vec<PathBuf>>>,
}

impl Imports {
    pub fn new(access: Access, sources: Arc<Mutex<Sources>>) -> Imports {
        Imports { access, sources, open: Arc::default() }
    }

    pub fn forget(&self) {
        self.open.lock().clear();
    }

    /// A script that is not a file imports from the granted folder, or the working directory.
    fn read(&self, importer: Option<&str>, name: &str) -> Result<(Source, PathBuf)> {
        let mut path = PathBuf::from(format!("{}.rhai", name.trim_end_matches(".rhai")));
        if let Some(importer) = importer.map(Path::new).filter(|importer| importer.is_file()) {
            let importer = match self.access {
                Access::Under(_) => importer.canonicalize().unwrap_or_default(),
                _ => importer.into(),
            };
            path = importer.with_file_name("").join(path);
        }
        self.access.open(&path, |real| {
            Ok((Source::read(real)?, real.canonicalize().unwrap_or(real.into())))
        })
    }

    fn run(engine: &Engine, source: &Source) -> RhaiResult<Module> {
        let (mut ast, _) = compile(engine, &source.text, &Scope::new())?;
        ast.set_source(source.name.as_str());
        Module::eval_ast_as_new(Scope::new(), &ast, engine)
    }
}

impl ModuleResolver for Imports {
    fn resolve(
        &self,
        engine: &Engine,
        importer: Option<&str>,
        path: &str,
        position: Position,
    ) -> RhaiResult<Shared<Module>> {
        let refuse = |cause| {
            let mut error = thrown("import", cause);
            error.set_position(position);
            error
        };
        let (source, identity) = self.read(importer, path).map_err(refuse)?;
        if self.open.lock().contains(&identity) {
            return Err(refuse(Error::Argument(format!("{} imports itself", source.name))));
        }

        let (name, source) = (source.name.clone(), Arc::new(source));
        self.sources.lock().add_import(source.clone());
        self.open.lock().push(identity);
        let module = Imports::run(engine, &source);
        self.open.lock().pop();
        module
            .map(Shared::new)
            .map_err(|error| EvalAltResult::ErrorInModule(name, error, position).into())
    }
}
