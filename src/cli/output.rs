//! Standard output and standard error.

use std::io::{self, Write};
use std::process;

use super::{SCRIPT_ERROR, activity, failure};
use crate::{ScriptError, Terminal};

/// The terminal that standard output goes to, if it goes to one.
pub fn terminal() -> Option<Terminal> {
    let (rows, columns) = console::Term::stdout().size_checked()?;
    Some(Terminal {
        columns: columns.into(),
        rows: rows.into(),
        has_colour: console::colors_enabled(),
    })
}

/// Prints a line. A closed pipe ends the program quietly.
pub fn say(text: &str) {
    match activity::make_way(|| writeln!(io::stdout(), "{text}")) {
        Ok(()) => {}
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        Err(cause) => {
            complain(&failure(format!("standard output: {cause}")));
            process::exit(SCRIPT_ERROR.into());
        }
    }
}

/// Prints a line to standard error, with any colours only if that shows them.
pub fn remark(text: &str) {
    let has_colour = console::colors_enabled_stderr();
    let text = if has_colour { text.into() } else { console::strip_ansi_codes(text) };
    let _ = activity::make_way(|| writeln!(io::stderr(), "{text}"));
}

pub fn complain(error: &ScriptError) {
    remark(&error.report(true));
}
