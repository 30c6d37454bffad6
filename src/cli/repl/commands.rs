//! The entries that start with a colon.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rhai::{Dynamic, Token};

use super::{Outcome, Repl, echo};
use crate::cli::output::say;
use crate::cli::{failure, open};
use crate::display::{self, tables::table};
use crate::script::contents::{compute, visible};
use crate::script::lexer::lex;
use crate::script::{convert, help};

pub struct Command {
    pub name: &'static str,
    pub argument: Argument,
    summary: &'static str,
    pub run: fn(&mut Repl, &str) -> Outcome,
}

/// What follows a command's name.
#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    Nothing,
    Word,
    Code,
    Device,
    File,
}

const fn command(
    name: &'static str,
    argument: Argument,
    summary: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
) -> Command {
    Command { name, argument, summary, run }
}

pub const COMMANDS: &[Command] = &[
    command(
        "help",
        Argument::Word,
        "explains a function or a topic, or searches; so does `sum?`",
        help,
    ),
    command("vars", Argument::Nothing, "lists the variables, functions and imports", vars),
    command("mem", Argument::Nothing, "shows who holds which memory", mem),
    command(
        "time",
        Argument::Code,
        "runs code, computes what it gives or assigns, and times that",
        time,
    ),
    command("explain", Argument::Code, "shows the kernels that would compute an array", explain),
    command("devices", Argument::Nothing, "lists the devices", devices),
    command("device", Argument::Device, "shows or sets the device that new arrays go to", device),
    command("load", Argument::File, "runs a script, and keeps what it defines", load),
    command("reset", Argument::Nothing, "forgets everything, and frees all memory", reset),
    command("quit", Argument::Nothing, "leaves; so does Ctrl-D", quit),
];

/// A command's name and its argument, if the entry is one. Python's ways to ask and to leave count.
pub fn parse(entry: &str) -> Option<(&str, &str)> {
    let entry = entry.trim();
    if let Some(command) = entry.strip_prefix(':') {
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        return Some((name, argument.trim_start()));
    }
    match entry.strip_suffix('?').or(entry.strip_prefix('?')) {
        Some(word) if word.is_empty() || rhai::is_valid_identifier(word) => Some(("help", word)),
        _ if entry == "help" => Some(("help", "")),
        _ => ["exit", "exit()", "quit", "quit()"].contains(&entry).then_some(("quit", "")),
    }
}

/// The part of an entry that is code.
pub fn code(entry: &str) -> Option<&str> {
    let Some((name, argument)) = parse(entry) else { return Some(entry) };
    find(name).is_ok_and(|command| command.argument == Argument::Code).then_some(argument)
}

pub fn find(name: &str) -> Outcome<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name).ok_or_else(|| {
        failure(match help::closest(name, COMMANDS.iter().map(|command| command.name)) {
            Some(meant) => format!("unknown command `:{name}`; did you mean `:{meant}`?"),
            None => format!("unknown command `:{name}`; `:help` lists them"),
        })
    })
}

impl Command {
    pub fn check(&self, argument: &str) -> Outcome<&Command> {
        let is_right = match self.argument {
            Argument::Nothing => argument.is_empty(),
            Argument::Word | Argument::Device => true,
            Argument::Code | Argument::File => !argument.is_empty(),
        };
        is_right.then_some(self).ok_or_else(|| failure(format!("write `{}`", self.usage())))
    }

    fn usage(&self) -> String {
        let argument = match self.argument {
            Argument::Nothing => "",
            Argument::Word => " [WORD]",
            Argument::Code => " CODE",
            Argument::Device => " [NAME]",
            Argument::File => " FILE",
        };
        format!(":{}{argument}", self.name)
    }
}

fn help(_: &mut Repl, word: &str) -> Outcome {
    let line = |command: &Command| format!("{:16}{}", command.usage(), command.summary);
    let named = word.strip_prefix(':').map(find).transpose()?;
    say(&named.map_or_else(|| help::describe(word), line));
    if word.is_empty() {
        say(&format!("\n{}\n", COMMANDS.iter().map(line).collect::<Vec<_>>().join("\n")));
        say("Tab completes, Ctrl-R searches the history, and Ctrl-C stops a line.");
        say("`ans` is the last value shown; a line that ends in `;` shows none.");
    }
    Ok(())
}

fn vars(repl: &mut Repl, _: &str) -> Outcome {
    let session = repl.session.borrow();
    let mut table = table(&["name", "type", "value"]);
    for (name, value) in visible(session.variables()) {
        let (kind, brief) = echo::brief(session.engine(), value);
        let kind = if value.is_read_only() { format!("const {kind}") } else { kind };
        table.add_row([name, &kind, &brief]);
    }
    for function in session.functions() {
        table.add_row([function.name, "fn", &function.to_string()]);
    }
    for (name, module) in session.modules() {
        table.add_row([name, "import", module.id().unwrap_or_default()]);
    }
    say(&table.to_string());
    Ok(())
}

fn mem(repl: &mut Repl, _: &str) -> Outcome {
    say(&repl.session.borrow().memory_report()?);
    Ok(())
}

fn time(repl: &mut Repl, code: &str) -> Outcome {
    let journal = repl.session.borrow().workspace().journal.clone();
    let counts = || [&journal.launches, &journal.compiles].map(|count| count.load(Relaxed));
    let (before, start) = (counts(), Instant::now());
    let value = repl.evaluate(code)?;
    {
        let session = repl.session.borrow();
        let variables = assigned(code).into_iter().filter_map(|name| session.variables().get(name));
        let results =
            || variables.chain([&value]).map(Dynamic::flatten_clone).collect::<rhai::Array>();
        session.supervised(|| compute(&mut results().into()))?;
    }
    let (time, after) = (start.elapsed(), counts());
    repl.answer(value)?;
    say(&format!(
        "{time:.2?}; launches {}, compiles {}",
        after[0] - before[0],
        after[1] - before[1]
    ));
    Ok(())
}

/// The names that statements declare or begin with.
fn assigned(code: &str) -> Vec<&str> {
    use Token::{Const, LeftBrace, Let, RightBrace, SemiColon};
    let lexemes = lex(code);
    let begins = |at: usize| {
        at == 0 || matches!(lexemes[at - 1].token, SemiColon | LeftBrace | RightBrace | Let | Const)
    };
    let changes = |at: usize| {
        let mut statement = lexemes[at..]
            .iter()
            .map(|lexeme| &lexeme.token)
            .take_while(|&token| *token != SemiColon);
        statement.any(|token| *token == Token::Equals || token.is_op_assignment())
    };
    let names =
        (0..lexemes.len()).filter(|&at| lexemes[at].name().is_some() && begins(at) && changes(at));
    names.map(|at| &code[lexemes[at].span.clone()]).collect()
}

fn explain(repl: &mut Repl, code: &str) -> Outcome {
    let (value, session) = (repl.evaluate(code.trim_end_matches(';'))?, repl.session.borrow());
    let array = value.read_lock().ok_or_else(|| convert::expected("an array", &value))?;
    say(&session.supervised(|| display::explain(&array))?);
    Ok(())
}

fn devices(_: &mut Repl, _: &str) -> Outcome {
    say(&crate::device_table());
    Ok(())
}

fn device(repl: &mut Repl, name: &str) -> Outcome {
    let workspace = repl.session.borrow().workspace().clone();
    if !name.is_empty() {
        workspace.set_current(name.trim_matches('"'))?;
    }
    say(&workspace.device());
    Ok(())
}

fn load(repl: &mut Repl, file: &str) -> Outcome {
    let path = Path::new(file.trim_matches('"'));
    if path.extension().is_some_and(|extension| extension != "rhai") {
        return Err(failure(format!(
            "`:load` runs a .rhai script; for data, write `load({path:?})`"
        )));
    }
    let mut session = repl.session.borrow_mut();
    let script = session.compile_file(path)?;
    session.run_and_keep(&script)
}

fn reset(repl: &mut Repl, _: &str) -> Outcome {
    let fresh = open(repl.options, &repl.session.borrow().workspace().device())?;
    repl.brake.lock().interrupter = fresh.interrupter();
    repl.session.replace(fresh);
    Ok(())
}

fn quit(repl: &mut Repl, _: &str) -> Outcome {
    repl.is_done = true;
    Ok(())
}
