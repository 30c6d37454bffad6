//! Seeing memory, releasing it, and running out of it.

use arrhai::{Array, Error, ErrorKind, Session};

use crate::harness::{DEVICES, attempt, builder, fails, live_bytes, run, session, sessions, shows};

/// The report's lines, with one space between cells.
fn report(session: &Session) -> Vec<String> {
    let report = session.memory_report().unwrap().replace(['│', '┆'], " ");
    report.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn reports(script: &str, rows: &[&str]) {
    let mut session = session("cpu");
    session.eval::<()>(script).unwrap();
    let report = report(&session);
    for row in rows {
        assert!(report.iter().any(|found| found.starts_with(row)), "{row} is not in {report:#?}");
    }
}

/// The script's value prints as `expected` under a limit of a million bytes.
#[track_caller]
fn shows_within_a_megabyte(script: &str, expected: &str) {
    for device in &*DEVICES {
        let mut session = builder(device).memory_limit(1_000_000).build().unwrap();
        let value = run(&mut session, script);
        assert_eq!(session.show(value).unwrap(), expected, "on {device}");
    }
}

#[test]
fn the_report_names_variables_and_what_they_share() {
    reports(
        "let a = compute(ones(1024));
         let parts = #{ tail: [a[1:]] };
         let later = a + 1;
         let gone = a; free(gone);
         let f = { let inner = compute(ones(4)); || inner };",
        &[
            "a f64 [1024] cpu 8.0 KiB stored 1",
            "parts.tail[0] f64 [1023] cpu 8.0 KiB stored a 2",
            "later f64 [1024] cpu 8.0 KiB pending 3",
            "gone f64 [1024] cpu 0 B freed 4",
            "f (captured) f64 [4] cpu 32 B stored 5",
            "cpu: live 8.0 KiB, buffers 2",
        ],
    );
}

#[test]
fn the_report_lists_buffers_that_no_variable_holds() {
    reports(
        "{ let m = #{ w: compute(ones(256)) }; m.read = || m.w; }
         let grid = ones([500, 1]) * compute(ones(128));",
        &[
            "Held by no visible variable:",
            "f64 [256] cpu 2.0 KiB 1",
            "f64 [128] cpu 1.0 KiB grid 2",
        ],
    );
}

#[test]
fn the_report_follows_a_visible_cycle_once() {
    let mut session = session("cpu");
    session.eval::<()>("let m = #{ w: compute(ones(256)) }; m.read = || m.w;").unwrap();
    let rows: Vec<_> = report(&session).into_iter().filter(|row| row.contains("[256]")).collect();
    assert_eq!(rows, ["m.w f64 [256] cpu 2.0 KiB stored 1"]);
}

#[test]
fn a_long_report_keeps_its_largest_rows() {
    reports(
        "let list = []; for size in 1..=60 { list.push(zeros(size, u8)); }",
        &["list[10] u8 [11]", "list[59] u8 [60]", "and 10 more, of 55 B together"],
    );
}

#[test]
fn storage_gives_the_buffer_the_offset_and_the_sharers() {
    shows(
        "let a = sin(arange(1000));
         let tail = a[10:];
         const SAME = a;
         let found = storage(tail);
         [found.id == storage(a).id, found.bytes, found.offset, found.refs, storage(SAME).refs,
          storage(a + 1).refs, shares_storage(a.T, tail), shares_storage(a, a * 1),
          shares_storage(a[:0], a[:0]), storage(a[:0]).bytes]",
        "[true, 8000, 80, 3, 3, 0, true, false, false, 0]",
    );
    fails("storage([1, 2])", "expected an array, not a list");
}

#[test]
fn an_id_is_never_given_twice() {
    shows("storage(ones(5) * 2).id == storage(ones(5) * 2).id", "false");
}

#[test]
fn free_reaches_every_kind_of_place() {
    for (holder, place) in [
        ("let a = big();", "a"),
        ("let a = big(); let f = || a;", "a"),
        ("let m = #{ w: big() };", "m.w"),
        ("let m = #{ layers: [1, #{ w: big() }] };", "m.layers[m.layers.len() - 1].w"),
        ("let list = [big(), [big()]];", "list"),
    ] {
        for call in [format!("free({place})"), format!("{place}.free()")] {
            let script = format!("fn big() {{ compute(ones(1000)) }} {holder} {call}; {call};");
            shows(&format!("{script} mem_stats().live_bytes"), "0");
        }
    }
}

#[test]
fn free_leaves_other_values_whole() {
    shows(
        "let a = compute(arange(4)); let b = a; let c = a + 1; free(a); [b, c]",
        "[[0 1 2 3], [1 2 3 4]]",
    );
    shows("let a = ones(2); free(a); a = arange(2); a", "[0 1]");
}

#[test]
fn every_use_of_a_freed_array_names_the_line() {
    let uses = "a + 1; 1 < a; a == 1; -a; a += 1; a[0]; a[0] = 1; a.shape; len(a); sum(a); print(a); \
        `${a}`; \"\" + a; for row in a { print(row) }; stack([a]); softmax(a); storage(a); compute(#{ w: a }); \
        { let b = ones(2);b[:] = a }; a @ a";
    for code in uses.split("; ") {
        fails(&format!("let a = ones(2);\nfree(a);\n{code};"), "was freed on line 2");
    }
    fails("let i = array(0);\nfree(i);\nones(2)[i:, newaxis]", "was freed on line 2");
    fails("let a = ones(0);\nfree(a);\n`${a}`", "was freed on line 2");
}

#[test]
fn free_refuses_what_it_cannot_change() {
    fails("let a = ones(2); free(a + 1);", "not a variable");
    fails("let a = ones(2); free(a.sum());", "not a variable");
    fails("const A = ones(2); free(A);", "constant");
    fails("const A = ones(2); A.free();", "constant");
    fails("let n = 1; free(n);", "expected an array");
}

#[test]
fn free_is_still_an_ordinary_name() {
    shows("let free = 2; let m = #{ free: free }; m.free + free", "4");
    shows("fn free(x) { x + 1 } free(1)", "2");
}

#[test]
fn trim_and_reset_peak_look_first() {
    shows(
        "let a = compute(ones(100000));
         let total = sum(a);
         a = 0;
         mem_trim();
         reset_peak();
         let stats = mem_stats();
         [stats.live_bytes, stats.cached_bytes, stats.peak_bytes, stats.driver_allocs - stats.driver_frees]",
        "[8, 0, 8, 1]",
    );
}

#[test]
fn a_second_let_releases_the_first_value() {
    for mut session in sessions() {
        for size in 1..5 {
            let code = format!(
                "let before{size} = 0; let a = compute(ones({size})); let after{size} = 0;"
            );
            session.eval::<()>(&code).unwrap();
            assert_eq!(live_bytes(session.workspace()), 8 * size);
            assert_eq!(session.get::<Array>("a").unwrap().size(), size);
        }
    }
}

#[test]
fn running_out_names_the_size_the_limit_and_the_holders() {
    for device in &*DEVICES {
        let mut session = builder(device).memory_limit(1 << 20).build().unwrap();
        let script = "let small = compute(ones(1024));\nlet m = #{ w: compute(ones([256, 256])) };\n\
                      compute(ones(100000));";
        let error = attempt(&mut session, script).unwrap_err();
        let expected = format!(
            "compute: out of memory on {device}: 781.2 KiB (800000 bytes) asked for, with 520.0 KiB in \
             use and a limit of 1.0 MiB; the largest holders are `m.w`: f64 [256, 256] (512.0 KiB, \
             line 2), `small`: f64 [1024] (8.0 KiB, line 1)"
        );
        assert_eq!((error.message(), error.line()), (expected.as_str(), Some(3)));
        assert!(matches!(error.kind(), ErrorKind::Operation(Error::OutOfMemory(_))));
    }
}

#[test]
fn running_out_empties_the_pool_and_the_script_goes_on() {
    shows_within_a_megabyte(
        "let kept = compute(arange(3));
         compute(ones(20000)).size;
         let cached = mem_stats().cached_bytes > 0;
         let left = ();
         try { compute(ones(200000)); } catch { left = mem_stats().cached_bytes; }
         [cached, left, kept + 1]",
        "[true, 0, [1 2 3]]",
    );
}

#[test]
fn pending_work_lets_go_before_memory_runs_out() {
    let dead = "let a = compute(ones(80000)); let total = sum(a); let few = a[:2]; a = 0;";
    for large in ["compute(arange(80000))", "array(list)"] {
        let list = "let list = []; list.pad(80000, 1);";
        shows_within_a_megabyte(
            &format!("{list} {dead} let b = {large}; [total, few]"),
            "[80000.0, [1. 1.]]",
        );
    }
}

#[test]
fn a_value_that_no_one_reads_never_runs_out_of_memory() {
    shows_within_a_megabyte(
        "let a = compute(ones(80000));
         a = a + 1;
         [mem_stats().live_bytes, sum(a), sum(a * 2)]",
        "[640000, 160000.0, 320000.0]",
    );
}

#[test]
fn a_value_with_no_room_holds_up_only_its_own_loop() {
    shows_within_a_megabyte(
        "let a = compute(ones(80000));
         a = a + 1;
         let small = zeros(2);
         for step in 0..3000 { small += 1; }
         let steps = 0;
         try { loop { a += 1; steps += 1; } } catch {}
         [small, steps < 5000, mem_stats().pending_ops < 5000]",
        "[[3000. 3000.], true, true]",
    );
}

#[test]
fn a_value_is_not_stored_for_speed_where_it_does_not_fit() {
    shows_within_a_megabyte(
        "let ballast = compute(ones(110000));
         let y = exp(zeros(30000));
         let totals = [];
         for again in 0..5 { totals.push(sum(y).item()); }
         totals",
        "[30000.0, 30000.0, 30000.0, 30000.0, 30000.0]",
    );
}

#[test]
fn a_loop_whose_state_takes_nearly_half_of_the_limit_keeps_its_recipe_short() {
    shows_within_a_megabyte(
        "let x = compute(zeros(55000));
         for step in 0..3000 { x = x + 1; }
         [mem_stats().pending_ops, x[0]]",
        "[0, 3000.0]",
    );
}

#[test]
fn an_absurd_allocation_is_an_error_whatever_the_limit() {
    for device in &*DEVICES {
        let mut session = builder(device).memory_limit(usize::MAX).build().unwrap();
        let error = attempt(&mut session, "compute(ones(2 ** 40))").unwrap_err();
        assert!(error.message().contains("the device itself is full"), "{error}");
    }
    fails("compute(ones(mem_stats().limit_bytes + 1, u8))", "out of memory");
}

#[test]
fn the_end_of_a_session_frees_cycles_and_spares_what_the_host_holds() {
    for mut session in sessions() {
        let script = "
            let m = #{ w: compute(ones(1000)), bias: compute(arange(3)) };
            m.scaled = m.w * 2;
            m.read = || m.w;
            [m.bias, m.bias[::-1] * ones([2, 1], i64)]";
        let handed: Vec<Array> =
            run(&mut session, script).into_typed_array().expect("a list of arrays");
        let workspace = session.workspace().clone();
        assert_eq!(live_bytes(&workspace), 8024);
        drop(session);
        assert_eq!(live_bytes(&workspace), 24);
        assert_eq!(handed[1].to_vec::<i64>().unwrap(), [2, 1, 0, 2, 1, 0]);
        assert_eq!(handed[0].to_string(), "[0 1 2]");

        drop(handed);
        let stats = workspace.memory_stats().unwrap();
        assert_eq!((stats.live_bytes, stats.cached_bytes), (0, 0));
        assert_eq!(stats.driver_allocs, stats.driver_frees);
    }
}

#[test]
fn an_array_that_passed_through_the_host_is_still_freed_from_a_cycle() {
    for mut session in sessions() {
        let (workspace, held) =
            (session.workspace().clone(), session.array(&[1_u8], &[1]).unwrap());
        session.register_fn("same", |a: Array| Ok(a));
        session.set("x", session.array(&[0_u8; 100], &[100]).unwrap()).unwrap();
        session.eval::<()>("let m = #{ w: same(x)[1:] }; m.read = || m.w;").unwrap();
        drop(session);
        assert_eq!(live_bytes(&workspace), held.nbytes());
    }
}

#[test]
fn a_cycle_lets_go_of_an_array_when_the_host_does() {
    for mut session in sessions() {
        let (workspace, other) =
            (session.workspace().clone(), session.array(&[1_u8], &[1]).unwrap());
        let script = "let m = #{ w: compute(ones(1000)) }; m.read = || m.w; m.w[1:]";
        let tail: Array = session.eval(script).unwrap();
        drop(session);
        assert_eq!(live_bytes(&workspace), 8001);
        drop(tail);
        assert_eq!(live_bytes(&workspace), other.nbytes());
    }
}

#[test]
fn a_pending_result_does_not_keep_its_sessions_variables() {
    for mut session in sessions() {
        let total: Array = session.eval("let a = compute(ones(1000)); sum(a)").unwrap();
        let workspace = session.workspace().clone();
        drop(session);
        assert_eq!((live_bytes(&workspace), total.to_scalar::<f64>().unwrap()), (8, 1000.0));
    }
}
