//! The line editor: its history, and what it asks of the session as the user types.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use console::{measure_text_width, style, truncate_str};
use etcetera::BaseStrategy;
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter, HistoryHinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Helper, Result};

use super::{complete, highlight, is_incomplete};
use crate::Session;
use crate::cli::output::{remark, say, terminal};

const HISTORY_ENTRIES: usize = 10_000;

const LONGEST_PROMPT: usize = "60000> ".len();

pub struct Editor<'a> {
    inner: rustyline::Editor<Assistant<'a>, FileHistory>,
    /// `None` if the input is piped, or the file has failed.
    history: Option<PathBuf>,
}

impl<'a> Editor<'a> {
    pub fn new(session: &'a RefCell<Session>) -> Result<Editor<'a>> {
        let colours =
            if console::colors_enabled() { ColorMode::Enabled } else { ColorMode::Disabled };
        let config = Config::builder().max_history_size(HISTORY_ENTRIES)?.color_mode(colours);
        let config =
            config.completion_type(CompletionType::List).completion_show_all_if_ambiguous(true);
        let mut inner = rustyline::Editor::with_config(config.tab_stop(4).build())?;
        inner.set_helper(Some(Assistant {
            session,
            is_editing: true.into(),
            unfinished: Cell::default(),
        }));
        let folders = etcetera::choose_base_strategy().ok().filter(|_| io::stdin().is_terminal());
        let folder =
            folders.map(|folders| folders.state_dir().unwrap_or_else(|| folders.data_dir()));
        let mut editor =
            Editor { inner, history: folder.map(|folder| folder.join("arrhai/history")) };
        editor.with_history(|inner, path| {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            if path.exists() { inner.load_history(path) } else { Ok(()) }
        });
        Ok(editor)
    }

    /// The next input, which may have several lines. `None` after Ctrl-D.
    pub fn read(&mut self, line: usize) -> Result<Option<String>> {
        let prompt = format!("{line}> ");
        let input = match self.inner.readline(&(&prompt, style(&prompt).green().bold().to_string()))
        {
            Ok(input) => input,
            Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
            Err(ReadlineError::Eof) => {
                match self.inner.helper().and_then(|it| it.unfinished.take()) {
                    Some(input) => input,
                    None => return Ok(None),
                }
            }
            Err(error) => return Err(error),
        };
        if !io::stdin().is_terminal() {
            say(&format!("{prompt}{input}"));
        }
        // At once, so that a crash or another REPL loses nothing.
        self.inner.add_history_entry(input.trim_end())?;
        self.with_history(|inner, path| inner.append_history(path));
        Ok(Some(input))
    }

    fn with_history(
        &mut self,
        work: impl FnOnce(&mut rustyline::Editor<Assistant, FileHistory>, &PathBuf) -> Result<()>,
    ) {
        if let Some(path) = &self.history
            && let Err(cause) = work(&mut self.inner, path)
        {
            remark(&format!("warning: no history is kept in {}: {cause}", path.display()));
            self.history = None;
        }
    }
}

struct Assistant<'a> {
    session: &'a RefCell<Session>,
    /// False while an entry is drawn for the last time.
    is_editing: Cell<bool>,
    /// The entry so far, for piped input that ends within it.
    unfinished: Cell<Option<String>>,
}

impl Helper for Assistant<'_> {}

impl Completer for Assistant<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> Result<(usize, Vec<Pair>)> {
        complete::candidates(&self.session.borrow(), &line[..cursor])
    }
}

impl Validator for Assistant<'_> {
    /// Two blank lines give up on an unfinished entry, and show what it lacks.
    fn validate(&self, context: &mut ValidationContext) -> Result<ValidationResult> {
        let input = context.input();
        let goes_on = !input.ends_with("\n\n") && is_incomplete(&self.session.borrow(), input);
        self.unfinished.set((goes_on && !io::stdin().is_terminal()).then(|| input.into()));
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

enum Suggestion {
    /// The rest of an earlier entry, which the right arrow takes.
    Earlier(String),
    Signature(String),
}

impl Hint for Suggestion {
    fn display(&self) -> &str {
        let (Suggestion::Earlier(text) | Suggestion::Signature(text)) = self;
        text
    }

    fn completion(&self) -> Option<&str> {
        matches!(self, Suggestion::Earlier(_)).then(|| self.display())
    }
}

impl Hinter for Assistant<'_> {
    type Hint = Suggestion;

    fn hint(&self, line: &str, cursor: usize, context: &Context) -> Option<Suggestion> {
        // Without colour, a hint would look like what was typed.
        if cursor < line.len() || !console::colors_enabled() {
            return None;
        }
        let earlier = HistoryHinter::new().hint(line, cursor, context);
        let signature = || {
            let hint = format!("    {}", complete::current_call(line)?.heading());
            let used = LONGEST_PROMPT + measure_text_width(line.rsplit('\n').next()?);
            Some(truncate_str(&hint, terminal()?.columns.checked_sub(used + 1)?, "…").into())
        };
        let earlier = earlier.filter(|rest| !rest.contains('\n')).map(Suggestion::Earlier);
        earlier.or_else(|| signature().map(Suggestion::Signature))
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight<'l>(&self, line: &'l str, cursor: usize) -> Cow<'l, str> {
        highlight::paint(line, self.is_editing.get().then_some(cursor)).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        style(hint).dim().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        self.is_editing.set(kind != CmdKind::ForcedRefresh);
        true
    }
}
