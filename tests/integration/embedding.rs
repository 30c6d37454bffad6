//! What a host can rely on.

use arrhai::{Array, Session};

use crate::harness::{run, session, sessions};

#[test]
fn arrays_pass_both_ways_and_outlive_their_session() {
    for mut session in sessions() {
        session.set("x", session.array(&[1_i32, 2, 3, 4], &[2, 2]).unwrap());
        let product: Array = session.eval("x @ x.T").unwrap();
        drop(session);
        let elsewhere = std::thread::spawn(move || product.to_vec::<i32>().unwrap());
        assert_eq!(elsewhere.join().unwrap(), [5, 11, 11, 25]);
    }
}

#[test]
fn wrong_shapes_and_types_from_a_host_are_errors() {
    let mut session = session("cpu");
    assert!(session.array(&[1.0_f32; 3], &[2, 2]).is_err());
    assert!(session.eval::<Array>("ones(2)").unwrap().to_vec::<f32>().is_err());
    assert!(session.eval::<i64>("ones(2)").unwrap_err().message().contains("ndarray"));
}

#[test]
fn definitions_last_unless_their_code_fails() {
    let mut session = session("cpu");
    session.eval::<()>("fn double(x) { 2 * x } let kept = 1;").unwrap();
    session.eval::<()>("let lost = 2; kept = 4; throw;").unwrap_err();
    assert_eq!(session.eval::<i64>("double(kept)").unwrap(), 8);
    assert_eq!(session.get::<i64>("lost"), None);
}

#[test]
fn a_second_let_releases_the_first_value() {
    for mut session in sessions() {
        for _ in 0..3 {
            session.eval::<()>("let a = compute(ones(1000));").unwrap();
        }
        assert_eq!(run(&mut session, "mem_stats().live_bytes").as_int(), Ok(8000));
    }
}

#[test]
fn the_memory_report_names_variables_and_what_they_share() {
    let mut session = session("cpu");
    let script =
        "let a = compute(ones(1024));\nlet parts = #{ tail: [a[1:]] };\nlet later = a + 1;";
    session.eval::<()>(script).unwrap();
    let report = session.memory_report().unwrap().replace(['│', '┆'], " ");
    let rows: Vec<_> =
        report.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in [
        "a f64 [1024] cpu 8.0 KiB stored 1",
        "parts.tail[0] f64 [1023] cpu 8.0 KiB shares a 2",
        "later f64 [1024] cpu 8.0 KiB pending 3",
    ] {
        assert!(rows.iter().any(|found| found == row), "{row} is not in\n{report}");
    }
    assert!(report.contains("cpu: live 8.0 KiB, buffers 1"), "{report}");
}

#[test]
fn files_are_closed_until_the_host_opens_them() {
    let mut session = Session::new("cpu").unwrap();
    for script in ["load(\"a.npy\")", "save(\"a.npy\", 1)", "import \"a\" as a;"] {
        assert!(session.run("test", script).unwrap_err().message().contains("access to files"));
    }
}

#[test]
fn a_host_can_stop_a_script() {
    let mut session = session("cpu");
    let interrupter = session.interrupter();
    session.engine_mut().register_fn("press_stop", move || interrupter.interrupt());
    let error =
        session.run("test", "press_stop(); loop { try { ones(1); } catch {} }").unwrap_err();
    assert!(error.is_interrupt(), "{error}");
    assert_eq!(session.eval::<i64>("1 + 1").unwrap(), 2);
}

#[test]
fn unfinished_code_is_told_from_wrong_code() {
    let mut session = session("cpu");
    let mut is_incomplete = |code| session.eval::<()>(code).unwrap_err().is_incomplete();
    for code in [
        "for i in 0..3 { // note",
        "let s = `a",
        "fn f(x)",
        "fn f(x) {\n x + 1",
        "let a = [1,",
        "sum(ones(3)",
        "1 +",
        "let a =",
    ] {
        assert!(is_incomplete(code), "{code}");
    }
    for code in ["let a = [1 2]", "1 + )", "ones(2) + ones(3)"] {
        assert!(!is_incomplete(code), "{code}");
    }
}
