//! The interactive prompt.

use std::error::Error;

use arrhai::{ErrorKind, ScriptError, Session};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::{complain, echo, say};

const HELP: &str = "\
:mem      who holds which memory, and each device's totals
:devices  the devices of this machine
:help     this list
:quit     leave; so does Ctrl-D";

/// Rhai counts lines in 16 bits, so the numbers start again after this.
const LAST_LINE: usize = 60_000;

pub fn run(session: &mut Session) -> Result<(), Box<dyn Error>> {
    let interrupter = session.interrupter();
    ctrlc::set_handler(move || interrupter.interrupt())?;
    let mut editor = DefaultEditor::new()?;
    let version = env!("CARGO_PKG_VERSION");
    say(&format!(
        "arrhai {version} on {}. :help lists the commands.",
        session.workspace().device()
    ));

    // The lines so far of a statement that is not yet complete.
    let mut entry = String::new();
    // Lines are numbered through the session, so that reports and errors can point at them.
    let mut lines_before = 0;
    loop {
        let number = lines_before + 1 + entry.matches('\n').count();
        let line = match editor
            .readline(&format!("{number}{} ", if entry.is_empty() { '>' } else { '.' }))
        {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                entry.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let gives_up = line.trim().is_empty();
        entry += &line;
        match entry.trim() {
            ":quit" => return Ok(()),
            ":help" => say(HELP),
            ":devices" => say(&arrhai::device_table()),
            ":mem" => session
                .memory_report()
                .map_or_else(|e| complain(&e.to_string()), |table| say(&table)),
            command if command.starts_with(':') => {
                complain(&format!("unknown command {command}; try :help"))
            }
            "" => {}
            _ => match evaluate(session, lines_before, &entry) {
                Err(error) if matches!(error.kind(), ErrorKind::Incomplete) && !gives_up => {
                    entry.push('\n');
                    continue;
                }
                outcome => {
                    outcome.unwrap_or_else(|error| complain(&error.to_string()));
                    lines_before = (lines_before + 1 + entry.matches('\n').count()) % LAST_LINE;
                }
            },
        }
        editor.add_history_entry(std::mem::take(&mut entry).trim_end())?;
    }
}

fn evaluate(session: &mut Session, lines_before: usize, entry: &str) -> Result<(), ScriptError> {
    let script = session.compile("<repl>", &("\n".repeat(lines_before) + entry))?;
    session.run_and_keep(&script).and_then(|value| echo(session, value))
}
