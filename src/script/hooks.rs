//! Where a script's warnings and progress go.

use std::io::{self, Write};
use std::sync::Arc;

use rhai::Position;

use super::convert::{Output, text};
use super::registry::{Registry, STRING};
use super::stack;

/// The function by which the dialect warns, with a message and advice. No script can spell it.
pub const WARN: &str = "warn$";

/// Something that a script does which is allowed, but probably not meant.
pub struct Warning<'a> {
    pub message: &'a str,
    pub advice: &'a str,
    pub script: &'a str,
    pub position: Position,
    pub has_colour: bool,
}

/// Called at the start of each turn of a loop, and dropped when the loop ends.
pub type Step = Box<dyn FnMut()>;

/// Gets the count of a `progress` loop's turns.
pub type OnLoop = fn(usize) -> Step;

pub struct Hooks {
    pub warn: Arc<dyn Fn(&Warning) + Send + Sync>,
    pub on_loop: Option<OnLoop>,
}

impl Default for Hooks {
    fn default() -> Hooks {
        let warn = |Warning { message, advice, position, .. }: &Warning| {
            let _ = writeln!(io::stderr(), "warning: {message} ({position}): {advice}");
        };
        Hooks { warn: Arc::new(warn), on_loop: None }
    }
}

impl Hooks {
    pub fn start_loop(&self, turns: usize) -> Step {
        self.on_loop.map_or_else(|| Box::new(|| ()) as Step, |start| start(turns))
    }
}

pub fn register(registry: &mut Registry) {
    registry.function(WARN, "warning", &[STRING, STRING], |call, x| {
        let (message, advice) = (&text(x[0])?, &text(x[1])?);
        let (script, position) =
            (call.context.call_source().unwrap_or_default(), call.context.call_position());
        let has_colour = call.host.terminal.lock().is_some_and(|terminal| terminal.has_colour);
        let warn = call.host.hooks.lock().warn.clone();
        Output::plain(stack::outside(|| {
            warn(&Warning { message, advice, script, position, has_colour });
            Ok(())
        })?)
    });
}
