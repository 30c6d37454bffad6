//! The program in a pseudo-terminal, and the screen that a person would see.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::PROGRAM;
use crate::devices::ENVIRONMENT;

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
pub const UP: &str = "\x1b[A";
pub const RIGHT: &str = "\x1b[C";
pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";
pub const CTRL_R: &str = "\x12";

const ROWS: u16 = 40;
const COLUMNS: u16 = 100;

/// Only a failure waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// Every byte so far.
    pub raw: Vec<u8>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    /// The REPL at its first prompt. It works and keeps its history in `home`.
    pub fn repl(home: &Path) -> Terminal {
        let mut terminal = Terminal::start(home, &[], &[]);
        terminal.wait_for_prompt();
        terminal
    }

    pub fn start(home: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Terminal {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(PROGRAM);
        ENVIRONMENT.iter().for_each(|(name, value)| command.env(name, value));
        ["NO_COLOR", "CLICOLOR"].iter().for_each(|name| command.env_remove(name));
        for (name, value) in [("TERM", "xterm"), ("ARRHAI_DEVICE", "cpu")].iter().chain(variables) {
            command.env(name, value);
        }
        command.env("XDG_STATE_HOME", home);
        command.cwd(home);
        command.args(arguments);

        let (sender, output) = mpsc::channel();
        let mut reader = pair.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes)
                && sender.send(bytes[..count].to_vec()).is_ok()
            {}
        });
        Terminal {
            child: pair.slave.spawn_command(command).unwrap(),
            keyboard: pair.master.take_writer().unwrap(),
            output,
            parser: vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0),
            raw: Vec::new(),
            _master: pair.master,
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().contents()
    }

    /// The cursor's line, up to the cursor.
    pub fn typed(&self) -> String {
        let (row, column) = self.screen().cursor_position();
        self.screen().contents_between(row, 0, row, column)
    }

    pub fn press(&mut self, keys: &str) -> &mut Terminal {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn wait_until(&mut self, holds: impl Fn(&Terminal) -> bool) -> &mut Terminal {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            let Ok(bytes) =
                self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!("it never came; the screen is:\n{}", self.text());
            };
            self.parser.process(&bytes);
            self.raw.extend(bytes);
        }
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Terminal {
        self.wait_until(|terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn wait_for_prompt(&mut self) -> &mut Terminal {
        self.wait_until(Terminal::is_at_prompt)
    }

    fn is_at_prompt(&self) -> bool {
        self.typed().strip_suffix("> ").is_some_and(|number| number.parse::<u32>().is_ok())
    }

    /// Types some keys and Enter at a prompt, and gives the screen from there to the next prompt.
    #[track_caller]
    pub fn enter(&mut self, keys: &str) -> String {
        let prompt = self.typed();
        self.press(keys).press(ENTER);
        self.wait_until(|terminal| terminal.is_at_prompt() && terminal.typed() != prompt);
        let text = self.text();
        let (_, entry) = text.rsplit_once(&format!("\n{prompt}")).unwrap_or(("", &text));
        entry.rsplit_once('\n').unwrap().0.into()
    }

    /// Waits for the program to end.
    pub fn status(&mut self) -> u32 {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.parser.process(&bytes);
            self.raw.extend(bytes);
        }
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
