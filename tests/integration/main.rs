//! Tests of the whole product. Each runs on every device that this machine has.

mod command_line;
mod dialect;
mod embedding;
mod errors;
mod evaluation;
mod files;
mod harness;
mod language;
mod numpy;
mod random_programs;
