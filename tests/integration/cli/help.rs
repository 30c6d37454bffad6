//! Every function has help, whose example is true, and all that is made from it is current.

use std::collections::BTreeSet;
use std::fs;
use std::sync::mpsc;

use arrhai::rhai::{self, Dynamic, Engine};
use arrhai::{Package, Session};

use super::arrhai;

fn reference() -> String {
    arrhai(&["--reference"]).1
}

/// Each entry's name and its text.
fn entries(reference: &str) -> impl Iterator<Item = (&str, &str)> {
    reference.split("\n### ").skip(1).map(|entry| entry.split_once('\n').unwrap())
}

fn names(engine: &Engine) -> BTreeSet<String> {
    let all =
        engine.collect_fn_metadata(None, |function| Some(function.metadata.name.to_string()), true);
    all.into_iter().filter(|name| rhai::is_valid_identifier(name)).collect()
}

/// The functions that the package adds to Rhai's.
fn functions() -> BTreeSet<String> {
    let mut engine = Engine::new();
    Package::new("cpu").unwrap().register_into_engine(&mut engine);
    &names(&engine) - &names(&Engine::new())
}

#[test]
fn the_reference_page_is_current() {
    let page =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md")).unwrap();
    assert!(page == reference(), "run `cargo run -- --reference > docs/reference.md`");
}

#[test]
fn every_function_has_help_and_a_definition() {
    let (reference, definitions) = (reference(), arrhai(&["--definitions"]).1);
    assert!(definitions.starts_with("module static;") && functions().len() > 100);
    for name in functions() {
        let is_its = |&(first, text): &(&str, &str)| {
            first == name
                || text
                    .split("Also named")
                    .nth(1)
                    .is_some_and(|rest| rest.contains(&format!("`{name}`")))
        };
        assert!(entries(&reference).any(|entry| is_its(&entry)), "`{name}` has no help");
        assert!(definitions.contains(&format!("\nfn {name}(")), "`{name}` has no definition");
    }
}

#[test]
fn every_example_shows_what_it_says() {
    let (reference, mut wrong) = (reference(), Vec::new());
    for (name, text) in entries(&reference) {
        let (prose, rest) = text.split_once("```text\n").unwrap();
        let example = rest.split_once("```").unwrap().0;
        assert!(
            prose.trim().ends_with('.') && example.starts_with("> "),
            "`{name}` needs a summary and an example"
        );
        let shown = run(example);
        if shown != example {
            wrong.push(format!("`{name}` shows:\n{shown}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The example as it really goes.
fn run(example: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let builder = Session::builder().device("cpu").memory_limit(1 << 30).allow_files(folder.path());
    let (mut session, (sender, lines)) = (builder.build().unwrap(), mpsc::channel());
    let say = move |line: &str| sender.send(format!("{line}\n")).unwrap();
    session.on_print(say.clone());
    session.on_warning(say.clone());
    for (before, entry) in example.lines().filter_map(|line| line.strip_prefix("> ")).enumerate() {
        say(&format!("> {entry}"));
        match session.eval::<Dynamic>(&("\n".repeat(before) + entry)) {
            Ok(value) if value.is_unit() || entry.ends_with(';') => {}
            Ok(value) => say(&session.show(value).unwrap()),
            Err(error) => say(&error.report(false)),
        }
    }
    lines.try_iter().collect()
}
