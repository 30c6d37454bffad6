//! Tests of the whole product. Each runs on every device that this machine has.

#[cfg(feature = "cli")]
mod cli;
mod devices;
mod dialect;
mod embedding;
mod errors;
mod evaluation;
mod files;
mod harness;
mod lanes;
mod language;
mod manual;
mod memory;
mod numpy;
mod package;
#[cfg(feature = "plots")]
mod plots;
mod random_programs;
mod random_stencils;
mod replay;
mod sandbox;
mod schedules;
mod stock;
mod threads;
mod timing;
