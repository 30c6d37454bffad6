//! Scripts that the host did not write.

use std::fs;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use arrhai::rhai::Dynamic;
use arrhai::{Builder, ErrorKind, Session};

use crate::harness::{DEVICES, attempt, live_bytes};

fn untrusted() -> Builder {
    Session::builder().device("cpu")
}

/// Each script meets a limit that `try` may or may not catch, and the session goes on.
#[track_caller]
fn stops(builder: Builder, scripts: &[&str], expected: &str) {
    let mut session = builder.build().unwrap();
    for script in scripts {
        let error = attempt(&mut session, script).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Limit), "{script}: {error:?}");
        assert!(error.message().contains(expected), "{script}: {error}");
        assert_eq!(session.eval::<i64>("1 + 1").unwrap(), 2);
    }
}

#[test]
fn files_and_imports_are_granted_apart() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.rhai"), "").unwrap();
    let grants = [
        untrusted(),
        untrusted().allow_files(folder.path()),
        untrusted().allow_imports(folder.path()),
    ];
    let allowed = grants.map(|builder| {
        ["save(\"a.npy\", 1); load(\"a.npy\")", "import \"a\";", "eval(`import \"a\";`)"].map(
            |script| {
                let outcome = attempt(&mut builder.build().unwrap(), script);
                outcome
                    .map_err(|error| {
                        assert!(error.message().contains("access to files"), "{error}")
                    })
                    .is_ok()
            },
        )
    });
    assert_eq!(allowed, [[false; 3], [true, false, false], [false, true, true]]);
    assert!(untrusted().allow_files(folder.path().join("missing")).build().is_err());
}

#[cfg(unix)]
#[test]
fn no_path_or_link_leads_out_of_the_folder() {
    use std::os::unix::fs::symlink;

    let outer = tempfile::tempdir().unwrap();
    let inner = outer.path().join("inner");
    fs::create_dir_all(inner.join("sub")).unwrap();
    fs::write(outer.path().join("secret.rhai"), "").unwrap();
    fs::write(inner.join("sub/main.rhai"), "import \"../top\" as top; export const N = top::N;")
        .unwrap();
    fs::write(inner.join("top.rhai"), "export const N = 7;").unwrap();
    symlink(outer.path(), inner.join("up")).unwrap();
    symlink(outer.path().join("new.npy"), inner.join("dangling.npy")).unwrap();
    symlink(inner.join("sub"), inner.join("alias")).unwrap();
    let mut session = untrusted().allow_files(&inner).allow_imports(&inner).build().unwrap();

    let absolute = outer.path().join("secret").display().to_string();
    for path in
        ["../secret", "../missing", "sub/../../secret", "up/secret", "../inner/top", &absolute]
    {
        for script in [
            format!("import {path:?};"),
            format!("load({path:?} + \".npy\")"),
            format!("save({path:?} + \".npy\", 1)"),
        ] {
            let error = attempt(&mut session, &script).unwrap_err();
            assert!(error.message().contains("outside the folder"), "{script}: {error}");
        }
    }
    attempt(&mut session, "save(\"dangling.npy\", 1)").unwrap_err();
    assert_eq!(fs::read_dir(&outer).unwrap().count(), 2);

    let script =
        "save(\"alias/a.npy\", 1); import \"sub/main\" as m; m::N + load(\"./sub/../sub/a.npy\")";
    assert_eq!(session.eval::<i64>(script).unwrap(), 8);
    assert_eq!(
        session.eval::<()>("load(\"b.npy\")").unwrap_err().message().split(": ").nth(1),
        Some("b.npy")
    );
    assert!(
        session.run::<Dynamic>(&session.compile_file(inner.join("sub/main.rhai")).unwrap()).is_ok()
    );
}

#[test]
fn strings_and_lists_are_bounded_by_default() {
    let strings = [
        "let s = \"ab\"; loop { try { s += s; } catch {} }",
        "let s = \"ab\"; loop { s = `${s}${s}`; }",
        "let s = \"\"; s.pad(1 << 40, 'a');",
        "let s = \"\"; s.pad(1 << 20, 'a'); s.replace(\"a\", s);",
        "let s = \"\"; s.pad(1 << 20, 'a'); s.replace('a', s);",
    ];
    stops(untrusted(), &strings, "limit of 16777216 bytes");
    let lists = [
        "let list = [1]; loop { list += list; }",
        "let list = [1]; loop { list = [list, list]; }",
        "let m = #{}; loop { m = #{ a: m, b: m }; }",
        "let list = []; list.pad(1 << 40, 0);",
        "blob(1 << 40)",
        "zeros(1 << 26).to_list()",
        &(1..40).fold("const a0 = [1];".into(), |code: String, at| {
            format!("{code} const a{at} = [a{0}, a{0}];", at - 1)
        }),
    ];
    stops(untrusted(), &lists, "limit of 100000 items");
}

#[test]
fn closures_cannot_get_round_the_limits() {
    let chains = [
        "let f = 0; loop { let inner = f; f = || inner; }",
        "fn wrap(inner) { || inner } let f = 0; loop { f = wrap(f); }",
    ];
    stops(untrusted(), &chains, "closures are alive");
    stops(
        untrusted(),
        &["let f = || 1; f.curry(f)", "let f = || 1; curry(f, f)"],
        "`curry` is off",
    );
    let mut session = untrusted().build().unwrap();
    attempt(&mut session, "let f = || 1; eval(\"f.cur\" + \"ry(f)\")").unwrap_err();
    let passing = "let total = 0; for i in 0..300000 { total += (|| i).call(); } total";
    assert_eq!(session.eval::<i64>(passing).unwrap(), 299_999 * 150_000);
}

#[test]
fn operations_calls_and_kernels_are_bounded_on_request() {
    let loops = [
        "loop { try { ones(1); } catch {} }",
        "for row in zeros([1 << 40, 1]) {}",
        "eval(\"loop {}\")",
    ];
    stops(untrusted().max_operations(10_000), &loops, "limit of 10000 operations");
    stops(untrusted().max_operations(10_000), &["sleep(1000)"], "may not sleep");
    stops(untrusted().max_call_depth(5), &["fn f(n) { if n > 0 { f(n - 1) } } f(9)"], "limit of 5");
    for device in &*DEVICES {
        let kernels = ["print(sum(arange(1 << 50)))", "let a = ones([200, 200]); compute(a @ a)"];
        stops(untrusted().device(device).max_kernel_steps(1_000_000), &kernels, "limit of 1000000");
    }
}

#[test]
fn deep_values_and_calls_do_not_overflow_a_small_stack() {
    let work = || {
        let mut session = untrusted().build().unwrap();
        let deep = "let list = []; for level in 0..5000 { list = [take(list)]; } let copy = list;";
        session.eval::<()>(deep).unwrap();

        session.set("copy", ()).unwrap();
        session
            .eval::<()>("let f = 0; for level in 0..50000 { let inner = f; f = || inner; }")
            .unwrap();
        for name in ["list", "f"] {
            assert!(
                session.get::<Dynamic>(name).unwrap_err().message().contains("nest too deeply")
            );
        }
        assert_eq!(
            session
                .eval::<i64>("fn down(n) { if n == 0 { 0 } else { 1 + down(n - 1) } } down(1500)")
                .unwrap(),
            1500
        );
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn work_that_was_interrupted_while_tidying_up_is_not_started_again() {
    let mut session = untrusted().build().unwrap();
    let (interrupter, (running, ended)) = (session.interrupter(), channel::<()>());
    std::thread::spawn(move || {
        while ended
            .recv_timeout(Duration::from_millis(500))
            .is_err_and(|e| e == RecvTimeoutError::Timeout)
        {
            interrupter.interrupt();
        }
    });
    let script = "let a = compute(ones(100)); let t = sum(a[:, newaxis] * arange(1 << 45)); a = 0;";
    session.eval::<()>(script).unwrap();
    assert!(matches!(session.get::<f64>("t").unwrap_err().kind(), ErrorKind::Interrupted));
    drop(running);
    assert_eq!(session.eval::<i64>("1 + 1").unwrap(), 2);
}

#[test]
fn another_thread_can_cancel_loops_sleep_and_long_kernels() {
    let cases = DEVICES
        .iter()
        .map(|device| (device.as_str(), "loop { try { a = compute(a + 1); } catch {} }"));
    let long = "try { print(sum(sin(arange(1 << 55)))); } catch {} loop {}";
    for (device, script) in cases.chain([
        ("cpu", "sleep(100000)"),
        ("cpu", long),
        ("cpu", "print(max(arange(1 << 55)))"),
    ]) {
        let (mut session, (started, start)) =
            (untrusted().device(device).build().unwrap(), channel());
        let interrupter = session.interrupter();
        session.on_print(move |_| started.send(()).unwrap());
        let timer = std::thread::spawn(move || {
            start.recv().unwrap();
            std::thread::sleep(Duration::from_millis(200));
            interrupter.interrupt();
        });
        let error = session
            .eval::<()>(&format!("let a = compute(ones(1000)); print(0); {script}"))
            .unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Interrupted), "{script}: {error:?}");
        timer.join().unwrap();
        assert_eq!(live_bytes(session.workspace()), 0);
        assert_eq!(session.eval::<i64>("sum(arange(4))").unwrap(), 6);
    }
}
