//! The `arrhai` program: runs a script, a line of code or the REPL.

mod repl;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::{self, ExitCode};

use arrhai::Session;
use arrhai::rhai::{self, Dynamic};
use clap::Parser;

const SCRIPT_ERROR: u8 = 1;
const USAGE_ERROR: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Room for deep recursion in scripts. Only what is used of it takes memory.
const STACK_BYTES: usize = 512 << 20;

/// NumPy-style array scripting on the GPU.
///
/// With no FILE and no -e, starts the REPL, or runs piped input as a script.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// A .rhai script, then the strings that it gets as `args`
    #[arg(value_names = ["FILE", "ARG"], trailing_var_arg = true, num_args = 1.., conflicts_with = "code")]
    script: Vec<String>,

    /// Run CODE and print its value, if it has one
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true)]
    code: Option<String>,

    /// auto, cpu, cuda[:N] or opencl[:N]; auto takes CUDA, else an OpenCL GPU, else the CPU
    #[arg(long, env = "ARRHAI_DEVICE", default_value = "auto")]
    device: String,

    /// List the devices, and why any back end is unavailable
    #[arg(long)]
    devices: bool,
}

/// An exit status, and what to say on standard error.
struct Failure(u8, String);

impl Failure {
    fn usage(cause: impl ToString) -> Failure {
        Failure(USAGE_ERROR, cause.to_string())
    }

    fn script(cause: impl ToString) -> Failure {
        Failure(SCRIPT_ERROR, cause.to_string())
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(options));
    let outcome = worker.map_err(Failure::script).and_then(|worker| {
        worker.join().unwrap_or_else(|_| Err(Failure::script("an internal error stopped arrhai")))
    });
    outcome.map_or_else(
        |Failure(status, message)| {
            complain(&message);
            status.into()
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: Options) -> Result<(), Failure> {
    if options.devices {
        say(&arrhai::device_table());
        return Ok(());
    }
    let mut session = Session::new(&options.device).map_err(Failure::usage)?;
    session.allow_files();
    session.engine_mut().on_print(say).on_debug(|text, _, _| say(text));
    let mut words = options.script.into_iter();
    let file = words.next().map(PathBuf::from);
    session.set("args", words.map(Dynamic::from).collect::<rhai::Array>());

    if file.is_none() && options.code.is_none() && io::stdin().is_terminal() {
        return repl::run(session).map_err(Failure::script);
    }
    ctrlc::set_handler(|| process::exit(INTERRUPTED.into())).map_err(Failure::script)?;
    let outcome = match (file, options.code) {
        (Some(file), _) => {
            let text = std::fs::read_to_string(&file);
            let text =
                text.map_err(|cause| Failure::usage(format!("{}: {cause}", file.display())))?;
            session.run(&file.to_string_lossy(), &text).map(drop)
        }
        (_, Some(code)) => session.run("<code>", &code).and_then(|value| echo(&mut session, value)),
        (None, None) => {
            let text = io::read_to_string(io::stdin());
            let text = text.map_err(|cause| Failure::usage(format!("standard input: {cause}")))?;
            session.run("<stdin>", &text).map(drop)
        }
    };
    outcome.map_err(Failure::script)
}

/// Prints a value, if there is one.
fn echo(session: &mut Session, value: Dynamic) -> Result<(), arrhai::ScriptError> {
    if !value.is_unit() {
        say(&session.show(value)?);
    }
    Ok(())
}

/// Prints a line. A closed pipe ends the program quietly.
fn say(text: &str) {
    match writeln!(io::stdout(), "{text}") {
        Ok(()) => {}
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        Err(cause) => {
            complain(&format!("standard output: {cause}"));
            process::exit(SCRIPT_ERROR.into());
        }
    }
}

fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "error: {message}");
}
