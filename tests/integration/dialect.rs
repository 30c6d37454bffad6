//! The numeric dialect.

use crate::harness::{fails, session, shows};

#[test]
fn every_form_of_slice_parses() {
    for (index, expected) in [
        (":", "[0 1 2 3 4]"),
        ("::", "[0 1 2 3 4]"),
        ("3:", "[3 4]"),
        ("3::", "[3 4]"),
        ("3:: ", "[3 4]"),
        (":2:", "[0 1]"),
        ("1::2", "[1 3]"),
        ("::-2", "[4 2 0]"),
        ("3::-1", "[3 2 1 0]"),
        ("3: :-2", "[3 1]"),
        ("n:n + 2", "[1 2]"),
        ("n::n + 1", "[1 3]"),
        ("-2:None", "[3 4]"),
        ("None:2", "[0 1]"),
        ("1..3", "[1 2]"),
        ("1..=3", "[1 2 3]"),
        ("3..", "[3 4]"),
        ("..2", "[0 1]"),
        ("..., 3::, None", "[[3]\n [4]]"),
        ("max(n, 3):,", "[3 4]"),
        ("[4, 2][n]:3", "[2]"),
        ("n ?? 0:n | 2", "[1 2]"),
        ("3: /* to the end */", "[3 4]"),
    ] {
        shows(&format!("let n = 1; arange(5)[{index}]"), expected);
    }
    fails("let n = 1; arange(5)[n ?? 0:]", "parentheses");
    shows("let a = arange(4); `${a[::2]} a[1::]`", "[0 2] a[1::]");
}

#[test]
fn literals_and_expressions_mix_in_an_index() {
    for (index, expected) in [
        ("1, 2", "6"),
        ("-1,-1,", "11"),
        ("n, 1:3", "[5 6]"),
        ("1:n + 2, n", "[5 9]"),
        ("1 + n:, 1_0 - 9", "[9]"),
        ("0x1:, 1", "[5 9]"),
        ("0, n::n + 1", "[1 3]"),
        ("2, 1..3", "[ 9 10]"),
        ("0, ..., 1.., None", "[[1]\n [2]\n [3]]"),
        (":a[0, 2], a[::2, 1][0]", "[1 5]"),
        ("1 /* row */, /* column */ 2", "6"),
        ("1,\n 2\n", "6"),
    ] {
        let grid = "let n = 1; let a = arange(12).reshape(3, 4);";
        shows(&format!("{grid} a[{index}]"), expected);
        shows(&format!("{grid} (|| a[{index}]).call()"), expected);
    }
    shows("\"abc\"[1:]", "bc");
    fails("eye(3)[1,, 2]", "empty");
    fails("eye(3)[1:2:3:4]", "at most three");
    fails("eye(3)[1:2 3]", "]");
}

#[test]
fn plain_numbers_compare_exactly() {
    shows(
        "[1e-20 > 0.0, 0.1 + 0.2 == 0.3, 1e-20 == 0, nan == nan, nan != nan]",
        "[true, false, false, false, true]",
    );
    shows("[9007199254740993 > 9007199254740992.0, 2 == 2.0, \"a\" < \"b\"]", "[true, true, true]");
}

#[test]
fn lists_and_maps_compare_as_in_rhai() {
    shows(
        "const L = [1, \"a\", [2.0], #{ k: () }];
         [L == L, L != [1], [1] == [\"1\"], #{ a: 1 } == #{ b: 1 }, [2] in L, 3 in L, [sum(ones(2))] == [2]]",
        "[true, true, false, false, true, false, true]",
    );
}

#[test]
fn log_is_natural() {
    shows("[log(exp(2.0)), log(1), log10(1000.0)]", "[2.0, 0.0, 3.0]");
}

#[test]
fn a_bool_counts_as_a_number() {
    shows(
        "let n = 1; n += true; [n, true + true, 2.5 * false, true == 1, true > 0.5]",
        "[2, 2, 0.0, true, true]",
    );
}

#[test]
fn unlike_types_have_no_order() {
    fails("\"5\" > 3", "cannot order string and i64");
    fails("() > 0", "cannot order");
    fails("[1, 2] < 3", "cannot order list and i64");
    fails("ones(2) < \"3\"", "not a string");
}

#[test]
fn a_minus_before_a_power_is_refused() {
    for refused in
        ["-x ** 2", "-2 ** 2", "3 * -x.abs() ** 2", "-(x + 1) ** 2", "-[x][0] ** 2", "-+x ** 2"]
    {
        fails(&format!("let x = 3; {refused}"), "-(x ** 2)");
    }
    shows(
        "let x = 3; [-(x ** 2), (-x) ** 2, 1 - x ** 2, 2.0 ** -1 * x ** 2, -1 + x ** 2]",
        "[-9, 9, -8, 4.5, 8]",
    );
}

#[test]
fn comparisons_do_not_chain() {
    for refused in ["0 < x < 1", "0 <= x + 1 < 9", "0 < abs(x) <= 1", "x == x == x"] {
        fails(&format!("let x = 3; {refused}"), "0 < x & x < 1");
    }
    shows(
        "let x = 3; [0 < x & x < 4, 0 < x == x < 4, if 0 < x { 1 < x } else { false }]",
        "[true, true, true]",
    );
}

#[test]
fn a_lossy_ratio_of_literals_is_refused() {
    for refused in ["8/3", "8/3 * z", "z + 8 / 3;", "z ** (8/3)", "[8/3]"] {
        fails(&format!("let z = 1.0; {refused}"), "write `8.0/3`");
    }
    shows(
        "let z = 6.0; [6/3, z * 8/3, z/8/3, 1/2 ** 1.0, 8/3.0 > 2]",
        "[2, 16.0, 0.25, 0.5, true]",
    );
}

#[test]
fn var_points_to_variance() {
    fails("var(ones(2))", "variance");
    fails("ones(2).var()", "variance");
}

#[test]
fn a_line_that_drops_a_remainder_warns_once() {
    let (mut session, (sender, warnings)) = (session("cpu"), std::sync::mpsc::channel());
    session
        .on_warning(move |report| sender.send(report.lines().next().unwrap().to_owned()).unwrap());
    let script = "const N = 4; let total = N / 2 + floor_divide(7, 2);
        for i in 1..9 { total += i / 3 + i / 5; }
        total += 1 / (N - 1);
        total /= 5; total";
    assert_eq!(session.eval::<i64>(script).unwrap(), 3);
    let expected = [(1, 3, 0), (1, 3, 0), (18, 5, 3)]
        .map(|(a, b, quotient)| format!("warning: {a} / {b} divides integers, and is {quotient}"));
    assert_eq!(warnings.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn dropping_the_result_of_what_numpy_does_in_place_is_refused() {
    for refused in [
        "a.sort();",
        "sort(a); 1",
        "add_at(a, 0, 1); a",
        "put_along_axis(m.a, 0, 1, 0); a",
        "for i in 0..1 { m.l[i].sort() }",
        "if true { a.sort() } a",
        "switch 1 { 1 => a.sort(), _ => () }; a",
        "fn order(u) { u.sort(); } order(a)",
        "let f = || { a.sort(); 1 }; f.call()",
    ] {
        fails(&format!("let a = ones(2); let m = #{{ a: a, l: [a] }}; {refused}"), "is dropped");
    }
    shows("fn add_at(a, i, v) { a + v } let a = ones(2); add_at(a, 0, 1); a", "[1. 1.]");
    fails("fn f(a) { if true { sort(a) } } f(ones(2))", "`sort` does not take (ndarray)");
}

#[test]
fn a_function_must_return_the_array_that_it_writes() {
    for body in [
        "u[0] = 1;",
        "u[0] = u[1]; u[-1] = u[-2];",
        "u *= 2;",
        "for i in 0..len(u) { u[i] = 0; }",
        "let i = 0; while i < len(u) { u[i] = 1; i += 1; }",
        "for i in 0..2 { for j in 0..u.shape[0] { u[j] = 0; } }",
        "let s = sum(u); if s > 0 { u.T[0] = 1; } s",
    ] {
        fails(&format!("fn walls(u) {{ {body} }} walls(ones(3))"), "return `u`");
    }
    for body in ["m.w[0] = 1;", "m.inner.w -= 1;"] {
        let map = "#{ w: ones(2), inner: #{ w: ones(2) } }";
        fails(&format!("fn step(m) {{ {body} }} step({map})"), "return `m`");
    }
    shows("fn f(x, t) { x *= t; t += 1; x } f(ones(2), sum(ones(3)))", "[3. 3.]");
    shows("fn f(u) { u += ones([3, 1]); u.shape } f(ones(2))", "[3, 2]");
    for body in [
        "u[0] = 5; eval(\"u\")",
        "u[0] = 5; u",
        "u[0] = 5; return u + 0;",
        "let v = u; for i in 0..2 { v = u; u[0] = 5; } v",
        "let read = || u; u[0] = 5; read.call()",
        "let v = (); loop { u[0] = 5; v = u; break; } v",
        "loop { u[0] = 5; break u; }",
        "let write = || u[0] = 5; write.call(); u",
    ] {
        shows(&format!("fn walls(u) {{ {body} }} walls(ones(2))"), "[5. 1.]");
    }
}
