//! What the REPL keeps and says, entry by entry. Snapshots hold the wording: after changing it, run
//! these with `INSTA_UPDATE=always`, and read the difference.

use std::fs;

use insta::assert_snapshot;

use super::{outcome, program, transcript};

const LIBRARY: &str = "\
export const SIZE = 4;
fn grow(a) {
    a + ones(SIZE)
}
fn widen(a) { a + ones(global::SIZE) }
fn half(n) { n / 2 }
";

fn session(lines: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("library.rhai"), LIBRARY).unwrap();
    fs::write(folder.path().join("broken.rhai"), "let a = ones(2);\nsum(a, axis=0);").unwrap();
    let lines: Vec<_> = lines.trim().lines().map(str::trim).collect();
    transcript(folder.path(), &lines.join("\n"))
}

#[test]
fn definitions_last_from_line_to_line() {
    assert_snapshot!(session(
        r#"const N = 3;
        import "library" as library;
        fn count() { global::N + library::SIZE }
        count()
        ans * 2;
        arange(ans)[library::SIZE::2]
        N = 4
        let kept = 1;
        let fresh = 5; fn lost() {} import "library" as gone; kept = 2; throw "no";
        :vars
        :reset
        :vars"#
    ));
}

#[test]
fn values_are_laid_out() {
    assert_snapshot!(session(
        r#"arange(6).reshape(2, 3).astype(f32)
        sum(ans)
        "text"
        [1, "a", f32, 1..3, ()]
        #{ "a b": eye(2), count: 2, names: arange(500).to_list().map(|n| `n${n}`), rows: [ones(2)] }
        arange(40).to_list()
        let t = #{ name: arange(99).to_list().map(|n| `row\t${n}`), share: arange(99).astype(f32) / 10 };
        t
        #{ a: arange(2), b: arange(2) > 0 }
        compute(ones(3));"#
    ));
}

#[test]
fn commands_answer() {
    assert_snapshot!(session(
        r#":help
        :help roll
        std?
        :help learning
        :help hyperbolic sine
        :help sofmax
        :help push
        :help :mem
        :load library.rhai
        [SIZE, half(8)]
        :load data.csv
        :device cpu
        :device gpu
        :explain 3
        :time
        :men
        exit
        1"#
    ));
}

#[test]
fn time_computes_what_is_assigned_and_explain_nothing() {
    let text =
        session(":time let a = arange(99) * 2;\n:explain a + 1\nkernel_stats().launches\na[1]");
    assert!(
        text.contains("s; launches 1, compiles 1\n") && text.contains("needs 1 launch"),
        "{text}"
    );
    assert!(text.contains("launches\n1\n4> a[1]\n2 "), "{text}");
}

#[test]
fn a_script_can_lead_into_the_repl() {
    let (_, text, _) = outcome(program().args(["-i", "-e", "let a = 20;"]), "a + 1");
    assert!(text.ends_with("1> a + 1\n21\n"), "{text}");
    assert!(session("[1,\n2,").contains("syntax error"));
}

#[test]
fn unknown_names_get_suggestions() {
    assert_snapshot!(session(
        "let weights = ones(3);
        wieghts
        summ(weights)
        weights.tolist()
        weights.shap
        weights.sum
        weights.shape()
        sum
        nothing_like_it(1)
        let f = |x| x; f(1)
        [1].push()
        help(sum)
        let table = #{ rain: weights };
        table.rian
        table.wind.mean()
        sum(weights, #{ axes: 0 })"
    ));
}

#[test]
fn numpy_habits_get_their_translation() {
    assert_snapshot!(session(
        r#"let a = arange(3); const N = 2;
        np.sum(a)
        np.linalg.norm(a)
        np.loadtxt("a.txt")
        np.nothing_like_it(a)
        import numpy as np
        sum(a, axis=0)
        ~(a > 1)
        True
        zeros((2, 3))
        zeros(3, float32)
        if a > 1 { 1 }
        fn f() { a + 1 } f()
        fn g() { N } g()
        b = 5
        for i in range(3): print(i)
        for i in range(3) {}
        def f(x): return x
        true and false
        [x * 2 for x in a]
        let m = { "a": 1 };
        print('text')
        print(f"{a}")
        .5
        %timeit a
        # comment"#
    ));
}

#[test]
fn an_error_shows_the_chain_of_calls() {
    assert_snapshot!(session(
        r#"import "library" as library;
        fn outer(a) { [a].map(|x| library::widen(x)) }
        outer(ones(3))
        library::grow(1)
        import "broken" as broken;
        fn down(n) { if n == 0 { throw "bottom"; } down(n - 1) }
        down(50)
        fn scores(x) { softmax(x, 5) }
        scores(ones(3))"#
    ));
}

#[test]
fn the_dialect_warns_and_refuses() {
    assert_snapshot!(session(
        r#"let n = 4;
        for i in 0..3 { print(1 / (n - 1)); }
        n / 2
        import "library" as library;
        library::half(7)
        library::half(9)
        fn third(x) { x / 3 }
        third(n)
        let a = arange(3);
        a.sort();
        fn walls(u) { u[0] = 1; }
        walls(a)"#
    ));
}
