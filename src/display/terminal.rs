//! The terminal that text goes to.

/// The size and colour of the terminal that shows a session's output. Arrays and plots are fitted
/// to it.
///
/// ```
/// let mut session = arrhai::Session::new("auto")?;
/// session.set_terminal(arrhai::Terminal { columns: 12, rows: 24, has_colour: false });
/// let (sender, lines) = std::sync::mpsc::channel();
/// session.on_print(move |line| _ = sender.send(line.to_owned()));
/// session.eval::<()>("print(arange(8))")?;
/// assert_eq!(lines.recv()?, "[0 1 2 3 4\n 5 6 7]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// Its width, in characters.
    pub columns: usize,
    /// Its height, in lines.
    pub rows: usize,
    /// Whether text may hold ANSI colours.
    pub has_colour: bool,
}
