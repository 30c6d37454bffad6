//! The manual's transcripts against the real REPL. Those of one page are one session.

use std::fs;
use std::path::Path;

use super::transcript;

/// The number of a prompt, and what was typed at it.
fn prompt(line: &str) -> Option<(usize, &str)> {
    let (number, entry) = line.split_once("> ")?;
    Some((number.parse().ok()?, entry))
}

/// What was typed. The next prompt's number tells how many lines an entry has.
fn typed(shown: &str) -> String {
    let lines: Vec<_> = shown.lines().collect();
    let mut input = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if let Some((number, entry)) = prompt(line) {
            let next = lines[at + 1..].iter().find_map(|line| prompt(line));
            input.push(entry);
            input.extend(&lines[at + 1..][..next.map_or(0, |next| next.0 - number - 1)]);
        }
    }
    input.join("\n")
}

/// Leaves out what depends on the machine: times, and the totals of memory but for live bytes.
fn steady(text: &str) -> Vec<&str> {
    let untimed = text.lines().filter(|line| !line.contains("s; launches "));
    untimed.map(|line| line.split(", cached ").next().unwrap_or(line).trim_end()).collect()
}

#[test]
fn every_transcript_is_what_the_repl_shows() {
    for page in ["README.md", "docs/tutorial.md", "docs/numpy.md", "docs/repl.md"] {
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
        let blocks = text.split("```").filter_map(|block| block.strip_prefix("text\n"));
        let shown: String = blocks.filter(|block| prompt(block).is_some()).collect();
        let real = transcript(tempfile::tempdir().unwrap().path(), &typed(&shown));
        assert!(
            !shown.is_empty() && steady(&shown) == steady(&real),
            "{page} really goes:\n{real}"
        );
    }
}
