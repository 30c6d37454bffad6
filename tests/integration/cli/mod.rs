//! Tests of the `arrhai` program, and the ways that they start it.

mod arguments;
mod help;
mod keyboard;
mod manual;
mod repl;
mod terminal;

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::devices::ENVIRONMENT;

/// The exit status, standard output and standard error.
pub type Outcome = (i32, String, String);

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_arrhai");

pub fn program() -> Command {
    let mut command = Command::new(PROGRAM);
    command.envs(ENVIRONMENT.iter().cloned()).env_remove("CLICOLOR_FORCE");
    command.env("ARRHAI_DEVICE", "cpu").current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub fn outcome(command: &mut Command, input: &str) -> Outcome {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

pub fn arrhai(arguments: &[&str]) -> Outcome {
    outcome(program().args(arguments), "")
}

pub fn success(output: &str) -> Outcome {
    (0, output.into(), String::new())
}

/// All that the REPL shows after its greeting, when it is given these lines in a folder.
pub fn transcript(folder: &Path, lines: &str) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut child = {
        let mut command = program();
        command.arg("-i").current_dir(folder).stdin(Stdio::piped());
        command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap()
    };
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert!(child.wait().unwrap().success(), "{text}");
    text.split_once('\n').unwrap().1.into()
}
