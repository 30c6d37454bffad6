//! The interactive prompt.

mod commands;
mod complete;
mod echo;
mod editor;
mod highlight;
mod rows;

use std::cell::RefCell;
use std::mem::replace;
use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Dynamic, Token};

use super::activity::Activity;
use super::options::Options;
use super::output::{self, complain, say};
use super::{failure, read_script};
use crate::embed::missing_key;
use crate::script::lexer::lex;
use crate::{Error, ErrorKind, Interrupter, Script, ScriptError, Session};
use editor::Editor;

/// Rhai counts lines in 16 bits, so the numbers start again after this.
const LAST_LINE: usize = 60_000;

/// In bytes. To find where an entry ends, it is parsed again at each line.
const LONGEST_TYPED: usize = 8192;

type Outcome<T = ()> = Result<T, ScriptError>;

struct Repl<'a> {
    /// The editor reads it too, to complete names.
    session: &'a RefCell<Session>,
    options: &'a Options,
    brake: Arc<Mutex<Brake>>,
    /// Lines are numbered through the session, so that reports and errors can point at them.
    lines_before: usize,
    is_done: bool,
}

/// What Ctrl-C works on.
struct Brake {
    interrupter: Interrupter,
    /// An entry has several steps, and the interrupter stops only the one under way.
    is_pulled: bool,
}

/// Gives back the session as the user left it.
pub fn run(session: Session, options: &Options) -> (Session, Outcome) {
    let brake =
        Arc::new(Mutex::new(Brake { interrupter: session.interrupter(), is_pulled: false }));
    let session = RefCell::new(session);
    let mut repl = Repl { session: &session, options, brake, lines_before: 0, is_done: false };
    let outcome = repl.run();
    (session.into_inner(), outcome)
}

impl Repl<'_> {
    fn run(&mut self) -> Outcome {
        let brake = self.brake.clone();
        let pull = move || {
            let mut brake = brake.lock();
            brake.is_pulled = true;
            brake.interrupter.interrupt();
        };
        ctrlc::set_handler(pull).map_err(failure)?;
        let mut editor = Editor::new(self.session).map_err(failure)?;
        let (version, device) =
            (env!("CARGO_PKG_VERSION"), self.session.borrow().workspace().device());
        say(&format!("arrhai {version} on {device}. Type :help to begin, and Ctrl-D to leave."));
        if !self.options.script.is_empty() || self.options.code.is_some() {
            self.attempt(|repl| {
                let (name, text) = read_script(repl.options)?;
                let script = repl.session.borrow().compile(name, &text)?;
                repl.session.borrow_mut().run_and_keep(&script)
            });
        }
        while !self.is_done
            && let Some(input) = editor.read(self.lines_before + 1).map_err(failure)?
        {
            let entries = entries(&self.session.borrow(), &input);
            entries.into_iter().all(|entry| self.enter(entry));
        }
        Ok(())
    }

    /// Says whether the entry ran, and more may follow.
    fn enter(&mut self, entry: &str) -> bool {
        let has_run = self.attempt(|repl| match commands::parse(entry) {
            Some((name, argument)) => (commands::find(name)?.check(argument)?.run)(repl, argument),
            None => repl.evaluate(entry).and_then(|value| repl.answer(value)),
        });
        if !entry.trim().is_empty() {
            self.lines_before = (self.lines_before + entry.lines().count()) % LAST_LINE;
        }
        has_run && !self.is_done
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Outcome) -> bool {
        self.session.borrow_mut().set_terminal(output::terminal());
        self.brake.lock().is_pulled = false;
        let _activity = Activity::begin();
        work(self).inspect_err(complain).is_ok()
    }

    /// Runs code as the next lines, and gives its value, unless it ends in `;`.
    fn evaluate(&self, code: &str) -> Outcome<Dynamic> {
        let mut session = self.session.borrow_mut();
        let script = compile(&session, &("\n".repeat(self.lines_before) + code))?;
        let lexemes = lex(code);
        let is_quiet = lexemes.last().is_some_and(|last| last.token == Token::SemiColon);
        let value = match is_quiet {
            true => session.run_and_keep::<()>(&script)?.into(),
            false => session.run_and_keep(&script)?,
        };
        if lexemes.len() == 3
            && let Some(advice) = missing_key(&lexemes, session.variables())
        {
            output::remark(&advice);
        }
        if self.brake.lock().is_pulled { Err(Error::Interrupted.into()) } else { Ok(value) }
    }

    /// Shows a value, if there is one, and keeps it as `ans`.
    fn answer(&self, value: Dynamic) -> Outcome {
        if value.is_unit() {
            return Ok(());
        }
        let mut session = self.session.borrow_mut();
        say(&echo::text(&session, &value)?);
        Ok(session.set("ans", value)?)
    }
}

fn compile(session: &Session, code: &str) -> Outcome<Script> {
    session.compile("<repl>", code)
}

/// What is wrong with an entry before it runs, if anything is.
fn flaw(session: &Session, entry: &str) -> Option<ErrorKind> {
    let code = commands::code(entry)?;
    compile(session, code).err().map(|error| error.kind().clone())
}

fn is_incomplete(session: &Session, entry: &str) -> bool {
    matches!(flaw(session, entry), Some(ErrorKind::Incomplete))
}

/// A paste is one entry, unless it makes sense only as if it were typed: with commands among its
/// lines, or no `;` after them.
fn entries<'a>(session: &Session, input: &'a str) -> Vec<&'a str> {
    let is_sound = || commands::parse(input).is_none() && flaw(session, input).is_none();
    if !input.contains('\n') || is_sound() {
        return vec![input];
    }
    let (mut typed, mut start, mut end) = (Vec::new(), 0, 0);
    for line in input.split_inclusive('\n') {
        end += line.len();
        match flaw(session, &input[start..end]) {
            Some(ErrorKind::Incomplete) if end - start < LONGEST_TYPED => {}
            Some(_) => return vec![input],
            None => typed.push(&input[replace(&mut start, end)..end]),
        }
    }
    if start == end { typed } else { vec![input] }
}
