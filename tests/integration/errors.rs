//! Bad input gives a message that names the cause, at the script's line, and no panic.

use crate::harness::{attempt, fails, run, session, sessions, shows};

#[test]
fn each_mistake_names_its_cause() {
    for (script, cause) in [
        ("ones([3, 4]) @ ones([5, 2])", "matmul: [3, 4] and [5, 2] do not fit: 4 != 5"),
        ("ones(3) + ones(4)", "[3] and [4] do not broadcast"),
        ("ones(6).reshape(4, -1)", "6 elements"),
        ("ones([2, -3])", "must not be negative"),
        ("ones([2 ** 40, 2 ** 40])", "too large"),
        ("let s = []; s.pad(17, 1); ones(s)", "17 axes"),
        ("array([[1, 2], [3]])", "ragged"),
        ("array([1, [2]])", "ragged"),
        ("array([\"a\"])", "not a string"),
        ("let l = [1]; for i in 0..40 { l = [l]; } array(l)", "nest too deeply"),
        ("sum(ones(3), 1)", "axis 1 is out of range"),
        ("sum(ones([2, 2]), [0, -2])", "repeated"),
        ("sum(ones(3), #{ axes: 0 })", "the options are axis, dtype, keepdims"),
        ("sum(ones(3), 0, #{ axis: 0 })", "given twice"),
        ("sum()", "`a` is missing"),
        ("sqrt(1, 2)", "at most 1"),
        ("max(ones(3), 0)", "maximum(a, b)"),
        ("min(zeros(0))", "empty"),
        ("ones(3, \"float8\")", "unknown dtype"),
        ("ones(3, 4)", "expected a dtype"),
        ("ones(3, u8) + 300", "300 is out of range for u8"),
        ("ones(3) & 1", "needs integers"),
        ("-ones(3, bool)", "not defined for bool"),
        ("let a = arange(3); a[0] = 0.5;", "astype"),
        ("let a = arange(3); a[:2] = [1, 2, 3];", "does not broadcast"),
        ("ones(3)[3]", "index 3 is out of range for axis 0 of size 3"),
        ("ones(3)[0, 0]", "too many indices"),
        ("ones(3)[::0]", "step"),
        ("ones(3)[1.5]", "expected an integer, a slice"),
        ("let p = #{ low: 1 }; ones(3)[p.low:p.high]", "not ()"),
        ("fn none() {} let a = eye(2); a[0, none()] = 9;", "not ()"),
        ("let a = ones(2, u8); a[:] = [1, 300];", "300 is out of range for u8"),
        ("[ones(2)] == [ones(2)]", "all(a == b)"),
        ("1 in [ones(2)]", "all(a == b)"),
        ("if ones(2) > 0 { 1 }", "`any` or `all`"),
        ("[1, 2][arange(2)[1]]", ".item()"),
        ("[1, 2][0, 1]", "slice"),
        ("let list = []; list.pad(2 ** 62, 0);", "too large"),
        ("blob(2 ** 50)", "too large"),
        ("ones(3).shap", "no property `shap`"),
        ("ones(3).item()", "one element"),
        ("arange(0, 1, 0)", "step"),
        ("concatenate([ones([1, 2]), ones([1, 3])])", "must agree"),
        ("set_device(\"gpu\")", "unknown device"),
        ("set_device(\"cuda:99\")", "cuda:99 is not available"),
        ("compute(arange(2 ** 50))", "out of memory"),
        ("fn deep(n) { 1 + deep(n + 1) } deep(0)", "stack"),
    ] {
        fails(script, cause);
    }
}

#[test]
fn an_error_shows_its_line_and_callers() {
    let script = "fn grow(a) {\n    a + ones(4)\n}\ngrow(ones(3));";
    let expected = "\
add: shapes [3] and [4] do not broadcast together
 --> grow.rhai:2:7
  |
2 |     a + ones(4)
  |       ^
  |
 ::: grow.rhai:4:1
  |
4 | grow(ones(3));
  | ---- `grow` is called here";
    let mut session = session("cpu");
    let error = session.run::<()>(&session.compile("grow.rhai", script).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_error_in_the_stdlib_points_at_the_call() {
    let error = attempt(&mut session("cpu"), "\n\nsoftmax(ones(3), 5)").unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(3), Some(1)), "{error}");
}

#[test]
fn a_caught_error_leaves_everything_usable() {
    shows(
        "let a = arange(3) + 1;
         let caught = 0;
         try { a[5] = 1; } catch { caught += 1; }
         try { compute([a * 2, arange(2 ** 50)]); } catch { caught += 1; }
         try { a += ones(2); } catch { caught += 1; }
         let huge = zeros(2 ** 50, i64);
         try { huge[0] = 1; } catch { a += huge[0]; }
         a * caught",
        "[3 6 9]",
    );
}

#[test]
fn a_negative_exponent_on_the_device_spoils_what_depends_on_it() {
    let setup = "let good = arange(3) ** arange(3);\nlet bad = arange(3) ** (1 - arange(3));\n";
    shows(&format!("{setup} good"), "[1 1 4]");
    for read in
        ["sum(bad + good).item()", "compute(bad)", "print(bad[0])", "let text = `${bad}`; 1"]
    {
        fails(&format!("{setup} {read}"), "on line 2, an integer was raised to a negative power");
    }
}

/// Calls every function with one to three awkward arguments. Any may fail, but cleanly.
#[test]
fn no_call_panics() {
    const FUNCTIONS: &str = "array zeros full full_like eye arange linspace rand randn randint seed \
        where clip round astype matmul dot power floor_divide left_shift less sqrt sign sum prod amin \
        argmax any mean variance norm reshape transpose expand_dims squeeze broadcast_to flip roll \
        stack concatenate format assert_close to slice every at storage shares_storage mem_stats mem_trim reset_peak softmax logsumexp outer";
    const ARGUMENTS: &str = "0;-1;2;9223372036854775807;(-9223372036854775807 - 1);nan;-inf;true;();\"s\";\
        u8;[];[0, -1];[[]];#{ axis: 1 };ones([0, 3]);ones([2, 1], bool);array(1);ones([2, 2], u64)";

    let (mut session, mut rng) = (session("cpu"), fastrand::Rng::with_seed(0));
    let arguments: Vec<_> = ARGUMENTS.split(';').collect();
    for function in FUNCTIONS.split_whitespace() {
        for _ in 0..250 {
            let chosen = (0..rng.usize(1..=3)).map(|_| arguments[rng.usize(..arguments.len())]);
            let script = format!("compute({function}({}))", chosen.collect::<Vec<_>>().join(", "));
            let message = attempt(&mut session, &script).err().map(|error| error.to_string());
            assert!(!message.unwrap_or_default().contains("internal error"), "{script}");
        }
    }
}

#[test]
fn extreme_slices_clamp() {
    for mut session in sessions() {
        let script = "
            let most = 9223372036854775807;
            let a = arange(3);
            `${a[-most - 1:most - 1:most]} ${a[most:-most - 1:-most - 1]} ${roll(a, -most - 1)}`";
        assert_eq!(run(&mut session, script).to_string(), "[0] [2] [2 0 1]");
    }
}
