//! What a host can rely on in a `Session`.

use std::sync::mpsc::channel;

use arrhai::rhai::{Dynamic, Map};
use arrhai::{Array, Error, ErrorKind, Session};

use crate::harness::{DEVICES, live_bytes, run, session, sessions};

#[test]
fn arrays_pass_both_ways_and_outlive_their_session() {
    for mut session in sessions() {
        session.set("x", session.array(&[1_i32, 2, 3, 4], &[2, 2]).unwrap()).unwrap();
        session.eval::<()>("let product = x @ x.T; let results = #{ all: [x.T] };").unwrap();
        let product: Array = session.get("product").unwrap();
        let results: Map = session.get("results").unwrap();
        drop(session);
        let nested: Vec<Array> = results["all"].clone().into_typed_array().unwrap();
        let elsewhere =
            std::thread::spawn(move || [&product, &nested[0]].map(|a| a.to_vec::<i32>().unwrap()));
        assert_eq!(elsewhere.join().unwrap(), [[5, 11, 11, 25], [1, 3, 2, 4]]);
    }
}

#[test]
fn large_arrays_of_awkward_sizes_pass_both_ways() {
    for mut session in sessions() {
        for size in [1 << 21, (1 << 21) + 1, (1 << 22) + 1, 7_000_003] {
            let numbers = Vec::from_iter(0..size);
            session.set("x", session.array::<i32>(&numbers, &[numbers.len()]).unwrap()).unwrap();
            assert!(session.eval::<bool>("all(x == arange(x.size))").unwrap());
            assert!(
                session.eval::<Array>("x[1:]").unwrap().to_vec::<i32>().unwrap() == numbers[1..]
            );
        }
    }
}

#[test]
fn wrong_shapes_and_types_from_a_host_are_errors() {
    let mut session = session("cpu");
    assert!(matches!(session.array(&[1.0_f32; 3], &[2, 2]), Err(Error::Shape(_))));
    let ones: Array = session.eval("ones(2)").unwrap();
    assert!(matches!(ones.to_vec::<f32>(), Err(Error::DType(_))));
    assert!(matches!(ones.copy_to(&mut [0.0; 3]), Err(Error::Shape(_))));
    assert!(matches!(ones.to_scalar::<f64>(), Err(Error::Shape(_))));
    assert!(session.set("n", u64::MAX).is_err());
    for code in ["ones(2)", "sum(ones(2))", "1.0"] {
        assert!(matches!(session.eval::<i64>(code).unwrap_err().kind(), ErrorKind::Type), "{code}");
    }
}

#[test]
fn rusts_numbers_are_rhais() {
    let mut session = session("cpu");
    session.set("n", 3_usize).unwrap();
    session.set("half", 0.5_f32).unwrap();
    assert!(session.eval::<bool>("n == 3 && half == 0.5 && sum(ones(n) * half) == 1.5").unwrap());
    assert_eq!(session.eval::<f32>("sum(ones(n, f32))").unwrap(), 3.0);
    assert_eq!(session.get::<usize>("n").unwrap(), 3);
    assert_eq!(
        session.eval::<u8>("n * 100").unwrap_err().message(),
        "the script's value is 300, which u8 cannot hold"
    );
}

#[test]
fn definitions_last_unless_their_code_fails() {
    let mut session = session("cpu");
    session.eval::<()>("fn double(x) { 2 * x } let kept = 1;").unwrap();
    session.eval::<()>("fn double(x) { 0 } let lost = 2; kept = 4; throw;").unwrap_err();
    session.eval::<i64>("fn double(x) { 0 } let lost = 2; \"text\"").unwrap_err();
    assert_eq!(session.eval::<i64>("double(kept)").unwrap(), 8);
    assert!(session.get::<i64>("lost").is_err());
}

#[test]
fn closures_and_constants_last_past_a_second_let() {
    let mut session = session("cpu");
    session.eval::<()>("const K = 1; let n = 1; let other = 0; let add = |x| { let inner = || x + n; inner.call() };").unwrap();
    session.eval::<()>("fn adder(k) { |x| x + k }").unwrap();
    session.eval::<()>("let other = 2; n = 10;").unwrap();
    assert_eq!(session.eval::<i64>("add.call(K) + adder(other).call(100)").unwrap(), 113);
    assert!(session.eval::<()>("K = 2;").unwrap_err().message().contains("constant"));
}

#[test]
fn host_functions_are_overloaded_by_type() {
    let mut session = session("cpu");
    session.register_fn("norm", |text: String| Ok(text.len()));
    session.register_fn("norm", |flag: bool| Ok(i32::from(flag)));
    assert_eq!(
        session.eval::<f64>("norm(\"abc\") + norm(true) + norm(array([3, 4]))").unwrap(),
        9.0
    );
}

#[test]
fn an_old_script_does_not_bring_back_old_functions() {
    let mut session = session("cpu");
    session.eval::<()>("fn version() { 1 }").unwrap();
    let old = session.compile("old", "version()").unwrap();
    session.eval::<()>("fn version() { 2 }").unwrap();
    assert_eq!(session.run_and_keep::<i64>(&old).unwrap(), 1);
    assert_eq!(session.call::<i64>("version", ()).unwrap(), 2);
}

#[test]
fn a_compiled_script_takes_one_launch_a_run_and_no_new_memory() {
    for mut session in sessions() {
        let formula = session.compile("formula", "let y = x * x; sqrt(y + 9.0) - x / 4.0").unwrap();
        let mut counts = Vec::new();
        for _ in 0..3 {
            for _ in 0..300 {
                session.set("x", session.array(&[4.0_f32; 1000], &[1000]).unwrap()).unwrap();
                assert_eq!(
                    session.run::<Array>(&formula).unwrap().to_vec::<f32>().unwrap(),
                    [4.0; 1000]
                );
            }
            let stats: Map = session.eval("kernel_stats() + mem_stats()").unwrap();
            counts.push(
                ["launches", "compiles", "driver_allocs"].map(|name| stats[name].as_int().unwrap()),
            );
        }
        assert_eq!(counts[2], [900, counts[0][1], counts[0][2]]);
    }
}

#[test]
fn an_error_in_an_earlier_function_points_into_its_text() {
    let mut session = session("cpu");
    let library = session.compile("library", "fn grow(a) {\n    a + ones(4)\n}").unwrap();
    session.run_and_keep::<()>(&library).unwrap();
    let three = session.array(&[0.0; 3], &[3]).unwrap();
    for error in [session.call::<()>("grow", (three,)), session.eval("grow(ones(3))")] {
        let error = error.unwrap_err();
        assert_eq!(
            (error.script(), error.line(), error.column()),
            (Some("library"), Some(2), Some(7))
        );
        assert!(matches!(error.kind(), ErrorKind::Operation(Error::Shape(_))), "{error:?}");
    }
    assert!(session.call::<()>("missing", ()).unwrap_err().message().contains("missing"));
}

#[test]
fn errors_have_their_kinds() {
    let mut session = session("cpu");
    let mut kind = |code| format!("{:?}", session.eval::<Dynamic>(code).unwrap_err().kind());
    for (code, expected) in [
        ("let a = [1 2]", "Syntax"),
        ("1 + )", "Syntax"),
        ("for i in 0..3 { // note", "Incomplete"),
        ("let s = `a", "Incomplete"),
        ("fn f(x)", "Incomplete"),
        ("fn f(x) {\n x + 1", "Incomplete"),
        ("let a = [1,", "Incomplete"),
        ("sum(ones(3)", "Incomplete"),
        ("1 +", "Incomplete"),
        ("let a =", "Incomplete"),
        ("nothing", "Script"),
        ("try { ones(2)[5] } catch { throw \"mine\" }", "Script"),
        ("ones(2) + ones(3)", "Operation(Shape"),
        ("softmax(ones(2), 3)", "Operation(Shape"),
        ("ones(2, u8) + 300", "Operation(DType"),
        ("let a = ones(2); free(a); `${a}`", "Operation(Gone"),
        ("import \"nowhere\";", "Operation(File"),
        ("fn f() { f() } f()", "Limit"),
    ] {
        assert!(kind(code).starts_with(expected), "{code} is {}", kind(code));
    }
}

#[test]
fn a_host_function_takes_returns_and_keeps_arrays() {
    for mut session in sessions() {
        let (workspace, (sender, received)) = (session.workspace().clone(), channel());
        session.register_fn("shifted", move |a: Array, by: f64, label: String| {
            let moved: Vec<_> = a.to_vec::<f64>()?.iter().map(|x| x + by).collect();
            sender.send((label, a.clone()))?;
            Ok(workspace.array(&moved, a.shape())?)
        });
        let value =
            run(&mut session, "let a = ones([2, 2]); `${a[0].shifted(sum(a), \"row\") + a[1]}`");
        assert_eq!(value.to_string(), "[6. 6.]");
        drop(session);
        let (label, row) = received.recv().unwrap();
        assert_eq!((label.as_str(), row.to_vec::<f64>().unwrap()), ("row", vec![1.0, 1.0]));
    }
}

#[test]
fn a_host_functions_errors_and_panics_are_the_scripts_errors() {
    let mut session = session("cpu");
    session.register_fn("parse", |text: String| Ok(text.parse::<i64>()?));
    session.register_fn("twice", |n: u8| Ok(2 * n));
    session.register_fn("broken", || Ok(Vec::<i64>::new()[0]));
    session.engine_mut().register_fn("raw", || Vec::<i64>::new()[0]);

    let error = session.eval::<i64>("\nparse(\"x\")").unwrap_err();
    assert_eq!((error.message(), error.line()), ("parse: invalid digit found in string", Some(2)));
    assert!(
        matches!(error.kind(), ErrorKind::Operation(Error::Host(e)) if e.is::<std::num::ParseIntError>())
    );
    let error = session.eval::<i64>("twice(ones(2))").unwrap_err();
    assert_eq!(error.message(), "twice: argument 1 is of type ndarray, not u8");
    for code in ["broken()", "raw()"] {
        let error = session.eval::<i64>(code).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Operation(Error::Internal(_))), "{error:?}");
    }
    assert_eq!(session.eval::<i64>("let n = 0; try { broken() } catch { n = 1 } n").unwrap(), 1);
}

#[test]
fn a_host_function_can_run_another_session() {
    let mut outer = session("cpu");
    outer.register_fn("inner", |a: Array| Ok(Session::new("cpu")?.call::<Array>("square", (a,))?));
    assert_eq!(outer.eval::<i64>("sum(inner(arange(4)) + 1)").unwrap(), 18);
}

#[test]
fn print_debug_and_the_report_go_to_the_host() {
    let (mut session, (sender, lines)) = (session("cpu"), channel());
    session.on_print(move |line| sender.send(line.to_owned()).unwrap());
    session.eval::<()>("let a = arange(2); print(a); debug(\"b\"); mem_report();").unwrap();
    let printed: Vec<_> = lines.try_iter().collect();
    assert_eq!(printed, ["[0 1]", "\"b\"", &session.memory_report().unwrap()]);

    drop(lines);
    assert!(session.eval::<()>("print(1)").unwrap_err().message().contains("SendError"));
}

#[test]
fn an_array_in_another_session_is_shared_and_charged_to_its_maker() {
    for device in &*DEVICES {
        let (mut maker, mut user) = (session(device), session(device));
        user.set("x", maker.eval::<Array>("let a = compute(arange(1000)); a[::-1]").unwrap())
            .unwrap();
        user.set("y", maker.eval::<Array>("a * 2").unwrap()).unwrap();
        user.set("few", maker.eval::<Array>("a[:2]").unwrap()).unwrap();
        assert_eq!([&maker, &user].map(|one| live_bytes(one.workspace())), [16016, 0]);
        assert!(user.memory_report().unwrap().contains("another session's"));

        user.eval::<()>("y[0] = 5; x[0] = 0;").unwrap();
        maker.eval::<()>("a[997] = 0;").unwrap();
        assert_eq!(maker.eval::<i64>("a[998] + a[0]").unwrap(), 998);
        let workspace = maker.workspace().clone();
        drop(maker);
        assert_eq!(
            user.eval::<i64>("x[2] + y[0] + (x + ones(1000, i64))[0] + few[1]").unwrap(),
            1004
        );
        drop(user);
        assert_eq!(live_bytes(&workspace), 0);
    }
}

#[test]
fn an_array_from_another_session_stays_on_its_device() {
    for mut maker in sessions() {
        let mut user = session("cpu");
        user.set("x", maker.eval::<Array>("arange(3)").unwrap()).unwrap();
        let doubled: Array = user.eval("x * 2").unwrap();
        assert_eq!(doubled.device(), maker.workspace().device());
        assert_eq!(doubled.to_vec::<i64>().unwrap(), [0, 2, 4]);
    }
}

#[test]
fn a_spoilt_array_stays_spoilt_in_the_hosts_hands() {
    let spoilt: Array = session("cpu").eval("arange(3) ** (1 - arange(3))").unwrap();
    for error in [spoilt.to_vec::<i64>().unwrap_err(), session("cpu").set("x", spoilt).unwrap_err()]
    {
        assert!(error.to_string().contains("negative power"), "{error}");
    }
}

#[test]
fn empty_arrays_print_download_and_pass_between_sessions() {
    for mut one in sessions() {
        for (shape, text) in [(&[0][..], "[]"), (&[0, 3], "[]"), (&[3, 0], "[]")] {
            let mut other = session(&one.workspace().device());
            let made = one.array::<f32>(&[], shape).unwrap();
            other.set("x", one.call::<Array>("sqrt", (made,)).unwrap()).unwrap();
            let back: Array = other.eval("x + 1").unwrap();
            assert_eq!((back.shape(), back.to_string().as_str()), (shape, text));
            assert_eq!(back.to_vec::<f32>().unwrap(), [0_f32; 0]);
        }
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_of_any_layout_go_in_and_come_back() {
    let cube = ndarray::Array::from_iter(0..24).into_shape_with_order((2, 3, 4)).unwrap();
    for mut session in sessions() {
        for view in [
            cube.view(),
            cube.t(),
            cube.slice(ndarray::s![.., ..;-2, 1..]),
            cube.slice(ndarray::s![.., ..0, ..]),
        ] {
            session.set("x", session.workspace().from_ndarray(&view).unwrap()).unwrap();
            let doubled = session.eval::<Array>("x * 2").unwrap().to_ndarray::<i32>().unwrap();
            assert_eq!(doubled, (&view * 2).into_dyn());
        }
    }
}
