//! The `arrhai` program: runs a script, a line of code or the REPL.

mod repl;

use std::io::{self, IsTerminal, Write};

use std::process::{self, ExitCode};

use arrhai::Session;
use arrhai::rhai::{self, Dynamic};
use bytesize::ByteSize;
use clap::Parser;

/// A debug build keeps the system's allocator, into which valgrind can see.
#[cfg(not(debug_assertions))]
#[global_allocator]
static ALLOCATOR: arrhai::Allocator = arrhai::Allocator;

const SCRIPT_ERROR: u8 = 1;
const USAGE_ERROR: u8 = 2;
const INTERRUPTED: u8 = 130;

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

    /// The most memory that arrays may take on each device, such as 2GiB or 500MB
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,

    /// At exit, print to standard error what each variable holds, and each device's totals
    #[arg(long)]
    mem_stats: bool,

    /// At exit, print to standard error the device's time by line and by kernel
    #[arg(long)]
    profile: bool,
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
    run(Options::parse()).map_or_else(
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
    let limit = options.memory_limit.map(|limit| limit.0 as usize);
    let builder = Session::builder().device(&options.device).memory_limit(limit).trusted();
    let mut session = builder.build().map_err(Failure::usage)?;
    session.on_print(say);
    let (file, arguments) = options.script.split_first().unzip();
    let arguments: rhai::Array =
        arguments.unwrap_or_default().iter().map(|word| word.into()).collect();
    session.set("args", arguments).map_err(Failure::script)?;
    if options.profile {
        session.workspace().start_profile();
    }

    let outcome = if file.is_none() && options.code.is_none() && io::stdin().is_terminal() {
        repl::run(&mut session).map_err(Failure::script)
    } else {
        run_script(&mut session, &options)
    };
    if options.profile {
        let _ = writeln!(io::stderr(), "{}", session.workspace().end_profile());
    }
    if options.mem_stats {
        let report = session.memory_report().map_err(Failure::script)?;
        let _ = writeln!(io::stderr(), "{report}");
    }
    outcome
}

fn run_script(session: &mut Session, options: &Options) -> Result<(), Failure> {
    // SAFETY: this only ends the process. `exit` would first wait for the running kernel.
    ctrlc::set_handler(|| unsafe { libc::_exit(INTERRUPTED.into()) }).map_err(Failure::script)?;
    let (name, text) = match (options.script.first(), &options.code) {
        (Some(file), _) => (file.as_str(), std::fs::read_to_string(file)),
        (_, Some(code)) => ("<code>", Ok(code.clone())),
        (None, None) => ("<stdin>", io::read_to_string(io::stdin())),
    };
    let text = text.map_err(|cause| Failure::usage(format!("{name}: {cause}")))?;
    let script = session.compile(name, &text).map_err(Failure::script)?;
    let value =
        if options.mem_stats { session.run_and_keep(&script) } else { session.run(&script) };
    value
        .and_then(|value| if options.code.is_some() { echo(session, value) } else { Ok(()) })
        .map_err(Failure::script)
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
