//! The command line's arguments.

use bytesize::ByteSize;
use clap::{Parser, ValueHint};
use clap_complete::Shell;

/// NumPy-style array scripting on the GPU.
///
/// With no FILE and no -e, starts the REPL, or runs piped input as a script.
#[derive(Parser)]
#[command(name = "arrhai", version)]
pub struct Options {
    /// A .rhai script, then the strings that it gets as `args`
    #[arg(value_names = ["FILE", "ARG"], value_hint = ValueHint::FilePath)]
    #[arg(trailing_var_arg = true, num_args = 1.., conflicts_with = "code")]
    pub script: Vec<String>,

    /// Run CODE and print its value, if it has one
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true)]
    pub code: Option<String>,

    /// Start the REPL, after FILE or CODE and with its variables. Piped input gives a transcript
    #[arg(short, long)]
    pub interactive: bool,

    /// auto, cpu, cuda[:N] or opencl[:N]; auto takes CUDA, else an OpenCL GPU, else the CPU
    #[arg(long, env = "ARRHAI_DEVICE", default_value = "auto")]
    pub device: String,

    /// List the devices, and why any back end is unavailable
    #[arg(long)]
    pub devices: bool,

    /// The most memory that arrays may take on each device, such as 2GiB or 500MB
    #[arg(long, value_name = "SIZE")]
    pub memory_limit: Option<ByteSize>,

    /// At exit, print to standard error what each variable holds, and each device's totals
    #[arg(long)]
    pub mem_stats: bool,

    /// At exit, print to standard error the device's time by line and by kernel
    #[arg(long)]
    pub profile: bool,

    /// Print the help for every function, as Markdown
    #[arg(long)]
    pub reference: bool,

    /// Print every function's definition for editors, as a .d.rhai file
    #[arg(long)]
    pub definitions: bool,

    /// Print a script that makes SHELL complete these options
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<Shell>,
}
