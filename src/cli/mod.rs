//! The `arrhai` program: runs a script, a line of code or the REPL.

mod activity;
mod options;
mod output;
mod repl;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};

pub use crate::backend::allocator::Allocator;
use crate::backend::exit;
use crate::script::help::documents;
use crate::{ErrorKind, ScriptError, Session};
use activity::Activity;
use options::Options;
use output::{complain, remark, say};

const SCRIPT_ERROR: u8 = 1;
const USAGE_ERROR: u8 = 2;
const INTERRUPTED: u8 = 130;

/// How long a script has to stop after Ctrl-C, and to remove a file that it has half written.
const GRACE: Duration = Duration::from_millis(700);

enum Failure {
    Usage(ScriptError),
    Script(ScriptError),
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let (status, error) = match run(&Options::parse()) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Script(error)) if matches!(error.kind(), ErrorKind::Interrupted) => {
            return INTERRUPTED.into();
        }
        Err(Failure::Script(error)) => (SCRIPT_ERROR, error),
        Err(Failure::Usage(error)) => (USAGE_ERROR, error),
    };
    complain(&error);
    status.into()
}

fn run(options: &Options) -> Result<(), Failure> {
    if let Some(document) = document(options) {
        say(document.trim_end());
        return Ok(());
    }
    let mut session = open(options, &options.device).map_err(Failure::Usage)?;
    let has_script = !options.script.is_empty() || options.code.is_some();
    let outcome = if options.interactive || !has_script && io::stdin().is_terminal() {
        let outcome;
        (session, outcome) = repl::run(session, options);
        outcome.map_err(Failure::Script)
    } else {
        run_script(&mut session, options)
    };
    if options.profile {
        remark(&session.workspace().end_profile());
    }
    if options.mem_stats {
        remark(&session.memory_report().map_err(|error| Failure::Script(error.into()))?);
    }
    outcome
}

/// What the options ask to be printed, in the place of a run.
fn document(options: &Options) -> Option<String> {
    if let Some(shell) = options.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Options::command(), "arrhai", &mut script);
        return Some(String::from_utf8_lossy(&script).into());
    }
    let documents: [(bool, fn() -> String); 3] = [
        (options.devices, crate::device_table),
        (options.reference, documents::reference),
        (options.definitions, documents::definitions),
    ];
    documents.iter().find(|document| document.0).map(|document| document.1())
}

fn open(options: &Options, device: &str) -> Result<Session, ScriptError> {
    let limit = options.memory_limit.map(|limit| limit.0 as usize);
    let mut session = Session::builder().device(device).memory_limit(limit).trusted().build()?;
    session.on_print(say);
    session.on_warning(remark);
    session.set_terminal(output::terminal());
    session.host().hooks.lock().on_loop = activity::bars();
    let arguments: rhai::Array = options.script.iter().skip(1).map(Into::into).collect();
    session.set("args", arguments)?;
    if options.profile {
        session.workspace().start_profile();
    }
    Ok(session)
}

/// The name and the text of the script that the options give, or else of standard input.
fn read_script(options: &Options) -> Result<(&str, String), ScriptError> {
    let (name, text) = match (options.script.first(), &options.code) {
        (Some(file), _) => (file.as_str(), std::fs::read_to_string(file)),
        (_, Some(code)) => ("<code>", Ok(code.clone())),
        (None, None) => ("<stdin>", io::read_to_string(io::stdin())),
    };
    Ok((name, text.map_err(|cause| failure(format!("{name}: {cause}")))?))
}

fn run_script(session: &mut Session, options: &Options) -> Result<(), Failure> {
    let (name, text) = read_script(options).map_err(Failure::Usage)?;
    let interrupter = session.interrupter();
    let stop = move || {
        interrupter.interrupt();
        std::thread::sleep(GRACE);
        exit::abandon(INTERRUPTED)
    };
    let run = || {
        ctrlc::set_handler(stop).map_err(failure)?;
        let (_activity, script) = (Activity::begin(), session.compile(name, &text)?);
        let value: rhai::Dynamic =
            if options.mem_stats { session.run_and_keep(&script) } else { session.run(&script) }?;
        if options.code.is_some() && !value.is_unit() {
            say(&session.show(value)?);
        }
        Ok(())
    };
    run().map_err(Failure::Script)
}

/// An error of the program's own.
fn failure(cause: impl ToString) -> ScriptError {
    crate::Error::Argument(cause.to_string()).into()
}
