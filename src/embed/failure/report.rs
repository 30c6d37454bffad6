//! A message under the lines that it is about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rhai::Position;

use crate::embed::source::Source;
use crate::script::lexer::lex;

/// A token, in its line.
#[derive(Clone, Debug)]
pub struct Place {
    pub script: String,
    pub line: usize,
    pub column: usize,
    pub label: Option<String>,
    text: String,
    span: Range<usize>,
}

impl Place {
    pub fn new(source: &Source, position: Position, label: Option<String>) -> Option<Place> {
        let (line, column) = (position.line()?, position.position().unwrap_or(1));
        let text = source.text.lines().nth(line - 1).unwrap_or_default().to_owned();
        let start = text.char_indices().nth(column - 1).map_or(text.len(), |(start, _)| start);
        // Rhai places a property at its dot.
        let dot = text[start..]
            .strip_prefix('.')
            .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
            .into();
        let token = lex(&text[start..]).into_iter().nth(dot).map_or(0..0, |token| token.span);
        let (script, span) = (source.name.clone(), start + token.start..start + token.end);
        Some(Place { script, line, column, label, text, span })
    }

    /// The rest of its line.
    pub fn onwards(&self) -> &str {
        &self.text[self.span.start..]
    }

    fn snippet(&self, kind: AnnotationKind) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let annotation = kind.span(self.span.clone()).label(self.label.as_deref());
        Snippet::source(&self.text).path(&self.script).line_start(self.line).annotation(annotation)
    }
}

/// The first place is that of the cause, and the others are the calls that led to it.
pub fn render(level: Level, message: &str, places: &[Place], has_colour: bool) -> String {
    let kinds =
        std::iter::once(AnnotationKind::Primary).chain(std::iter::repeat(AnnotationKind::Context));
    let snippets = places.iter().zip(kinds).map(|(place, kind)| place.snippet(kind));
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[Group::with_title(level.primary_title(message)).elements(snippets)])
}
