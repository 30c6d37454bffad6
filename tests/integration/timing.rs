//! `timeit`, `explain` and profiles.

use arrhai::Session;

use crate::harness::{fails, run, sessions, shows};

/// The cells of the first row of a table that starts with `first`.
fn row<'a>(tables: &'a str, first: &str) -> Vec<&'a str> {
    let cells =
        |line: &'a str| line.trim_matches('│').split('┆').map(str::trim).collect::<Vec<_>>();
    let found = tables.lines().map(cells).find(|cells| cells[0] == first);
    found.unwrap_or_else(|| panic!("no row for {first} in\n{tables}"))
}

#[test]
fn timeit_computes_the_result_of_every_run() {
    let script = "
        let a = compute(ones(100));
        let before = kernel_stats().launches;
        let timed = timeit(|| #{ b: a + 1 });
        [kernel_stats().launches - before - timed.runs, timed.runs >= 3, 0.0 < timed.min_ms,
            timed.min_ms <= timed.median_ms]";
    shows(script, "[2, true, true, true]");
}

#[test]
fn timeit_passes_errors_on() {
    fails("timeit(|| ones(2) + ones(3))", "[2] and [3]");
    fails("timeit(ones(2))", "timeit: expected a closure");
    fails("timeit(|x| x)", "timeit: the closure must take no arguments");
    fails("timeit(|| nothing(1))", "unknown function `nothing`");
}

#[test]
fn a_matrix_that_a_batch_shares_counts_once_in_its_traffic() {
    let script = "explain(compute(ones([1024, 1024])) @ compute(ones([32, 1024, 16])))";
    for mut session in sessions() {
        let text = run(&mut session, script).into_string().unwrap();
        assert!(text.contains("32 × matmul 1024×1024×16") && text.contains("16.0 MiB"), "{text}");
    }
}

#[test]
fn explain_runs_nothing_and_foretells_the_launches() {
    for mut session in sessions() {
        let script = "
            let a = compute(ones([300, 1000]));
            let b = exp(a) / sum(a * a);
            let before = [kernel_stats(), mem_stats()];
            let text = explain(b);
            for again in 0..10 { assert(explain(b) == text); }
            assert([kernel_stats(), mem_stats()] == before);
            compute(b);
            let launches = kernel_stats().launches - before[0].launches;
            assert(text.contains(`needs ${launches} launches`), text);
            assert(explain(b[1:]).ends_with(`needs no launch`));
            text";
        let text = run(&mut session, script).into_string().unwrap();
        let code = if session.workspace().device() == "cpu" { "function" } else { "KERNEL" };
        assert!(text.contains("f64 [300, 1000]") && text.contains(code), "{text}");
    }
}

#[test]
fn a_profile_charges_launches_to_their_lines_and_kernels() {
    for mut session in sessions() {
        session.eval::<()>("let a = compute(ones([512, 512], f32));").unwrap();
        session.workspace().start_profile();
        let script = "for i in 0..3 {
                compute(a[0, :8] + i);
            }
            compute(a @ a);
            explain(a[0, :8] + 1)";
        let launches = |session: &mut Session| session.eval::<i64>("kernel_stats().launches");
        let before = launches(&mut session).unwrap();
        let explained = run(&mut session, script).into_string().unwrap();
        let tables = session.workspace().end_profile();
        let others = (launches(&mut session).unwrap() - before - 3).to_string();
        assert_eq!([row(&tables, "2")[1], row(&tables, "4")[1]], ["3", &others], "{tables}");
        let share = |line| row(&tables, line)[3].trim_end_matches('%').parse::<f64>().unwrap();
        assert!(share("4") > 0.0 && (share("2") + share("4") - 100.0).abs() < 0.2, "{tables}");
        let kernel = &explained.split_once("// Kernel ").unwrap().1[..8];
        assert_eq!(row(&tables, kernel)[2..5], ["f32 [8]", "2", "3"]);

        session.eval::<()>("compute(a + 1);").unwrap();
        assert_eq!(session.workspace().end_profile(), "No kernel was launched.");
    }
}
