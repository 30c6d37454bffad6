//! The REPL as a person at a terminal uses it.

use std::fs;

use tempfile::tempdir;
use vt100::Color;

use super::terminal::{CTRL_C, CTRL_D, CTRL_R, ENTER, RIGHT, TAB, Terminal, UP};
use crate::harness::DEVICES;

#[test]
fn an_unfinished_entry_takes_more_lines() {
    let home = tempdir().unwrap();
    let mut repl = Terminal::repl(home.path());
    repl.enter("fn twice(x) {\r\r    2 * x\r}");
    assert_eq!(repl.typed(), "5> ");
    assert_eq!(repl.enter("twice(1 +\r20)"), "twice(1 +\n20)\n42");
    assert!(repl.enter("(1 +\r\r").contains("incomplete"));
    assert_eq!(repl.press(CTRL_D).status(), 0);
}

#[test]
fn a_paste_runs_whole_or_else_as_if_typed() {
    let home = tempdir().unwrap();
    let mut repl = Terminal::repl(home.path());
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    assert!(repl.enter(&paste("if false { 1 }\relse {\r\t2\r}\r")).ends_with("\n2"));
    assert!(repl.enter(&paste("let a = 6\r:device\ra * 7")).ends_with("\ncpu\n42"));
}

#[test]
fn lines_that_are_typed_ahead_all_run() {
    let home = tempdir().unwrap();
    Terminal::repl(home.path()).press("let a = 6;\rlet b = 7000;\ra * b\r").wait_for("42000");
}

#[test]
fn tab_completes_each_kind_of_name() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("readings.csv"), "").unwrap();
    fs::write(home.path().join("units.rhai"), "fn inches(x) { x / 2.54 }").unwrap();
    let mut repl = Terminal::repl(home.path());
    repl.enter(
        r#"let weights = ones(3); let row = #{ height: 1 }; fn my_own() {} import "units" as u;"#,
    );
    for (start, completed) in [
        ("linsp", "linspace("),
        ("logsum", "logsumexp("),
        ("my_o", "my_own("),
        ("1 + weig", "1 + weights"),
        ("weights.nby", "weights.nbytes"),
        ("weights.resh", "weights.reshape("),
        ("row.h", "row.height"),
        ("u::in", "u::inches("),
        ("sum(weights, #{ axis: 0, kee", "sum(weights, #{ axis: 0, keepdims: "),
        (":expl", ":explain "),
        ("row[\"he", "row[\"height\"]"),
        (":help indexi", ":help indexing"),
        (":device cp", ":device cpu"),
        (":load uni", ":load units.rhai"),
        ("load(\"rea", "load(\"readings.csv"),
    ] {
        repl.press(start).press(TAB).wait_until(|repl| repl.typed() == format!("2> {completed}"));
        repl.press(CTRL_C).wait_for_prompt();
    }
    repl.press("argm").press(TAB).wait_for("argmax  argmin");
}

#[test]
fn ctrl_c_stops_a_line_keeps_the_variables_and_frees_what_it_held() {
    for device in &*DEVICES {
        let home = tempdir().unwrap();
        let mut repl = Terminal::start(home.path(), &["--device", device], &[]);
        repl.wait_for_prompt().enter("let kept = compute(ones(128)); let turns = 0;");
        repl.press("let held = compute(ones(4096)); loop { turns += 1; }").press(ENTER);
        repl.wait_for("Ctrl-C stops it")
            .press(CTRL_C)
            .wait_for("error: interrupted")
            .wait_for_prompt();
        assert!(!repl.text().contains("Ctrl-C stops it"), "{}", repl.text());
        assert!(repl.enter("[turns > 0, mem_stats().live_bytes]").ends_with("[true, 1024]"));
        assert!(repl.enter("held").contains("unknown variable"));
    }
}

#[test]
fn mem_shows_a_value_come_and_go() {
    let home = tempdir().unwrap();
    let mut repl = Terminal::repl(home.path());
    repl.enter("let big = compute(ones([512, 512]));");
    let before = repl.enter(":mem");
    assert!(before.contains("big") && before.contains("live 2.0 MiB"), "{before}");
    repl.enter("let big = 0;");
    let after = repl.enter(":mem");
    assert!(!after.contains("big") && after.contains("live 0 B"), "{after}");
}

#[test]
fn history_lasts_and_is_searched_and_hinted() {
    let home = tempdir().unwrap();
    let mut first = Terminal::repl(home.path());
    first.enter("[1000 +\r1]");
    first.enter("6 * 7000");
    first.enter("5 + 5");
    assert_eq!(first.press(":quit").press(ENTER).status(), 0);

    let mut second = Terminal::repl(home.path());
    assert!(second.enter(&UP.repeat(4)).ends_with("\n[1001]"));
    assert!(second.enter(&format!("{CTRL_R}700")).ends_with("\n42000"));
    second
        .press("5 ")
        .wait_for("> 5 + 5")
        .press(RIGHT)
        .wait_until(|repl| repl.typed().ends_with("+ 5"));
    second.press(CTRL_C).wait_for_prompt().press("roll(").wait_for("roll(a, shift, axis?)");
}

#[test]
fn code_is_coloured_and_brackets_are_matched() {
    let home = tempdir().unwrap();
    let mut repl = Terminal::repl(home.path());
    let line = r#"1> let a = sum([")", 7])"#;
    repl.press(&line[3..]).wait_until(|repl| repl.typed() == line);
    let row = repl.screen().cursor_position().0;
    let cell = |text: &str| repl.screen().cell(row, line.find(text).unwrap() as u16).unwrap();
    let colours = ["let", "sum", "\"", "7", "a ="].map(|text| cell(text).fgcolor());
    assert_eq!(
        colours,
        [Color::Idx(5), Color::Idx(6), Color::Idx(2), Color::Idx(3), Color::Default]
    );
    assert_eq!(["(", "[", ")"].map(|text| cell(text).inverse()), [true, false, false]);
}

#[test]
fn an_array_is_fitted_to_the_terminal() {
    let home = tempdir().unwrap();
    let mut repl = Terminal::repl(home.path());
    assert!(
        repl.enter("ones(45, u8)")
            .contains(&format!("[{}]\n// u8 [45] on cpu", ["1"; 45].join(" ")))
    );
    assert!(repl.enter("ones([30, 1], u8)").lines().count() > 30);
    assert!(repl.enter("ones([50, 1], u8)").contains(" ...\n"));
    assert!(repl.enter("arange(2 ** 40)").contains("1099511627775]"));
}

const BAR: &str = "for i in progress(0..3) { sleep(0.6); }";

#[test]
fn a_loop_shows_a_bar_and_leaves_none() {
    let home = tempdir().unwrap();
    let mut program = Terminal::start(home.path(), &["-e", &format!("{BAR} 7")], &[]);
    assert_eq!(program.status(), 0);
    assert!(String::from_utf8_lossy(&program.raw).contains("1/3"));
    assert_eq!(program.text().trim(), "7");
}

#[test]
fn no_color_turns_off_colours_and_bars() {
    let home = tempdir().unwrap();
    let code = format!("{BAR} let n = 3; print(n / 2); oops");
    let mut program = Terminal::start(home.path(), &["-e", &code], &[("NO_COLOR", "1")]);
    assert_eq!(program.status(), 1);
    assert!(
        program.text().contains("warning") && !program.raw.contains(&0x1b),
        "{:?}",
        program.text()
    );

    let mut repl = Terminal::start(home.path(), &[], &[("NO_COLOR", "1")]);
    repl.wait_for_prompt().enter("sum(ones(2))");
    let mut cells = (0..3).flat_map(|row| (0..20).map(move |column| (row, column)));
    assert!(cells.all(|(row, column)| {
        let cell = repl.screen().cell(row, column).unwrap();
        cell.fgcolor() == Color::Default && !cell.dim()
    }));
}
