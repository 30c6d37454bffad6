//! The spinner and the bars, which go to standard error if that is a terminal with colour.

mod cursor;

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::script::hooks::{OnLoop, Step};
use cursor::Parked;

/// The spinner comes after this long with nothing printed.
const PATIENCE: Duration = Duration::from_secs(1);
const DRAWS_A_SECOND: u8 = 20;
const TICK: Duration = Duration::from_millis(100);

const SPINNER: &str = "{spinner:.cyan} {elapsed} {msg:.dim}";
const BAR: &str = "{bar:30.cyan/black.bright} {human_pos}/{human_len}, {eta} left";

static BOARD: LazyLock<Mutex<Board>> = LazyLock::new(|| {
    let terminal = Box::new(Parked(console::Term::buffered_stderr()));
    let lines = MultiProgress::with_draw_target(ProgressDrawTarget::term_like_with_hz(
        terminal,
        DRAWS_A_SECOND,
    ));
    Mutex::new(Board { lines, spinner: None, bars: 0, printed: None })
});

struct Board {
    lines: MultiProgress,
    spinner: Option<Line>,
    bars: usize,
    printed: Option<Instant>,
}

/// One of the board's lines, which is wiped when it is dropped.
struct Line(ProgressBar, MultiProgress);

impl Drop for Line {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        self.1.remove(&self.0);
    }
}

impl Board {
    fn add(&self, bar: ProgressBar, template: &str) -> Line {
        let style = ProgressStyle::with_template(template).expect("a valid template");
        Line(self.lines.add(bar.with_style(style.progress_chars("━╸─"))), self.lines.clone())
    }

    fn spin(&mut self, start: Instant) {
        if start.max(self.printed.unwrap_or(start)).elapsed() < PATIENCE {
            return;
        }
        let spinner = self.spinner.take().unwrap_or_else(|| {
            let spinner = ProgressBar::no_length().with_elapsed(start.elapsed());
            let line = self.add(spinner, SPINNER);
            line.0.set_message("Ctrl-C stops it");
            line
        });
        self.spinner.insert(spinner).0.tick();
    }
}

fn is_shown() -> bool {
    io::stderr().is_terminal() && console::colors_enabled_stderr()
}

/// Prints, with the spinner and the bars out of the way.
pub fn make_way<T>(print: impl FnOnce() -> T) -> T {
    let mut board = BOARD.lock();
    (board.spinner, board.printed) = (None, Some(Instant::now()));
    if board.bars > 0 { board.lines.suspend(print) } else { print() }
}

/// Work that the spinner stands for, until this is dropped.
pub struct Activity(Option<(Sender<()>, JoinHandle<()>)>);

impl Activity {
    pub fn begin() -> Activity {
        // A program that reads the pipe, such as a pager, may be using the terminal itself.
        Activity((is_shown() && io::stdout().is_terminal()).then(|| {
            let ((end, ended), start) = (mpsc::channel(), Instant::now());
            let watch = move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    BOARD.lock().spin(start);
                }
                BOARD.lock().spinner = None;
            };
            (end, thread::spawn(watch))
        }))
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if let Some((end, watcher)) = self.0.take() {
            drop(end);
            let _ = watcher.join();
        }
    }
}

struct Bar {
    line: Line,
    turns: u64,
}

impl Bar {
    fn start(turns: usize) -> Step {
        let mut board = BOARD.lock();
        board.bars += 1;
        let mut bar = Bar { line: board.add(ProgressBar::new(turns as u64), BAR), turns: 0 };
        bar.line.0.tick();
        Box::new(move || bar.step())
    }

    fn step(&mut self) {
        self.line.0.set_position(self.turns);
        self.turns += 1;
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        BOARD.lock().bars -= 1;
    }
}

/// What gives each `progress` loop a bar, if bars are shown.
pub fn bars() -> Option<OnLoop> {
    is_shown().then_some(Bar::start)
}
