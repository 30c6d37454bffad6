//! Where the language differs from NumPy, or adds to it.

use crate::harness::{DEVICES, attempt, fails, run, session, sessions, shows};

#[test]
fn arrays_print_as_numpys_grid() {
    shows("arange(6).reshape(2, 3) / 2", "[[0.  0.5 1. ]\n [1.5 2.  2.5]]");
    shows("arange(2000)", "[   0    1    2 ... 1997 1998 1999]");
    shows("`${sum(ones(3, f32))} ${arange(3) > 0} ${f32}`", "3.0 [false  true  true] f32");
    shows("\"a = \" + arange(2) + \"!\"", "a = [0 1]!");
}

#[test]
fn a_write_changes_no_other_value() {
    shows(
        "let a = compute(arange(6));
         let copy = a;
         let part = a[:2];
         let pending = a * 10;
         a[0] = 9;
         copy[1] = 8;
         `${a} ${copy} ${part} ${pending}`",
        "[9 1 2 3 4 5] [0 8 2 3 4 5] [0 1] [ 0 10 20 30 40 50]",
    );
}

#[test]
fn an_update_in_place_spares_small_readers() {
    shows(
        "let a = compute(arange(100));
         let first = a[0];
         let total = sum(a[:3]);
         a[:2] = a[1:3] * 7;
         `${first} ${total} ${a[:4]}`",
        "0 3 [ 7 14  2  3]",
    );
}

#[test]
fn assignment_reaches_through_chains_lists_and_the_transpose() {
    shows("let a = zeros([2, 2], i64); a[1][0] = 1; a.T[1] += 2; a", "[[0 2]\n [1 2]]");
    shows("let m = #{ rows: [arange(3)] }; m.rows[0][1:] = 7; m.rows[0]", "[0 7 7]");
    fails("let a = zeros(4); a.shape = [2, 2];", "cannot be assigned");
    fails("let a = zeros([2, 3]); a.T = ones([2, 3]);", "cannot be assigned");
}

#[test]
fn a_constant_array_can_be_read_but_not_written() {
    shows(
        "const A = arange(6).reshape(2, 3); A[1].sum().item() + A.shape.len() + A[0].shape.len()",
        "15",
    );
    shows("const A = arange(3); A.T.to_list().len() + A[1:].to_list().len()", "5");
    fails("const A = arange(3); A[0] = 1;", "constant");
    fails("const A = arange(3); fn poke() { this[0] = 1; } A.poke();", "constant");
}

#[test]
fn compound_assignment_broadcasts_and_promotes() {
    shows("let a = arange(2); a += [[0.5], [1.5]]; a", "[[0.5 1.5]\n [1.5 2.5]]");
    shows("let n = 1; n += arange(2); n <<= 1; n", "[2 4]");
    fails("let list = [1.0]; list += ones(1);", "push");
}

#[test]
fn zero_dimensional_arrays_serve_as_numbers() {
    shows(
        "let n = sum(arange(3));
         let visits = 0;
         for i in 0..n { visits += 1; }
         for i in range(0, n, n) { visits += to_int(n > 0); }
         [visits, zeros(n).size, arange(9)[n:][n].item(), to_int(n), to_float(n), type_of(n), type_of(n > 2)]",
        "[4, 3, 6, 3, 3.0, \"ndarray\", \"bool\"]",
    );
}

#[test]
fn maths_on_plain_numbers_gives_plain_numbers() {
    shows(
        "[sqrt(4), erf(0), floor_divide(-7, 2), maximum(1, 2.5), clip(7, 0, 5), where(false, 1, 2), round(1.25, 1), sigmoid(0)]",
        "[2.0, 0.0, -4, 2.5, 5, 2, 1.2, 0.5]",
    );
}

#[test]
fn rhais_own_functions_keep_their_meaning() {
    shows(
        "[round(2.5), -7 % 3, max(1, 2), [1] + [2], len(\"ab\"), [1, 2].all(|x| x > 0)]",
        "[3.0, -1, 2, [1, 2], 2, true]",
    );
}

#[test]
fn padding_only_grows() {
    shows(
        "let l = [1]; l.pad(3, 7); l.pad(-1, 0); let b = blob(1, 258); b.pad(2, 9); [l, b[0], b[1]]",
        "[[1, 7, 7], 2, 9]",
    );
}

#[test]
fn functions_and_closures_see_the_constants() {
    shows("fn half_turn() { full(1, pi, f32)[:, newaxis] } half_turn()", "[[3.1415927]]");
    shows("[1].map(|n| full(n, pi, f32))[0]", "[3.1415927]");
}

#[test]
fn the_stdlib_takes_options_and_ignores_a_scripts_own_names() {
    shows("fn sum(x, over) { 0 } zeros([1, 2]).softmax(#{ axis: 1 })", "[[0.5 0.5]]");
    fails("softmax(ones(2), #{ axes: 0 })", "the options are axis");
}

#[test]
fn rows_iterate() {
    shows(
        "let sums = []; for row in arange(6).reshape(3, 2) { sums.push(sum(row)); } array(sums)",
        "[1 5 9]",
    );
    shows(
        "[arange(4).reshape(2, 2).to_list(), zeros([2, 0]).to_list()]",
        "[[[0, 1], [2, 3]], [[], []]]",
    );
}

#[test]
fn numbers_format_as_in_python() {
    shows("format(1234.5, \".3e\") + format(sum(arange(4)), \"04d\")", "1.234e+030006");
}

#[test]
fn assertions_say_what_differs() {
    shows("assert(true); assert_close([1.0, nan, inf], [1.0 + 1e-9, nan, inf]); 1", "1");
    fails("assert(1 > 2, \"too small\")", "too small");
    fails("assert_close(eye(2), [[1, 0], [0.5, 1]])", "at [1, 0]: 0.0, expected 0.5");
    fails("assert_close([1.0], [inf], #{ rtol: 1 })", "1 of 1 values differ");
    fails("assert_close(ones(2), ones(3))", "[2] and [3]");
}

#[test]
fn the_generator_is_philox() {
    // Random123's known answer for a zero counter and key starts 6627e8d5 e169c58d.
    shows(
        "seed(0); (rand() * 2.0 ** 53).astype(i64)",
        &(0xe169_c58d_6627_e8d5_u64 >> 11).to_string(),
    );
}

#[test]
fn a_seed_gives_one_stream_on_every_device() {
    let script = "seed(7); `${rand(20, f32)} ${rand(20)} ${randint(-5, 2 ** 40, 20)}`";
    shows(script, &run(&mut session("cpu"), script).to_string());
    shows(
        "seed(1); let a = rand(9); let b = rand(9); seed(1); all(a == rand(9)) && all(a != b)",
        "true",
    );
    let [a, b] = [(); 2].map(|()| run(&mut session("cpu"), "rand().item()").as_float());
    assert_ne!(a, b, "unseeded sessions differ");
}

#[test]
fn random_numbers_have_their_distributions() {
    shows(
        "seed(3);
         let near = #{ atol: 0.01, rtol: 0 };
         let u = rand(400000, f32);
         let z = randn(400000);
         let die = randint(1, 7, 400000);
         assert_close([mean(u), variance(u), mean(z), std(z), mean(z < -1)], [0.5, 0.0833, 0, 1, 0.1587], near);
         assert_close(mean(die[:, newaxis] == arange(1, 7), 0), 1.0 / 6, near);
         min(u) >= 0 && max(u) < 1 && min(die) == 1 && max(die) == 6",
        "true",
    );
}

#[test]
fn arrays_move_between_devices_only_when_asked() {
    for mut session in sessions() {
        let here = session.workspace().device();
        for there in DEVICES.iter().filter(|&there| *there != here) {
            let script =
                format!("let b = arange(3).to({there:?}) * [1, 2, 3]; `${{b.device}} ${{b}}`");
            assert_eq!(run(&mut session, &script).to_string(), format!("{there} [0 2 6]"));
            let mixed =
                attempt(&mut session, &format!("ones(1) + ones(1).to({there:?})")).unwrap_err();
            assert!(mixed.message().contains(&format!("on {here} and one on {there}")), "{mixed}");
        }
    }
    shows(
        "set_device(\"cpu\"); [device(), ones(1).device, \"cpu\" in devices()]",
        "[\"cpu\", \"cpu\", true]",
    );
}
