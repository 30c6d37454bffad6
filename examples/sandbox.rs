//! A server runs scripts that it did not write, each on its own thread and within a deadline.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use arrhai::{Builder, ScriptError, Session};

const SUBMISSIONS: [&str; 6] = [
    "mean(rand(100000))",
    "compute(ones([100000, 100000]))",
    "sum(sin(arange(2 ** 50)))",
    "let text = \"a\"; loop { text += text; }",
    "import \"../secrets\" as secrets;",
    "loop {}",
];

fn answer(builder: &Builder, code: &str) -> Result<f64, ScriptError> {
    let mut session = builder.build()?;
    let (interrupter, (_running, ended)) = (session.interrupter(), channel::<()>());
    thread::spawn(move || {
        while ended.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            interrupter.interrupt();
        }
    });
    session.eval(code)
}

fn main() {
    let builder = Session::builder()
        .memory_limit(256 << 20)
        .max_kernel_steps(1 << 32)
        .max_string_bytes(1 << 20)
        .max_list_items(10_000)
        .max_call_depth(64);
    thread::scope(|scope| {
        for code in SUBMISSIONS {
            scope.spawn(|| match answer(&builder, code) {
                Ok(value) => println!("{value:.1}"),
                Err(error) => println!("refused: {}", error.message()),
            });
        }
    });
}
