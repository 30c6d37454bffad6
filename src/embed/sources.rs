//! The texts that an error or a warning may quote.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::Position;

use super::source::{Origins, Script, Source};

#[derive(Default)]
pub struct Sources {
    /// The script that is running, and where each of its functions was written.
    script: Option<Arc<Source>>,
    origins: Origins,
    /// By name: the files that it has imported, and those whose modules the session has kept.
    imported: BTreeMap<String, Arc<Source>>,
    kept: BTreeMap<String, Arc<Source>>,
}

impl Sources {
    pub fn begin(&mut self, script: &Script) {
        (self.script, self.origins) = (Some(script.source.clone()), script.origins.clone());
    }

    pub fn add_import(&mut self, source: Arc<Source>) {
        self.imported.insert(source.name.clone(), source);
    }

    pub fn keep_imports(&mut self) {
        self.kept.append(&mut self.imported);
    }

    pub fn end(&mut self) {
        *self = Sources { kept: std::mem::take(&mut self.kept), ..Sources::default() };
    }

    /// The text of an imported file or else of a function, by their names.
    pub fn find(&self, file: &str, function: &str) -> Option<&Source> {
        let import = self.imported.get(file).or(self.kept.get(file));
        import.or(self.origins.get(function)).map(Arc::as_ref)
    }

    /// The text that has a `/` at a position. Rhai tells only the name of the running script, even
    /// in a function that an earlier one defined.
    pub fn dividing(&self, file: &str, position: Position) -> Option<&Source> {
        let divides = |source: &&Source| {
            let line = position.line().and_then(|line| source.text.lines().nth(line - 1));
            line.zip(position.position()).and_then(|(line, column)| line.chars().nth(column - 1))
                == Some('/')
        };
        let own = self.script.iter().chain(self.origins.values()).map(Arc::as_ref);
        self.find(file, "").into_iter().chain(own).find(divides)
    }
}
