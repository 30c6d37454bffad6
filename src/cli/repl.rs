//! The interactive prompt.

use std::error::Error;

use arrhai::Session;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::{complain, echo, say};

const HELP: &str = "\
:mem      the arrays that variables hold, and each device's totals
:devices  the devices of this machine
:help     this list
:quit     leave; so does Ctrl-D";

pub fn run(mut session: Session) -> Result<(), Box<dyn Error>> {
    let interrupter = session.interrupter();
    ctrlc::set_handler(move || interrupter.interrupt())?;
    let mut editor = DefaultEditor::new()?;
    let version = env!("CARGO_PKG_VERSION");
    say(&format!("arrhai {version} on {}. :help lists the commands.", session.device()));

    // The lines so far of a statement that is not yet complete.
    let mut entry = String::new();
    loop {
        let line = match editor.readline(if entry.is_empty() { ">> " } else { ".. " }) {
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
            _ => match session.eval(&entry).and_then(|value| echo(&mut session, value)) {
                Err(error) if error.is_incomplete() && !gives_up => {
                    entry.push('\n');
                    continue;
                }
                Err(error) => complain(&error.to_string()),
                Ok(()) => {}
            },
        }
        editor.add_history_entry(std::mem::take(&mut entry).trim_end())?;
    }
}
