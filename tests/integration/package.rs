//! Arrays in an engine that the host made.

use arrhai::rhai::{Dynamic, Engine, FuncRegistration, Module, Scope};
use arrhai::{Array, Package, enable_dialect};

use crate::harness::{DEVICES, live_bytes, session, shows};

fn engine(device: &str, namespace: Option<&str>) -> (Engine, Package) {
    let (mut engine, package) = (Engine::new(), Package::new(device).unwrap());
    match namespace {
        Some(name) => package.register_into_engine_as(&mut engine, name),
        None => {
            package.register_into_engine(&mut engine);
            package.register_constants(&mut engine);
        }
    }
    (engine, package)
}

#[track_caller]
fn text(engine: &Engine, script: &str) -> String {
    engine
        .eval(&format!("let value = {{ {script} }}; `${{value}}`"))
        .unwrap_or_else(|error| panic!("{script}: {error}"))
}

#[test]
fn no_existing_script_changes_its_meaning() {
    const SCRIPTS: &str = r#"
        log(100.0)
        0.1 + 0.2 == 0.3
        ["5" > 3, () > 0, true == 1, [1] == [1.0]]
        let x = 3; [-x ** 2, 8/3, 0 < x == true]
        [max(1, 2), min(1.5, 2), abs(-3), sign(-2.5), round(2.5), floor(1.5), sqrt(4.0), exp(0.0), -7 % 3]
        let list = [3, 1]; list += 2; list += [4]; list.pad(6, 0); list.sort(); [list, list.all(|x| x > 0)]
        let free = 1; let mem_report = 2; let pi = 3; let f32 = 4; free + mem_report + pi + f32
        fn sum(a) { "mine" } fn mem_report() { 1 } fn at(i) { i } [sum([1]), mem_report(), at(2)]
        let m = #{ shape: 1, sum: |x| x + this.shape }; [m.sum(1), m.size, m.T]
        [rand(), zeros(1), mean("a", 2), pi, units::inf, stack(1)]
        let s = "abc"; s.replace("b", ""); [s[0..1], len(s), type_of([]), 1 << 2 | 1]"#;

    let furnish = |engine: &mut Engine| {
        let (mut global, mut units) = (Module::new(), Module::new());
        global.set_native_fn("rand", || Ok(4_i64));
        global.set_native_fn("zeros", |_: Dynamic| Ok("the host's"));
        global.set_var("pi", 3_i64);
        FuncRegistration::new("stack")
            .in_global_namespace()
            .set_into_module(&mut units, |_: Dynamic| "the host's");
        units.set_var("inf", 9_i64);
        engine.register_fn("mean", |_: Dynamic, _: i64| "the host's");
        engine.register_global_module(global.into()).register_static_module("units", units.into());
    };
    let [mut stock, mut global, mut named] = [(); 3].map(|()| Engine::new());
    [&mut stock, &mut global, &mut named].into_iter().for_each(furnish);
    Package::new("cpu").unwrap().register_into_engine(&mut global);
    Package::new("cpu").unwrap().register_into_engine_as(&mut named, "np");
    for script in SCRIPTS.trim().lines() {
        let answers = [&stock, &global, &named].map(|engine| {
            engine
                .eval::<Dynamic>(script)
                .unwrap_or_else(|error| panic!("{script}: {error}"))
                .to_string()
        });
        assert!(answers.iter().all(|answer| *answer == answers[0]), "{script}: {answers:?}");
    }
}

#[test]
fn a_variable_from_the_scope_is_not_taken_for_a_constant() {
    let (mut engine, mut scope) = (Engine::new(), Scope::new());
    Package::new("cpu").unwrap().register_into_engine(&mut engine);
    scope.push("inf", 7_i64);
    assert_eq!(
        engine.eval_ast_with_scope::<i64>(&mut scope, &engine.compile("inf").unwrap()).unwrap(),
        7
    );

    let mut session = session("cpu");
    let early = session.compile("early", "pi + inf").unwrap();
    session.set("pi", 3).unwrap();
    session.eval::<()>("let inf = 5;").unwrap();
    assert_eq!(session.eval::<i64>("pi + inf").unwrap(), 8);
    assert_eq!(session.run::<i64>(&early).unwrap(), 8);
}

#[test]
fn every_index_has_a_plain_spelling() {
    let (engine, _) = engine("cpu", None);
    for (dialect, plain) in [
        ("1", "1"),
        ("1:3", "1..3"),
        ("1:3, ::2", "at(1..3, every(2))"),
        (":, -1", "at(every(), -1)"),
        ("1:, :2, 1:-1", "at(1.., ..2, 1..-1)"),
        ("::-1", "every(-1)"),
        ("3:0:-2, :2", "at(slice(3, 0, -2), slice(2))"),
        ("2::-1, 1::2", "at(slice(2, None, -1), slice(1, None, 2))"),
        ("..., newaxis, 0", "at(Ellipsis, newaxis, 0)"),
        ("argmax(a) % 4, 1:3", "at(argmax(a) % 4, 1..=2)"),
        ("...", "at()"),
    ] {
        let script = |index| {
            format!(
                "let a = arange(60).reshape(4, 3, 5); let b = a; b[{index}] *= -1; [a[{index}], b]"
            )
        };
        shows(&script(dialect), &text(&engine, &script(plain)));
    }
}

#[test]
fn a_namespace_holds_the_functions_and_leaves_the_methods() {
    for device in &*DEVICES {
        let (engine, _) = engine(device, Some("np"));
        let script = "
            let a = np::arange(4, #{ dtype: np::f32 }).reshape(2, 2);
            a[np::at(0, np::every())] += 1;
            let total = 0.0;
            for row in a.T { total += row.sum(); }
            [total, np::softmax(a * 0).max(), a.logsumexp().dtype, a.shape, type_of(a)]";
        assert_eq!(text(&engine, script), r#"[8.0, 0.25, f32, [2, 2], "ndarray"]"#);
        for bare in ["ones(2)", "pi", "sum([1])", "mem_report()"] {
            assert!(engine.run(bare).is_err(), "{bare}");
        }
    }
}

#[test]
fn the_dialect_is_one_more_call() {
    let (mut engine, _) = engine("cpu", Some("np"));
    assert!(engine.compile("a[1:]").is_err());
    enable_dialect(&mut engine, &["np"]);
    let (sender, lines) = std::sync::mpsc::channel();
    engine.on_print(move |line| sender.send(line.to_owned()).unwrap());
    let script = "
        let m = #{ weights: np::compute(np::eye(3)), spare: np::compute(np::ones(9)) };
        free(m.spare);
        mem_report();
        [(m.weights @ m.weights)[1:, np::newaxis, ::2].shape, log(1.0), np::mem_stats().live_bytes]";
    assert_eq!(text(&engine, script), "[[2, 1, 2], 0.0, 72]");
    assert!(lines.recv().unwrap().contains("m.weights"));
}

#[test]
fn memory_can_be_seen_and_freed_without_the_dialect() {
    let (mut engine, _) = engine("cpu", None);
    let (sender, lines) = std::sync::mpsc::channel();
    engine.on_print(move |line| sender.send(line.to_owned()).unwrap());
    let script = "let a = compute(ones(5)); mem_report(); free(a); [mem_stats().live_bytes, a]";
    assert_eq!(text(&engine, script), "[0, <unreadable array: this array was freed on line 1>]");
    assert!(lines.recv().unwrap().contains("f64 [5]"));
}

#[test]
fn arrays_outlive_the_engine_and_the_package() {
    for device in &*DEVICES {
        let array: Array = engine(device, None).0.eval("arange(3) * 2").unwrap();
        assert_eq!(array.to_vec::<i64>().unwrap(), [0, 2, 4]);
    }
}

#[test]
fn an_array_of_a_session_can_be_put_straight_into_a_scope() {
    let ((engine, package), mut scope) = (engine("cpu", None), Scope::new());
    scope.push("x", session("cpu").eval::<Array>("arange(3)").unwrap());
    let result: Array =
        engine.eval_with_scope(&mut scope, "compute(stack([x, arange(3)]) + x)").unwrap();
    assert_eq!(result.to_vec::<i64>().unwrap(), [0, 2, 4, 0, 2, 4]);
    assert_eq!(live_bytes(package.workspace()), 48);
}

#[test]
fn a_closed_package_gives_errors() {
    let (engine, package) = engine("cpu", None);
    let unmarked: Array = engine.eval("compute(ones(3))").unwrap();
    package.close();
    assert!(unmarked.to_vec::<f64>().unwrap_err().to_string().contains("session has ended"));
    assert!(engine.run("print(ones(3))").unwrap_err().to_string().contains("session has ended"));
    assert!(package.workspace().array(&[1], &[1]).is_err());
}
